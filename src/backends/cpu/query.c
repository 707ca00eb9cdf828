/* The CPU device in CUDA's terms: a core is a multiprocessor, and limits are the interpreter's. */
#include "backends/cpu/internal.h"

#include "backends/cpu/blas.h"
#include "base/util.h"

#include <limits.h>
#include <stdio.h>

static void identify(const OsHost *host, DeviceIdentity *out)
{
    *out = (DeviceIdentity){ .vector_bytes = host->vector_bytes,
                             .cache_line = host->cache_line,
                             .timer_nanoseconds = host->timer_nanoseconds,
                             .memory_size = host->memory_size };
    snprintf(out->name, sizeof out->name, "%s", host->model[0] ? host->model : "CPU");
    snprintf(out->vendor, sizeof out->vendor, "%s", host->vendor);
    if (!strcmp(host->vendor, "GenuineIntel"))
        out->vendor_id = 0x8086;
    else if (!strcmp(host->vendor, "AuthenticAMD"))
        out->vendor_id = 0x1022;
}

/* Returns -1 for an attribute that has no meaning on the CPU device. */
static int64_t attribute(const BackendDevice *device, Attribute id)
{
    const OsHost *host = &device->host;
    switch (id) {
    case ATTRIBUTE_MAX_THREADS_PER_BLOCK:
    case ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR:
    case ATTRIBUTE_MAX_BLOCK_DIM_X:
    case ATTRIBUTE_MAX_BLOCK_DIM_Y:
        return MACHINE_MAX_BLOCK_THREADS;
    /* A GPU's shape limits hold here too, so that what runs on one device runs on the other. */
    case ATTRIBUTE_MAX_BLOCK_DIM_Z:
        return 64;
    case ATTRIBUTE_MAX_GRID_DIM_X:
        return INT_MAX;
    case ATTRIBUTE_MAX_GRID_DIM_Y:
    case ATTRIBUTE_MAX_GRID_DIM_Z:
        return UINT16_MAX;
    case ATTRIBUTE_MAXIMUM_TEXTURE1D_WIDTH:
    case ATTRIBUTE_MAXIMUM_TEXTURE2D_WIDTH:
    case ATTRIBUTE_MAXIMUM_SURFACE2D_WIDTH:
        return 1 << 17;
    case ATTRIBUTE_MAXIMUM_TEXTURE2D_HEIGHT:
    case ATTRIBUTE_MAXIMUM_SURFACE2D_HEIGHT:
        return 1 << 16;
    case ATTRIBUTE_MAXIMUM_TEXTURE1D_LINEAR_WIDTH:
        return 1 << 28;
    case ATTRIBUTE_MAXIMUM_SURFACE1D_WIDTH:
        return 1 << 15;
    case ATTRIBUTE_MAXIMUM_TEXTURE3D_WIDTH:
    case ATTRIBUTE_MAXIMUM_TEXTURE3D_HEIGHT:
    case ATTRIBUTE_MAXIMUM_TEXTURE3D_DEPTH:
    case ATTRIBUTE_MAXIMUM_SURFACE3D_WIDTH:
    case ATTRIBUTE_MAXIMUM_SURFACE3D_HEIGHT:
    case ATTRIBUTE_MAXIMUM_SURFACE3D_DEPTH:
        return 1 << 14;
    case ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK:
        return MACHINE_STATIC_SHARED;
    case ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN:
    case ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR:
        return MACHINE_MAX_SHARED;
    case ATTRIBUTE_TOTAL_CONSTANT_MEMORY:
        return MACHINE_MAX_CONSTANTS;
    case ATTRIBUTE_WARP_SIZE:
        return MACHINE_WARP_SIZE;
    case ATTRIBUTE_MULTIPROCESSOR_COUNT:
        return machine_thread_count(device->machine);
    case ATTRIBUTE_CLOCK_RATE:
        return host->megahertz ? (int64_t)host->megahertz * 1000 : -1;
    case ATTRIBUTE_L2_CACHE_SIZE:
        return host->cache_size ? (int64_t)MIN(host->cache_size, INT_MAX) : -1;
    case ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR:
        return 8;
    case ATTRIBUTE_MAX_BLOCKS_PER_MULTIPROCESSOR:
    case ATTRIBUTE_INTEGRATED:
    case ATTRIBUTE_CAN_MAP_HOST_MEMORY:
    case ATTRIBUTE_COOPERATIVE_LAUNCH:
        return 1;
    case ATTRIBUTE_COMPUTE_CAPABILITY_MINOR:
    case ATTRIBUTE_COMPUTE_MODE:
    case ATTRIBUTE_RESERVED_SHARED_MEMORY_PER_BLOCK:
    case ATTRIBUTE_KERNEL_EXEC_TIMEOUT:
    case ATTRIBUTE_CONCURRENT_KERNELS:
    case ATTRIBUTE_ASYNC_ENGINE_COUNT:
    case ATTRIBUTE_UNIFIED_ADDRESSING:
    case ATTRIBUTE_MANAGED_MEMORY:
    case ATTRIBUTE_STREAM_PRIORITIES_SUPPORTED:
    case ATTRIBUTE_CLUSTER_LAUNCH:
    case ATTRIBUTE_TENSOR_MAP_ACCESS_SUPPORTED:
        return 0;
    default:
        return -1;
    }
}

