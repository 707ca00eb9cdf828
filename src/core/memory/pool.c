#include "core/memory/pool.h"

#include "core/memory/device_memory.h"
#include "core/order/capture.h"

#include <utlist.h>

#define LARGEST_SHARED_SLAB (64 * MIB)
#define DEDICATED_FROM (32 * MIB)
#define IDLE_ALLOWANCE (512 * MIB)
#define FIT_ATTEMPTS 8

/* Free blocks are listed by size class. There are four classes for each doubling of the size. */
static int size_class(size_t size)
{
    size_t units = size / POOL_ALIGNMENT;
    int octave = 63 - __builtin_clzll(units);
    return MIN(4 * octave + (int)((units << 2 >> octave) & 3), POOL_SIZE_CLASSES - 1);
}

static bool is_small(const PoolBlock *block)
{
    return block->region.size < POOL_ALIGNMENT;
}

/* The free list of a block that belongs to no size class, or NULL. */
static PoolBlock **special_list(Pool *pool, const PoolBlock *block)
{
    if (is_small(block))
        return &pool->small[__builtin_ctzll(block->region.size / POOL_SMALLEST_BLOCK)];
    return block->is_dedicated ? &pool->dedicated : NULL;
}

static void enlist(Pool *pool, PoolBlock *block)
{
    block->is_free = true;
    PoolBlock **list = special_list(pool, block);
    if (list) {
        DL_PREPEND(*list, block);
        return;
    }
    int class = size_class(block->region.size);
    DL_PREPEND(pool->classes[class], block);
    pool->occupied_classes |= 1ULL << class;
}

static void delist(Pool *pool, PoolBlock *block)
{
    block->is_free = false;
    PoolBlock **list = special_list(pool, block);
    if (list) {
        // NOLINTNEXTLINE(*.NullDereference,*.Malloc): the block is in the list
        DL_DELETE(*list, block);
        return;
    }
    int class = size_class(block->region.size);
    DL_DELETE(pool->classes[class], block);
    if (!pool->classes[class])
        pool->occupied_classes &= ~(1ULL << class);
}

static PoolBlock *find_dedicated(const Pool *pool, size_t size)
{
    PoolBlock *best = NULL;
    for (PoolBlock *block = pool->dedicated; block; block = block->next) {
        size_t found = block->region.size;
        if (found >= size && found - size <= size / 4 && (!best || found < best->region.size))
            best = block;
    }
    return best;
}

static PoolBlock *find_free(const Pool *pool, size_t size)
{
    if (size >= DEDICATED_FROM)
        return find_dedicated(pool, size);
    int class = size_class(size);
    PoolBlock *block = pool->classes[class];
    for (int i = 0; block && i < FIT_ATTEMPTS; i++, block = block->next)
        if (block->region.size >= size)
            return block;
    uint64_t larger = pool->occupied_classes & (~1ULL << class);
    return larger ? pool->classes[__builtin_ctzll(larger)] : NULL;
}

/* Returns the bytes left under the memory limit. With `counts_free_blocks` whole slabs count as
 * taken, and otherwise only the allocated blocks do. */
static size_t room_under_limit(const Pool *pool, bool counts_free_blocks)
{
    size_t limit = pool->device->runtime->options.memory_limit, taken = 0;
    if (!limit)
        return SIZE_MAX;
    for (MemoryKind kind = 0; kind < MEMORY_KIND_COUNT; kind++) {
        const Pool *each = device_pool(pool->device, kind);
        taken += each->charged + (counts_free_blocks ? each->reserved : each->allocated);
    }
    return limit - MIN(taken, limit);
}

static bool fail_past_limit(const Pool *pool, Error *err)
{
    return FAIL(err, ERROR_DEVICE_MEMORY, "that would pass the memory limit of %zu bytes",
                pool->device->runtime->options.memory_limit);
}

bool pool_charge(Pool *pool, size_t size, Error *err)
{
    if (size > room_under_limit(pool, false))
        return fail_past_limit(pool, err);
    pool->charged += size;
    pool->peak = MAX(pool->peak, pool->live + size);
    return true;
}

void pool_refund(Pool *pool, size_t size)
{
    pool->charged -= size;
}

static bool add_slab(Pool *pool, size_t size, bool is_dedicated, PoolBlock **out, Error *err)
{
    Device *device = pool->device;
    PoolBlock *slab = calloc(1, sizeof *slab);
    if (!slab)
        return FAIL_NO_MEMORY(err);
    *slab = (PoolBlock){ .region.size = size, .is_dedicated = is_dedicated };
    if (!device_alloc(device, pool->kind, &slab->region, err)) {
        free(slab);
        return false;
    }
    pool->reserved += size;
    enlist(pool, *out = slab);
    return true;
}

static bool grow(Pool *pool, size_t size, PoolBlock **out, Error *err)
{
    /* Arrays whose sizes keep changing leave slabs behind that fit nothing. */
    if (pool->reserved > 2 * pool->peak + IDLE_ALLOWANCE && !device_trim(pool->device, err))
        return false;
    size_t room = room_under_limit(pool, true) / POOL_ALIGNMENT * POOL_ALIGNMENT;
    if (size > room)
        return fail_past_limit(pool, err);

    bool is_dedicated = size >= DEDICATED_FROM;
    size_t least = MIN(round_up(size, POOL_SLAB_GRANULE), room);
    size_t ample = MIN(MIN(round_up(pool->reserved, POOL_SLAB_GRANULE), LARGEST_SHARED_SLAB), room);
    if (!is_dedicated && ample > least) {
        bool added = add_slab(pool, ample, false, out, err);
        if (added || err->kind != ERROR_DEVICE_MEMORY)
            return added;
    }
    return add_slab(pool, least, is_dedicated, out, err);
}

