#include "core/profile/stopwatch.h"

#include "os/clock.h"

#include <utlist.h>

static bool before_work(WorkObserver *observer, Stream *stream, const Work *work, Error *err)
{
    (void)work;
    Stopwatch *stopwatch = (Stopwatch *)observer;
    stopwatch->work_count++;
    for (size_t i = 0; i < stopwatch->streams.count; i++)
        if (stopwatch->streams.items[i] == stream)
            return true;
    if (!LIST_PUSH(stopwatch->streams, stream))
        return FAIL_NO_MEMORY(err);
    stream_retain(stream);
    return stream == stopwatch->start.stream || stream_wait_event(stream, &stopwatch->start, err);
}

static void on_close(WorkObserver *observer)
{
    stopwatch_clear((Stopwatch *)observer);
}

bool stopwatch_start(Stopwatch *stopwatch, Stream *stream, Error *err)
{
    stopwatch->started = os_nanoseconds();
    if (!event_record(stream, &stopwatch->start, err))
        return false;
    stopwatch->busy_at_start = stream->device->work->busy_nanoseconds;
    stopwatch->observer = (WorkObserver){ .before_work = before_work, .close = on_close };
    LL_PREPEND(stream->device->runtime->observers, &stopwatch->observer);
    return true;
}

void stopwatch_clear(Stopwatch *stopwatch)
{
    if (!stopwatch->start.stream)
        return;
    LL_DELETE(stopwatch->start.stream->device->runtime->observers, &stopwatch->observer);
    for (size_t i = 0; i < stopwatch->streams.count; i++)
        stream_release(stopwatch->streams.items[i]);
    LIST_FREE(stopwatch->streams);
    event_destroy(&stopwatch->start);
    *stopwatch = (Stopwatch){ 0 };
}

/* Makes `waiter` wait for all the work that `producer` has been given. */
static bool join(Stream *waiter, Stream *producer, Error *err)
{
    Event end;
    if (producer == waiter)
        return true;
    if (!event_record(producer, &end, err))
        return false;
    bool ok = stream_wait_event(waiter, &end, err);
    event_destroy(&end);
    return ok;
}

static bool used_asynchronous_stream(const Stopwatch *stopwatch)
{
    for (size_t i = 0; i < stopwatch->streams.count; i++)
        if (stream_is_asynchronous(stopwatch->streams.items[i]) &&
            stopwatch->streams.items[i]->device == stopwatch->start.stream->device)
            return true;
    return stopwatch->start.stream->device->backend->is_asynchronous;
}

/* A synchronous stream works only while the host waits for it, so the time between its events would
 * include the script's own. The device's busy time is used instead. */
static bool read_time(const Stopwatch *stopwatch, const Event *stop, double *seconds, Error *err)
{
    const Device *device = stop->stream->device;
    *seconds = (double)(device->work->busy_nanoseconds - stopwatch->busy_at_start) / 1e9;
    return !used_asynchronous_stream(stopwatch) ||
           event_elapsed(&stopwatch->start, stop, seconds, err);
}

static bool take_reading(const Stopwatch *stopwatch, StopwatchReading *out, Error *err)
{
    Stream *own = stopwatch->start.stream;
    if (!queue_prepare(own->device, err))
        return false;
    size_t stream_count = stopwatch->streams.count;
    for (size_t i = 0; i < stream_count; i++)
        if (!join(own, stopwatch->streams.items[i], err))
            return false;
    Event stop;
    if (!event_record(own, &stop, err))
        return false;
    *out =
        (StopwatchReading){ .host_seconds = (double)(os_nanoseconds() - stopwatch->started) / 1e9,
                            .work_count = stopwatch->work_count,
                            .stream_count = stream_count,
                            .device = (stream_count ? stopwatch->streams.items[0] : own)->device };
    bool ok = read_time(stopwatch, &stop, &out->seconds, err);
    event_destroy(&stop);
    return ok;
}

bool stopwatch_stop(Stopwatch *stopwatch, StopwatchReading *out, Error *err)
{
    bool ok = take_reading(stopwatch, out, err);
    stopwatch_clear(stopwatch);
    return ok;
}
