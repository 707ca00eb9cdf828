#include "core/profile/timeline.h"

#include "base/hash.h"
#include "core/graphics/texture.h"
#include "core/order/observer.h"
#include "os/clock.h"

#include <utlist.h>

/* Kernels with this prefix are gpu.bench's own, not the script's, and are left out. */
#define UNLISTED_PREFIX "gpulua_bench::"
#define COLLECTION_STEP 256  /* the fewest new intervals between two looks for finished ones */
#define ANCHOR_LIFETIME 0.25 /* in seconds */

/* CUDA gives the time between two events as a float, which is too coarse over a long run. So starts
 * are measured from an anchor, a recent event whose time is known. */
typedef struct DeviceClock {
    Device *device;
    BackendHandle anchor;
    double anchor_time;
    unsigned reset_count; /* the device's, at the anchor; a new worker has recorded no event */
    LIST(BackendHandle) spare_events;
    struct DeviceClock *next;
} DeviceClock;

typedef struct {
    const Stream *stream;
    unsigned number;
    UT_hash_handle hh;
} Track;

typedef struct {
    Interval interval;
    LaunchShape shape; /* empty unless it is a launch */
    DeviceClock *clock;
    BackendHandle begin, end;
    unsigned reset_count; /* the device's, when they were recorded */
} PendingInterval;

struct Timeline {
    WorkObserver observer;
    Runtime *runtime;
    IntervalListener *listener;
    void *user;
    uint64_t origin;
    DeviceClock *clocks;
    Track *tracks;
    unsigned track_count;
    PendingInterval open; /* the work being submitted; has events from before_work to after_work */
    LIST(PendingInterval) pending;
    size_t count_after_collection;
    Arena arena;
};

static double time_of(const Timeline *timeline, uint64_t nanoseconds)
{
    return (double)(nanoseconds - timeline->origin) / 1e9;
}

static bool take_event(DeviceClock *clock, BackendHandle *out, Error *err)
{
    if (!clock->spare_events.count)
        return device_create_object(
            clock->device, &(ObjectRecipe){ .kind = OBJECT_EVENT, .timed = true }, out, err);
    *out = clock->spare_events.items[--clock->spare_events.count];
    return true;
}

static void return_event(DeviceClock *clock, BackendHandle *event)
{
    if (*event && !LIST_PUSH(clock->spare_events, *event))
        device_destroy_object(clock->device, OBJECT_EVENT, *event);
    *event = NULL;
}

static void return_events(PendingInterval *pending)
{
    return_event(pending->clock, &pending->begin);
    return_event(pending->clock, &pending->end);
}

static void on_close(WorkObserver *observer)
{
    Timeline *timeline = (Timeline *)observer;
    LL_DELETE(timeline->runtime->observers, observer);
    return_events(&timeline->open);
    for (size_t i = 0; i < timeline->pending.count; i++)
        return_events(&timeline->pending.items[i]);
    for (DeviceClock *clock = timeline->clocks; clock; clock = clock->next) {
        return_event(clock, &clock->anchor);
        for (size_t i = 0; i < clock->spare_events.count; i++)
            device_destroy_object(clock->device, OBJECT_EVENT, clock->spare_events.items[i]);
        LIST_FREE(clock->spare_events);
    }
    HASH_CLEAR(hh, timeline->tracks);
    LIST_FREE(timeline->pending);
    arena_free(&timeline->arena);
    free(timeline);
}