/* Blocks that wait for each other are all kept in memory, and may take up to half of the host's. */
static uint32_t resident_blocks(const BackendDevice *device, const Query *query)
{
    uint32_t threads = query->occupancy.threads;
    uint64_t footprint =
        machine_block_bytes(query->occupancy.function, threads, query->occupancy.shared);
    return (uint32_t)MIN(MACHINE_RESIDENT_THREADS / round_up(threads, MACHINE_WARP_SIZE),
                         device->host.memory_size / 2 / footprint);
}

bool cpu_query(BackendDevice *device, Query *query, Error *err)
{
    switch (query->kind) {
    case QUERY_IDENTITY:
        identify(&device->host, &query->identity);
        break;
    case QUERY_DRIVER_VERSION:
        snprintf(query->driver_version, sizeof query->driver_version, GPULUA_VERSION);
        break;
    case QUERY_ATTRIBUTE:
        query->attribute.value = (int)attribute(device, query->attribute.id);
        if (query->attribute.value < 0)
            return FAIL(err, ERROR_UNAVAILABLE, "the CPU device has no such property");
        break;
    case QUERY_FREE_MEMORY:
        query->free_memory = os_available_memory();
        break;
    case QUERY_OCCUPANCY:
        query->occupancy.blocks_per_multiprocessor = 1;
        query->occupancy.resident_blocks = resident_blocks(device, query);
        break;
    case QUERY_TEXTURE:
        memcpy(query->texture.handles, ((const CpuTexture *)query->texture.object)->handles,
               sizeof query->texture.handles);
        break;
    case QUERY_IMPORTED:
        query->imported.region = ((const CpuImportedMemory *)query->imported.object)->region;
        break;
    case QUERY_UNWRITTEN:
        query->unwritten.first =
            machine_find_unwritten(device->machine, query->unwritten.address,
                                   query->unwritten.count, query->unwritten.element_size);
        break;
    case QUERY_EARLIER_FAULT:
        scheduler_describe_failure(device->scheduler, query);
        break;
    case QUERY_TENSOR_MAP:
        return FAIL(err, ERROR_UNAVAILABLE, "the CPU device has no TMA");
    case QUERY_LIBRARY:
        return query->library.id == LIBRARY_FFT || cpu_blas_open(device, err);
    case QUERY_POINTER:
        return FAIL(err, ERROR_UNAVAILABLE, "this operation needs a GPU");
    case QUERY_ELAPSED: {
        const CpuEvent *from = query->elapsed.from, *to = query->elapsed.to;
        query->elapsed.seconds =
            (double)(int64_t)(event_nanoseconds(to) - event_nanoseconds(from)) / 1e9;
        break;
    }
    }
    return true;
}
