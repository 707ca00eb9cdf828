/* Keeps the driver's allocator, which takes 100 us and synchronises, off the hot path.
 *
 * Small requests are cut from shared slabs, and merge with free neighbours when they come back.
 * A large one gets a slab to itself, so that no small array can pin gigabytes. */
#ifndef GPULUA_CORE_POOL_H
#define GPULUA_CORE_POOL_H

#include "core/stream.h"

#define POOL_SIZE_CLASSES 64
#define POOL_ALIGNMENT 512
#define POOL_SLAB_GRANULE (2 * MIB)

typedef struct Block {
    Region region;
    Ticket last_use; /* on the default stream, by its previous owners */
    bool is_free, is_dedicated;
    struct Block *before, *after; /* in its slab */
    struct Block *prev, *next;    /* in a free list */
} Block;

typedef struct {
    Device *device;
    MemoryKind kind;
    size_t reserved;   /* in slabs */
    size_t live, peak; /* in arrays; kept by the buffers, since a block outlasts its array */
    Block *classes[POOL_SIZE_CLASSES];
    uint64_t occupied_classes;
    Block *dedicated;
} Pool;

bool pool_alloc(Pool *pool, size_t size, Block **out, Error *err);
void pool_free(Pool *pool, Block *block, Ticket last_use);
/* Counts memory that is not the pool's, such as a texture's, toward the memory limit. */
bool pool_charge(Pool *pool, size_t size, Error *err);
void pool_refund(Pool *pool, size_t size);
/* Releases the slabs that are wholly free. The default stream must be idle. */
void pool_trim(Pool *pool);

#endif
