/* Many small allocations that are freed together. An arena of all zeros is empty. */
#pragma once

#include "base/error.h"

#include <stddef.h>

typedef struct {
    struct ArenaChunk *chunks;
    size_t used; /* bytes of the newest chunk */
} Arena;

/* These return memory that lasts until arena_free, or NULL when memory runs out. */
void *arena_alloc(Arena *arena, size_t count, size_t size);     /* zeroed, aligned for any type */
char *arena_copy(Arena *arena, const void *bytes, size_t size); /* adds a NUL */
char *arena_format(Arena *arena, const char *format, ...) PRINTF_LIKE(2);

/* Frees every allocation, and leaves the arena empty and usable. */
void arena_free(Arena *arena);
