/* Times all the work that is submitted between a start and a stop, on whichever streams. Each
 * stream waits for the start event before its first work, and the stop event waits for them all. */
#pragma once

#include "core/order/observer.h"
#include "core/order/work.h"

/* A zeroed stopwatch is not running. A running one must not be moved. */
typedef struct {
    WorkObserver observer;
    Event start;
    uint64_t started;       /* the host's time, in nanoseconds */
    uint64_t busy_at_start; /* the device's busy_nanoseconds */
    LIST(Stream *) streams; /* those that have been given work, in that order; retained */
    size_t work_count;
} Stopwatch;

typedef struct {
    double seconds;      /* on the device */
    double host_seconds; /* from the start until all of the work had been handed to the driver */
    size_t work_count, stream_count;
    Device *device; /* where the first work went, or else the stopwatch's own */
} StopwatchReading;

/* Starts a stopwatch that is not running, with an event on the stream. */
bool stopwatch_start(Stopwatch *stopwatch, Stream *stream, Error *err);
/* Waits for the work, and clears the stopwatch even on failure. */
bool stopwatch_stop(Stopwatch *stopwatch, StopwatchReading *out, Error *err);
/* Stops the stopwatch without a reading, and frees what it holds. It need not be running. */
void stopwatch_clear(Stopwatch *stopwatch);
