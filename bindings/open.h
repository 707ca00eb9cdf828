/* Opens gpulua in a lua_State. open.c is the only file that knows every subject of the bindings. */
#pragma once

#include "bindings/support/state.h"

/* Pushes the module's table, or raises. Only the first call uses `options`. */
void state_open(lua_State *L, const RuntimeOptions *options);

bool state_is_open(lua_State *L);
