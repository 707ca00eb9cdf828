/* Allocations. The address of a GPU's own memory is a reservation that the host cannot touch; the
 * bytes are kept elsewhere. Kernels reach them through the interpreter's aliases. */
#include "simulator.h"

#include "os/pages.h"

#include <sys/mman.h>

/* Addresses are reserved past an allocation's end, so that an overrun hits no other allocation. */
#define GUARD_SIZE (2 * MIB)

static Numbers stale_machine_addresses; /* freed, but still mapped in the interpreter */

/* Fills the start of fresh memory with bytes that make a float a NaN. The rest of a large
 * allocation stays untouched, so that it takes no memory. */
void memory_poison(void *host, size_t size)
{
    memset(host, 0xff, MIN(size, 16 * MIB));
}

static void clean_up(void *object)
{
    Memory *memory = object;
    if (memory->machine_address)
        APPEND(stale_machine_addresses, memory->machine_address);
    if (memory->type == MEMORY_DEVICE)
        munmap((void *)memory->address, memory->size + GUARD_SIZE);
    if (memory->type != MEMORY_REGISTERED && memory->type != MEMORY_VARIABLE)
        os_pages_free(memory->host, memory->size);
}

Memory *memory_add(MemoryType type, CUdeviceptr address, void *host, size_t size)
{
    Context *owner = type == MEMORY_MAPPED ? NULL : current_context();
    Memory *memory = object_create(KIND_MEMORY, sizeof *memory, owner, clean_up);
    memory->type = type;
    memory->address = address;
    memory->host = host;
    memory->size = size;
    memory->device = owner ? owner->device : 0;
    return memory;
}

