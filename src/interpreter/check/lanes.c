/* Finds mistakes in how a warp's lanes work together: wrong masks, and split barriers. */
#include "interpreter/check/check.h"
#include "interpreter/run/fault.h"
#include "interpreter/simd.h"

void lanes_check_masks(Warp *warp, const Op *op)
{
    const LaneRow *masks = operand_rows(warp, op, SOURCE_C);
    row_copy_lanes(&warp->stack[WARP_MEMBERS], masks, warp->active); /* for taint_read */
    for (uint32_t left = warp->active; left;) {
        uint32_t lane = first_lane(left), mask = masks->lanes[lane];
        uint32_t agreeing = row_lanes_equal(masks, mask) & warp->active;
        uint32_t left_out = agreeing & ~mask, disagreeing = mask & warp->active & ~agreeing;
        if (left_out) {
            fault(warp, op, first_lane(left_out), "wrong warp mask");
            error_append(&warp->worker->error, ": 0x%08x leaves out the caller, which is lane %u",
                         mask, first_lane(left_out));
            return;
        }
        if (disagreeing) {
            fault(warp, op, lane, "wrong warp mask");
            error_append(&warp->worker->error, ": 0x%08x names lane %u, whose own mask is 0x%08x",
                         mask, first_lane(disagreeing), masks->lanes[first_lane(disagreeing)]);
            return;
        }
        left ^= agreeing;
    }
}

void lanes_check_group(Warp *warp, uint32_t lanes, uint32_t group)
{
    if (group & ~lanes && !warp->worker->is_halted)
        fault_missing_lane(warp, first_lane(lanes), first_lane(group & ~lanes));
}

/* Comes before a barrier that all the lanes of a warp must reach at the same place in the code. */
const Op *run_same_barrier(Warp *warp, const Op *op)
{
    const Op **first = &checker_of(warp->block)->barrier_ops[warp->index];
    if (!*first || *first == op) {
        *first = op;
        return op + 1;
    }
    const Op *next = fault(warp, op, first_lane(warp->active), "a barrier splits a warp");
    error_append(&warp->worker->error, ": in the same warp, ");
    fault_append_waiter(warp, first_lane(warp->barrier.lanes));
    error_append(&warp->worker->error,
                 "; a warp's threads must all reach the same __syncthreads()");
    return next;
}
