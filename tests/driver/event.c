/* Events. An event completes with the work that its stream had queued when it was last recorded. */
#include "simulator.h"

#include "os/clock.h"

static void clean_up(void *event)
{
    LIST_FREE(((Event *)event)->tips);
}

CUresult cuEventCreate(CUevent *out, unsigned flags)
{
    ENTER(NEEDS_CONTEXT);
    Event *event = object_create(KIND_EVENT, sizeof *event, current_context(), clean_up);
    event->is_timed = !(flags & CU_EVENT_DISABLE_TIMING);
    *out = event->object.handle;
    return CUDA_SUCCESS;
}

CUresult cuEventDestroy(CUevent handle)
{
    ENTER(NEEDS_NO_FAULT);
    return object_destroy_handle(KIND_EVENT, handle);
}

static CUresult run_record(Work *work)
{
    Event *event = object_find(KIND_EVENT, work->handle);
    if (event && event->record_count == work->record_number)
        event->nanoseconds = os_nanoseconds();
    return CUDA_SUCCESS;
}

CUresult cuEventRecord(CUevent handle, CUstream stream_handle)
{
    ENTER(NEEDS_NO_FAULT);
    Event *event = object_use(KIND_EVENT, handle);
    Stream *stream;
    CUresult result = event ? stream_use(stream_handle, &stream) : CUDA_ERROR_INVALID_HANDLE;
    if (result)
        return result;
    if (event->object.context != stream->object.context)
        return misuse(CUDA_ERROR_INVALID_HANDLE, "the event and the stream differ in context");
    if (stream->capture)
        return capture_record(stream, event);
    event->capture_id = 0;
    event->record_count++;
    Work work = { .run = run_record, .handle = handle, .record_number = event->record_count };
    event->job_id = stream_queue(stream, work, 0);
    schedule_pace(event->job_id);
    return CUDA_SUCCESS;
}

CUresult cuStreamWaitEvent(CUstream stream_handle, CUevent handle, unsigned flags)
{
    ENTER(NEEDS_NO_FAULT);
    const Event *event = object_use(KIND_EVENT, handle);
    Stream *stream;
    CUresult result = event ? stream_use(stream_handle, &stream) : CUDA_ERROR_INVALID_HANDLE;
    if (result)
        return result;
    if (flags)
        return CUDA_ERROR_NOT_SUPPORTED;
    if (stream->capture || event->capture_id)
        return capture_wait(stream, event);
    schedule_pace(stream_queue(stream, (Work){ 0 }, event->job_id));
    return CUDA_SUCCESS;
}

static CUresult await_event(CUevent handle, CUresult (*await)(JobId job_id))
{
    const Event *event = object_use(KIND_EVENT, handle);
    if (!event)
        return CUDA_ERROR_INVALID_HANDLE;
    CUresult result;
    if ((result = capture_forbid_event(event)) || (result = capture_forbid_unsafe_call()))
        return result;
    return await(event->job_id);
}

CUresult cuEventSynchronize(CUevent handle)
{
    ENTER(NEEDS_NO_FAULT);
    return await_event(handle, schedule_wait);
}

CUresult cuEventQuery(CUevent handle)
{
    ENTER(NEEDS_NO_FAULT);
    return await_event(handle, schedule_poll);
}

#undef cuEventElapsedTime /* CUDA 13 renames it */

CUresult cuEventElapsedTime(float *milliseconds, CUevent from_handle, CUevent to_handle)
{
    ENTER(NEEDS_NO_FAULT);
    const Event *from = object_use(KIND_EVENT, from_handle),
                *to = object_use(KIND_EVENT, to_handle);
    if (!from || !to)
        return CUDA_ERROR_INVALID_HANDLE;
    CUresult result;
    if ((result = capture_forbid_event(from)) || (result = capture_forbid_event(to)))
        return result;
    if (!from->is_timed || !to->is_timed || !from->job_id || !to->job_id ||
        from->object.context != to->object.context)
        return misuse(CUDA_ERROR_INVALID_HANDLE,
                      "both events must be timed, recorded and of one context");
    if (!schedule_is_finished(from->job_id) || !schedule_is_finished(to->job_id))
        return CUDA_ERROR_NOT_READY;
    *milliseconds = (float)((double)(int64_t)(to->nanoseconds - from->nanoseconds) / 1e6);
    return CUDA_SUCCESS;
}

CUresult cuEventElapsedTime_v2(float *milliseconds, CUevent from, CUevent to)
{
    return cuEventElapsedTime(milliseconds, from, to);
}
