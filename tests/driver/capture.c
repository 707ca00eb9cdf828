/* Stream capture. Work sent to a capturing stream becomes a node of a graph, and other streams join
 * the capture by waiting for its events. A call that breaks a rule invalidates the capture. */
#include "simulator.h"

#include <utlist.h>

struct Capture {
    uint64_t id;
    Stream *origin;
    Graph *graph;
    CUstreamCaptureMode mode;
    pthread_t thread;
    bool is_invalid;
    Capture *next;
};

static Capture *captures; /* those in progress */
static _Thread_local CUstreamCaptureMode thread_mode = CU_STREAM_CAPTURE_MODE_GLOBAL;

static CUresult invalidate(Capture *capture, CUresult result, const char *why)
{
    capture->is_invalid = true;
    return misuse(result, "%s, which invalidates the capture", why);
}

static Capture *capture_of(const Event *event)
{
    Capture *capture;
    LL_SEARCH_SCALAR(captures, capture, id, event->capture_id);
    return capture;
}

CUresult capture_forbid_on(const Stream *stream)
{
    if (!stream->capture)
        return CUDA_SUCCESS;
    return invalidate(stream->capture, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED,
                      "the stream is being captured");
}

CUresult capture_forbid_event(const Event *event)
{
    if (!event->capture_id)
        return CUDA_SUCCESS;
    Capture *capture = capture_of(event);
    if (!capture)
        return misuse(CUDA_ERROR_INVALID_VALUE, "the event belongs to a capture that has ended");
    return invalidate(capture, CUDA_ERROR_CAPTURED_EVENT, "the event was recorded in a capture");
}

static Capture *find_capture_in(const Context *context, bool of_blocking_stream)
{
    for (const Stream *stream = NULL; captures && (stream = object_next(KIND_STREAM, stream));)
        if (stream->capture && stream->object.context == context &&
            (stream->is_blocking || !of_blocking_stream))
            return stream->capture;
    return NULL;
}

CUresult capture_forbid_legacy_stream(const Context *context)
{
    Capture *capture = find_capture_in(context, true);
    if (!capture)
        return CUDA_SUCCESS;
    return invalidate(capture, CUDA_ERROR_STREAM_CAPTURE_IMPLICIT,
                      "the legacy stream would wait for a blocking stream that is being captured");
}

CUresult capture_forbid_in_context(const Context *context)
{
    Capture *capture = find_capture_in(context, false);
    if (!capture)
        return CUDA_SUCCESS;
    return invalidate(capture, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED,
                      "a stream of the context is being captured");
}

/* Follows the rule that cuda.h gives for cuThreadExchangeStreamCaptureMode. */
static bool forbids_unsafe_calls(const Capture *capture)
{
    if (thread_mode == CU_STREAM_CAPTURE_MODE_RELAXED)
        return false;
    if (pthread_equal(capture->thread, pthread_self()))
        return capture->mode != CU_STREAM_CAPTURE_MODE_RELAXED;
    return capture->mode == CU_STREAM_CAPTURE_MODE_GLOBAL &&
           thread_mode == CU_STREAM_CAPTURE_MODE_GLOBAL;
}

CUresult capture_forbid_unsafe_call(void)
{
    CUresult result = CUDA_SUCCESS;
    for (Capture *capture = captures; capture; capture = capture->next)
        if (forbids_unsafe_calls(capture))
            result = invalidate(capture, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED,
                                "the call is unsafe during a capture");
    return result;
}

CUresult capture_add(Stream *stream, Work work)
{
    if (stream->capture->is_invalid) {
        free(work.bytes);
        return CUDA_ERROR_STREAM_CAPTURE_INVALIDATED;
    }
    work.context = stream->object.context;
    size_t node = graph_add(stream->capture->graph, work, &stream->tips);
    stream->tips.count = 0;
    APPEND(stream->tips, node);
    return CUDA_SUCCESS;
}

CUresult capture_record(Stream *stream, Event *event)
{
    if (stream->capture->is_invalid)
        return CUDA_ERROR_STREAM_CAPTURE_INVALIDATED;
    event->capture_id = stream->capture->id;
    event->tips.count = 0;
    numbers_add_all(&event->tips, &stream->tips);
    return CUDA_SUCCESS;
}

CUresult capture_wait(Stream *stream, const Event *event)
{
    Capture *capture = capture_of(event);
    if (stream->capture && stream->capture->is_invalid)
        return CUDA_ERROR_STREAM_CAPTURE_INVALIDATED;
    if (!event->capture_id && !event->job_id)
        return CUDA_SUCCESS; /* it was never recorded */
    if (stream->capture && !event->capture_id)
        return invalidate(stream->capture, CUDA_ERROR_STREAM_CAPTURE_ISOLATION,
                          "the event was recorded outside the capture");
    if (!capture)
        return capture_forbid_event(event);
    if (stream == stream->object.context->legacy_stream)
        return invalidate(capture, CUDA_ERROR_STREAM_CAPTURE_IMPLICIT,
                          "the legacy stream cannot join a capture");
    if (stream->capture && stream->capture != capture) {
        stream->capture->is_invalid = true;
        return invalidate(capture, CUDA_ERROR_STREAM_CAPTURE_MERGE,
                          "the event belongs to another capture");
    }
    stream->capture = capture;
    numbers_add_all(&stream->tips, &event->tips);
    return CUDA_SUCCESS;
}

