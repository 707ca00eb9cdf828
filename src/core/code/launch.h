/* Checks a launch against the device's and the kernel's limits, and submits it. */
#pragma once

#include "core/code/kernel.h"

/* The configuration that the script gave, as in k { grid, block }. The struct has no padding, so
 * two can be compared as bytes. */
typedef struct {
    uint64_t threads[3]; /* 64 bits, since an array can be longer than a dim3 */
    uint64_t shared;
    Dim3 grid, block, cluster;
    bool has_threads, has_block, has_shared, cooperative;
} LaunchConfig;

typedef struct {
    const void *bytes; /* laid out as the kernel's parameters */
    /* The buffers that the arguments point to, not retained. The launch appends the others that the
     * kernel may reach, through stored pointers and the module's variables. */
    BufferList *buffers;
    /* The arrays among the arguments, whose buffers come first. May be NULL. */
    const PointerRefList *arrays;
    const char *caller; /* the script's "file:line", for a device that checks; may be NULL */
} LaunchArguments;

/* Submits the launch to a stream of the function's device, without waiting. If `batched`, it may be
 * held back to go with later launches. A launch that is refused, or whose grid is empty, runs
 * nothing. */
bool launch_submit(Module *module, Function *function, const LaunchConfig *config,
                   const LaunchArguments *arguments, Stream *stream, bool batched, Error *err);

/* Loads the function, and gives the shape of such a launch. Fails if the device would refuse it. */
bool launch_plan(Function *function, const LaunchConfig *config, LaunchShape *out, Error *err);

typedef struct {
    double fraction; /* of a multiprocessor's warp slots that the blocks fill */
    uint32_t blocks_per_multiprocessor;
} Occupancy;

/* Loads the function, and tells how many such blocks a multiprocessor can run at once. */
bool launch_occupancy(Function *function, Dim3 block, uint64_t shared, Occupancy *out, Error *err);
