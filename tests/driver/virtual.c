/* Virtual memory management. Physical memory is a nameless file, so it can cross to another process
 * as a descriptor. */
#include "simulator.h"

#include "os/ipc.h"
#include "os/pages.h"

#include <fcntl.h>
#include <sys/stat.h>

#define GRANULE (2 * MIB)

/* The file's size is the memory's size plus the device's index, so an importer can tell the
 * device. */
typedef struct {
    Object object;
    int descriptor;
    size_t size;
    CUdevice device;
    bool is_exportable;
} Physical;

typedef struct {
    CUdeviceptr address;
    size_t size;
} Reservation;

static LIST(Reservation) reservations;

size_t physical_bytes_on(CUdevice device)
{
    size_t total = 0;
    for (const Physical *physical = NULL; (physical = object_next(KIND_PHYSICAL, physical));)
        total += physical->device == device ? physical->size : 0;
    return total;
}

static void clean_up(void *physical)
{
    os_descriptor_close(((Physical *)physical)->descriptor);
}

static Physical *adopt(int descriptor, size_t file_size)
{
    Physical *physical = object_create(KIND_PHYSICAL, sizeof *physical, NULL, clean_up);
    physical->descriptor = descriptor;
    physical->device = (CUdevice)(file_size % GRANULE);
    physical->size = file_size - file_size % GRANULE;
    return physical;
}

CUresult cuMemCreate(CUmemGenericAllocationHandle *out, size_t size,
                     const CUmemAllocationProp *properties, unsigned long long flags)
{
    ENTER(NEEDS_NO_FAULT);
    CUdevice device = properties->location.id;
    if (!device_exists(device))
        return CUDA_ERROR_INVALID_DEVICE;
    if (flags || !size || size % GRANULE)
        return misuse(CUDA_ERROR_INVALID_VALUE, "the size must be a multiple of the granularity");
    int descriptor =
        size <= memory_free_on(device) ? os_ipc_memory_create(size + (size_t)device) : -1;
    if (descriptor < 0)
        return CUDA_ERROR_OUT_OF_MEMORY;
    void *bytes = os_ipc_memory_map(descriptor, 0, size, 0);
    require(bytes);
    memory_poison(bytes, size);
    os_pages_free(bytes, size);
    Physical *physical = adopt(descriptor, size + (size_t)device);
    physical->is_exportable =
        properties->requestedHandleTypes & CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR;
    *out = (uintptr_t)physical->object.handle;
    return CUDA_SUCCESS;
}

CUresult cuMemRelease(CUmemGenericAllocationHandle handle)
{
    ENTER(NEEDS_INIT);
    return object_destroy_handle(KIND_PHYSICAL, (void *)handle);
}

CUresult cuMemExportToShareableHandle(void *out, CUmemGenericAllocationHandle handle,
                                      CUmemAllocationHandleType type, unsigned long long flags)
{
    ENTER(NEEDS_INIT);
    const Physical *physical = object_use(KIND_PHYSICAL, (void *)handle);
    if (!physical)
        return CUDA_ERROR_INVALID_VALUE;
    if (flags || type != CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR || !physical->is_exportable)
        return misuse(CUDA_ERROR_INVALID_VALUE, "the memory was not made for that kind of handle");
    *(int *)out = fcntl(physical->descriptor, F_DUPFD_CLOEXEC, 0);
    return *(int *)out < 0 ? CUDA_ERROR_OUT_OF_MEMORY : CUDA_SUCCESS;
}

CUresult cuMemImportFromShareableHandle(CUmemGenericAllocationHandle *out, void *shareable,
                                        CUmemAllocationHandleType type)
{
    ENTER(NEEDS_NO_FAULT);
    struct stat file;
    if (type != CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR || fstat((int)(intptr_t)shareable, &file))
        return misuse(CUDA_ERROR_INVALID_VALUE, "that is not an open descriptor");
    int descriptor = fcntl((int)(intptr_t)shareable, F_DUPFD_CLOEXEC, 0);
    if (descriptor < 0)
        return CUDA_ERROR_OUT_OF_MEMORY;
    *out = (uintptr_t)adopt(descriptor, (size_t)file.st_size)->object.handle;
    return CUDA_SUCCESS;
}

