#include "core/memory/allocation.h"

#include "core/memory/device_memory.h"
#include "core/memory/pointer_refs.h"
#include "core/order/capture.h"

/* A pooled buffer keeps its block in owner.user. */

static void drop(Resource *resource)
{
    Buffer *buffer = (Buffer *)resource;
    buffer_note_host_work(buffer);
    device_pool(buffer->device, buffer->kind)->live -= buffer->region.size;
    buffer->device->runtime->live_bytes -= resource->pooled_bytes;
    buffer_drop(resource);
}

static void destroy(Resource *resource)
{
    Buffer *buffer = (Buffer *)resource;
    buffer_unmap(buffer);
    pool_free(device_pool(buffer->device, buffer->kind), buffer->owner.user,
              resource->last_use.on_default);
    spares_give(&buffer->device->work->spare_buffers, buffer);
}

static bool explain_shortage(const Pool *pool, size_t size, Error *err)
{
    if (err->kind != ERROR_DEVICE_MEMORY)
        return false;
    if (pool->device->work->captures)
        error_append(err, "; the host's captured graphs keep every array that they use");
    error_prepend(err, "out of %smemory on %s: %zu bytes were asked for, and arrays hold %zu: ",
                  pool->kind == MEMORY_PINNED ? "pinned " : "", pool->device->label, size,
                  pool->live);
    return false;
}

/* Where kernels may use an array's host pointer, one that runs off the end must not find the next
 * array there. The gap is left out under a memory limit, all of which is for arrays. */
static size_t gap_after(const Device *device, size_t size)
{
    return device->backend->alias && !device->runtime->options.memory_limit && size < SIZE_MAX;
}

bool buffer_create(Device *device, MemoryKind kind, size_t size, Buffer **out, Error *err)
{
    static const ResourceType type = { drop, destroy };
    Pool *pool = device_pool(device, kind);
    PoolBlock *block;
    if (!device_usable(device, err))
        return false;
    if (!pool_alloc(pool, size + gap_after(device, size), &block, err))
        return explain_shortage(pool, size, err);
    Buffer *buffer = spares_take(&device->work->spare_buffers, sizeof *buffer);
    if (!buffer) {
        pool_free(pool, block, block->last_use);
        return FAIL_NO_MEMORY(err);
    }
    *buffer = (Buffer){ .resource = { .type = &type,
                                      .references = 1,
                                      .last_use.on_default = block->last_use,
                                      .pooled_bytes = block->region.size,
                                      .is_destroyed_silently = true },
                        .device = device,
                        .region = { block->region.address, block->region.host, size },
                        .kind = kind,
                        .owner.user = block };
    pool->live += size;
    pool->peak = MAX(pool->peak, pool->live);
    device->runtime->live_bytes += block->region.size;
    buffer->is_mapped = device_map(device, &buffer->region, kind == MEMORY_PINNED, err);
    if (!buffer->is_mapped) {
        buffer_release(buffer);
        return false;
    }
    *out = buffer;
    return true;
}

bool device_memory(Device *device, MemoryUsage *out, Error *err)
{
    Query query = { .kind = QUERY_FREE_MEMORY };
    if (!device_query(device, &query, err))
        return false;
    captures_collect(device);
    pointer_refs_collect_cycles(device);
    const Pool *pool = device_pool(device, MEMORY_DEVICE);
    *out = (MemoryUsage){ .free = query.free_memory,
                          .total = device->identity.memory_size,
                          .used = pool->live,
                          .cached = pool->reserved + pool->charged - pool->live };
    return true;
}
