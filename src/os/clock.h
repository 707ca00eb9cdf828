/* Measuring short times, and waiting for them. */
#pragma once

#include <stdint.h>

/* Returns a time that never goes back, counted from an arbitrary start. */
uint64_t os_nanoseconds(void);

/* Waits without giving up the core. */
void os_spin(uint64_t nanoseconds);
/* Gives up the core for about this long. A signal may end the wait early. */
void os_sleep(uint64_t nanoseconds);
