/* Lua's collector sees only an array's small userdata, and not its device memory. So gpulua runs
 * the collector itself as the arrays grow, and before it reports that a device is out of memory. */
#pragma once

#include "bindings/support/raise.h"

/* Call after allocating. Steps or runs the collector if the arrays have grown enough. */
void collector_pace(lua_State *L, State *state);

/* If `err` says that a device is out of memory, frees all that can be freed and returns true, so
 * that the caller can try again. If freeing fails, `err` becomes that failure. */
bool collector_reclaim(lua_State *L, Error *err);

/* Makes a call that may allocate device memory, and repeats it once after collector_reclaim if it
 * runs out. Raises if the call fails in the end. */
#define RAISE_UNLESS_RETRIED(L, err, call) \
    raise_unless(L, (call) || (collector_reclaim(L, err) && (call)), err)
