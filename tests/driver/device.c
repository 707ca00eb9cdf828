/* What the two GPUs say about themselves. They are alike, and are small versions of an A100. */
#include "simulator.h"

#include <limits.h>
#include <stdio.h>

bool device_exists(CUdevice device)
{
    if (device >= 0 && device < settings.device_count)
        return true;
    misuse(CUDA_ERROR_INVALID_DEVICE, "there is no device %d", device);
    return false;
}

#define ATTRIBUTE(name) [CU_DEVICE_ATTRIBUTE_##name]

/* Any attribute that is not listed is 0. That includes those for clusters and tensor maps, which
 * the interpreter lacks. */
static const int fixed_attributes[CU_DEVICE_ATTRIBUTE_MAX] = {
    ATTRIBUTE(MAX_THREADS_PER_BLOCK) = MACHINE_MAX_BLOCK_THREADS,
    ATTRIBUTE(MAX_BLOCK_DIM_X) = MACHINE_MAX_BLOCK_THREADS,
    ATTRIBUTE(MAX_BLOCK_DIM_Y) = MACHINE_MAX_BLOCK_THREADS,
    ATTRIBUTE(MAX_BLOCK_DIM_Z) = MAX_BLOCK_DEPTH,
    ATTRIBUTE(MAX_GRID_DIM_X) = INT_MAX,
    ATTRIBUTE(MAX_GRID_DIM_Y) = UINT16_MAX,
    ATTRIBUTE(MAX_GRID_DIM_Z) = UINT16_MAX,
    ATTRIBUTE(MAX_SHARED_MEMORY_PER_BLOCK) = MACHINE_STATIC_SHARED,
    ATTRIBUTE(MAX_SHARED_MEMORY_PER_BLOCK_OPTIN) = MAX_SHARED,
    ATTRIBUTE(MAX_SHARED_MEMORY_PER_MULTIPROCESSOR) = MAX_SHARED,
    ATTRIBUTE(TOTAL_CONSTANT_MEMORY) = MACHINE_MAX_CONSTANTS,
    ATTRIBUTE(WARP_SIZE) = MACHINE_WARP_SIZE,
    ATTRIBUTE(MAX_REGISTERS_PER_BLOCK) = 1 << 16,
    ATTRIBUTE(MAX_REGISTERS_PER_MULTIPROCESSOR) = 1 << 16,
    ATTRIBUTE(MULTIPROCESSOR_COUNT) = MULTIPROCESSORS,
    ATTRIBUTE(MAX_THREADS_PER_MULTIPROCESSOR) = THREADS_PER_MULTIPROCESSOR,
    ATTRIBUTE(MAX_BLOCKS_PER_MULTIPROCESSOR) = BLOCKS_PER_MULTIPROCESSOR,
    ATTRIBUTE(CLOCK_RATE) = 1000000, /* the interpreter's clock counts nanoseconds */
    ATTRIBUTE(MEMORY_CLOCK_RATE) = 1215000,
    ATTRIBUTE(GLOBAL_MEMORY_BUS_WIDTH) = 512,
    ATTRIBUTE(L2_CACHE_SIZE) = 1 << 20,
    ATTRIBUTE(TEXTURE_ALIGNMENT) = 512,
    ATTRIBUTE(TEXTURE_PITCH_ALIGNMENT) = 32,
    ATTRIBUTE(MAXIMUM_TEXTURE1D_WIDTH) = 1 << 17,
    ATTRIBUTE(MAXIMUM_TEXTURE1D_LINEAR_WIDTH) = 1 << 28,
    ATTRIBUTE(MAXIMUM_TEXTURE2D_WIDTH) = 1 << 17,
    ATTRIBUTE(MAXIMUM_TEXTURE2D_HEIGHT) = 1 << 16,
    ATTRIBUTE(MAXIMUM_TEXTURE2D_LAYERED_LAYERS) = 1 << 11,
    ATTRIBUTE(MAXIMUM_TEXTURE3D_WIDTH) = 1 << 14,
    ATTRIBUTE(MAXIMUM_TEXTURE3D_HEIGHT) = 1 << 14,
    ATTRIBUTE(MAXIMUM_TEXTURE3D_DEPTH) = 1 << 14,
    ATTRIBUTE(MAXIMUM_SURFACE1D_WIDTH) = 1 << 15,
    ATTRIBUTE(MAXIMUM_SURFACE2D_WIDTH) = 1 << 17,
    ATTRIBUTE(MAXIMUM_SURFACE2D_HEIGHT) = 1 << 16,
    ATTRIBUTE(MAXIMUM_SURFACE3D_WIDTH) = 1 << 14,
    ATTRIBUTE(MAXIMUM_SURFACE3D_HEIGHT) = 1 << 14,
    ATTRIBUTE(MAXIMUM_SURFACE3D_DEPTH) = 1 << 14,
    ATTRIBUTE(ASYNC_ENGINE_COUNT) = 2,
    ATTRIBUTE(CAN_MAP_HOST_MEMORY) = 1,
    ATTRIBUTE(CONCURRENT_KERNELS) = 1,
    ATTRIBUTE(UNIFIED_ADDRESSING) = 1,
    ATTRIBUTE(MANAGED_MEMORY) = 1,
    ATTRIBUTE(CONCURRENT_MANAGED_ACCESS) = 1,
    ATTRIBUTE(STREAM_PRIORITIES_SUPPORTED) = 1,
    ATTRIBUTE(COOPERATIVE_LAUNCH) = 1,
    ATTRIBUTE(CAN_USE_HOST_POINTER_FOR_REGISTERED_MEM) = 1,
    ATTRIBUTE(VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED) = 1,
    ATTRIBUTE(HANDLE_TYPE_POSIX_FILE_DESCRIPTOR_SUPPORTED) = 1,
};

