/* A copy of this process, which is safe only before it has threads or has loaded CUDA. */
#ifndef GPULUA_OS_FORK_H
#define GPULUA_OS_FORK_H

#include "os/process.h"

/* Returns in both, each with its end of a channel between them. *child is 0 in the copy, which is
 * killed when the original ends. */
bool os_fork(OsProcess *child, OsChannel *channel, Error *err);

#endif