/* If there is no memory for the remainder's record, the block just stays larger than asked. */
static void split(Pool *pool, PoolBlock *block, size_t size)
{
    if (block->is_dedicated || block->region.size == size)
        return;
    PoolBlock *rest = spares_take(&pool->spare_blocks, sizeof *rest);
    if (!rest)
        return;
    *rest = *block;
    rest->region.address += size;
    rest->region.host = block->region.host ? (char *)block->region.host + size : NULL;
    rest->region.size -= size;
    rest->offset_in_cell = (block->offset_in_cell + size) % POOL_ALIGNMENT;
    rest->before = block;
    if (rest->after)
        rest->after->before = rest;
    block->after = rest;
    block->region.size = size;
    enlist(pool, rest);
}

static bool take_cells(Pool *pool, size_t size, PoolBlock **out, Error *err)
{
    PoolBlock *block = find_free(pool, size);
    if (!block) {
        captures_collect(pool->device);
        if (!deferred_keep_short(pool->device, err))
            return false;
    }
    if (!block && !(block = find_free(pool, size)) && !grow(pool, size, &block, err))
        return false;
    delist(pool, block);
    split(pool, block, size);
    *out = block;
    return true;
}

static bool take_part_of_cell(Pool *pool, size_t size, PoolBlock **out, Error *err)
{
    PoolBlock *block = NULL;
    for (int i = 0; i < POOL_SMALL_SIZES && !block; i++)
        if (size <= (size_t)POOL_SMALLEST_BLOCK << i)
            block = pool->small[i];
    if (block)
        delist(pool, block);
    else if (!take_cells(pool, POOL_ALIGNMENT, &block, err))
        return false;
    /* A split that fails leaves the size as it was, which ends the loop. */
    for (size_t whole = MIN(block->region.size, POOL_ALIGNMENT);
         block->region.size == whole && whole / 2 >= MAX(size, POOL_SMALLEST_BLOCK); whole /= 2)
        split(pool, block, whole / 2);
    *out = block;
    return true;
}

bool pool_alloc(Pool *pool, size_t size, PoolBlock **out, Error *err)
{
    if (size > SIZE_MAX / 2)
        return FAIL(err, ERROR_DEVICE_MEMORY, "no device is that large");
    if (size > room_under_limit(pool, false))
        return fail_past_limit(pool, err);
    bool ok = size <= POOL_ALIGNMENT / 2
                  ? take_part_of_cell(pool, size, out, err)
                  : take_cells(pool, round_up(size, POOL_ALIGNMENT), out, err);
    if (ok)
        pool->allocated += (*out)->region.size;
    return ok;
}

static void absorb_next(Pool *pool, PoolBlock *block)
{
    PoolBlock *next = block->after;
    block->region.size += next->region.size;
    block->last_use = MAX(block->last_use, next->last_use);
    block->after = next->after;
    if (block->after)
        block->after->before = block;
    spares_give(&pool->spare_blocks, next);
}

/* The other half of what a small block was split from, if that half is whole and free. */
static PoolBlock *free_buddy(const PoolBlock *block)
{
    PoolBlock *buddy = block->offset_in_cell & block->region.size ? block->before : block->after;
    return buddy->is_free && buddy->region.size == block->region.size ? buddy : NULL;
}

static PoolBlock *merge(Pool *pool, PoolBlock *block, PoolBlock *neighbour)
{
    delist(pool, neighbour);
    PoolBlock *first = neighbour == block->before ? neighbour : block;
    absorb_next(pool, first);
    return first;
}

static bool is_free_run_of_cells(const PoolBlock *block)
{
    return block && block->is_free && !is_small(block);
}

void pool_free(Pool *pool, PoolBlock *block, SequenceNumber last_use)
{
    pool->allocated -= block->region.size;
    block->last_use = last_use;
    for (PoolBlock *buddy; is_small(block) && (buddy = free_buddy(block));)
        block = merge(pool, block, buddy);
    if (!is_small(block) && is_free_run_of_cells(block->after))
        block = merge(pool, block, block->after);
    if (!is_small(block) && is_free_run_of_cells(block->before))
        block = merge(pool, block, block->before);
    enlist(pool, block);
}

static void trim_list(Pool *pool, PoolBlock *block)
{
    Device *device = pool->device;
    for (PoolBlock *next; block; block = next) {
        next = block->next;
        if (block->before || block->after)
            continue;
        delist(pool, block);
        device_release(device, pool->kind, &block->region);
        pool->reserved -= block->region.size;
        free(block);
    }
}

void pool_trim(Pool *pool)
{
    trim_list(pool, pool->dedicated);
    for (int class = 0; class < POOL_SIZE_CLASSES; class ++)
        trim_list(pool, pool->classes[class]);
    spares_free(&pool->spare_blocks);
    spares_free(&pool->device->work->spare_buffers);
}

bool device_trim(Device *device, Error *err)
{
    bool is_capturing;
    if (!device_is_capturing(device, &is_capturing, err))
        return false;
    if (is_capturing)
        return true;
    if (!device_sync(device, err))
        return false;
    for (MemoryKind kind = 0; kind < MEMORY_KIND_COUNT; kind++)
        pool_trim(device_pool(device, kind));
    return true;
}
