/* Shields the process from what libraries do to its signals. */
#pragma once

#include "os/thread.h"

#include <signal.h>
#include <stdatomic.h>

/* Keeps the process's handlers through a library call that replaces them while it runs. It guards
 * the signals that ask a process to end: SIGTERM, SIGINT and SIGXFSZ. */
typedef struct {
    struct sigaction actions[3];
    OsThread watcher;
    bool is_watched;
    atomic_bool is_over;
} OsSignalGuard;

/* Call these around the library call. In between, a thread watches for the handlers to be replaced
 * and puts them back within some 100 microseconds. The end restores them again, flags included. */
void os_signal_guard_begin(OsSignalGuard *guard);
void os_signal_guard_end(OsSignalGuard *guard);

/* From now on, this thread's writes to a broken pipe or socket fail, and raise no signal. */
void os_signal_block_broken_pipes(void);