static int attribute_of(CUdevice device, CUdevice_attribute attribute)
{
    switch (attribute) {
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR:
        return settings.capability / 10;
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR:
        return settings.capability % 10;
    case CU_DEVICE_ATTRIBUTE_COMPUTE_MODE:
        return device == settings.busy_device ? CU_COMPUTEMODE_EXCLUSIVE_PROCESS
                                              : CU_COMPUTEMODE_DEFAULT;
    case CU_DEVICE_ATTRIBUTE_PCI_BUS_ID:
        return device + 1;
    default:
        return fixed_attributes[attribute];
    }
}

CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute attribute, CUdevice device)
{
    ENTER(NEEDS_INIT);
    if (!device_exists(device))
        return CUDA_ERROR_INVALID_DEVICE;
    if (attribute < 1 || attribute >= CU_DEVICE_ATTRIBUTE_MAX)
        return CUDA_ERROR_INVALID_VALUE;
    *value = attribute_of(device, attribute);
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetCount(int *count)
{
    ENTER(NEEDS_INIT);
    *count = settings.device_count;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGet(CUdevice *device, int ordinal)
{
    ENTER(NEEDS_INIT);
    *device = ordinal;
    return device_exists(ordinal) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_DEVICE;
}

CUresult cuDeviceGetName(char *name, int size, CUdevice device)
{
    ENTER(NEEDS_INIT);
    snprintf(name, (size_t)size, "Simulated GPU");
    return device_exists(device) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_DEVICE;
}

CUresult cuDeviceGetUuid_v2(CUuuid *uuid, CUdevice device)
{
    ENTER(NEEDS_INIT);
    memset(uuid, 0x11 * (device + 1), sizeof *uuid);
    return device_exists(device) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_DEVICE;
}

CUresult cuDeviceGetPCIBusId(char *text, int size, CUdevice device)
{
    ENTER(NEEDS_INIT);
    snprintf(text, (size_t)size, "0000:%02X:00.0",
             attribute_of(device, CU_DEVICE_ATTRIBUTE_PCI_BUS_ID));
    return device_exists(device) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_DEVICE;
}

CUresult cuDeviceTotalMem(size_t *size, CUdevice device)
{
    ENTER(NEEDS_INIT);
    *size = settings.memory_size;
    return device_exists(device) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_DEVICE;
}

CUresult cuDeviceCanAccessPeer(int *can_access, CUdevice device, CUdevice peer)
{
    ENTER(NEEDS_INIT);
    *can_access = settings.has_peer_access && device != peer;
    return device_exists(device) && device_exists(peer) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_DEVICE;
}
