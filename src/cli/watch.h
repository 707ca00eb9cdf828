/* --watch. The first process is the watcher. It forks a child for each run of the script, and the
 * child reports the files that it uses. So a run that crashes or hangs cannot harm the watcher. */
#pragma once

#include "base/error.h"

/* Returns true in each child, which must then run the script. In the watcher it returns only on
 * failure, with false. */
bool watch_start(const char *script, Error *err);

bool watch_is_on(void);

/* Has the script run again if this file changes or appears. Does nothing without --watch. */
void watch_file(const char *path);
