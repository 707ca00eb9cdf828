#ifndef GPULUA_OS_YIELD_H
#define GPULUA_OS_YIELD_H

#include <sched.h>

/* Lets another thread have this core, if one is waiting for it. */
static inline void os_yield(void)
{
    sched_yield();
}

#endif
