/* How a tool, such as the checker, watches a launch.
 *
 * A launch has one observer or none. Its kernel must have been translated with `check`, so that
 * every operation and every access reaches the calls below. Blocks run on several host threads at
 * once, but all the calls for one block come from one thread, in the order of the events.
 *
 * To stop the launch, a call reports a fault (fault.h) or calls worker_fail_no_memory. */
#pragma once

#include "interpreter/run/access.h"

/* No function may be NULL. */
struct Observer {
    /* How many rows the observer keeps for each row of a stack (Warp.shadow) and of the scratch
     * bank (LaunchWorker.scratch_shadow). Those of a warp's first frame start as zeros. */
    uint32_t shadow_rows;

    /* Prepares ThreadBlock.observer_state, which is NULL or left from an earlier block. Returns
     * false if memory runs out. */
    bool (*start_block)(ThreadBlock *block);
    /* The block has ended or failed. Not called for one that is abandoned while it waits. */
    void (*end_block)(ThreadBlock *block);
    void (*free_state)(void *state);

    /* The active lanes are about to run the operation. */
    void (*operation)(Warp *warp, const Op *op);
    /* A lane is about to make a valid access. For printf and assert, it is a read. */
    void (*access)(Warp *warp, const Op *op, uint32_t lane, const MemoryPlace *place,
                   uint32_t size);
    /* alloca has given these rows of the stack to a lane. */
    void (*allocate)(Warp *warp, uint32_t lane, size_t first_row, size_t rows);

    /* All of `group` is at a collective, and `lanes` get their results. `partners` has the lane
     * that each one reads in a shuffle, and is NULL for other collectives. */
    void (*collective)(Warp *warp, uint32_t lanes, uint32_t group, const LaneRow *partners);
    /* The warp has reached Warp.barrier. Not called for a __syncthreads() that all its live lanes
     * reach together. */
    void (*reach_barrier)(Warp *warp);
    /* The warps in block->barriers[id].waiting are about to go on. */
    void (*open_barrier)(ThreadBlock *block, uint32_t id);
    /* A lane has arrived at an mbarrier with these ArrivalFlags, which may complete its phase. */
    void (*reach_mbarrier)(Warp *warp, uint32_t lane, uint32_t address, uint32_t flags,
                           bool completes);
    /* A lane's test has found that an mbarrier's phase is complete. */
    void (*pass_mbarrier)(Warp *warp, uint32_t address);
};
