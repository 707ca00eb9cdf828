/* A block, with the launch that it belongs to and the worker that runs it. Each host thread has one
 * worker, which runs a block's warps in turn, each as far as it can go. A failure halts the worker,
 * and is kept in its Error. */
#pragma once

#include "interpreter/machine.h"
#include "interpreter/run/stall.h"
#include "interpreter/run/warp.h"

#define NO_BLOCK UINT64_MAX

enum { BARRIER_COUNT = 16 };

struct Launch {
    Machine *machine;
    LaunchSlot *slot;
    const MachineBackground *background; /* may be NULL */
    const MachineKernel *kernel;
    const Observer *observer; /* may be NULL */
    void *observer_state;
    Dim3 grid, block;
    const uint64_t *chosen_blocks; /* see MachineLaunch.blocks */
    uint64_t block_count;          /* of those that run */
    uint32_t thread_count;         /* in a block */
    uint32_t shared_size;
    bool cooperative;
    bool may_run_in_lockstep; /* no observer needs to see its blocks from their start */
    uint64_t start_time;
    uint64_t eager_blocks; /* how many a worker begins before it gives waiting ones time to end */
    bool has_reserved_helpers, has_started_helpers; /* only the calling thread looks at these */

    Error *err;
    MachineAccess *access;
    _Atomic uint64_t failed_block; /* the lowest so far, or NO_BLOCK */
    alignas(64) _Atomic uint64_t next_block;
};

typedef struct {
    uint32_t passers; /* how many warps have arrived without waiting (bar.arrive) */
    uint32_t waiting; /* a bit for each warp */
    uint32_t thread_count;
    uint32_t votes, voters;
} Barrier;

struct ThreadBlock {
    LaneRow rows[BLOCK_ROWS];
    uint64_t number;
    LaunchWorker *worker;
    uint32_t live, runnable; /* a bit for each warp */
    uint32_t used_barriers;  /* a bit for each, but barrier 0 is always taken to be in use */
    Warp *warps[MAX_WARPS];  /* NULL before a warp starts and after it ends */
    Barrier barriers[BARRIER_COUNT];
    char *shared;
    uint32_t shared_capacity;
    const Observer *observer; /* the launch's, or NULL until observe_from */
    void *observer_state;
    void (*free_state)(void *state);
    ThreadBlock *next;
    Stall stall;
};

struct LaunchWorker {
    Launch *launch;
    /* Call now and then during long work. It may start the helper threads. Returns false, and halts
     * the worker, after an interrupt, past the time limit, or after an earlier block's failure. */
    bool (*poll)(ThreadBlock *block);
    bool is_halted;
    bool has_failed; /* implies is_halted; the reason is in `error` */
    LaneRow *scratch;
    LaneRow *staging;               /* see Warp.result_banks; as large as any frame */
    LaneRow *scratch_shadow;        /* see Observer.shadow_rows */
    size_t row_capacity;            /* of the one allocation that holds the three above */
    uint64_t next_block, end_block; /* claimed, but not begun */
    uint64_t claim_size;
    struct Lockstep *lockstep; /* NULL until a launch needs it */
    Warp *spare_warps;
    ThreadBlock *spare_blocks;
    MachineAccess access;
    Error error;
};

static inline void worker_fail(LaunchWorker *worker)
{
    worker->is_halted = worker->has_failed = true;
}

static inline void worker_fail_no_memory(LaunchWorker *worker)
{
    (void)FAIL_NO_MEMORY(&worker->error);
    worker_fail(worker);
}

/* block_start returns NULL if memory runs out. block_end keeps the block for reuse. */
ThreadBlock *block_start(LaunchWorker *worker, uint64_t number);
/* Returns NULL, and fails the worker, if memory runs out. */
Warp *block_start_warp(ThreadBlock *block, uint32_t index);
/* Returns false if the block is waiting and must be run again; true if it ended or failed. */
bool block_run(ThreadBlock *block);
void block_end(ThreadBlock *block);
void block_destroy(ThreadBlock *block);