static bool find_clock(Timeline *timeline, Stream *stream, DeviceClock **out, Error *err)
{
    DeviceClock *clock;
    LL_SEARCH_SCALAR(timeline->clocks, clock, device, stream->device);
    if (!clock) {
        clock = arena_alloc(&timeline->arena, 1, sizeof *clock);
        if (!clock)
            return FAIL_NO_MEMORY(err);
        clock->device = stream->device;
        LL_PREPEND(timeline->clocks, clock);
    }
    *out = clock;
    if (clock->anchor && clock->reset_count == clock->device->reset_count)
        return true;
    return_event(clock, &clock->anchor);
    clock->reset_count = clock->device->reset_count;
    /* The first anchor ties the device's clock to the host's. The device, or its new worker, has
     * had no work yet, so the wait is short. */
    if (!take_event(clock, &clock->anchor, err) || !stream_record(stream, clock->anchor, err) ||
        !queue_wait(clock->device, WAIT_EVENT, clock->anchor, NULL, err)) {
        return_event(clock, &clock->anchor);
        return false;
    }
    clock->anchor_time = time_of(timeline, os_nanoseconds());
    return true;
}

static bool assign_track(Timeline *timeline, const Stream *stream, Interval *interval, Error *err)
{
    Track *track;
    HASH_FIND_PTR(timeline->tracks, &stream, track);
    if (!track) {
        track = arena_alloc(&timeline->arena, 1, sizeof *track);
        if (!track)
            return FAIL_NO_MEMORY(err);
        track->stream = stream;
        HASH_ADD_PTR(timeline->tracks, stream, track);
        if (!HASH_ADDED(track))
            return FAIL_NO_MEMORY(err);
    }
    /* A new stream may have the address of one that was destroyed, and needs a track of its own. */
    interval->is_first_on_track = !track->number || !stream->submitted;
    if (interval->is_first_on_track)
        track->number = ++timeline->track_count;
    interval->track = track->number;
    interval->is_on_default_stream = stream->is_default;
    return true;
}

/* A copy to or from pinned memory is listed as a transfer. That covers large transfers of ordinary
 * memory too, since those are staged through pinned buffers. */
static const char *copy_name(const Work *work)
{
    bool to_host = work->buffers[0]->kind == MEMORY_PINNED;
    bool from_host = work->buffers[work->buffer_count - 1]->kind == MEMORY_PINNED;
    if (to_host == from_host)
        return "copy";
    return to_host ? "download" : "upload";
}

static Interval describe(const Work *work)
{
    const Command *command = &work->command;
    switch (command->kind) {
    case COMMAND_COPY:
        return (Interval){ .name = copy_name(work), .bytes = command->copy.size };
    case COMMAND_UPLOAD:
        return (Interval){ .name = "upload", .bytes = command->transfer.size };
    case COMMAND_DOWNLOAD:
        return (Interval){ .name = "download", .bytes = command->transfer.size };
    case COMMAND_TEXELS:
        return (Interval){ .name = "texture copy",
                           .bytes = texture_size(&texture_of(work->buffers[0])->plan.format) };
    case COMMAND_FILL:
        return (Interval){ .name = "fill", .bytes = command->fill.count * command->fill.width };
    case COMMAND_RECORD: /* an event's commands are not work, so these two are a semaphore's */
        return (Interval){ .name = "semaphore signal" };
    case COMMAND_WAIT:
        return (Interval){ .name = "semaphore wait" };
    default:
        return (Interval){ .name = work->name };
    }
}

static bool time_between(Device *device, BackendHandle from, BackendHandle to, double *seconds,
                         Error *err)
{
    Query query = { .kind = QUERY_ELAPSED, .elapsed = { .from = from, .to = to } };
    if (!device_query(device, &query, err))
        return false;
    *seconds = query.elapsed.seconds;
    return true;
}

static bool report(const Timeline *timeline, PendingInterval *pending, Error *err)
{
    DeviceClock *clock = pending->clock;
    Interval *interval = &pending->interval;
    double offset;
    if (!time_between(clock->device, clock->anchor, pending->begin, &offset, err) ||
        !time_between(clock->device, pending->begin, pending->end, &interval->seconds, err))
        return false;
    interval->start = clock->anchor_time + offset;
    interval->device = clock->device;
    interval->shape = dim3_is_empty(pending->shape.grid) ? NULL : &pending->shape;
    timeline->listener(timeline->user, interval);
    if (offset > ANCHOR_LIFETIME) {
        BackendHandle old = clock->anchor;
        clock->anchor = pending->begin;
        clock->anchor_time = interval->start;
        pending->begin = old;
    }
    return true;
}

