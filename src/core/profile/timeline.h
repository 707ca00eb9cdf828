/* The profiler. It puts an event before and after each piece of work, and reports the times to a
 * listener once the device has passed both. It keeps only unfinished work, so its memory does not
 * grow with the length of a run. */
#pragma once

#include "core/order/work.h"

typedef struct Timeline Timeline;

/* A stretch of a device's time, or of the host's. */
typedef struct {
    const char *name;     /* a kernel's, a section's, or "upload" and the like */
    const Device *device; /* NULL for a section on the host */
    unsigned track;       /* the stream's number, from 1; 0 for the host */
    bool is_first_on_track, is_on_default_stream;
    const LaunchShape *shape; /* NULL unless it is a launch */
    uint64_t bytes;           /* the size of a copy or a fill */
    double start, seconds;    /* `start` is in seconds since timeline_attach */
} Interval;

/* Intervals come in no particular order, and are valid only during the call. But the name of an
 * interval on a device lasts as long as the runtime. */
typedef void IntervalListener(void *user, const Interval *interval);

/* Starts timing the runtime's work. The runtime destroys the timeline when it closes. */
bool timeline_attach(Runtime *runtime, IntervalListener *listener, void *user, Timeline **out,
                     Error *err);

/* Reports the work that has finished, without waiting. Work on a lost device is not reported. */
void timeline_collect(Timeline *timeline);
