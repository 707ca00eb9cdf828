/* Runs a block's warps in turn, and implements the barriers between them. */
#include "interpreter/run/fault.h"
#include "interpreter/run/observer.h"
#include "interpreter/simd.h"

/* As on a GPU, shared memory keeps whatever the last block left in it. */
static bool reserve_shared(ThreadBlock *block, uint32_t size)
{
    if (block->shared && size <= block->shared_capacity)
        return true;
    free(block->shared);
    block->shared = aligned_zeros(size);
    block->shared_capacity = size;
    return block->shared != NULL;
}

static bool start_observing(ThreadBlock *block)
{
    const Observer *observer = block->observer = block->worker->launch->observer;
    if (block->observer_state && block->free_state != observer->free_state) {
        block->free_state(block->observer_state);
        block->observer_state = NULL;
    }
    block->free_state = observer->free_state;
    return !observer->start_block || observer->start_block(block);
}

const Op *observe_from(Warp *warp, const Op *op)
{
    ThreadBlock *block = warp->block;
    if (!start_observing(block)) {
        block->observer = NULL;
        worker_fail_no_memory(block->worker);
        return warp_halt(warp, op);
    }
    ptrdiff_t position = op - warp->kernel->ops.items;
    FOR_EACH_BIT (index, block->live)
        if (block->warps[index])
            warp_switch_to_twin(block->warps[index]);
    return warp_run_observed(warp, warp->kernel->ops.items + position);
}

ThreadBlock *block_start(LaunchWorker *worker, uint64_t number)
{
    const Launch *launch = worker->launch;
    ThreadBlock *block = worker->spare_blocks ? worker->spare_blocks : aligned_zeros(sizeof *block);
    if (!block)
        return NULL;
    worker->spare_blocks = block->next;
    block->worker = worker;
    block->observer = NULL;
    block->number = number;
    if (!reserve_shared(block, launch->shared_size) ||
        (launch->observer && !launch->kernel->watched_twin && !start_observing(block))) {
        block_destroy(block);
        return NULL;
    }
    SharedVariable reserved = launch->kernel->reserved_shared;
    if (reserved.size)
        memset(block->shared + reserved.offset, 0, reserved.size);
    uint32_t line = (uint32_t)(number / launch->grid.x);
    row_fill(&block->rows[BLOCK_INDEX], (uint32_t)(number % launch->grid.x));
    row_fill(&block->rows[BLOCK_INDEX + 1], line % launch->grid.y);
    row_fill(&block->rows[BLOCK_INDEX + 2], line / launch->grid.y);
    block->live = block->runnable =
        UINT32_MAX >> (MAX_WARPS - divide_up(launch->thread_count, LANES));
    block->next = NULL;
    stall_end(&block->stall);
    return block;
}

/* Reuses a finished Warp, so that warps which run one after another share a stack in the cache. */
Warp *block_start_warp(ThreadBlock *block, uint32_t index)
{
    LaunchWorker *worker = block->worker;
    Warp *warp = worker->spare_warps;
    if (warp)
        worker->spare_warps = warp->next_spare;
    else
        warp = calloc(1, sizeof *warp);
    block->warps[index] = warp;
    if (warp && warp_start(warp, block, index))
        return warp;
    worker_fail_no_memory(worker);
    return NULL;
}

static void end_warp(ThreadBlock *block, uint32_t index)
{
    Warp *warp = block->warps[index];
    if (warp) {
        warp->next_spare = block->worker->spare_warps;
        block->worker->spare_warps = warp;
    }
    block->warps[index] = NULL;
    block->live &= ~(1U << index);
}

void block_end(ThreadBlock *block)
{
    FOR_EACH_BIT (index, block->live)
        end_warp(block, index);
    FOR_EACH_BIT (id, block->used_barriers | 1U)
        block->barriers[id] = (Barrier){ 0 };
    block->used_barriers = 0;
    block->next = block->worker->spare_blocks;
    block->worker->spare_blocks = block;
}

void block_destroy(ThreadBlock *block)
{
    if (block->observer_state)
        block->free_state(block->observer_state);
    free(block->shared);
    free(block);
}

