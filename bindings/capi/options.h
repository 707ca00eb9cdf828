/* Turns a host's gpulua_options into a runtime's. */
#pragma once

#include "bindings/support/state.h"
#include "gpulua.h"

/* Raises if the options are wrong, or gpulua is open already. The result points into `given`, and
 * to values that this leaves on the Lua stack. */
RuntimeOptions options_from_host(lua_State *L, const gpulua_options *given);
