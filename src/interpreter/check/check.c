/* Keeps each block's Checker, and passes the launch's events on to the checks. */
#include "interpreter/check/check.h"

static bool start_block(ThreadBlock *block)
{
    const Launch *launch = block->worker->launch;
    if (!block->observer_state)
        block->observer_state = aligned_zeros(sizeof(Checker));
    Checker *checker = checker_of(block);
    size_t size = launch->shared_size;
    if (!checker || !LIST_RESERVE(checker->shared, size))
        return false;
    memset(checker, 0, offsetof(Checker, reads));
    checker->reads.count = checker->mbarriers.count = 0;
    for (uint32_t thread = 0; thread < launch->thread_count; thread++)
        checker->copies[thread].count = 0;
    SharedVariable reserved = launch->kernel->reserved_shared;
    for (size_t i = 0; i < size; i++) {
        bool starts_zeroed = i - reserved.offset < reserved.size;
        checker->shared.items[i] = (SharedByte){ .tainted_bits = starts_zeroed ? 0 : UINT8_MAX };
    }
    memset(block->worker->scratch_shadow, 0, launch->kernel->scratch_rows * sizeof(Taints));
    return true;
}

static void free_checker(void *state)
{
    Checker *checker = state;
    LIST_FREE(checker->reads);
    LIST_FREE(checker->shared);
    LIST_FREE(checker->mbarriers);
    for (size_t thread = 0; thread < COUNT_OF(checker->copies); thread++)
        LIST_FREE(checker->copies[thread]);
    free(checker);
}

static void see_operation(Warp *warp, const Op *op)
{
    taint_operation(warp, op);
    if (op->code == OP_MMA)
        taint_product(warp, op);
    else if (op->code == OP_FENCE)
        race_release(warp);
}

static void see_access(Warp *warp, const Op *op, uint32_t lane, const MemoryPlace *place,
                       uint32_t size)
{
    if (op->code != OP_PRINT && op->code != OP_ASSERT)
        race_access(warp, op, lane, place);
    if (op->access.flags & ACCESS_ASYNC && place->space == PTX_SHARED)
        async_start_copy(warp, lane, place, size);
    unwritten_access(warp, op, lane, place, size);
}

static void see_allocation(Warp *warp, uint32_t lane, size_t first_row, size_t rows)
{
    taint_forget(stack_taints(warp, first_row), rows, 1U << lane);
}

static void see_collective(Warp *warp, uint32_t lanes, uint32_t group, const LaneRow *partners)
{
    race_meet(warp, group);
    if (!partners)
        return;
    Taints *to = stack_taints(warp, WARP_ANSWER), *from = stack_taints(warp, WARP_OFFER);
    shuffle(&to->bits, &from->bits, partners, lanes, group);
    shuffle(&to->origins, &from->origins, partners, lanes, group);
}

const Observer checker_observer = {
    .shadow_rows = sizeof(Taints) / sizeof(LaneRow),
    .start_block = start_block,
    .end_block = unwritten_report,
    .free_state = free_checker,
    .operation = see_operation,
    .access = see_access,
    .allocate = see_allocation,
    .collective = see_collective,
    .reach_barrier = race_reach_barrier,
    .open_barrier = race_open_barrier,
    .reach_mbarrier = async_reach_mbarrier,
    .pass_mbarrier = async_pass_mbarrier,
};
