#include "os/clock.h"

#include <time.h>

uint64_t os_nanoseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

void os_spin(uint64_t nanoseconds)
{
    for (uint64_t start = os_nanoseconds(); os_nanoseconds() - start < nanoseconds;) {
#ifdef __x86_64__
        __builtin_ia32_pause();
#endif
    }
}

void os_sleep(uint64_t nanoseconds)
{
    struct timespec time = { (time_t)(nanoseconds / 1000000000), (long)(nanoseconds % 1000000000) };
    nanosleep(&time, NULL);
}
