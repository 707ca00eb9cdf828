/* Writes intervals as they come, in the JSON trace format of Chrome and Perfetto. */
#ifndef GPULUA_CLI_TRACE_H
#define GPULUA_CLI_TRACE_H

#include "core/profile/timeline.h"

#include <stdio.h>

/* Over 100 MB, and as much as the viewers will load. */
#define TRACE_MAX_INTERVALS 1000000

typedef struct {
    FILE *file;
    const char *path;
    uint64_t interval_count; /* those past the limit too */
} Trace;

/* The path must outlast the trace. */
bool trace_open(Trace *trace, const char *path, const char *title, Error *err);
void trace_add(Trace *trace, const Interval *interval);
/* False if any part could not be written. */
bool trace_close(Trace *trace, Error *err);

#endif
