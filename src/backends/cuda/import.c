/* Memory and timeline semaphores that Vulkan exported as opaque file descriptors.
 *
 * The driver takes over the descriptor of a successful import, and the recipe's is only borrowed.
 * So the driver is given a duplicate, which is closed here only if the driver refuses it. */
#include "backends/cuda/internal.h"

#include "os/ipc.h"

static bool open_memory(const ObjectRecipe *recipe, CUexternalMemory *out, Error *err)
{
    CUDA_EXTERNAL_MEMORY_HANDLE_DESC description = {
        .type = CU_EXTERNAL_MEMORY_HANDLE_TYPE_OPAQUE_FD,
        .size = recipe->import.size,
        .flags = recipe->import.is_dedicated ? CUDA_EXTERNAL_MEMORY_DEDICATED : 0
    };
    if (!os_descriptor_duplicate(recipe->import.descriptor, &description.handle.fd, err))
        return false;
    CUresult result = driver.ImportExternalMemory(out, &description);
    if (result)
        os_descriptor_close(description.handle.fd);
    return driver_ok(result, "importing the memory", err);
}

static bool map_memory(CudaImportedMemory *memory, Error *err)
{
    CUDA_EXTERNAL_MEMORY_BUFFER_DESC whole = { .size = memory->region.size };
    CUdeviceptr address = 0;
    CUresult result = driver.ExternalMemoryGetMappedBuffer(&address, memory->handle, &whole);
    if (result)
        driver.DestroyExternalMemory(memory->handle);
    memory->region.address = address;
    return driver_ok(result, "mapping the memory", err);
}

/* The driver's results do not tell a wrong handle from a wrong size. */
static bool add_advice(const char *advice, Error *err)
{
    if (err->kind != ERROR_DEVICE_LOST)
        error_append(err, "\n  %s", advice);
    return false;
}

bool cuda_memory_import(const ObjectRecipe *recipe, BackendHandle *out, Error *err)
{
    CudaImportedMemory *memory = calloc(1, sizeof *memory);
    if (!memory)
        return FAIL_NO_MEMORY(err);
    memory->region.size = recipe->import.size;
    if (!open_memory(recipe, &memory->handle, err) || !map_memory(memory, err)) {
        free(memory);
        return add_advice("The handle must be an opaque file descriptor of Vulkan memory on this "
                          "GPU, and 'bytes' and 'dedicated' must be as it was allocated.",
                          err);
    }
    *out = memory;
    return true;
}

void cuda_imported_memory_destroy(CudaImportedMemory *memory)
{
    driver.MemFree(memory->region.address);
    driver.DestroyExternalMemory(memory->handle);
    free(memory);
}

bool cuda_semaphore_import(const ObjectRecipe *recipe, BackendHandle *out, Error *err)
{
    CUDA_EXTERNAL_SEMAPHORE_HANDLE_DESC description = {
        .type = CU_EXTERNAL_SEMAPHORE_HANDLE_TYPE_TIMELINE_SEMAPHORE_FD
    };
    if (!os_descriptor_duplicate(recipe->import.descriptor, &description.handle.fd, err))
        return false;
    CUexternalSemaphore semaphore = NULL;
    if (!driver_ok(driver.ImportExternalSemaphore(&semaphore, &description),
                   "importing the semaphore", err)) {
        os_descriptor_close(description.handle.fd);
        return add_advice("The handle must be an opaque file descriptor of a Vulkan timeline "
                          "semaphore on this GPU.",
                          err);
    }
    *out = semaphore;
    return true;
}

bool cuda_semaphore_submit(const Command *command, CUstream stream, Error *err)
{
    CUexternalSemaphore semaphore = command->event;
    if (command->kind == COMMAND_WAIT) {
        CUDA_EXTERNAL_SEMAPHORE_WAIT_PARAMS wait = { .params.fence.value = command->value };
        return driver_ok(driver.WaitExternalSemaphoresAsync(&semaphore, &wait, 1, stream),
                         "waiting for the semaphore", err);
    }
    CUDA_EXTERNAL_SEMAPHORE_SIGNAL_PARAMS signal = { .params.fence.value = command->value };
    return driver_ok(driver.SignalExternalSemaphoresAsync(&semaphore, &signal, 1, stream),
                     "signalling the semaphore", err);
}
