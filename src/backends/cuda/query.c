/* Answers the queries of backend.h from the driver. */
#include "backends/cuda/library.h"

#include <stdio.h>

#define NVIDIA_PCI_VENDOR 0x10de

static void format_uuid(const CUuuid *uuid, char *text)
{
    text += sprintf(text, "GPU"); /* as nvidia-smi prints it */
    for (int i = 0; i < 16; i++) {
        bool starts_group = i == 0 || i == 4 || i == 6 || i == 8 || i == 10;
        text += sprintf(text, "%s%02x", starts_group ? "-" : "", (unsigned char)uuid->bytes[i]);
    }
}

static CUresult identify(CUdevice device, DeviceIdentity *out)
{
    /* The driver has no query for these; they are from CUDA's guide, for every architecture. */
    *out = (DeviceIdentity){ .vendor = "NVIDIA Corporation",
                             .vendor_id = NVIDIA_PCI_VENDOR,
                             .cache_line = 128,
                             .timer_nanoseconds = 500,
                             .printf_buffer_size = PRINTF_BUFFER_SIZE };
    CUuuid uuid = { 0 };
    size_t total = 0;
    CUresult result = driver.DeviceGetName(out->name, sizeof out->name, device);
    if (!result)
        result = driver.DeviceGetUuid(&uuid, device);
    if (!result)
        result = driver.DeviceGetPCIBusId(out->pci_bus_id, sizeof out->pci_bus_id, device);
    if (!result)
        result = driver.DeviceTotalMem(&total, device);
    format_uuid(&uuid, out->uuid);
    out->memory_size = total;
    return result;
}

static CUresult occupancy(CUdevice device, Query *query)
{
    CudaFunction *function = query->occupancy.function;
    int blocks = 0, multiprocessors = 0;
    CUresult result = cuda_function_allow_shared(function, query->occupancy.shared);
    if (!result)
        result = driver.OccupancyMaxActiveBlocksPerMultiprocessor(
            &blocks, function->handle, (int)query->occupancy.threads, query->occupancy.shared);
    if (!result)
        result = driver.DeviceGetAttribute(&multiprocessors,
                                           CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, device);
    query->occupancy.blocks_per_multiprocessor = (uint32_t)blocks;
    query->occupancy.resident_blocks = (uint32_t)(blocks * multiprocessors);
    return result;
}

CUresult cuda_describe_pointer(Query *query)
{
    CUpointer_attribute names[] = { CU_POINTER_ATTRIBUTE_MEMORY_TYPE,
                                    CU_POINTER_ATTRIBUTE_IS_MANAGED,
                                    CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL,
                                    CU_POINTER_ATTRIBUTE_RANGE_START_ADDR,
                                    CU_POINTER_ATTRIBUTE_RANGE_SIZE };
    unsigned type = 0, is_managed = 0;
    CUdeviceptr start = 0;
    size_t size = 0;
    void *values[] = { &type, &is_managed, &query->pointer.device, &start, &size };
    CUresult result =
        driver.PointerGetAttributes(COUNT_OF(names), names, values, query->pointer.address);
    query->pointer.is_known = type != 0;
    query->pointer.is_reachable_by_all = type == CU_MEMORYTYPE_HOST || is_managed;
    query->pointer.bytes_left = size ? start + size - query->pointer.address : UINT64_MAX;
    return result;
}

_Static_assert(sizeof(CUtensorMap) == TENSOR_MAP_SIZE, "a tensor map is passed as its bytes");

static CUtensorMapSwizzle swizzle_mode(uint32_t span)
{
    return span == 128  ? CU_TENSOR_MAP_SWIZZLE_128B
           : span == 64 ? CU_TENSOR_MAP_SWIZZLE_64B
           : span == 32 ? CU_TENSOR_MAP_SWIZZLE_32B
                        : CU_TENSOR_MAP_SWIZZLE_NONE;
}

static CUresult encode_tensor_map(const TensorLayout *layout, unsigned char *bytes)
{
    static const cuuint32_t every_element[TENSOR_MAX_RANK] = { 1, 1, 1, 1, 1 };
    int type = scalar_traits[layout->element].tensor_map_code;
    if (type == NO_CODE)
        return CUDA_ERROR_NOT_SUPPORTED;
    CUtensorMap map = { 0 };
    void *address = (void *)layout->address;
    CUresult result = driver.TensorMapEncodeTiled(
        &map, (CUtensorMapDataType)type, layout->rank, address, layout->extents,
        layout->strides + 1, layout->box, every_element, CU_TENSOR_MAP_INTERLEAVE_NONE,
        swizzle_mode(layout->swizzle), CU_TENSOR_MAP_L2_PROMOTION_L2_128B,
        CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
    memcpy(bytes, &map, sizeof map);
    return result;
}

static bool attribute(CUdevice device, Query *query, Error *err)
{
    CUresult result = driver.DeviceGetAttribute(&query->attribute.value,
                                                (CUdevice_attribute)query->attribute.id, device);
    if (result == CUDA_ERROR_INVALID_VALUE)
        return FAIL(err, ERROR_UNAVAILABLE, "this driver does not know the attribute");
    return driver_ok(result, "reading the attribute", err);
}

static bool answer(BackendDevice *device, Query *query, Error *err)
{
    size_t free_bytes = 0, total;
    float milliseconds = 0;
    CUresult result;
    switch (query->kind) {
    case QUERY_IDENTITY:
        return driver_ok(identify(device->ordinal, &query->identity), "identifying the GPU", err);
    case QUERY_DRIVER_VERSION:
        return driver_release(query->driver_version, sizeof query->driver_version, err);
    case QUERY_ATTRIBUTE:
        return attribute(device->ordinal, query, err);
    case QUERY_FREE_MEMORY:
        result = driver.MemGetInfo(&free_bytes, &total);
        query->free_memory = free_bytes;
        return driver_ok(result, "reading the free memory", err);
    case QUERY_POINTER:
        return driver_ok(cuda_describe_pointer(query), "examining the pointer", err);
    case QUERY_LIBRARY:
        return cuda_library_query(device, &query->library, err);
    case QUERY_TEXTURE: {
        const CudaTexture *texture = query->texture.object;
        query->texture.handles[FACE_TEXTURE] = texture->texture;
        query->texture.handles[FACE_SURFACE] = texture->surface;
        return true;
    }
    case QUERY_IMPORTED:
        query->imported.region = ((const CudaImportedMemory *)query->imported.object)->region;
        return true;
    case QUERY_TENSOR_MAP:
        result = encode_tensor_map(&query->tensor_map.layout, query->tensor_map.bytes);
        return driver_ok(result, "encoding the tensor map", err);
    case QUERY_OCCUPANCY:
        return driver_ok(occupancy(device->ordinal, query), "working out the occupancy", err);
    default:
        result = driver.EventElapsedTime(&milliseconds, query->elapsed.from, query->elapsed.to);
        query->elapsed.seconds = milliseconds / 1e3;
        return driver_ok(result, "timing the events", err);
    }
}

bool cuda_query(BackendDevice *device, Query *query, Error *err)
{
    if (!query_needs_context(query->kind))
        return answer(device, query, err);
    bool is_safe = query->kind == QUERY_POINTER;
    ContextScope scope;
    return (is_safe ? cuda_enter_for_safe_calls : cuda_enter)(device, &scope, err) &&
           cuda_leave(&scope, answer(device, query, err));
}
