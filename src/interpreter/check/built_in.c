/* Runs gpulua's own kernels on a machine that checks. They are optimised and unobserved, and only
 * their accesses to global memory pass through here, to note what becomes written. When a block
 * reads an unwritten byte, the checker takes that block over, and follows the taint to the results.
 */
#include "interpreter/check/check.h"
#include "interpreter/simd.h"

/* The twin's operation has the handler that this one would have had. */
static const Op *run_plainly(Warp *warp, const Op *op)
{
    const MachineKernel *kernel = warp->kernel;
    return kernel->watched_twin->ops.items[op - kernel->ops.items].run(warp, op);
}

/* Whether all the lanes point into one array that is all written, or outside global memory. */
static bool needs_no_look(const Warp *warp, const Op *op)
{
    const LaneRow *highs = &operand_rows(warp, op, SOURCE_A)[1];
    uint32_t high = highs->lanes[first_lane(warp->active)];
    if (!row_is_all(highs, high) && warp->active & ~row_lanes_equal(highs, high))
        return false;
    const MappedRange *range = ranges_find(&warp->launch->machine->ranges, (uint64_t)high << 32);
    return range ? written_is_complete(range->written)
                 : address_tag((uint64_t)high << 32) >= TAG_SHARED;
}

static bool reads_unwritten(const Warp *warp, const Op *op)
{
    AccessGroup group = { .left = warp->active };
    while (access_next_group(warp, op, &group))
        if (group.place.range && !group_is_written(&group, op->access.size))
            return true;
    return false;
}

static const Op *run_read(Warp *warp, const Op *op)
{
    if (needs_no_look(warp, op))
        return run_plainly(warp, op);
    for (const Op *load = op;; load++) {
        if (reads_unwritten(warp, load))
            return observe_from(warp, op);
        if (!(load->access.flags & ACCESS_FOLLOWED))
            return run_plainly(warp, op);
    }
}

static const Op *run_write(Warp *warp, const Op *op)
{
    AccessGroup group;
    group.left = needs_no_look(warp, op) ? 0 : warp->active;
    while (access_next_group(warp, op, &group))
        if (group.place.range)
            group_set_written(&group, op->access.size);
    return run_plainly(warp, op);
}

Handler *built_in_handler(const Op *op)
{
    if (op->access.space != PTX_GLOBAL && op->access.space != PTX_GENERIC)
        return op->run;
    if (op->code == OP_LOAD || op->code == OP_ATOMIC)
        return run_read;
    return op->code == OP_STORE ? run_write : op->run;
}
