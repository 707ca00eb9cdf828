/* --watch: each run of the script is a process of its own, which tells the watcher the files that
 * it uses. However a run ends or hangs, the watcher is untouched. */
#ifndef GPULUA_CLI_WATCH_H
#define GPULUA_CLI_WATCH_H

#include "base/error.h"

/* Returns true in each new process, which then runs the script. The watcher returns only if it
 * fails. */
bool watch_start(const char *script, Error *err);

bool watch_is_on(void);

/* The run starts again if this file changes, or appears. Does nothing without --watch. */
void watch_file(const char *path);

#endif
