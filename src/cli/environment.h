/* What a script finds when it starts: `gpu`, `arg`, warnings, and an os.exit that waits for the
 * devices. */
#pragma once

#include "bindings/support/compat.h"
#include "cli/options.h"

/* Opens Lua's libraries and gpulua in a new state. It may raise a Lua error. The options must
 * outlive the state. */
void environment_open(lua_State *L, const Options *options);

/* Adds the packs of --pack, and starts the bake of --bake. On failure, prints why and returns
 * false. */
bool environment_add_packs(lua_State *L, const Options *options);

/* Waits for the devices and ends the profile. Then, if the run has succeeded, writes the pack that
 * is being baked. Returns whether all of that succeeded, and prints any new failure. */
bool environment_finish(lua_State *L, bool has_succeeded);
