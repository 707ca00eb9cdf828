/* Contexts, each thread's stack of them, and peer access. */
#include "simulator.h"

enum { MAX_STACK_DEPTH = 64 };

static _Thread_local CUcontext stack[MAX_STACK_DEPTH];
static _Thread_local size_t depth;
static Context *primaries[DEVICE_COUNT];

Context *current_context(void)
{
    return depth ? object_find(KIND_CONTEXT, stack[depth - 1]) : NULL;
}

static bool has_peer(const Context *context, const Context *peer)
{
    for (size_t i = 0; i < context->peers.count; i++)
        if (context->peers.items[i] == (uintptr_t)peer->object.handle)
            return true;
    return false;
}

bool context_reaches(const Context *context, const Context *owner)
{
    return context == owner || has_peer(context, owner);
}

static CUresult create(CUdevice device, Context **out)
{
    if (device == settings.busy_device)
        return CUDA_ERROR_DEVICE_UNAVAILABLE;
    launch_start_machine();
    Context *context = *out = object_create(KIND_CONTEXT, sizeof *context, NULL, NULL);
    context->device = device;
    context->first_thread = pthread_self();
    context->printf_limit = MIB;
    context->legacy_stream = stream_create(context, true);
    return CUDA_SUCCESS;
}

static Object *first_owned(Kind kind, const Context *context)
{
    Object *object = object_next(kind, NULL);
    while (object && object->context != context)
        object = object_next(kind, object);
    return object;
}

/* Also destroys the objects that are left in the context, and counts them as abandoned. */
static void destroy(Context *context)
{
    schedule_wait_for_context(context);
    schedule_pause();
    object_destroy(context->legacy_stream);
    for (Kind kind = 0; kind < KIND_COUNT; kind++) {
        for (Object *object; (object = first_owned(kind, context)) != NULL;) {
            report_count(COUNT_ABANDONED, 1);
            object_destroy(object);
        }
    }
    LIST_FREE(context->peers);
    object_destroy(context);
}

static CUresult push(CUcontext handle)
{
    if (!object_use(KIND_CONTEXT, handle))
        return CUDA_ERROR_INVALID_CONTEXT;
    if (depth == MAX_STACK_DEPTH)
        return misuse(CUDA_ERROR_OUT_OF_MEMORY, "contexts are pushed and never popped");
    stack[depth++] = handle;
    return CUDA_SUCCESS;
}

CUresult cuCtxCreate_v2(CUcontext *out, unsigned flags, CUdevice device)
{
    ENTER(NEEDS_NO_FAULT);
    (void)flags;
    Context *context;
    CUresult result = device_exists(device) ? create(device, &context) : CUDA_ERROR_INVALID_DEVICE;
    if (result)
        return result;
    *out = context->object.handle;
    return push(*out);
}

CUresult cuCtxDestroy(CUcontext handle)
{
    ENTER(NEEDS_INIT);
    Context *context = object_use(KIND_CONTEXT, handle);
    if (!context)
        return CUDA_ERROR_INVALID_CONTEXT;
    if (context->retains)
        return misuse(CUDA_ERROR_INVALID_CONTEXT, "a primary context is released, not destroyed");
    if (context == current_context())
        depth--;
    destroy(context);
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *out, CUdevice device)
{
    ENTER(NEEDS_NO_FAULT);
    if (!device_exists(device))
        return CUDA_ERROR_INVALID_DEVICE;
    CUresult result = primaries[device] ? CUDA_SUCCESS : create(device, &primaries[device]);
    if (result)
        return result;
    primaries[device]->retains++;
    *out = primaries[device]->object.handle;
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRelease(CUdevice device)
{
    ENTER(NEEDS_INIT);
    if (!device_exists(device))
        return CUDA_ERROR_INVALID_DEVICE;
    Context *context = primaries[device];
    if (!context)
        return misuse(CUDA_ERROR_INVALID_CONTEXT, "the primary context is not retained");
    if (--context->retains == 0) {
        primaries[device] = NULL;
        destroy(context);
    }
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxGetState(CUdevice device, unsigned *flags, int *is_active)
{
    ENTER(NEEDS_INIT);
    if (!device_exists(device))
        return CUDA_ERROR_INVALID_DEVICE;
    *flags = 0;
    *is_active = primaries[device] != NULL;
    return CUDA_SUCCESS;
}

CUresult cuCtxGetCurrent(CUcontext *out)
{
    ENTER(NEEDS_INIT);
    *out = depth ? stack[depth - 1] : NULL;
    return CUDA_SUCCESS;
}

CUresult cuCtxSetCurrent(CUcontext handle)
{
    ENTER(NEEDS_INIT);
    if (handle && !object_use(KIND_CONTEXT, handle))
        return CUDA_ERROR_INVALID_CONTEXT;
    depth -= depth > 0;
    return handle ? push(handle) : CUDA_SUCCESS;
}

CUresult cuCtxPushCurrent(CUcontext handle)
{
    ENTER(NEEDS_INIT);
    return push(handle);
}

CUresult cuCtxPopCurrent(CUcontext *out)
{
    ENTER(NEEDS_INIT);
    if (!depth)
        return misuse(CUDA_ERROR_INVALID_CONTEXT, "the thread has no context to pop");
    depth--;
    if (out)
        *out = stack[depth];
    return CUDA_SUCCESS;
}

CUresult cuCtxGetDevice(CUdevice *device)
{
    ENTER(NEEDS_INIT);
    if (!current_context())
        return CUDA_ERROR_INVALID_CONTEXT; /* not misuse: callers use this to test for a context */
    *device = current_context()->device;
    return CUDA_SUCCESS;
}

CUresult cuCtxSynchronize(void)
{
    ENTER(NEEDS_CONTEXT);
    CUresult result = capture_forbid_in_context(current_context());
    return result ? result : schedule_wait_for_context(current_context());
}

CUresult cuCtxGetLimit(size_t *value, CUlimit limit)
{
    ENTER(NEEDS_CONTEXT);
    if (limit != CU_LIMIT_PRINTF_FIFO_SIZE)
        return CUDA_ERROR_NOT_SUPPORTED;
    *value = current_context()->printf_limit;
    return CUDA_SUCCESS;
}

CUresult cuCtxSetLimit(CUlimit limit, size_t value)
{
    ENTER(NEEDS_CONTEXT);
    if (limit != CU_LIMIT_PRINTF_FIFO_SIZE)
        return CUDA_ERROR_NOT_SUPPORTED;
    current_context()->printf_limit = value;
    return CUDA_SUCCESS;
}

CUresult cuCtxEnablePeerAccess(CUcontext handle, unsigned flags)
{
    ENTER(NEEDS_CONTEXT);
    Context *context = current_context(), *peer = object_use(KIND_CONTEXT, handle);
    if (!peer)
        return CUDA_ERROR_INVALID_CONTEXT;
    if (flags)
        return misuse(CUDA_ERROR_INVALID_VALUE, "the flags must be 0");
    if (!settings.has_peer_access || peer->device == context->device)
        return CUDA_ERROR_PEER_ACCESS_UNSUPPORTED;
    if (has_peer(context, peer))
        return CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED;
    APPEND(context->peers, (uintptr_t)handle);
    return CUDA_SUCCESS;
}
