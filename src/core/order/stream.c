#include "core/order/stream.h"

#include <utlist.h>

static bool add_stream(Device *device, Stream **out, Error *err)
{
    Stream *stream = *out = calloc(1, sizeof *stream);
    if (!stream)
        return FAIL_NO_MEMORY(err);
    stream->device = device;
    stream->references = 1;
    DL_APPEND(device->work->streams, stream);
    return true;
}

static void destroy(Stream *stream)
{
    Device *device = stream->device;
    for (int i = 0; i < STREAM_MARKERS; i++)
        device_destroy_object(device, OBJECT_EVENT, stream->markers[i].event);
    device_destroy_object(device, OBJECT_STREAM, stream->object);
    DL_DELETE(device->work->streams, stream);
    free(stream);
}

bool stream_create_default(Device *device, Error *err)
{
    if (!add_stream(device, &device->default_stream, err))
        return false;
    device->default_stream->is_default = true;
    return true;
}

/* Streams that are made and dropped in a loop must not pile up while nothing synchronises. */
static bool recycle_streams(Device *device, Error *err)
{
    if (++device->work->streams_since_sweep < device->work->streams_after_sweep + 16)
        return true;
    if (!streams_poll(device, err))
        return false;
    streams_sweep(device);
    Stream *stream;
    DL_COUNT(device->work->streams, stream, device->work->streams_after_sweep);
    device->work->streams_since_sweep = 0;
    return true;
}

bool stream_create(Device *device, int priority, Stream **out, Error *err)
{
    Stream *stream;
    if (!recycle_streams(device, err) || !add_stream(device, &stream, err))
        return false;
    stream->priority = priority;
    ObjectRecipe recipe = { .kind = OBJECT_STREAM, .priority = priority };
    if (!device_create_object(device, &recipe, &stream->object, err)) {
        destroy(stream);
        return false;
    }
    *out = stream;
    return true;
}

Stream *stream_retain(Stream *stream)
{
    stream->references++;
    return stream;
}

void stream_release(Stream *stream)
{
    stream->references--;
}

void streams_sweep(Device *device)
{
    Stream *stream, *next;
    DL_FOREACH_SAFE (device->work->streams, stream, next) {
        if (!stream->references && stream->completed == stream->submitted)
            destroy(stream);
    }
}

void streams_destroy(Device *device)
{
    Stream *stream, *next;
    DL_FOREACH_SAFE (device->work->streams, stream, next) {
        destroy(stream);
    }
}

static Marker *marker_at(Stream *stream, unsigned position)
{
    return &stream->markers[(stream->first_marker + position) % STREAM_MARKERS];
}

static void stream_reached(Stream *stream, SequenceNumber sequence)
{
    stream->completed = MAX(stream->completed, sequence);
    stream->marked = MAX(stream->marked, sequence);
    while (stream->marker_count && marker_at(stream, 0)->sequence <= stream->completed) {
        stream->first_marker++;
        stream->marker_count--;
    }
}

void stream_note_idle(Stream *stream)
{
    stream_reached(stream, stream->submitted);
}

void streams_note_idle(Device *device)
{
    for (Stream *stream = device->work->streams; stream; stream = stream->next)
        stream_note_idle(stream);
}

/* A worker that was replaced cannot say how far it came, so only what the host has seen to be over
 * is known to be. */
static bool was_lost(const Event *event, ErrorKind kind)
{
    const Stream *stream = event->stream;
    if (event->sequence <= stream->completed || !stream_is_asynchronous(stream))
        return false;
    bool done;
    Error ignored;
    return kind == ERROR_DEVICE_RESET ||
           !device_wait(stream->device, WAIT_EVENT, event->object, &done, &ignored);
}

void streams_note_fault(Device *device, ErrorKind kind)
{
    for (Stream *stream = device->work->streams; stream; stream = stream->next)
        for (Event *event = stream->events; event; event = event->next)
            event->is_lost |= was_lost(event, kind);
    streams_note_idle(device);
}

