/* Counts what a launch's memory accesses and branches would cost on a GPU, for each source line.
 *
 * A "request" is one instruction of one warp. In global memory it costs the 32-byte sectors that it
 * touches. In shared memory it costs wavefronts: passes that each take one word from each of the 32
 * banks. A branch costs 1 if it splits the warp. */
#pragma once

#include "base/util.h"
#include "interpreter/interpreter.h"

typedef enum {
    COST_GLOBAL_LOAD,
    COST_GLOBAL_STORE,
    COST_SHARED_LOAD,
    COST_SHARED_STORE,
    COST_BRANCH,
    COST_KIND_COUNT
} CostKind;

/* How the lanes of one request were spread over memory. */
typedef struct {
    uint32_t size;   /* the bytes that each lane accessed */
    uint32_t lanes;  /* how many took part */
    bool is_regular; /* most lanes were `stride` bytes after the lane before */
    int64_t stride;
} AccessPattern;

typedef struct {
    const char *path; /* the code's own string; if it is NULL, `line` is a line of the PTX */
    uint32_t line;
    CostKind kind;
    uint64_t requests, cost;
    uint64_t ideal; /* the cost if the same bytes lay next to each other */
    /* Of a branch's cost, the splits that no order of the threads would avoid: those of lane 0 from
     * the rest, and those at one boundary in a block's first or last warp, as by `i < n`. */
    uint64_t edge_splits;
    AccessPattern pattern; /* of a request that cost more than its ideal, if there was one */
} LineCost;

typedef struct {
    LIST(LineCost) lines; /* by falling excess of cost over ideal */
    uint64_t blocks_run;  /* the counts are scaled from these blocks to the whole grid */
    bool is_cut_short;    /* some block ran too long, so the counts may be too low */
} LaunchCosts;

/* Lets the caller fill in arrays only where the blocks that run touch them. `fill` is called, on
 * the launching thread, before each access to the array that is mapped at `array`. It adds to
 * *filled the bytes that it has copied. It is never called for a cooperative launch. */
typedef struct {
    bool (*fill)(void *user, uint64_t array, const uint64_t *offsets, size_t count,
                 uint64_t *filled, Error *err);
    void *user;
} ArrayFiller;

/* Runs as many of the launch's blocks as a fixed amount of work allows, or all of a cooperative
 * launch's together. The code must be observed (machine_mark_observed). Fails as machine_launch
 * does. The caller frees out->lines, which must start empty, even after a failure. */
bool machine_count_costs(Machine *machine, const MachineLaunch *launch, ArrayFiller filler,
                         LaunchCosts *out, MachineAccess *access, Error *err);
