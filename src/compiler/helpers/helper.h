/* The far end of a helper pool's channel. It is a thread that carries out one task at
 * a time, either in this process or in a helper process.
 *
 * The command uses helper processes, because NVRTC runs in parallel only across processes, cannot
 * be interrupted, and may crash or call exit. So does a host that gives the command's path as its
 * `helper`. Other hosts have no program to start, and use a thread. */
#pragma once

#include "os/channel.h"
#include "os/thread.h"

#define COMPILER_HELPER_FLAG "--compile-helper"

#define PROCESS_LIMIT_HINT \
    "the limit on processes and threads (ulimit -u, or a container's) may have been reached"

/* The main function of a helper process. It serves its parent until the parent ends. */
int compiler_helper_main(void);

/* After success the thread owns the channel, and ends when the other end is closed. */
bool helper_thread_start(OsThread *thread, OsChannel channel, Error *err);
