/* The extent of a grid, a block or a cluster. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    uint32_t x, y, z;
} Dim3;

static inline bool dim3_equal(Dim3 a, Dim3 b)
{
    return a.x == b.x && a.y == b.y && a.z == b.z;
}

static inline bool dim3_is_empty(Dim3 d)
{
    return !d.x || !d.y || !d.z;
}

/* Returns x * y * z, or UINT64_MAX if that overflows. */
static inline uint64_t dim3_total(Dim3 d)
{
    uint64_t total;
    return __builtin_mul_overflow((uint64_t)d.x * d.y, d.z, &total) ? UINT64_MAX : total;
}