static Reservation *find_overlap(CUdeviceptr address, size_t size)
{
    for (size_t i = 0; i < reservations.count; i++) {
        Reservation *other = &reservations.items[i];
        if (address < other->address + other->size && other->address < address + size)
            return other;
    }
    return NULL;
}

CUresult cuMemAddressReserve(CUdeviceptr *out, size_t size, size_t alignment, CUdeviceptr hint,
                             unsigned long long flags)
{
    ENTER(NEEDS_NO_FAULT);
    if (flags || !size || (size | hint) % GRANULE || alignment > GRANULE)
        return misuse(CUDA_ERROR_INVALID_VALUE, "the range must be made of whole granules");
    *out = hint ? hint : 0x300000000000; /* Linux maps nothing at this address by itself */
    for (const Reservation *other; (other = find_overlap(*out, size)) != NULL;)
        *out = other->address + other->size;
    APPEND(reservations, (Reservation){ *out, size });
    return CUDA_SUCCESS;
}

CUresult cuMemAddressFree(CUdeviceptr address, size_t size)
{
    ENTER(NEEDS_INIT);
    Reservation *reservation = find_overlap(address, size);
    if (!reservation || reservation->address != address || reservation->size != size)
        return misuse(CUDA_ERROR_INVALID_VALUE, "the range is not one whole reservation");
    *reservation = reservations.items[--reservations.count];
    return CUDA_SUCCESS;
}

CUresult cuMemMap(CUdeviceptr address, size_t size, size_t offset,
                  CUmemGenericAllocationHandle handle, unsigned long long flags)
{
    ENTER(NEEDS_NO_FAULT);
    const Physical *physical = object_use(KIND_PHYSICAL, (void *)handle);
    const Reservation *reservation = find_overlap(address, 1);
    if (!physical)
        return CUDA_ERROR_INVALID_VALUE;
    if (flags || offset || size != physical->size || address % GRANULE || !reservation ||
        reservation != find_overlap(address + size - 1, 1))
        return misuse(CUDA_ERROR_INVALID_VALUE, "all of the memory must go into one reservation");
    for (size_t done = 0; done < size; done += GRANULE)
        if (memory_find(address + done, 1))
            return misuse(CUDA_ERROR_INVALID_VALUE, "%#llx is already mapped", address + done);
    void *host = os_ipc_memory_map(physical->descriptor, 0, size, 0);
    if (!host)
        return CUDA_ERROR_OUT_OF_MEMORY;
    memory_add(MEMORY_MAPPED, address, host, size)->device = physical->device;
    return CUDA_SUCCESS;
}

static Memory *use_mapping(CUdeviceptr address, size_t size)
{
    Memory *memory = memory_find(address, size);
    if (memory && memory->type == MEMORY_MAPPED && memory->size == size)
        return memory;
    misuse(CUDA_ERROR_INVALID_VALUE, "the range is not one whole mapping");
    return NULL;
}

CUresult cuMemSetAccess(CUdeviceptr address, size_t size, const CUmemAccessDesc *access,
                        size_t count)
{
    ENTER(NEEDS_NO_FAULT);
    Memory *memory = use_mapping(address, size);
    if (!memory)
        return CUDA_ERROR_INVALID_VALUE;
    for (size_t i = 0; i < count; i++) {
        CUdevice device = access[i].location.id;
        if (!device_exists(device) || (device != memory->device && !settings.has_peer_access))
            return CUDA_ERROR_INVALID_DEVICE;
        if (access[i].flags != CU_MEM_ACCESS_FLAGS_PROT_READWRITE)
            return CUDA_ERROR_NOT_SUPPORTED;
        memory->mapped_for |= 1U << device;
    }
    return CUDA_SUCCESS;
}

/* It waits for no queued work: what still needs the memory will fault. */
CUresult cuMemUnmap(CUdeviceptr address, size_t size)
{
    ENTER(NEEDS_INIT);
    schedule_pause();
    Memory *memory = use_mapping(address, size);
    if (!memory)
        return CUDA_ERROR_INVALID_VALUE;
    object_destroy(memory);
    return CUDA_SUCCESS;
}
