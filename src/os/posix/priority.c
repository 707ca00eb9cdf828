#include "os/priority.h"

#include <pthread.h>
#include <sched.h>

void os_thread_stay_behind(void)
{
    pthread_setschedparam(pthread_self(), SCHED_BATCH, &(struct sched_param){ 0 });
    sched_yield(); /* a new thread may have taken the core of the one that started it */
}
