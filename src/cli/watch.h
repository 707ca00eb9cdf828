/* --watch. The first process is the watcher. It forks a child for each run of the script, and the
 * child reports the files that it uses. So a run that crashes or hangs cannot harm the watcher.
 *
 * Each child but the first is forked ahead of time, as the spare. It gets its device and its
 * compiler ready, and then waits for a file to be saved. */
#pragma once

#include "core/gate/runtime.h"

/* Returns true in each child, which must then create its runtime, call watch_await_turn and run the
 * script. In the watcher it returns only on failure, with false. `device` is the specifier
 * that the runtime will get, or NULL. */
bool watch_start(const char *script, const char *device, Error *err);

/* Returns when the script is to run. Does nothing without --watch. */
void watch_await_turn(Runtime *runtime);

bool watch_is_on(void);

/* Has the script run again if this file changes or appears. Does nothing without --watch. */
void watch_file(const char *path);
