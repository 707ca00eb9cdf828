/* Facts about this machine, and its limits. Unknown text is empty, and an unknown number is 0. */
#pragma once

#include "base/error.h"

#include <stdint.h>

typedef struct {
    char model[128], vendor[32];
    uint32_t megahertz, vector_bytes, cache_line, timer_nanoseconds;
    uint64_t cache_size;  /* of the last level */
    uint64_t memory_size; /* or the container's limit, if that is lower */
} OsHost;

void os_describe_host(OsHost *host);

/* Returns the bytes that can be allocated without swapping. */
uint64_t os_available_memory(void);

/* Returns bits from the system's random source, for seeds. */
uint64_t os_random_bits(void);

/* Appends a line for each limit on memory or on processor time that is in force. */
void os_limits_append(Error *err);

/* Returns the bytes that this user can still write in the folder, or 0 if that is not known. */
uint64_t os_free_space(const char *folder);
