/* How a tool, such as the checker, watches a launch.
 *
 * A launch has one observer or none (MachineLaunch.observer). Its code must have been given to
 * machine_mark_observed, unless the observer is the checker. Blocks run on several host threads
 * at once, but all the calls for one block come from one thread, in the order of the events.
 *
 * To stop the launch, a call reports a fault (fault.h) or calls worker_fail_no_memory. */
#pragma once

#include "interpreter/run/access.h"

/* Only `step` is required. Launch.observer_state holds what the whole launch shares. */
struct Observer {
    /* How many rows the observer keeps for each row of a stack (Warp.shadow) and of the scratch
     * bank (LaunchWorker.scratch_shadow). Those of a warp's first frame start as zeros. */
    uint32_t shadow_rows;

    /* Prepares ThreadBlock.observer_state, which is NULL or left from an earlier block, perhaps of
     * another launch. Returns false if memory runs out. */
    bool (*start_block)(ThreadBlock *block);
    /* The block has ended or failed. Not called for one that is abandoned while it waits. */
    void (*end_block)(ThreadBlock *block);
    void (*free_state)(void *state);

    /* Called in place of each operation that has Op.is_watched, which in observed code is every
     * one. It must return op->run(warp, op), unless it stops the launch. For a load, a store or an
     * atomic, access_next_group gives the memory that the lanes are about to touch. */
    Handler *step;
    /* printf or assert is about to read valid memory for a lane. */
    void (*print)(Warp *warp, const Op *op, uint32_t lane, const MemoryPlace *place, uint32_t size);
    /* alloca has given these rows of the stack to a lane. */
    void (*allocate)(Warp *warp, uint32_t lane, size_t first_row, size_t rows);

    /* All of `group` is at a collective, and `lanes` get their results. The two differ only if the
     * lanes disagree on the kind or the mask. `details` is as in CollectiveKind. */
    void (*collective)(Warp *warp, CollectiveKind kind, uint32_t lanes, uint32_t group,
                       const LaneRow *details);
    /* The warp has reached Warp.barrier. Only checked code reports a __syncthreads() that all the
     * live lanes reach together. */
    void (*reach_barrier)(Warp *warp);
    /* The warps in block->barriers[id].waiting are about to go on. */
    void (*open_barrier)(ThreadBlock *block, uint32_t id);
    /* A lane has arrived at an mbarrier with these ArrivalFlags, which may complete its phase. */
    void (*reach_mbarrier)(Warp *warp, uint32_t lane, uint32_t address, uint32_t flags,
                           bool completes);
    /* A lane's test has found that an mbarrier's phase is complete. */
    void (*pass_mbarrier)(Warp *warp, uint32_t address);
};

/* Calls one of the optional functions above, if there is an observer and it has that function. */
#define OBSERVE(observer, function, ...) \
    ((observer) && (observer)->function ? (observer)->function(__VA_ARGS__) : (void)0)

/* A kernel with a `watched_twin` runs unobserved, until a handler returns the result of this. The
 * warp's whole block is then observed, from that operation on, and all its shadows are zeros. */
const Op *observe_from(Warp *warp, const Op *op);
