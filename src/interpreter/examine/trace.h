/* Records the lines that one thread runs, the variables that each line changes, and its stores.
 *
 * The interpreter knows nothing of variables, so the caller adds "probes" to the PTX. A probe is
 * written as a store, but is never run: `TRACE_PROBE.b32 [N], %r1;` says that variable N has the
 * value of %r1. For a variable in local memory, it gives the address of the function's depot. */
#pragma once

#include "base/bytes.h"
#include "interpreter/interpreter.h"
#include "ptx/module.h"

#define TRACE_PROBE "st.global.wt.mmio" /* no valid PTX has these modifiers together */

enum {
    TRACE_MAX_STEPS = 100000,
    TRACE_MAX_STORES = 64,      /* of one step; any more are left out */
    TRACE_MAX_BYTES = 64 << 20, /* of values */
    TRACE_UNSET_BYTE = 0xa5,    /* fills a variable in local memory until the thread writes it */
};

typedef struct {
    uint32_t size;
    bool is_reference; /* it holds an address, and `size` is that of what it refers to */
    bool is_in_depot;
    uint32_t depot_offset;
} TracedVariable;

typedef struct {
    uint64_t block; /* its number in the grid */
    uint32_t thread;
    const TracedVariable *variables;
    size_t variable_count;
} TraceRequest;

typedef struct {
    const char *path; /* the code's own string; if it is NULL, `line` is a line of the PTX */
    uint32_t line;
} TraceStep;

typedef struct {
    size_t step, variable;
    size_t value; /* the offset of its bytes in ThreadTrace.values */
} TraceChange;

/* A store to shared or global memory. */
typedef struct {
    size_t step, value;       /* as in TraceChange */
    const char *symbol;       /* of the variable, in the code's own string; NULL for an array */
    uint64_t address, offset; /* the second is from the start of the variable or the array */
    uint64_t object_size;
    uint32_t size;
    PtxType type; /* of one element */
} TraceStore;

typedef struct {
    LIST(TraceStep) steps;
    LIST(TraceChange) changes; /* in the order that they happened */
    LIST(TraceStore) stores;
    Writer values;
    bool is_cut_short; /* the thread was stopped at one of the limits above */
} ThreadTrace;

/* Runs the thread's block, or all of a cooperative launch, whose code must be observed. Fails as
 * machine_launch does, and *out, which must start as zeros, then has the steps before the failure.
 */
bool machine_trace(Machine *machine, const MachineLaunch *launch, const TraceRequest *request,
                   ThreadTrace *out, MachineAccess *access, Error *err);
void thread_trace_free(ThreadTrace *trace);