/* a: the barrier; b: how many threads it takes; c: a vote. The immediate is the BarrierKind. */
const Op *run_barrier(Warp *warp, const Op *op)
{
    uint32_t lane = first_lane(warp->active);
    uint32_t id = operand_rows(warp, op, SOURCE_A)->lanes[lane];
    uint32_t thread_count = operand_rows(warp, op, SOURCE_B)->lanes[lane];
    if (id >= BARRIER_COUNT || thread_count % LANES)
        return fault(warp, op, lane, "invalid barrier %u for %u threads", id, thread_count);
    BarrierWait *wait = &warp->barrier;
    if (!wait->lanes)
        *wait = (BarrierWait){ .id = id,
                               .thread_count = thread_count,
                               .kind = (BarrierKind)op->immediate };
    wait->is_split |= wait->id != id;
    wait->lanes |= warp->active;
    if (op->immediate == BARRIER_COUNT_VOTES)
        wait->votes |= row_true_lanes(operand_rows(warp, op, SOURCE_C)) & warp->active;
    return warp_block(warp, op + 1);
}

/* A fast form of run_barrier for __syncthreads(), when the whole warp arrives together. */
const Op *run_sync_threads(Warp *warp, const Op *op)
{
    if (warp->inactive)
        return run_barrier(warp, op);
    warp->next_op = op + 1;
    warp->block->barriers[0].waiting |= 1U << warp->index;
    return warp_pause(warp, op + 1);
}

/* A barrier of the whole block does not wait for warps that have exited. */
static bool is_full(const ThreadBlock *block, const Barrier *barrier)
{
    if (!barrier->thread_count)
        return barrier->waiting && barrier->waiting == block->live;
    uint32_t warps = barrier->passers + (uint32_t)__builtin_popcount(barrier->waiting);
    return warps * LANES >= barrier->thread_count;
}

static void open_barrier(ThreadBlock *block, uint32_t id)
{
    Barrier *barrier = &block->barriers[id];
    OBSERVE(block->observer, open_barrier, block, id);
    FOR_EACH_BIT (index, barrier->voters ? barrier->waiting : 0) {
        row_fill(&block->warps[index]->stack[WARP_ANSWER], barrier->votes);
        row_fill(&block->warps[index]->stack[WARP_ASKED], barrier->voters);
    }
    block->runnable |= barrier->waiting;
    block->used_barriers &= ~(1U << id);
    *barrier = (Barrier){ 0 };
}

/* Records a warp's arrival. The barrier now holds the whole warp, so its lanes are unblocked. */
static void arrive(ThreadBlock *block, Warp *warp)
{
    BarrierWait *wait = &warp->barrier;
    Barrier *barrier = &block->barriers[wait->id];
    block->used_barriers |= 1U << wait->id;
    barrier->passers += wait->kind == BARRIER_ARRIVE;
    /* Some warps may count the threads of the whole block, and others leave the count out. */
    barrier->thread_count = MAX(barrier->thread_count, wait->thread_count);
    if (wait->kind == BARRIER_COUNT_VOTES) {
        barrier->votes += (uint32_t)__builtin_popcount(wait->votes);
        barrier->voters += (uint32_t)__builtin_popcount(wait->lanes);
    }
    OBSERVE(block->observer, reach_barrier, warp);
    if (wait->kind == BARRIER_ARRIVE)
        block->runnable |= 1U << warp->index;
    else
        barrier->waiting |= 1U << warp->index;
    warp->blocked = wait->lanes = 0;
    if (is_full(block, barrier))
        open_barrier(block, wait->id);
}

/* Handles a warp that has stopped. Returns true if it only yielded, and can run again. */
static bool end_turn(ThreadBlock *block, Warp *warp)
{
    if (warp->parked) {
        warp->blocked ^= warp->parked;
        warp->parked = 0;
        block->runnable |= 1U << warp->index;
        return true;
    }
    if (!warp->live)
        end_warp(block, warp->index);
    else if (warp->barrier.lanes == warp->live && !warp->barrier.is_split)
        arrive(block, warp);
    return false;
}

/* Gives each runnable warp a turn. Returns true if any of them yielded. */
static bool run_round(ThreadBlock *block)
{
    bool is_waiting = false;
    uint32_t runnable = block->runnable;
    block->runnable = 0;
    FOR_EACH_BIT (index, runnable) {
        Warp *warp = block->warps[index] ? block->warps[index] : block_start_warp(block, index);
        if (warp && warp_run(warp))
            continue;
        if (!warp || block->worker->is_halted)
            return false;
        is_waiting |= end_turn(block, warp);
    }
    FOR_EACH_BIT (id, block->used_barriers | 1U)
        if (is_full(block, &block->barriers[id]))
            open_barrier(block, id);
    return is_waiting;
}

bool block_run(ThreadBlock *block)
{
    LaunchWorker *worker = block->worker;
    while (block->runnable && !worker->is_halted)
        if (run_round(block) && !stall_is_deadlock(block))
            return false;
    if (block->live && !worker->is_halted)
        fault_deadlock(block);
    OBSERVE(block->observer, end_block, block);
    return true;
}
