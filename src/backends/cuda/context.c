/* Which context a driver call runs in, and how the contexts of several GPUs reach each other. */
#include "backends/cuda/internal.h"

static bool make_current(BackendDevice *device, ContextScope *scope, Error *err)
{
    if (!device->context) {
        if (!driver_ok(driver.DevicePrimaryCtxRetain(&device->context, device->ordinal),
                       "opening the GPU", err))
            return false;
        device->owns_context = true;
    }
    CUcontext current;
    if (!driver.CtxGetCurrent(&current) && current == device->context)
        return true;
    if (device->owns_process && !driver.CtxSetCurrent(device->context))
        return true;
    scope->is_pushed =
        driver_ok(driver.CtxPushCurrent(device->context), "entering the GPU's context", err);
    return scope->is_pushed;
}

/* While a host captures any stream, CUDA forbids calls such as cuMemAlloc, and spoils the capture
 * if one is made, unless the thread's capture mode is relaxed. The core ensures that such calls are
 * safe: see core/order/capture.h. */
bool cuda_enter(BackendDevice *device, ContextScope *scope, Error *err)
{
    *scope = (ContextScope){ .capture_mode = CU_STREAM_CAPTURE_MODE_RELAXED };
    if (!device->owns_process) {
        CUresult result = driver.ThreadExchangeStreamCaptureMode(&scope->capture_mode);
        if (!driver_ok(result, "setting the capture mode", err))
            return false;
        scope->is_relaxed = true;
    }
    return make_current(device, scope, err) || cuda_leave(scope, false);
}

bool cuda_enter_for_safe_calls(BackendDevice *device, ContextScope *scope, Error *err)
{
    *scope = (ContextScope){ 0 };
    return make_current(device, scope, err);
}

bool cuda_leave(ContextScope *scope, bool ok)
{
    if (scope->is_pushed)
        driver.CtxPopCurrent(NULL);
    if (scope->is_relaxed)
        driver.ThreadExchangeStreamCaptureMode(&scope->capture_mode);
    scope->is_pushed = scope->is_relaxed = false;
    return ok;
}

bool cuda_find_host_device(const BackendOptions *options, PlatformSummary *out, Error *err)
{
    BackendDevice device = { .context = options->context };
    out->host_device = -1;
    if (!is_builtin_stream(options->stream)) {
        CUresult result = driver.StreamGetCtx(options->stream, &device.context);
        if (!driver_ok(result, "finding the context of the host's stream", err))
            return false;
        if (options->context && options->context != device.context)
            return FAIL(err, ERROR_INVALID, "the host's stream belongs to another context");
    }
    out->host_context = device.context;
    if (!device.context)
        return true;
    ContextScope scope;
    return cuda_enter(&device, &scope, err) &&
           cuda_leave(&scope, driver_ok(driver.CtxGetDevice(&out->host_device),
                                        "using the host's context", err));
}

/* Without peer access the driver copies through the host's memory, which is only slower. */
static CUresult enable_peer_access(const BackendDevice *device, const BackendDevice *peer)
{
    int is_possible;
    CUresult result = driver.DeviceCanAccessPeer(&is_possible, device->ordinal, peer->ordinal);
    if (result || !is_possible)
        return result;
    result = driver.CtxEnablePeerAccess(peer->context, 0);
    bool is_harmless = result == CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED ||
                       result == CUDA_ERROR_PEER_ACCESS_UNSUPPORTED ||
                       result == CUDA_ERROR_TOO_MANY_PEERS;
    return is_harmless ? CUDA_SUCCESS : result;
}

bool cuda_connect_peer(BackendDevice *device, BackendDevice *peer, Error *err)
{
    uint64_t bit = 1ULL << peer->ordinal % 64;
    if (device->connected_peers & bit)
        return true;
    ContextScope scope;
    if (!cuda_enter(device, &scope, err))
        return false;
    bool ok = driver_ok(enable_peer_access(device, peer), "connecting the two GPUs", err);
    if (ok)
        device->connected_peers |= bit;
    return cuda_leave(&scope, ok);
}
