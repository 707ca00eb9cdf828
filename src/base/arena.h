/* Many small allocations that are freed together. All zeros is an empty arena. */
#ifndef GPULUA_BASE_ARENA_H
#define GPULUA_BASE_ARENA_H

#include "base/error.h"

#include <stddef.h>

typedef struct {
    struct ArenaChunk *chunks;
    size_t used; /* of the newest chunk */
} Arena;

/* Each gives NULL when memory runs out. */
void *arena_alloc(Arena *arena, size_t count, size_t size);     /* zeroed, aligned for any type */
char *arena_copy(Arena *arena, const void *bytes, size_t size); /* adds a NUL */
char *arena_format(Arena *arena, const char *format, ...) PRINTF_LIKE(2);

void arena_free(Arena *arena);

#endif
