/* Keeps the state of each launch and block, and passes the launch's events on to the checks. */
#include "interpreter/check/check.h"

#include "interpreter/run/fault.h"
#include "interpreter/run/local.h"

/* The clock runs on from one block to the next, so that shared memory's shadow need not be cleared:
 * what an earlier block did there has simply finished. */
static bool restart_clock(Checker *checker, const Launch *launch)
{
    if (checker->launch_number != launch->slot->grid_id || checker->now >> (TIME_BITS - 4)) {
        shadow_clear(&checker->shadow);
        memset(&checker->launch_number, 0,
               offsetof(Checker, shadow) - offsetof(Checker, launch_number));
        checker->shared_object = shadow_object(&checker->shadow, 0, launch->shared_size, 0);
        if (!checker->shared_object)
            return false;
        checker->launch_number = launch->slot->grid_id;
    }
    checker->everyone_before = ++checker->now;
    return true;
}

static bool start_block(ThreadBlock *block)
{
    const Launch *launch = block->worker->launch;
    if (!block->observer_state) {
        if (!(block->observer_state = aligned_zeros(sizeof(Checker))))
            return false;
        checker_of(block)->shadow = SHADOW_INIT;
    }
    Checker *checker = checker_of(block);
    size_t size = launch->shared_size, words = divide_up(size, 4);
    async_forget_copies(checker);
    if (!LIST_RESERVE(checker->shared_taints, size + 1) ||
        !LIST_RESERVE(checker->shared_origins, words + 1) || !restart_clock(checker, launch))
        return false;
    memset(checker, 0, offsetof(Checker, launch_number));
    checker->reads.count = checker->deferred.count = checker->mbarriers.count = 0;
    SharedVariable reserved = launch->kernel->reserved_shared;
    memset(checker->shared_taints.items, launch->kernel->watched_twin ? 0 : UINT8_MAX, size);
    memset(checker->shared_taints.items + reserved.offset, 0, reserved.size);
    memset(checker->shared_origins.items, 0, words * sizeof(Origin));
    memset(block->worker->scratch_shadow, 0, launch->kernel->scratch_rows * sizeof(Taints));
    return true;
}

static void free_checker(void *state)
{
    Checker *checker = state;
    shadow_clear(&checker->shadow);
    LIST_FREE(checker->shared_taints);
    LIST_FREE(checker->shared_origins);
    LIST_FREE(checker->reads);
    LIST_FREE(checker->deferred);
    LIST_FREE(checker->mbarriers);
    for (size_t thread = 0; thread < COUNT_OF(checker->copies); thread++)
        LIST_FREE(checker->copies[thread]);
    free(checker);
}

static const Op *run_access(Warp *warp, const Op *op)
{
    uint32_t offset;
    if (op->code != OP_ATOMIC && local_find_offset(warp, op, &offset) &&
        unwritten_try_local(warp, op, offset)) {
        local_move(warp, op, offset);
        return go_on(warp, op);
    }
    const LaunchCheck *check = launch_check(warp);
    AccessGroup group;
    group.left = warp->active;
    while (access_next_group(warp, op, &group)) {
        PtxSpace space = group.place.space;
        if (check->views.count && space == PTX_GLOBAL && op->code != OP_LOAD)
            views_check_write(warp, op, &group);
        if (!check->is_built_in && !warp->worker->is_halted &&
            (space == PTX_GLOBAL || space == PTX_SHARED))
            race_access(warp, op, &group);
        if (check->marks_footprint && space == PTX_GLOBAL)
            built_in_mark(warp, op, &group);
        if (op->access.flags & ACCESS_ASYNC && !check->is_built_in)
            async_start_copies(warp, &group, op->access.size);
        if (warp->worker->is_halted)
            return warp_halt(warp, op);
        unwritten_access(warp, op, &group);
    }
    return op->run(warp, op);
}

static bool is_access(const Op *op)
{
    return op->code == OP_LOAD || op->code == OP_STORE || op->code == OP_ATOMIC ||
           op->code == OP_ARRIVE;
}

