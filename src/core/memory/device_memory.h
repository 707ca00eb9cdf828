/* A device's state in the memory layer. */
#pragma once

#include "core/memory/element_cache.h"
#include "core/memory/pool.h"
#include "os/thread_pool.h"

typedef struct DeviceMemory {
    Pool pools[MEMORY_KIND_COUNT];
    ElementCache element_cache;
    OsThreadPool *copy_helpers;       /* see direct_transfer.c */
    struct Recoverable *recoverables; /* see recovery.h */

    /* See graphics/vulkan.h. */
    struct {
        BufferList buffers; /* of the memory and the semaphores; not retained */
        /* On the default stream. A signal must also follow the work on memory that has left the
         * list. */
        SequenceNumber last_use_of_dropped;
    } imported;

    /* See pointer_graph.h. */
    struct PointerNode *holders;   /* of the buffers that store references */
    struct PointerNode *typed;     /* of the buffers whose dtype has pointers */
    struct PointerNode *releasing; /* of the buffers that are gone, but still hold others */
    bool is_releasing;
    uint64_t visit_stamp;
} DeviceMemory;

static inline Pool *device_pool(const Device *device, MemoryKind kind)
{
    return &device->memory->pools[kind];
}