/* Whether the origin stream has waited for every node. */
static bool is_joined(const Capture *capture)
{
    const Graph *graph = capture->graph;
    bool *is_awaited = calloc(graph->nodes.count + 1, sizeof(bool));
    require(is_awaited);
    for (size_t i = 0; i < capture->origin->tips.count; i++)
        is_awaited[capture->origin->tips.items[i]] = true;
    size_t left = graph->nodes.count;
    for (; left && is_awaited[left - 1]; left--) {
        const Numbers *after = &graph->nodes.items[left - 1].after;
        for (size_t i = 0; i < after->count; i++)
            is_awaited[after->items[i]] = true;
    }
    free(is_awaited);
    return !left;
}

static void end(Capture *capture, bool keeps_graph)
{
    for (Stream *stream = NULL; (stream = object_next(KIND_STREAM, stream)) != NULL;) {
        if (stream->capture == capture) {
            stream->capture = NULL;
            stream->tips.count = 0;
        }
    }
    if (!keeps_graph)
        object_destroy(capture->graph);
    LL_DELETE(captures, capture);
    free(capture);
}

void capture_abandon(Stream *stream)
{
    if (stream == stream->capture->origin)
        end(stream->capture, false);
}

CUresult cuStreamBeginCapture(CUstream handle, CUstreamCaptureMode mode)
{
    ENTER(NEEDS_NO_FAULT);
    static uint64_t last_id;
    Stream *stream;
    CUresult result = stream_find(handle, &stream);
    if (result)
        return result;
    if (stream == stream->object.context->legacy_stream)
        return misuse(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED,
                      "the legacy stream cannot be captured");
    if (stream->capture)
        return misuse(CUDA_ERROR_ILLEGAL_STATE, "the stream is already being captured");
    Capture capture = { .id = ++last_id,
                        .origin = stream,
                        .graph = graph_create(),
                        .mode = mode,
                        .thread = pthread_self() };
    stream->capture = duplicate(&capture, sizeof capture);
    LL_PREPEND(captures, stream->capture);
    return CUDA_SUCCESS;
}

CUresult cuStreamEndCapture(CUstream handle, CUgraph *out)
{
    ENTER(NEEDS_NO_FAULT);
    Stream *stream;
    CUresult result = stream_find(handle, &stream);
    *out = NULL;
    if (result)
        return result;
    Capture *capture = stream->capture;
    if (!capture)
        return misuse(CUDA_ERROR_ILLEGAL_STATE, "the stream is not being captured");
    if (stream != capture->origin)
        return invalidate(capture, CUDA_ERROR_STREAM_CAPTURE_UNMATCHED,
                          "the capture began in another stream");
    if (capture->mode != CU_STREAM_CAPTURE_MODE_RELAXED &&
        !pthread_equal(capture->thread, pthread_self()))
        result = misuse(CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD, "another thread began the capture");
    else if (capture->is_invalid)
        result = CUDA_ERROR_STREAM_CAPTURE_INVALIDATED;
    else if (!is_joined(capture))
        result = misuse(CUDA_ERROR_STREAM_CAPTURE_UNJOINED, "another stream's work is not joined");
    else
        *out = capture->graph->object.handle;
    end(capture, !result);
    return result;
}

static CUresult describe(CUstream handle, CUstreamCaptureStatus *status, cuuint64_t *id,
                         CUgraph *graph)
{
    Stream *stream;
    CUresult result = stream_find(handle, &stream);
    if (result)
        return result;
    const Context *context = stream->object.context;
    if (stream == context->legacy_stream && find_capture_in(context, true))
        return CUDA_ERROR_STREAM_CAPTURE_IMPLICIT;
    const Capture *capture = stream->capture;
    *status = !capture              ? CU_STREAM_CAPTURE_STATUS_NONE
              : capture->is_invalid ? CU_STREAM_CAPTURE_STATUS_INVALIDATED
                                    : CU_STREAM_CAPTURE_STATUS_ACTIVE;
    if (*status != CU_STREAM_CAPTURE_STATUS_ACTIVE)
        return CUDA_SUCCESS;
    if (id)
        *id = capture->id;
    if (graph)
        *graph = capture->graph->object.handle;
    return CUDA_SUCCESS;
}

CUresult cuStreamIsCapturing(CUstream handle, CUstreamCaptureStatus *status)
{
    ENTER(NEEDS_NO_FAULT);
    return describe(handle, status, NULL, NULL);
}

CUresult cuStreamGetCaptureInfo_v2(CUstream handle, CUstreamCaptureStatus *status, cuuint64_t *id,
                                   CUgraph *graph, const CUgraphNode **tips, size_t *tip_count)
{
    ENTER(NEEDS_NO_FAULT);
    return tips || tip_count ? CUDA_ERROR_NOT_SUPPORTED : describe(handle, status, id, graph);
}

CUresult cuStreamGetCaptureInfo_v3(CUstream handle, CUstreamCaptureStatus *status, cuuint64_t *id,
                                   CUgraph *graph, const CUgraphNode **tips,
                                   const CUgraphEdgeData **edges, size_t *tip_count)
{
    return edges ? CUDA_ERROR_NOT_SUPPORTED
                 : cuStreamGetCaptureInfo_v2(handle, status, id, graph, tips, tip_count);
}

CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode *mode)
{
    ENTER(NEEDS_INIT);
    CUstreamCaptureMode previous = thread_mode;
    thread_mode = *mode;
    *mode = previous;
    return CUDA_SUCCESS;
}
