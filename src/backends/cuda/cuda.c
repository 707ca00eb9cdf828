/* The CUDA backend's entries. Each makes the device's context current for the length of the call,
 * and then restores the thread's own. */
#include "backends/cuda/library.h"

#include <stdio.h>

static bool cuda_enumerate(const BackendOptions *options, PlatformSummary *out, Error *err)
{
    int version;
    if (!driver_load(err) ||
        !driver_ok(driver.DriverGetVersion(&version), "reading the driver's version", err) ||
        !driver_ok(driver.DeviceGetCount(&out->device_count), "counting GPUs", err))
        return false;
    snprintf(out->version, sizeof out->version, "CUDA %d.%d", version / 1000, version % 1000 / 10);
    out->driver_cuda_version = version;
    if (options->worker &&
        !driver_ok(cuda_supports_ipc_memory(out->device_count, &out->can_isolate),
                   "reading the GPUs' attributes", err))
        return false;
    if (!out->device_count)
        return FAIL(err, ERROR_UNAVAILABLE, "the NVIDIA driver sees no GPU");
    return cuda_find_host_device(options, out, err);
}

static bool cuda_open(int index, const BackendOptions *options, BackendDevice **out, Error *err)
{
    CUdevice ordinal;
    if (!driver_ok(driver.DeviceGet(&ordinal, index), "finding the GPU", err))
        return false;
    BackendDevice *device = calloc(1, sizeof *device);
    if (!device)
        return FAIL_NO_MEMORY(err);
    *device = (BackendDevice){ .ordinal = ordinal,
                               .context = options->context,
                               .owns_process = options->owns_process,
                               .default_stream = options->stream };
    *out = device;
    return true;
}

static void cuda_close(BackendDevice *device)
{
    Error ignored;
    if (device->context) {
        ContextScope scope;
        cuda_enter(device, &scope, &ignored);
        graphs_destroy(device);
        cuda_libraries_close(device);
        cuda_leave(&scope, true);
    }
    if (device->owns_context && !device->owns_process)
        driver.DevicePrimaryCtxRelease(device->ordinal);
    free(device);
}

static CUresult allocate(MemoryKind kind, Region *region)
{
    CUdeviceptr address = 0;
    CUresult result;
    if (kind == MEMORY_DEVICE) {
        result = driver.MemAlloc(&address, region->size);
    } else {
        unsigned flags = CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_DEVICEMAP;
        result = driver.MemHostAlloc(&region->host, region->size, flags);
        if (result)
            return result;
        result = driver.MemHostGetDevicePointer(&address, region->host, 0);
        if (result)
            driver.MemFreeHost(region->host);
    }
    region->address = address;
    return result;
}

static bool cuda_alloc(BackendDevice *device, MemoryKind kind, Region *region, Error *err)
{
    ContextScope scope;
    return cuda_enter(device, &scope, err) &&
           cuda_leave(&scope, driver_ok(allocate(kind, region), "allocating", err));
}

static void cuda_release(BackendDevice *device, MemoryKind kind, const Region *region)
{
    Error ignored;
    ContextScope scope;
    cuda_enter(device, &scope, &ignored);
    if (kind == MEMORY_DEVICE)
        driver.MemFree(region->address);
    else
        driver.MemFreeHost(region->host);
    cuda_leave(&scope, true);
}

static bool create(const ObjectRecipe *recipe, BackendHandle *out, Error *err)
{
    CUstream stream = NULL;
    CUevent event = NULL;
    CUresult result;
    switch (recipe->kind) {
    case OBJECT_STREAM:
        result = driver.StreamCreateWithPriority(&stream, CU_STREAM_NON_BLOCKING, recipe->priority);
        *out = stream;
        return driver_ok(result, "creating a stream", err);
    case OBJECT_EVENT:
        result = driver.EventCreate(&event, recipe->timed ? 0 : CU_EVENT_DISABLE_TIMING);
        *out = event;
        return driver_ok(result, "creating an event", err);
    case OBJECT_TEXTURE:
        return cuda_texture_create(recipe, out, err);
    case OBJECT_IMPORTED_MEMORY:
        return cuda_memory_import(recipe, out, err);
    case OBJECT_SEMAPHORE:
        return cuda_semaphore_import(recipe, out, err);
    default:
        return cuda_code_load(recipe, out, err);
    }
}

static bool cuda_create(BackendDevice *device, const ObjectRecipe *recipe, BackendHandle *out,
                        Error *err)
{
    ContextScope scope;
    return cuda_enter(device, &scope, err) && cuda_leave(&scope, create(recipe, out, err));
}

static void cuda_destroy(BackendDevice *device, ObjectKind kind, BackendHandle object)
{
    Error ignored;
    ContextScope scope;
    cuda_enter(device, &scope, &ignored);
    switch (kind) {
    case OBJECT_STREAM:
        graphs_forget(device, object);
        driver.StreamDestroy(object);
        break;
    case OBJECT_EVENT:
        driver.EventDestroy(object);
        break;
    case OBJECT_CODE:
        graphs_forget(device, object);
        cuda_code_unload(object);
        break;
    case OBJECT_TEXTURE:
        cuda_texture_destroy(object);
        break;
    case OBJECT_IMPORTED_MEMORY:
        cuda_imported_memory_destroy(object);
        break;
    case OBJECT_SEMAPHORE:
        driver.DestroyExternalSemaphore(object);
        break;
    }
    cuda_leave(&scope, true);
}

static CUresult wait_for(const BackendDevice *device, WaitKind kind, BackendHandle object,
                         bool block)
{
    switch (kind) {
    case WAIT_STREAM:
        return (block ? driver.StreamSynchronize
                      : driver.StreamQuery)(cuda_stream_of(device, object));
    case WAIT_EVENT:
        return (block ? driver.EventSynchronize : driver.EventQuery)(object);
    default:
        return driver.CtxSynchronize();
    }
}

static bool cuda_wait(BackendDevice *device, WaitKind kind, BackendHandle object, bool *done,
                      Error *err)
{
    if (done)
        *done = true;
    if (!device->context)
        return true;
    ContextScope scope;
    if (!cuda_enter(device, &scope, err))
        return false;
    CUresult result = wait_for(device, kind, object, !done);
    if (done && result == CUDA_ERROR_NOT_READY) {
        *done = false;
        result = CUDA_SUCCESS;
    }
    return cuda_leave(&scope, driver_ok(result, "waiting for the GPU", err));
}

const Backend cuda_backend = {
    CUDA_TRAITS,
    .ipc_memory = &cuda_ipc_memory,
    .opengl = &cuda_opengl,
    .enumerate = cuda_enumerate,
    .open = cuda_open,
    .close = cuda_close,
    .alloc = cuda_alloc,
    .release = cuda_release,
    .create = cuda_create,
    .destroy = cuda_destroy,
    .lookup = cuda_lookup,
    .query = cuda_query,
    .submit = cuda_submit,
    .wait = cuda_wait,
    .connect_peer = cuda_connect_peer,
    .find_capture = cuda_find_capture,
    .watch_capture = cuda_watch_capture,
};
