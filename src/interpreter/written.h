/* Which bits of an array, or of the heap, have been written. It takes one bit for each byte, and a
 * byte for each byte only once some byte is partly written, as by a bit-field.
 *
 * Bytes are named by their host addresses. Threads may work on different bytes at once. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
    const char *host;
    size_t size;
    atomic_bool is_complete;  /* all of it is known to be written */
    uint8_t *_Atomic partial; /* the written bits of the bytes that are not whole; may be NULL */
    _Atomic uint32_t whole[]; /* a bit for each byte */
} WrittenMap;

/* Nothing is written at first. Returns NULL if memory runs out. written_destroy accepts NULL. */
WrittenMap *written_create(const char *host, size_t size);
void written_destroy(WrittenMap *map);

/* Sets `is_complete` if it has become true. */
void written_review(WrittenMap *map);

/* A NULL map counts as all written. */
static inline bool written_is_complete(const WrittenMap *map)
{
    return !map || atomic_load_explicit(&map->is_complete, memory_order_relaxed);
}

bool written_covers(const WrittenMap *map, const char *host, size_t size);
void written_set(WrittenMap *map, const char *host, size_t size);
void written_clear(WrittenMap *map, const char *host, size_t size);

/* These get and set the unwritten bits of up to 4 bytes, with the first byte lowest. */
uint32_t written_missing_bits(const WrittenMap *map, const char *host, size_t size);
void written_set_missing_bits(WrittenMap *map, const char *host, size_t size, uint32_t bits);

/* Follows a copy between spans that do not overlap. Either map may be NULL. */
void written_copy(WrittenMap *to_map, const char *to, const WrittenMap *from_map, const char *from,
                  size_t size);
