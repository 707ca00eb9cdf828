/* Finds mistakes in how a warp's lanes work together: wrong masks, and split barriers. */
#include "interpreter/check/check.h"
#include "interpreter/run/fault.h"
#include "interpreter/simd.h"
#include "interpreter/source.h"

void lanes_check_masks(Warp *warp, const Op *op)
{
    const LaneRow *masks = operand_rows(warp, op, SOURCE_C);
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

/* Returns the user's operation at which a blocked lane waits. */
static const Op *waiting_op(Warp *warp, uint32_t lane)
{
    const Path *path = warp->paths;
    while (!(path->lanes >> lane & 1))
        path++;
    return warp_waiting_op(warp, path, lane);
}

static void append_waiter(Warp *warp, uint32_t lane)
{
    const Op *op = waiting_op(warp, lane);
    fault_append_thread(warp->worker, thread_of(warp, lane));
    error_append(&warp->worker->error, " waits");
    source_append_site(&warp->worker->error, warp->kernel, op->site);
}

void lanes_check_group(Warp *warp, uint32_t lanes, uint32_t group)
{
    if (!(group & ~lanes) || warp->worker->is_halted)
        return;
    uint32_t lane = first_lane(lanes), other = first_lane(group & ~lanes);
    const Op *op = waiting_op(warp, lane);
    fault_at(warp->block, op, thread_of(warp, lane), "wrong warp mask");
    error_append(&warp->worker->error, ": 0x%08x names lane %u, but ",
                 warp->stack[WARP_MEMBERS].lanes[lane], other);
    append_waiter(warp, other);
    error_append(&warp->worker->error, " in another operation, or with another mask");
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
    append_waiter(warp, first_lane(warp->barrier.lanes));
    error_append(&warp->worker->error,
                 "; a warp's threads must all reach the same __syncthreads()");
    return next;
}
