/* Follows mbarriers, and each cp.async until the kernel may rely on it. Until then the copy's bytes
 * are in flight, and race.c reports any access to them. Each thread has a queue of its copies, with
 * marks for its commits and its arrivals at mbarriers. A wait finishes the copies before a mark. */
#include "interpreter/check/check.h"
#include "interpreter/mbarrier.h"

static CopyQueue *queue_of(const Warp *warp, uint32_t lane)
{
    return &checker_of(warp->block)->copies[thread_of(warp, lane)];
}

static void enqueue(Warp *warp, uint32_t lane, CopyEvent event)
{
    checker_of(warp->block)->has_copies = true;
    if (!LIST_PUSH(*queue_of(warp, lane), event))
        worker_fail_no_memory(warp->worker);
}

void async_start_copies(Warp *warp, const AccessGroup *group, uint32_t size)
{
    size_t start = shared_start(warp->block, &group->place);
    FOR_EACH_BIT (lane, group->lanes) {
        uint32_t offset = (uint32_t)(start + group_offset(group, lane));
        enqueue(warp, lane, (CopyEvent){ .kind = COPY_STARTED, .copy = { offset, size } });
    }
}

/* Finishes the copies among the queue's first events. They count as written just now, so other
 * threads still need a barrier, unless an arrival at an mbarrier has already published them. */
static void finish_first(Checker *checker, CopyQueue *queue, size_t count)
{
    bool is_published = false;
    for (size_t at = queue->count; count && at-- > 0;) {
        CopyEvent event = queue->items[at];
        is_published |= event.kind == COPIES_TIED;
        if (at < count && event.kind == COPY_STARTED)
            race_finish_copy(checker, event.copy.offset, event.copy.size,
                             is_published ? 0 : checker->now);
    }
    queue->count -= count;
    for (size_t at = 0; at < queue->count; at++)
        queue->items[at] = queue->items[count + at];
}

void async_forget_copies(Checker *checker)
{
    for (size_t thread = 0; checker->has_copies && thread < COUNT_OF(checker->copies); thread++)
        finish_first(checker, &checker->copies[thread], checker->copies[thread].count);
}

static bool is_tied_to_ended_phase(CopyEvent event, const MbarrierOrder *order)
{
    return event.kind == COPIES_TIED && event.tie.address == order->address &&
           event.tie.phase < order->phases;
}

static void finish_tied(ThreadBlock *block, const MbarrierOrder *order)
{
    for (uint32_t thread = 0; thread < block->worker->launch->thread_count; thread++) {
        CopyQueue *queue = &checker_of(block)->copies[thread];
        size_t count = queue->count;
        while (count && !is_tied_to_ended_phase(queue->items[count - 1], order))
            count--;
        finish_first(checker_of(block), queue, count);
    }
}

/* Finds or adds the record of an mbarrier. Fails the worker, and returns NULL, if out of memory. */
static MbarrierOrder *order_at(Warp *warp, uint32_t address)
{
    Checker *checker = checker_of(warp->block);
    for (size_t i = 0; i < checker->mbarriers.count; i++)
        if (checker->mbarriers.items[i].address == address)
            return &checker->mbarriers.items[i];
    if (LIST_PUSH(checker->mbarriers, (MbarrierOrder){ .address = address }))
        return &checker->mbarriers.items[checker->mbarriers.count - 1];
    worker_fail_no_memory(warp->worker);
    return NULL;
}

void async_reach_mbarrier(Warp *warp, uint32_t lane, uint32_t address, uint32_t flags,
                          bool completes)
{
    MbarrierOrder *order = order_at(warp, address);
    if (!order)
        return;
    if (flags & ARRIVAL_FOLLOWS_COPIES)
        enqueue(warp, lane, (CopyEvent){ .kind = COPIES_TIED, .tie = { address, order->phases } });
    clock_publish(warp, &order->arrived);
    if (completes) {
        order->completed = order->arrived;
        order->phases++;
    }
}

void async_pass_mbarrier(Warp *warp, uint32_t address)
{
    MbarrierOrder *order = order_at(warp, address);
    if (!order)
        return;
    clock_acquire(warp, &order->completed);
    if (order->seen_phases != order->phases)
        finish_tied(warp->block, order);
    order->seen_phases = order->phases;
}

const Op *run_copies_commit(Warp *warp, const Op *op)
{
    FOR_EACH_BIT (lane, warp->active)
        enqueue(warp, lane, (CopyEvent){ .kind = COPIES_COMMITTED });
    return op + 1;
}

/* a: how many of the latest groups may stay in flight. */
const Op *run_copies_wait(Warp *warp, const Op *op)
{
    FOR_EACH_BIT (lane, warp->active) {
        CopyQueue *queue = queue_of(warp, lane);
        uint64_t spared = read_lane(warp, op, SOURCE_A, lane);
        size_t count = queue->count;
        while (count && (queue->items[count - 1].kind != COPIES_COMMITTED || spared--))
            count--;
        finish_first(checker_of(warp->block), queue, count);
    }
    return op + 1;
}