bool check_must_watch(const Op *op)
{
    return op->taintable || is_access(op) || op->code == OP_FENCE || op->code == OP_BARRIER ||
           op->code == OP_COLLECTIVE;
}

static const Op *step(Warp *warp, const Op *op)
{
    taint_operation(warp, op);
    if (op->code < OP_JUMP)
        return op->run(warp, op);
    bool is_built_in = launch_check(warp)->is_built_in;
    if (is_access(op))
        return op->access.flags & ACCESS_STRONG && !is_built_in
                   ? clock_strong_access(warp, op, run_access)
                   : run_access(warp, op);
    if (op->code == OP_MMA)
        taint_product(warp, op);
    else if (op->code == OP_FENCE && !is_built_in)
        clock_fence(warp, (FenceScope)op->immediate);
    else if (op->code == OP_COLLECTIVE && !is_built_in)
        lanes_check_masks(warp, op);
    return warp->worker->is_halted ? warp_halt(warp, op) : op->run(warp, op);
}

static void see_allocation(Warp *warp, uint32_t lane, size_t first_row, size_t rows)
{
    taint_forget(stack_taints(warp, first_row), rows, 1U << lane, origin_of(ORIGIN_LOCAL, 0));
}

static void see_collective(Warp *warp, CollectiveKind kind, uint32_t lanes, uint32_t group,
                           const LaneRow *details)
{
    if (!launch_check(warp)->is_built_in)
        lanes_check_group(warp, lanes, group);
    clock_meet(warp, group);
    taint_collective(warp, kind, lanes, group, details);
}

static const Observer checker_observer = {
    .shadow_rows = sizeof(Taints) / sizeof(LaneRow),
    .start_block = start_block,
    .end_block = unwritten_report,
    .free_state = free_checker,
    .step = step,
    .print = unwritten_print,
    .allocate = see_allocation,
    .collective = see_collective,
    .reach_barrier = clock_reach_barrier,
    .open_barrier = clock_open_barrier,
    .reach_mbarrier = async_reach_mbarrier,
    .pass_mbarrier = async_pass_mbarrier,
};

/* Accesses to an array that is known to be all written take a shorter path. */
static void review_arguments(const Launch *launch)
{
    const Machine *machine = launch->machine;
    size_t size = launch->kernel->function->parameter_size;
    for (size_t offset = 0; offset + sizeof(uint64_t) <= size; offset += sizeof(uint64_t)) {
        uint64_t address;
        memcpy(&address, launch->slot->arguments + offset, sizeof address);
        const MappedRange *range = ranges_find(&machine->ranges, address);
        if (range && range->is_mapped && range->kind == RANGE_ARRAY)
            written_review(range->written);
    }
}

bool check_begin(Launch *launch, const MachineLaunch *request)
{
    LaunchCheck *check = malloc(sizeof *check);
    if (!check)
        return false;
    *check = (LaunchCheck){ .shadow = SHADOW_INIT,
                            .is_built_in = launch->kernel->watched_twin != NULL,
                            .marks_footprint = launch->kernel->watched_twin && request->footprint,
                            .caller = request->caller,
                            .log_lock = OS_MUTEX_INIT };
    for (size_t i = 0; i < FLAG_LOCK_COUNT; i++)
        check->flag_locks[i] = (OsMutex)OS_MUTEX_INIT;
    launch->observer = &checker_observer;
    launch->observer_state = check;
    if (!check->is_built_in && !views_list(&check->views, launch, request)) {
        check_end(launch, NULL);
        return false;
    }
    review_arguments(launch);
    return true;
}

void check_end(Launch *launch, MachineFootprint **footprint)
{
    LaunchCheck *check = launch->observer_state;
    if (footprint)
        *footprint = check->shadow.pages ? footprint_of_launch(launch, check) : NULL;
    shadow_clear(&check->shadow);
    clock_free_logs(check, launch);
    LIST_FREE(check->views);
    free(check);
}
