/* What the operating system says about this machine. Unknown text is empty; unknown numbers are
 * 0. */
#ifndef GPULUA_OS_HOST_H
#define GPULUA_OS_HOST_H

#include <stdint.h>

typedef struct {
    char model[128], vendor[32];
    uint32_t megahertz, vector_bytes, cache_line, timer_nanoseconds;
    uint64_t cache_size; /* of the last level */
    uint64_t memory_size;
} OsHost;

void os_describe_host(OsHost *host);

/* What can be allocated without swapping. */
uint64_t os_available_memory(void);

uint64_t os_random_bits(void);

#endif
