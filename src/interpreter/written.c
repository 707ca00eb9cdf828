#include "interpreter/written.h"

#include "base/util.h"

enum { WORD_BITS = 32 };

WrittenMap *written_create(const char *host, size_t size)
{
    WrittenMap *map = calloc(1, sizeof *map + divide_up(size, WORD_BITS) * sizeof(uint32_t));
    if (map) {
        map->host = host;
        map->size = size;
    }
    return map;
}

void written_destroy(WrittenMap *map)
{
    if (map)
        free(map->partial);
    free(map);
}

/* The bits for the bytes from `at` up to `end`, within the word that holds the first of them. */
static uint32_t mask_of(size_t at, size_t end)
{
    return UINT32_MAX >> (WORD_BITS - MIN(end - at, WORD_BITS)) << at % WORD_BITS;
}

#define FOR_EACH_WORD(at, end, map, first, size)                                           \
    for (size_t at = (size_t)((first) - (map)->host), (end) = (at) + (size); (at) < (end); \
         (at) = ((at) / WORD_BITS + 1) * WORD_BITS)

static uint32_t word_at(const WrittenMap *map, size_t at)
{
    return atomic_load_explicit(&map->whole[at / WORD_BITS], memory_order_relaxed);
}

bool written_covers(const WrittenMap *map, const char *host, size_t size)
{
    if (written_is_complete(map))
        return true;
    FOR_EACH_WORD (at, end, map, host, size)
        if (mask_of(at, end) & ~word_at(map, at))
            return false;
    return true;
}

void written_review(WrittenMap *map)
{
    if (!written_is_complete(map))
        map->is_complete = written_covers(map, map->host, map->size);
}

void written_set(WrittenMap *map, const char *host, size_t size)
{
    if (written_is_complete(map))
        return;
    FOR_EACH_WORD (at, end, map, host, size) {
        uint32_t mask = mask_of(at, end);
        if (mask == UINT32_MAX)
            atomic_store_explicit(&map->whole[at / WORD_BITS], mask, memory_order_relaxed);
        else if (mask & ~word_at(map, at))
            atomic_fetch_or_explicit(&map->whole[at / WORD_BITS], mask, memory_order_relaxed);
    }
    if (size == map->size)
        map->is_complete = true;
}

void written_clear(WrittenMap *map, const char *host, size_t size)
{
    atomic_store_explicit(&map->is_complete, false, memory_order_relaxed);
    FOR_EACH_WORD (at, end, map, host, size)
        if (mask_of(at, end) & word_at(map, at))
            atomic_fetch_and_explicit(&map->whole[at / WORD_BITS], ~mask_of(at, end),
                                      memory_order_relaxed);
    uint8_t *partial = map->partial;
    if (partial)
        memset(partial + (host - map->host), 0, size);
}

uint32_t written_missing_bits(const WrittenMap *map, const char *host, size_t size)
{
    if (written_covers(map, host, size))
        return 0;
    const uint8_t *partial = map->partial;
    uint32_t bits = 0;
    for (size_t i = 0, at = (size_t)(host - map->host); i < size; i++, at++)
        if (!(word_at(map, at) >> at % WORD_BITS & 1))
            bits |= (uint32_t)(uint8_t) ~(partial ? partial[at] : 0) << 8 * i;
    return bits;
}

/* Returns NULL if memory runs out. */
static uint8_t *partial_bytes(WrittenMap *map)
{
    uint8_t *partial = map->partial;
    if (partial)
        return partial;
    uint8_t *fresh = calloc(map->size, 1);
    if (atomic_compare_exchange_strong(&map->partial, &partial, fresh))
        return fresh;
    free(fresh);
    return partial;
}

/* If there is no memory to describe a partly written byte, it counts as written. */
void written_set_missing_bits(WrittenMap *map, const char *host, size_t size, uint32_t bits)
{
    for (size_t i = 0; map && i < size; i++, bits >>= 8) {
        uint8_t missing = (uint8_t)bits;
        uint8_t *partial = missing && missing != UINT8_MAX ? partial_bytes(map) : NULL;
        if (partial || missing == UINT8_MAX)
            written_clear(map, host + i, 1);
        else
            written_set(map, host + i, 1);
        if (partial)
            partial[host + i - map->host] = (uint8_t)~missing;
    }
}

void written_copy(WrittenMap *to_map, const char *to, const WrittenMap *from_map, const char *from,
                  size_t size)
{
    enum { RUN = 256 };
    written_set(to_map, to, size);
    if (!to_map || written_covers(from_map, from, size))
        return;
    for (size_t start = 0; start < size; start += RUN) {
        size_t end = MIN(start + RUN, size);
        if (written_covers(from_map, from + start, end - start))
            continue;
        for (size_t i = start; i < end; i++)
            written_set_missing_bits(to_map, to + i, 1,
                                     written_missing_bits(from_map, from + i, 1));
    }
}
