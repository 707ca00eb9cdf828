/* One thread's way through a launch. */
#pragma once

#include "core/examine/stores.h"

typedef struct {
    Dim3 block, thread; /* indices, which the caller sets */
    Replica replica;    /* owns the trace's paths; its `probed` names the variables */
    ThreadTrace trace;
    NamedStores stores;
    char *fault; /* the message of the fault that ended the run, or NULL */
} Tracing;

/* The rest of *tracing must be zeros, and the caller frees it even after a failure. A kernel's
 * fault is not a failure, as the steps that lead to it are what is wanted. */
bool examine_trace(const ExaminedLaunch *launch, Tracing *tracing, Error *err);
void tracing_free(Tracing *tracing);
