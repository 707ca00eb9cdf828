/* Runs gpulua's own kernels on a machine that checks. They are optimised and unobserved, and only
 * their accesses to global memory pass through here, to note what becomes written. When a block
 * reads an unwritten byte, the checker takes that block over and follows the taint. */
#include "interpreter/check/check.h"
#include "interpreter/run/local.h"

/* The twin's operation has the handler that this one would have had. */
static const Op *run_plainly(Warp *warp, const Op *op)
{
    const MachineKernel *kernel = warp->kernel;
    return kernel->watched_twin->ops.items[op - kernel->ops.items].run(warp, op);
}

static bool mark_span(Shadow *shadow, ShadowObject *object, Mark mark, uint64_t at, uint64_t end)
{
    for (uint32_t size; at < end; at += size) {
        ShadowPage *page = shadow_page(shadow, object, at / PAGE_BYTES, 0);
        if (!page)
            return false;
        size = (uint32_t)MIN(end - at, 32 - at % 32);
        _Atomic uint32_t *word = page_marks(page, mark, at % PAGE_BYTES);
        if (size == 32)
            atomic_store_explicit(word, UINT32_MAX, memory_order_relaxed);
        else if (!page_is_marked(page, mark, at % PAGE_BYTES, size))
            atomic_fetch_or_explicit(word, mark_bits(at, size), memory_order_relaxed);
    }
    return true;
}

void built_in_mark(Warp *warp, const Op *op, const AccessGroup *group)
{
    ShadowObject *object = race_global_object(warp, group);
    bool is_one_run = group_is_one_run(group, op->access.size);
    uint64_t size = is_one_run ? LANES * op->access.size : op->access.size;
    FOR_EACH_BIT (lane, !object ? 0 : is_one_run ? 1 : group->lanes) {
        uint64_t at = group->place.range->address - object->address + group_offset(group, lane);
        if (!mark_span(&launch_check(warp)->shadow, object,
                       op->code == OP_LOAD ? MARK_READ : MARK_WRITTEN, at, at + size))
            worker_fail_no_memory(warp->worker);
    }
}

/* Returns the range that all the lanes point into. Otherwise returns NULL, and sets *is_elsewhere
 * if they all point outside global memory. */
static ALWAYS_INLINE const MappedRange *common_range(const Warp *warp, const Op *op,
                                                     bool *is_elsewhere)
{
    const LaneRow *highs = &operand_rows(warp, op, SOURCE_A)[1];
    uint64_t address = (uint64_t)highs->lanes[first_lane(warp->active)] << 32;
    bool is_uniform = row_is_uniform(highs, warp->active);
    *is_elsewhere = is_uniform && address_tag(address) >= TAG_SHARED;
    return is_uniform ? ranges_find(&warp->launch->machine->ranges, address) : NULL;
}

/* Follows the access lane by lane. Returns false if it reads an unwritten byte. */
static __attribute__((noinline)) bool follow_access(Warp *warp, const Op *op)
{
    AccessGroup group = { .left = warp->active };
    while (access_next_group(warp, op, &group)) {
        if (group.place.space != PTX_GLOBAL)
            continue;
        if (launch_check(warp)->marks_footprint)
            built_in_mark(warp, op, &group);
        if (op->code == OP_STORE)
            group_set_written(&group, op->access.size);
        else if (!group_is_written(&group, op->access.size))
            return false;
    }
    return true;
}

/* Marks a whole warp's store of consecutive items as written. Returns false for any other. */
static ALWAYS_INLINE bool follow_run(const Warp *warp, const Op *op, const MappedRange *range)
{
    const LaneRow *addresses = operand_rows(warp, op, SOURCE_A);
    uint64_t offset = read_wide(addresses, 0) + (uint64_t)op->immediate - range->address;
    size_t size = (size_t)LANES * op->access.size;
    if (op->code != OP_STORE || warp->active != ALL_LANES ||
        !is_consecutive(addresses, op->access.size) || !span_fits(offset, size, range_size(range)))
        return false;
    written_set(range->written, range->host + offset, size);
    return true;
}

static const Op *run_access(Warp *warp, const Op *op)
{
    bool is_elsewhere;
    const MappedRange *range = common_range(warp, op, &is_elsewhere);
    if (is_elsewhere || (range && !launch_check(warp)->marks_footprint &&
                         (written_is_complete(range->written) || follow_run(warp, op, range))))
        return run_plainly(warp, op);
    for (const Op *each = op;; each++) {
        if (!follow_access(warp, each))
            return observe_from(warp, op);
        if (!(each->access.flags & ACCESS_FOLLOWED))
            return warp->worker->is_halted ? warp_halt(warp, op) : run_plainly(warp, op);
    }
}

Handler *built_in_handler(const Op *op)
{
    bool may_be_global = op->access.space == PTX_GLOBAL || op->access.space == PTX_GENERIC;
    bool is_access = op->code == OP_LOAD || op->code == OP_STORE || op->code == OP_ATOMIC;
    return is_access && may_be_global ? run_access : op->run;
}
