/* The pool keeps the driver's allocator, which takes 100 us and synchronises, off the hot path.
 *
 * It gets slabs from the backend, and cuts them into blocks of whole cells, which merge with free
 * neighbours when they come back. A request for half a cell or less gets a part of a cell, halved
 * as in a buddy allocator. A large request gets a slab to itself, so that a small array can never
 * keep gigabytes from being released. */
#pragma once

#include "core/order/stream.h"

#define POOL_SIZE_CLASSES 64
#define POOL_ALIGNMENT 512 /* the size of a cell; a smaller block is aligned to its own size */
#define POOL_SMALLEST_BLOCK 16
#define POOL_SMALL_SIZES 5 /* the powers of two from the smallest block to half a cell */
#define POOL_SLAB_GRANULE (2 * MIB)

typedef struct PoolBlock {
    Region region;
    SequenceNumber last_use; /* on the default stream, by its previous owners */
    bool is_free, is_dedicated;
    uint16_t offset_in_cell;
    struct PoolBlock *before, *after; /* in its slab */
    struct PoolBlock *prev, *next;    /* in a free list */
} PoolBlock;

typedef struct {
    Device *device;
    MemoryKind kind;
    size_t reserved;   /* in slabs */
    size_t allocated;  /* in the blocks that are not free */
    size_t charged;    /* by pool_charge */
    size_t live, peak; /* in arrays that have references; the buffers count these */
    PoolBlock *classes[POOL_SIZE_CLASSES];
    uint64_t occupied_classes;
    PoolBlock *small[POOL_SMALL_SIZES];
    PoolBlock *dedicated;
    Spares spare_blocks;
} Pool;

/* Fails with ERROR_DEVICE_MEMORY if the device or the memory limit has no room. */
bool pool_alloc(Pool *pool, size_t size, PoolBlock **out, Error *err);
/* Only the default stream may still be using the block, up to the sequence number given. */
void pool_free(Pool *pool, PoolBlock *block, SequenceNumber last_use);
/* Counts memory that is not the pool's, such as a texture's, toward the memory limit. */
bool pool_charge(Pool *pool, size_t size, Error *err);
void pool_refund(Pool *pool, size_t size);
/* Releases the slabs that are wholly free, and spare records. The default stream must be idle. */
void pool_trim(Pool *pool);
/* Synchronises, and trims the device's pools. Does nothing during a capture. */
bool device_trim(Device *device, Error *err);
