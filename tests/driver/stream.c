/* Streams: the order of their work, and its implicit order with a context's legacy stream. */
#include "simulator.h"

static void clean_up(void *object)
{
    Stream *stream = object;
    if (stream->capture)
        capture_abandon(stream);
    LIST_FREE(stream->tips);
}

Stream *stream_create(Context *context, bool is_blocking)
{
    Stream *stream = object_create(KIND_STREAM, sizeof *stream, context, clean_up);
    stream->is_blocking = is_blocking;
    return stream;
}

static bool is_legacy(const Stream *stream)
{
    return stream == stream->object.context->legacy_stream;
}

CUresult stream_find(CUstream handle, Stream **out)
{
    if (handle && handle != CU_STREAM_LEGACY && handle != CU_STREAM_PER_THREAD) {
        *out = object_use(KIND_STREAM, handle);
        return *out ? CUDA_SUCCESS : CUDA_ERROR_INVALID_HANDLE;
    }
    if (!current_context()) {
        misuse(CUDA_ERROR_INVALID_CONTEXT, "the default stream needs a current context");
        return CUDA_ERROR_INVALID_CONTEXT;
    }
    *out = current_context()->legacy_stream;
    return CUDA_SUCCESS;
}

CUresult stream_use(CUstream handle, Stream **out)
{
    CUresult result = stream_find(handle, out);
    if (result || !is_legacy(*out))
        return result;
    return capture_forbid_legacy_stream((*out)->object.context);
}

JobId stream_queue(Stream *stream, Work work, JobId after)
{
    Context *context = work.context = stream->object.context;
    Numbers earlier = { 0 };
    APPEND(earlier, stream->last);
    APPEND(earlier, after);
    if (is_legacy(stream)) {
        for (const Stream *other = NULL; (other = object_next(KIND_STREAM, other)) != NULL;)
            if (other != stream && other->object.context == context && other->is_blocking)
                APPEND(earlier, other->last);
    } else if (stream->is_blocking) {
        APPEND(earlier, context->legacy_stream->last);
    }
    stream->last = schedule_add(work, earlier);
    return stream->last;
}

CUresult stream_submit(Stream *stream, Work work)
{
    if (stream->capture)
        return capture_add(stream, work);
    schedule_pace(stream_queue(stream, work, 0));
    return CUDA_SUCCESS;
}

static CUresult create(CUstream *out, unsigned flags)
{
    if (flags & ~(unsigned)CU_STREAM_NON_BLOCKING)
        return misuse(CUDA_ERROR_INVALID_VALUE, "unknown flags");
    *out = stream_create(current_context(), !flags)->object.handle;
    return CUDA_SUCCESS;
}

CUresult cuStreamCreate(CUstream *out, unsigned flags)
{
    ENTER(NEEDS_CONTEXT);
    return create(out, flags);
}

/* A priority is only a hint. */
CUresult cuStreamCreateWithPriority(CUstream *out, unsigned flags, int priority)
{
    ENTER(NEEDS_CONTEXT);
    (void)priority;
    return create(out, flags);
}

/* Work that is already queued on the stream still runs. */
CUresult cuStreamDestroy(CUstream handle)
{
    ENTER(NEEDS_NO_FAULT);
    return object_destroy_handle(KIND_STREAM, handle);
}

CUresult cuStreamGetCtx(CUstream handle, CUcontext *out)
{
    ENTER(NEEDS_INIT);
    Stream *stream;
    CUresult result = stream_find(handle, &stream);
    if (!result)
        *out = stream->object.context->object.handle;
    return result;
}

CUresult cuStreamGetDevice(CUstream handle, CUdevice *out)
{
    ENTER(NEEDS_INIT);
    if (settings.version < 12080)
        return misuse(CUDA_ERROR_NOT_SUPPORTED, "drivers before CUDA 12.8 lack this entry point");
    Stream *stream;
    CUresult result = stream_find(handle, &stream);
    if (!result)
        *out = stream->object.context->device;
    return result;
}

static CUresult await_stream(CUstream handle, CUresult (*await)(JobId job_id))
{
    Stream *stream;
    CUresult result;
    if ((result = stream_use(handle, &stream)) || (result = capture_forbid_on(stream)) ||
        (result = capture_forbid_unsafe_call()))
        return result;
    return await(stream->last);
}

CUresult cuStreamSynchronize(CUstream handle)
{
    ENTER(NEEDS_NO_FAULT);
    return await_stream(handle, schedule_wait);
}

CUresult cuStreamQuery(CUstream handle)
{
    ENTER(NEEDS_NO_FAULT);
    return await_stream(handle, schedule_poll);
}
