/* Writes intervals as they come, in the JSON trace format of Chrome and Perfetto. */
#pragma once

#include "core/profile/timeline.h"

#include <stdio.h>

/* Later intervals are dropped. This many take over 100 MB, which is as much as the viewers load. */
#define TRACE_MAX_INTERVALS 1000000

typedef struct {
    FILE *file;
    const char *path;
    uint64_t interval_count; /* including those that were dropped */
} Trace;

/* Creates the file, or returns false. The path must outlive the trace. */
bool trace_open(Trace *trace, const char *path, const char *title, Error *err);
void trace_add(Trace *trace, const Interval *interval);
/* Closes the file. Returns false if any write failed, including those of trace_add. */
bool trace_close(Trace *trace, Error *err);
