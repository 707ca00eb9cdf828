/* What a script finds when it starts: `gpu`, `arg`, warnings, and an os.exit that waits for the
 * devices. */
#pragma once

#include "bindings/support/compat.h"
#include "cli/options.h"

/* Opens Lua's libraries and gpulua in a new state. It may raise a Lua error. The options must
 * outlive the state. */
void environment_open(lua_State *L, const Options *options);

/* Waits for the devices and ends the profile. If either fails, prints why and returns false. */
bool environment_finish(lua_State *L);
