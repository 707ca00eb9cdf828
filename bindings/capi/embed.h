/* What the files that implement include/ share. */
#pragma once

#include "bindings/support/state.h"

/* Lets a function of the C interface, which has no upvalues, run a binding. Opens gpulua if need
 * be, and calls the binding with `argument` as a light userdata and then the value at `index`,
 * unless that is 0. Like lua_pcall, it returns a status and pushes one result or the error. */
int call_binding(lua_State *L, lua_CFunction binding, void *argument, int index);

/* Returns NULL unless gpulua is open in the Lua state. */
State *find_open_state(lua_State *L);
/* Readies the array at `index` for a host's use. Returns NULL if `state` is NULL, or the value is
 * not a usable array. It never raises. */
const Array *share_array(lua_State *L, const State *state, int index);
