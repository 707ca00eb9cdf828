#include "backends/isolate/watchdog.h"

#include "base/util.h"
#include "os/clock.h"
#include "os/thread.h"

#include <stdio.h>

#define MAX_STREAMS 4096
#define SHORTEST_POLL_NANOSECONDS 1e6
#define LONGEST_POLL_NANOSECONDS 1e7

/* A launch that is under way: running, or waiting only for room on the GPU. */
typedef struct {
    uint32_t number;             /* 0 if there is none */
    uint32_t most_under_way;     /* launches at once, since this one began */
    uint64_t since, alone_since; /* the second is 0 while others are under way */
} Timing;

typedef struct {
    BackendHandle stream; /* NULL if the entry is free, or is the first: the default stream's */
    Timing timing;        /* the thread's */
} WatchedStream;

struct Watchdog {
    const Backend *backend;
    BackendDevice *device;
    double limit_nanoseconds;
    Verdict *verdict;
    BackendHandle late_stream;
    Region words; /* one for each of `streams` */
    uint32_t launch_count;
    /* The launch that the driver is being given, or 0. The driver may take a while to prepare one,
     * and that is not the kernel's time. */
    _Atomic uint32_t being_submitted;
    atomic_size_t stream_count;
    WatchedStream streams[MAX_STREAMS];
};

/* Returns how many of the first `count` streams have a launch under way. */
static uint32_t read_words(Watchdog *self, size_t count)
{
    uint32_t under_way = 0;
    for (size_t i = 0; i < count; i++) {
        uint32_t number = ((const _Atomic uint32_t *)self->words.host)[i];
        if (number == self->being_submitted)
            number = 0;
        if (number != self->streams[i].timing.number)
            self->streams[i].timing = (Timing){ .number = number, .since = os_nanoseconds() };
        under_way += number != 0;
    }
    return under_way;
}

/* The launch was under way at some time after `now`. */
static bool is_late(Timing *timing, uint32_t under_way, uint64_t now, double limit)
{
    timing->most_under_way = MAX(timing->most_under_way, under_way);
    if (under_way > 1)
        timing->alone_since = 0;
    else if (!timing->alone_since)
        timing->alone_since = os_nanoseconds();
    return (double)now > (double)timing->since + limit * timing->most_under_way ||
           (timing->alone_since && (double)now > (double)timing->alone_since + limit);
}

static const WatchedStream *await_late_stream(Watchdog *self)
{
    double limit = self->limit_nanoseconds;
    double poll = MAX(MIN(limit / 20, LONGEST_POLL_NANOSECONDS), SHORTEST_POLL_NANOSECONDS);
    for (;;) {
        os_sleep((uint64_t)poll);
        uint64_t now = os_nanoseconds();
        size_t count = self->stream_count;
        uint32_t under_way = read_words(self, count);
        for (WatchedStream *each = self->streams; each < self->streams + count; each++)
            if (each->timing.number && is_late(&each->timing, under_way, now, limit))
                return each;
    }
}

/* A fault leaves the word set too. This breaks the rule of one call at a time, which the CUDA
 * backend's poll does not need. */
static void *look_for_fault(void *argument)
{
    Watchdog *self = argument;
    Error *err = &self->verdict->fault;
    bool done;
    self->verdict->has_fault =
        !self->backend->wait(self->device, WAIT_STREAM, self->late_stream, &done, err) &&
        err->kind == ERROR_DEVICE_LOST;
    fflush(stdout);
    _Exit(EXIT_FAILURE);
}

/* The driver may be blocked behind the kernel, so another thread asks it, and has a second. */
static void *watch(void *argument)
{
    Watchdog *self = argument;
    self->late_stream = await_late_stream(self)->stream;
    self->verdict->has_expired = true;
    OsThread thread;
    if (os_thread_start(&thread, 0, look_for_fault, self))
        for (int i = 0; i < 100; i++)
            os_sleep(10000000);
    _Exit(EXIT_FAILURE);
}

bool watchdog_start(const Backend *backend, BackendDevice *device, double time_limit,
                    Verdict *verdict, Watchdog **out, Error *err)
{
    Watchdog *self = calloc(1, sizeof *self);
    if (!self)
        return FAIL_NO_MEMORY(err);
    self->backend = backend;
    self->device = device;
    self->limit_nanoseconds = time_limit * 1e9;
    self->verdict = verdict;
    self->words.size = MAX_STREAMS * sizeof(uint32_t);
    self->stream_count = 1;
    if (backend->alloc(device, MEMORY_PINNED, &self->words, err)) {
        memset(self->words.host, 0, self->words.size);
        OsThread thread;
        if (os_thread_start(&thread, 0, watch, self)) {
            *out = self;
            return true;
        }
        backend->release(device, MEMORY_PINNED, &self->words);
        error_set(err, ERROR_SYSTEM, "cannot start the thread that enforces the time limit");
    }
    free(self);
    return false;
}

/* Searches from `first` on. Returns the count of entries if none has that stream. */
static size_t find_entry(const Watchdog *self, BackendHandle stream, size_t first)
{
    size_t index = first;
    while (index < self->stream_count && self->streams[index].stream != stream)
        index++;
    return index;
}

static bool find_word(Watchdog *self, BackendHandle stream, uint64_t *address, Error *err)
{
    size_t index = find_entry(self, stream, 0);
    if (index == self->stream_count)
        index = find_entry(self, NULL, 1);
    if (index == MAX_STREAMS)
        return FAIL(err, ERROR_INVALID, "with a time limit, at most %d streams can run kernels",
                    MAX_STREAMS);
    self->streams[index].stream = stream;
    self->stream_count += index == self->stream_count;
    *address = self->words.address + index * sizeof(uint32_t);
    return true;
}

void watchdog_forget_stream(Watchdog *self, BackendHandle stream)
{
    size_t index = find_entry(self, stream, 1);
    if (index < self->stream_count)
        self->streams[index].stream = NULL;
}

static bool submit_timed(Watchdog *self, const Command *launch, Fault *fault, Error *err)
{
    Command fill = { .kind = COMMAND_FILL,
                     .stream = launch->stream,
                     .fill = { .count = 1, .width = sizeof(uint32_t) } };
    if (!find_word(self, launch->stream, &fill.fill.address, err))
        return false;
    self->launch_count = self->launch_count % UINT32_MAX + 1;
    self->being_submitted = fill.fill.pattern = self->launch_count;
    bool ok = self->backend->submit(self->device, &fill, 1, fault, err) &&
              self->backend->submit(self->device, launch, 1, fault, err);
    /* The word must be cleared after a refused launch too. */
    Error later_error;
    fill.fill.pattern = 0;
    bool is_cleared = self->backend->submit(self->device, &fill, 1, fault, ok ? err : &later_error);
    self->being_submitted = 0;
    return ok && is_cleared;
}

bool watchdog_submit(Watchdog *self, const Command *first, size_t count, Fault *fault, Error *err)
{
    const Command *command = first;
    for (size_t i = 0; i < count; i++, command = command_next(command)) {
        bool ok = command->kind == COMMAND_LAUNCH
                      ? submit_timed(self, command, fault, err)
                      : self->backend->submit(self->device, command, 1, fault, err);
        if (!ok)
            return false;
    }
    return true;
}