static bool wait_until(Stream *stream, SequenceNumber sequence, WaitKind kind, BackendHandle object,
                       bool *done, Error *err)
{
    if (!queue_wait(stream->device, kind, object, done, err))
        return false;
    if (!done || *done)
        stream_reached(stream, sequence);
    return true;
}

bool stream_wait_idle(Stream *stream, bool *done, Error *err)
{
    return wait_until(stream, stream->submitted, WAIT_STREAM, stream->object, done, err);
}

static bool poll_markers(Stream *stream, Error *err)
{
    for (bool done = true; done && stream->marker_count;) {
        const Marker *oldest = marker_at(stream, 0);
        if (!wait_until(stream, oldest->sequence, WAIT_EVENT, oldest->event, &done, err))
            return false;
    }
    return true;
}

static bool submit_event(Stream *stream, CommandKind kind, BackendHandle event, Error *err)
{
    Device *device = stream->device;
    return device_forbid_capture(device, "use events", err) && queue_prepare(device, err) &&
           queue_append(device, stream->object, &(Command){ .kind = kind, .event = event }, NULL,
                        err) &&
           queue_flush(device, err);
}

bool stream_record(Stream *stream, BackendHandle event, Error *err)
{
    return submit_event(stream, COMMAND_RECORD, event, err);
}

static bool add_marker(Stream *stream, Error *err)
{
    if (stream->marked == stream->submitted)
        return true;
    if (stream->marker_count == STREAM_MARKERS && !poll_markers(stream, err))
        return false;
    /* If the ring is still full, the newest marker is recorded again, further on. Whoever waits for
     * it then waits a little longer than needed. */
    unsigned position = MIN(stream->marker_count, STREAM_MARKERS - 1);
    Marker *marker = marker_at(stream, position);
    ObjectRecipe recipe = { .kind = OBJECT_EVENT };
    if ((!marker->event && !device_create_object(stream->device, &recipe, &marker->event, err)) ||
        !submit_event(stream, COMMAND_RECORD, marker->event, err))
        return false;
    marker->sequence = stream->marked = stream->submitted;
    stream->marker_count = position + 1;
    return true;
}

bool stream_mark(Stream *stream, Error *err)
{
    bool is_capturing;
    return stream->marked == stream->submitted ||
           (device_is_capturing(stream->device, &is_capturing, err) &&
            (is_capturing || add_marker(stream, err)));
}

/* Gives the first marker at or past the sequence number, adding one if need be. Gives NULL if that
 * work turns out to be over. */
static bool find_marker(Stream *stream, SequenceNumber sequence, const Marker **out, Error *err)
{
    *out = NULL;
    if (sequence > stream->marked && !add_marker(stream, err))
        return false;
    for (unsigned i = 0; sequence > stream->completed && !*out; i++)
        if (marker_at(stream, i)->sequence >= sequence)
            *out = marker_at(stream, i);
    return true;
}

bool stream_wait_for(Stream *stream, SequenceNumber sequence, bool *done, Error *err)
{
    if (sequence > stream->marked && !done)
        return stream_wait_idle(stream, NULL, err);
    const Marker *marker;
    if (done)
        *done = true;
    return find_marker(stream, sequence, &marker, err) &&
           (!marker || wait_until(stream, marker->sequence, WAIT_EVENT, marker->event, done, err));
}

bool streams_poll(Device *device, Error *err)
{
    bool is_capturing;
    if (!device_is_capturing(device, &is_capturing, err))
        return false;
    for (Stream *stream = device->work->streams; stream && !is_capturing; stream = stream->next)
        if (!add_marker(stream, err) || !poll_markers(stream, err))
            return false;
    return true;
}

bool streams_poll_explicit(Device *device, bool *done, Error *err)
{
    *done = true;
    for (Stream *stream = device->work->streams; stream && *done; stream = stream->next)
        if (!stream->is_default && !stream_wait_for(stream, stream->submitted, done, err))
            return false;
    return true;
}