/* Reports the device's finished work. Never waits, since a kernel may itself be waiting for work
 * that the script has yet to send. The pending list stays bounded, because a stream's queue is. */
static bool collect(Timeline *timeline, Device *device, Error *err)
{
    bool ok = true;
    size_t kept = 0;
    for (size_t i = 0; i < timeline->pending.count; i++) {
        PendingInterval *pending = &timeline->pending.items[i];
        bool done = pending->clock->device == device;
        if (done && !device->lost && pending->reset_count == device->reset_count &&
            !(queue_wait(device, WAIT_EVENT, pending->end, &done, err) &&
              (!done || report(timeline, pending, err))))
            ok = false;
        if (done)
            return_events(pending);
        else
            timeline->pending.items[kept++] = *pending;
    }
    timeline->pending.count = timeline->count_after_collection = kept;
    return ok;
}

void timeline_collect(Timeline *timeline)
{
    Error ignored;
    for (DeviceClock *clock = timeline->clocks; clock; clock = clock->next)
        collect(timeline, clock->device, &ignored);
}

/* Makes room for one more pending interval. Only this device is polled, since polling another could
 * make it submit the writes that it has queued, in the middle of this submission. */
static bool make_room(Timeline *timeline, Device *device, Error *err)
{
    if (timeline->pending.count >= 2 * timeline->count_after_collection + COLLECTION_STEP &&
        !collect(timeline, device, err))
        return false;
    return LIST_RESERVE(timeline->pending, timeline->pending.count + 1) || FAIL_NO_MEMORY(err);
}

static bool before_work(WorkObserver *observer, Stream *stream, const Work *work, Error *err)
{
    Timeline *timeline = (Timeline *)observer;
    PendingInterval *open = &timeline->open;
    return_events(open);
    *open =
        (PendingInterval){ .interval = describe(work), .reset_count = stream->device->reset_count };
    if (work->name && starts_with(work->name, UNLISTED_PREFIX))
        return true;
    if (work->command.kind == COMMAND_LAUNCH)
        open->shape = work->command.launch.shape;
    return make_room(timeline, stream->device, err) &&
           find_clock(timeline, stream, &open->clock, err) &&
           assign_track(timeline, stream, &open->interval, err) &&
           take_event(open->clock, &open->begin, err) && take_event(open->clock, &open->end, err) &&
           stream_record(stream, open->begin, err);
}

static bool after_work(WorkObserver *observer, Stream *stream, Error *err)
{
    Timeline *timeline = (Timeline *)observer;
    if (!timeline->open.end)
        return true;
    if (!stream_record(stream, timeline->open.end, err))
        return false;
    timeline->pending.items[timeline->pending.count++] = timeline->open;
    timeline->open = (PendingInterval){ 0 };
    return true;
}

static void after_section(WorkObserver *observer, const char *name, uint64_t started)
{
    const Timeline *timeline = (const Timeline *)observer;
    double start = time_of(timeline, started), end = time_of(timeline, os_nanoseconds());
    timeline->listener(timeline->user,
                       &(Interval){ .name = name, .start = start, .seconds = end - start });
}

bool timeline_attach(Runtime *runtime, IntervalListener *listener, void *user, Timeline **out,
                     Error *err)
{
    Timeline *timeline = malloc(sizeof *timeline);
    if (!timeline)
        return FAIL_NO_MEMORY(err);
    *timeline = (Timeline){ .observer = { before_work, after_work, after_section, on_close, NULL },
                            .runtime = runtime,
                            .listener = listener,
                            .user = user,
                            .origin = os_nanoseconds() };
    LL_PREPEND(runtime->observers, &timeline->observer);
    *out = timeline;
    return true;
}
