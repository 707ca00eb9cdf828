/* Finds out whether a host is capturing its stream into a graph, and when that graph is gone. */
#include "backends/cuda/internal.h"

static bool read_capture_id(CUstream stream, uint64_t *out, Error *err)
{
    CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
    cuuint64_t id = UINT64_MAX - 1; /* for a capture that is spoiled, which has none */
    CUresult result = driver.StreamIsCapturing(stream, &status);
    if (!result && status == CU_STREAM_CAPTURE_STATUS_ACTIVE)
        result = driver.StreamGetCaptureInfo(stream, &status, &id, NULL, NULL, NULL);
    *out = status == CU_STREAM_CAPTURE_STATUS_NONE ? 0 : id + 1;
    return driver_ok(result, "examining the host's stream", err);
}

/* A stream that the host created knows its context, so that need not be current. */
bool cuda_find_capture(BackendDevice *device, uint64_t *id, Error *err)
{
    if (!is_builtin_stream(device->default_stream))
        return read_capture_id(device->default_stream, id, err);
    ContextScope scope;
    return cuda_enter_for_safe_calls(device, &scope, err) &&
           cuda_leave(&scope, read_capture_id(device->default_stream, id, err));
}

/* A user object is CUDA's way to tie a resource to a graph, its clones and its executables. */
static CUresult create_user_object(const BackendDevice *device, CUhostFn destroy, void *user,
                                   CUuserObject *object, CUgraph *graph)
{
    CUstreamCaptureStatus status;
    CUresult result =
        driver.StreamGetCaptureInfo(device->default_stream, &status, NULL, graph, NULL, NULL);
    if (result)
        return result;
    if (status != CU_STREAM_CAPTURE_STATUS_ACTIVE)
        return CUDA_ERROR_STREAM_CAPTURE_INVALIDATED;
    return driver.UserObjectCreate(object, user, destroy, 1, CU_USER_OBJECT_NO_DESTRUCTOR_SYNC);
}

bool cuda_watch_capture(BackendDevice *device, void (*on_end)(void *user), void *user, Error *err)
{
    ContextScope scope;
    if (!cuda_enter(device, &scope, err)) {
        on_end(user);
        return false;
    }
    CUuserObject object;
    CUgraph graph;
    CUresult result = create_user_object(device, on_end, user, &object, &graph);
    if (result) {
        on_end(user);
    } else {
        result = driver.GraphRetainUserObject(graph, object, 1, CU_GRAPH_USER_OBJECT_MOVE);
        if (result)
            driver.UserObjectRelease(object, 1); /* which calls on_end */
    }
    return cuda_leave(&scope, driver_ok(result, "joining the host's capture", err));
}