Memory *memory_add_to_device(void *host, size_t size)
{
    void *address = mmap(NULL, size + GUARD_SIZE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    require(address != MAP_FAILED);
    return memory_add(MEMORY_DEVICE, (uintptr_t)address, host, size);
}

Memory *memory_find(CUdeviceptr address, size_t size)
{
    for (Memory *memory = NULL; (memory = object_next(KIND_MEMORY, memory)) != NULL;) {
        uint64_t offset = address - memory->address;
        if (offset < memory->size && size <= memory->size - offset)
            return memory;
    }
    return NULL;
}

bool memory_is_on_host(const Memory *memory)
{
    return memory->type == MEMORY_PAGE_LOCKED || memory->type == MEMORY_REGISTERED;
}

bool memory_is_reachable(const Memory *memory, const Context *context)
{
    if (memory->type == MEMORY_MAPPED)
        return memory->mapped_for >> context->device & 1;
    return memory_is_on_host(memory) || memory->type == MEMORY_MANAGED ||
           context_reaches(context, memory->object.context);
}

void memory_show_to_kernels(const Context *context)
{
    while (stale_machine_addresses.count)
        machine_unmap(machine, stale_machine_addresses.items[--stale_machine_addresses.count]);
    for (Memory *memory = NULL; (memory = object_next(KIND_MEMORY, memory)) != NULL;) {
        bool is_wanted = memory->type != MEMORY_VARIABLE && memory_is_reachable(memory, context);
        Error err;
        if (is_wanted && !memory->machine_address) {
            require(
                machine_map(machine, memory->host, memory->size, &memory->machine_address, &err));
            require(machine_alias(machine, memory->machine_address, memory->address, &err));
        } else if (!is_wanted && memory->machine_address) {
            machine_unmap(machine, memory->machine_address);
            memory->machine_address = 0;
        }
    }
}

size_t memory_free_on(CUdevice device)
{
    size_t used = physical_bytes_on(device);
    for (const Memory *memory = NULL; (memory = object_next(KIND_MEMORY, memory)) != NULL;)
        if (memory->device == device && !memory_is_on_host(memory))
            used += memory->size;
    return settings.memory_size - MIN(used, settings.memory_size);
}

CUresult memory_allocate(MemoryType type, size_t size, CUdeviceptr *out)
{
    CUresult result = capture_forbid_unsafe_call();
    if (result)
        return result;
    if (!size)
        return misuse(CUDA_ERROR_INVALID_VALUE, "the size is 0");
    size_t room = type == MEMORY_PAGE_LOCKED ? settings.memory_size
                                             : memory_free_on(current_context()->device);
    void *host = size <= room ? os_pages_alloc(size) : NULL;
    if (!host)
        return CUDA_ERROR_OUT_OF_MEMORY;
    memory_poison(host, size);
    const Memory *memory = type == MEMORY_DEVICE ? memory_add_to_device(host, size)
                                                 : memory_add(type, (uintptr_t)host, host, size);
    *out = memory->address;
    return CUDA_SUCCESS;
}

/* As real drivers do, this waits for the context that owns the memory, and for no other. */
CUresult memory_release(MemoryType type, CUdeviceptr address)
{
    CUresult result = capture_forbid_unsafe_call();
    if (result)
        return result;
    Memory *memory = memory_find(address, 1);
    if (!memory || memory->address != address ||
        (memory->type != type && (type != MEMORY_DEVICE || memory->type != MEMORY_MANAGED)))
        return misuse(CUDA_ERROR_INVALID_VALUE, "%#llx is no live allocation of that kind",
                      address);
    result = schedule_wait_for_context(memory->object.context);
    schedule_pause();
    object_destroy(memory);
    return result;
}

CUresult cuMemGetInfo(size_t *free_bytes, size_t *total)
{
    ENTER(NEEDS_CONTEXT);
    *free_bytes = memory_free_on(current_context()->device);
    *total = settings.memory_size;
    return CUDA_SUCCESS;
}

CUresult cuMemAlloc(CUdeviceptr *out, size_t size)
{
    ENTER(NEEDS_CONTEXT);
    return memory_allocate(MEMORY_DEVICE, size, out);
}

CUresult cuMemAllocManaged(CUdeviceptr *out, size_t size, unsigned flags)
{
    ENTER(NEEDS_CONTEXT);
    if (flags != CU_MEM_ATTACH_GLOBAL && flags != CU_MEM_ATTACH_HOST)
        return misuse(CUDA_ERROR_INVALID_VALUE, "the flags must say where it is attached");
    return memory_allocate(MEMORY_MANAGED, size, out);
}

CUresult cuMemFree(CUdeviceptr address)
{
    ENTER(NEEDS_CONTEXT);
    return address ? memory_release(MEMORY_DEVICE, address) : CUDA_SUCCESS;
}

/* With unified addressing, all page-locked memory is portable and mapped, whatever the flags. */
CUresult cuMemHostAlloc(void **out, size_t size, unsigned flags)
{
    ENTER(NEEDS_CONTEXT);
    (void)flags;
    CUdeviceptr address = 0;
    CUresult result = memory_allocate(MEMORY_PAGE_LOCKED, size, &address);
    if (!result)
        *out = (void *)address;
    return result;
}

CUresult cuMemAllocHost(void **out, size_t size)
{
    return cuMemHostAlloc(out, size, 0);
}

CUresult cuMemFreeHost(void *host)
{
    ENTER(NEEDS_CONTEXT);
    return memory_release(MEMORY_PAGE_LOCKED, (uintptr_t)host);
}

CUresult cuMemHostRegister(void *host, size_t size, unsigned flags)
{
    ENTER(NEEDS_CONTEXT);
    (void)flags;
    CUresult result = capture_forbid_unsafe_call();
    if (result)
        return result;
    if (memory_find((uintptr_t)host, 1) || memory_find((uintptr_t)host + size - 1, 1))
        return misuse(CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED, "%p is already registered", host);
    memory_add(MEMORY_REGISTERED, (uintptr_t)host, host, size);
    return CUDA_SUCCESS;
}

CUresult cuMemHostUnregister(void *host)
{
    ENTER(NEEDS_CONTEXT);
    return memory_release(MEMORY_REGISTERED, (uintptr_t)host);
}

CUresult cuMemHostGetDevicePointer(CUdeviceptr *out, void *host, unsigned flags)
{
    ENTER(NEEDS_CONTEXT);
    const Memory *memory = memory_find((uintptr_t)host, 1);
    if (flags || !memory || !memory_is_on_host(memory))
        return CUDA_ERROR_INVALID_VALUE;
    *out = (uintptr_t)host;
    return CUDA_SUCCESS;
}

static CUresult describe(const Memory *memory, CUpointer_attribute attribute, void *out)
{
    switch (attribute) {
    case CU_POINTER_ATTRIBUTE_MEMORY_TYPE:
        *(unsigned *)out = !memory                     ? 0
                           : memory_is_on_host(memory) ? CU_MEMORYTYPE_HOST
                                                       : CU_MEMORYTYPE_DEVICE;
        break;
    case CU_POINTER_ATTRIBUTE_IS_MANAGED:
        *(unsigned *)out = memory && memory->type == MEMORY_MANAGED;
        break;
    case CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL:
        *(int *)out = memory ? memory->device : CU_DEVICE_INVALID;
        break;
    case CU_POINTER_ATTRIBUTE_CONTEXT:
        *(CUcontext *)out =
            memory && memory->object.context ? memory->object.context->object.handle : NULL;
        break;
    case CU_POINTER_ATTRIBUTE_RANGE_START_ADDR:
        *(CUdeviceptr *)out = memory ? memory->address : 0;
        break;
    case CU_POINTER_ATTRIBUTE_RANGE_SIZE:
        *(size_t *)out = memory ? memory->size : 0;
        break;
    default:
        return CUDA_ERROR_NOT_SUPPORTED;
    }
    return CUDA_SUCCESS;
}

CUresult cuPointerGetAttributes(unsigned count, CUpointer_attribute *attributes, void **values,
                                CUdeviceptr address)
{
    ENTER(NEEDS_INIT);
    CUresult result = CUDA_SUCCESS;
    for (unsigned i = 0; i < count && !result; i++)
        result = describe(memory_find(address, 1), attributes[i], values[i]);
    return result;
}