bool stream_follow(Stream *waiter, Stream *producer, SequenceNumber sequence, Error *err)
{
    SequenceNumber *awaited =
        waiter->is_default ? &producer->awaited_by_default : &waiter->default_awaited;
    if (sequence <= *awaited)
        return true;
    /* A captured graph cannot wait for work outside it, so the host waits in its place. */
    bool is_capturing;
    if (!device_is_capturing(waiter->device, &is_capturing, err) ||
        (is_capturing && !stream_wait_for(producer, sequence, NULL, err)))
        return false;
    const Marker *marker;
    if (!find_marker(producer, sequence, &marker, err) ||
        (marker && !submit_event(waiter, COMMAND_WAIT, marker->event, err)))
        return false;
    *awaited = marker ? marker->sequence : sequence;
    return true;
}

bool stream_throttle(Stream *stream, Error *err)
{
    bool needs_marker = stream->submitted - stream->marked >= STREAM_DEPTH / 4;
    bool is_too_deep = stream->submitted - stream->completed >= STREAM_DEPTH - QUEUE_MAX_BATCH;
    return (!needs_marker || stream_mark(stream, err)) &&
           (!is_too_deep ||
            stream_wait_for(stream, stream->completed + STREAM_DEPTH / 8, NULL, err));
}

bool event_record(Stream *stream, Event *out, Error *err)
{
    BackendHandle object;
    ObjectRecipe recipe = { .kind = OBJECT_EVENT, .timed = true, .is_scripts = true };
    if (!device_create_object(stream->device, &recipe, &object, err))
        return false;
    if (!submit_event(stream, COMMAND_RECORD, object, err)) {
        device_destroy_object(stream->device, OBJECT_EVENT, object);
        return false;
    }
    *out =
        (Event){ .stream = stream_retain(stream), .sequence = stream->submitted, .object = object };
    DL_APPEND(stream->events, out);
    return true;
}

void event_destroy(Event *event)
{
    device_destroy_object(event->stream->device, OBJECT_EVENT, event->object);
    DL_DELETE(event->stream->events, event);
    stream_release(event->stream);
}

/* If the script has yet to hear of the fault itself, that is the error. */
static bool check_not_lost(const Event *event, Error *err)
{
    return !event->is_lost ||
           (device_usable(event->stream->device, err) &&
            FAIL(err, ERROR_INVALID,
                 "the work before this event was lost: %s was stopped by an error that has been "
                 "raised already, and the work had not been seen to finish",
                 event->stream->device->label));
}

bool event_wait(const Event *event, bool *done, Error *err)
{
    return check_not_lost(event, err) &&
           wait_until(event->stream, event->sequence, WAIT_EVENT, event->object, done, err);
}

bool event_elapsed(const Event *from, const Event *to, double *seconds, Error *err)
{
    Device *device = from->stream->device;
    if (device != to->stream->device)
        return FAIL(err, ERROR_INVALID, "the events are on different devices, %s and %s",
                    device->label, to->stream->device->label);
    Query query = { .kind = QUERY_ELAPSED, .elapsed = { .from = from->object, .to = to->object } };
    if (!event_wait(from, NULL, err) || !event_wait(to, NULL, err) ||
        !device_query(device, &query, err))
        return false;
    *seconds = query.elapsed.seconds;
    return true;
}

bool stream_wait_event(Stream *stream, const Event *event, Error *err)
{
    /* An event means nothing to another platform, or to another device's worker process. */
    const Device *device = stream->device, *other = event->stream->device;
    if (device->platform != other->platform || (device != other && device->backend->is_isolated))
        return event_wait(event, NULL, err);
    if (!check_not_lost(event, err) || !submit_event(stream, COMMAND_WAIT, event->object, err))
        return false;
    /* The wait counts as work, so that a later event is lost if the wait had not ended. */
    stream_next_sequence(stream, NULL);
    return true;
}
