/* What the files that implement include/ share. */
#pragma once

#include "bindings/support/compat.h"

/* Lets a function of the C interface, which has no upvalues, run a binding. Opens gpulua if need
 * be, and calls the binding with `argument` as a light userdata and then the value at `index`,
 * unless that is 0. Like lua_pcall, it returns a status and pushes one result or the error. */
int call_binding(lua_State *L, lua_CFunction binding, void *argument, int index);
