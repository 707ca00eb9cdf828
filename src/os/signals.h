/* Shields the process's signal handlers from a library that replaces them. */
#ifndef GPULUA_OS_SIGNALS_H
#define GPULUA_OS_SIGNALS_H

#include <signal.h>

/* Those that ask a process to end: SIGINT, SIGTERM and SIGXFSZ. */
typedef struct {
    struct sigaction actions[3];
} OsSignalHandlers;

void os_signals_save(OsSignalHandlers *handlers);
void os_signals_restore(const OsSignalHandlers *handlers);

#endif
