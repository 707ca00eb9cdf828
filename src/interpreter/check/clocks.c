/* Works out which accesses are ordered before which, by PTX's memory model.
 *
 * Within a block, time advances at each barrier, collective and fence. Each warp has a vector clock
 * with an entry for each warp, and after a collective of only some lanes, one for each lane.
 *
 * Between blocks, each fence of device scope takes the launch's next stamp, and logs what it
 * publishes. A later strong write by that block leaves the stamp at its address, which we call a
 * flag. A strong read of the flag acquires the stamp, and with it everything that was published at
 * or before that stamp. One number thus stands for a clock over all the blocks.
 *
 * Both shortcuts can hide a race, but neither can invent one. */
#include "interpreter/check/check.h"
#include "interpreter/run/local.h"

enum { MAX_LOGGED_FENCES = 1 << 10 };

static void merge_times(uint32_t *into, const uint32_t *from)
{
    for (int i = 0; i < LANES; i++)
        into[i] = MAX(into[i], from[i]);
}

static void merge(VectorClock *into, const VectorClock *from)
{
    merge_times(into->warps, from->warps);
    into->stamp = MAX(into->stamp, from->stamp);
}

static uint32_t tick(Checker *checker)
{
    checker->now += !clock_has_run_out(checker);
    return checker->now;
}

void clock_publish(Warp *warp, VectorClock *to)
{
    Checker *checker = checker_of(warp->block);
    merge(to, &checker->known[warp->index]);
    to->warps[warp->index] = tick(checker);
}

void clock_acquire(Warp *warp, const VectorClock *from)
{
    merge(&checker_of(warp->block)->known[warp->index], from);
}

void clock_reach_barrier(Warp *warp)
{
    Checker *checker = checker_of(warp->block);
    checker->barrier_ops[warp->index] = NULL;
    clock_publish(warp, &checker->barriers[warp->barrier.id]);
}

void clock_open_barrier(ThreadBlock *block, uint32_t id)
{
    Checker *checker = checker_of(block);
    if (!block->barriers[id].thread_count) {
        checker->everyone_before = tick(checker);
        checker->deferred.count = 0;
    }
    FOR_EACH_BIT (index, block->barriers[id].waiting)
        merge(&checker->known[index], &checker->barriers[id]);
    checker->barriers[id] = (VectorClock){ 0 };
}

void clock_meet(Warp *warp, uint32_t lanes)
{
    Checker *checker = checker_of(warp->block);
    uint32_t now = tick(checker);
    if (lanes == warp->live) {
        checker->known[warp->index].warps[warp->index] = now;
        return;
    }
    LaneRow *times = checker->lane_times[warp->index], joined = { { 0 } };
    if (!(checker->has_lane_times >> warp->index & 1))
        memset(times, 0, LANES * sizeof *times);
    checker->has_lane_times |= 1U << warp->index;
    FOR_EACH_BIT (lane, lanes) {
        merge_times(joined.lanes, times[lane].lanes);
        joined.lanes[lane] = now;
    }
    FOR_EACH_BIT (lane, lanes)
        times[lane] = joined;
}

/* Joins the fences in pairs. What the second published then counts as published by the first. */
static void shorten(FenceLog *log)
{
    log->count /= 2;
    for (size_t i = 0; i < log->count; i++) {
        uint32_t stamp = log->items[2 * i].stamp;
        log->items[i] = log->items[2 * i + 1];
        log->items[i].stamp = stamp;
    }
}

/* The caller holds the log's lock. Returns false if memory runs out. */
static bool log_fence(Warp *warp, VectorClock published)
{
    LaunchCheck *check = launch_check(warp);
    if (!check->logs && !(check->logs = calloc(dim3_total(warp->launch->grid), sizeof(FenceLog))))
        return false;
    FenceLog *log = &check->logs[warp->block->number];
    if (log->count == MAX_LOGGED_FENCES)
        shorten(log);
    if (log->count)
        merge_times(published.warps, log->items[log->count - 1].warps);
    check->stamp += check->stamp < UINT32_MAX;
    published.stamp = checker_of(warp->block)->fence_stamp = check->stamp;
    return LIST_PUSH(*log, published);
}

static void release(Warp *warp, FenceScope scope)
{
    Checker *checker = checker_of(warp->block);
    clock_publish(warp, &checker->released);
    if (scope == FENCE_BLOCK)
        return;
    VectorClock published = checker->known[warp->index];
    for (int i = 0; i < MAX_WARPS; i++)
        published.warps[i] = MAX(published.warps[i], checker->everyone_before);
    published.warps[warp->index] = checker->now;
    LaunchCheck *check = launch_check(warp);
    os_lock(&check->log_lock);
    bool ok = log_fence(warp, published);
    os_unlock(&check->log_lock);
    if (!ok)
        worker_fail_no_memory(warp->worker);
}

void clock_fence(Warp *warp, FenceScope scope)
{
    Checker *checker = checker_of(warp->block);
    uint32_t *stamp = &checker->known[warp->index].stamp;
    if (scope == FENCE_DEVICE)
        *stamp = MAX(*stamp, checker->unacquired[warp->index]);
    release(warp, scope);
}

void clock_free_logs(LaunchCheck *check, const Launch *launch)
{
    for (uint64_t block = 0; check->logs && block < dim3_total(launch->grid); block++)
        LIST_FREE(check->logs[block]);
    free(check->logs);
}

static uint32_t find_horizon(LaunchCheck *check, Horizon wanted)
{
    os_lock(&check->log_lock);
    const FenceLog *log = &check->logs[wanted.block];
    size_t low = 0, high = log->count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (log->items[middle].stamp <= wanted.stamp)
            low = middle + 1;
        else
            high = middle;
    }
    uint32_t time = low ? log->items[low - 1].warps[wanted.warp] : 0;
    os_unlock(&check->log_lock);
    return time;
}

bool clock_knows_foreign(const Warp *warp, Touch earlier)
{
    Checker *checker = checker_of(warp->block);
    Horizon wanted = { earlier.block, culprit_thread(earlier.culprit) / LANES,
                       checker->known[warp->index].stamp, 0 };
    if (!wanted.stamp)
        return false;
    Horizon *cached = &checker->horizons[(5 * wanted.block + wanted.warp) % HORIZON_CACHE_SIZE];
    if (cached->block != wanted.block || cached->warp != wanted.warp ||
        cached->stamp != wanted.stamp) {
        wanted.time = find_horizon(launch_check(warp), wanted);
        *cached = wanted;
    }
    return earlier.time < cached->time;
}

/* Returns the stamp at a lane's address, or NULL if there is none and `adds` is false. */
static uint32_t *flag_stamp(Warp *warp, const Op *op, const AccessGroup *group, uint32_t lane,
                            bool adds)
{
    Shadow *shadow = &launch_check(warp)->shadow;
    ShadowObject *object = race_global_object(warp, group);
    if (!object)
        return NULL;
    uint64_t at = group->place.range->address - object->address + group_offset(group, lane);
    ShadowPage *page = shadow_page(shadow, object, at / PAGE_BYTES, first_lane(op->access.size));
    if (page && adds && !page->stamps)
        page->stamps = shadow_alloc(shadow, page->size);
    if (!page || (adds && !page->stamps))
        worker_fail_no_memory(warp->worker);
    return page && page->stamps ? &page->stamps[at % PAGE_BYTES / sizeof(uint32_t)] : NULL;
}

/* Cooperative groups count a grid's arrivals in one word, whose top bit flips at the last. A block
 * that polls late may see the next barrier's arrivals too, which must not hide a race. So the stamp
 * there changes only with that bit. */
static const Op *arrive_at_grid_barrier(Warp *warp, const Op *op, const AccessGroup *group,
                                        uint32_t *stamp, Handler *run)
{
    LaunchCheck *check = launch_check(warp);
    check->grid_arrivals = MAX(check->grid_arrivals, checker_of(warp->block)->fence_stamp);
    const uint32_t *count = (const uint32_t *)place_host(&group->place);
    uint32_t before = *count;
    const Op *next = run(warp, op);
    if ((before ^ *count) >> 31)
        *stamp = check->grid_arrivals;
    return next;
}

/* A volatile read or a plain atomic acquires by itself, because much correct code in practice has
 * a fence only on the writer's side. One that is declared relaxed is taken at its word. */
static const Op *access_flags(Warp *warp, const Op *op, Handler *run)
{
    Checker *checker = checker_of(warp->block);
    uint32_t *acquired = op->access.flags & ACCESS_RELAXED ? &checker->unacquired[warp->index]
                                                           : &checker->known[warp->index].stamp;
    bool publishes = op->code != OP_LOAD && checker->fence_stamp;
    AccessGroup group = { .left = warp->active };
    while (access_next_group(warp, op, &group)) {
        FOR_EACH_BIT (lane, group.place.space == PTX_GLOBAL ? group.lanes : 0) {
            uint32_t *stamp = flag_stamp(warp, op, &group, lane, publishes);
            if (stamp && op->code != OP_STORE)
                *acquired = MAX(*acquired, *stamp);
            if (!stamp || !publishes)
                continue;
            if (group.place.range->address == warp->launch->slot->workspace_address)
                return arrive_at_grid_barrier(warp, op, &group, stamp, run);
            *stamp = MAX(*stamp, checker->fence_stamp);
        }
    }
    return run(warp, op);
}

static uint64_t first_address(const Warp *warp, const Op *op)
{
    return read_lane(warp, op, SOURCE_A, first_lane(warp->active));
}

/* Whether all the lanes point into shared memory. */
static bool is_in_shared(const Warp *warp, const Op *op)
{
    return op->access.space == PTX_SHARED ||
           (address_tag(first_address(warp, op)) == TAG_SHARED &&
            row_is_uniform(&operand_rows(warp, op, SOURCE_A)[1], warp->active));
}

const Op *clock_strong_access(Warp *warp, const Op *op, Handler *run)
{
    bool is_in_block = op->access.flags & ACCESS_IN_BLOCK;
    if (op->code != OP_STORE)
        clock_acquire(warp, &checker_of(warp->block)->released);
    if (op->access.flags & ACCESS_RELEASE)
        release(warp, is_in_block ? FENCE_BLOCK : FENCE_DEVICE);
    else if (op->access.combiner >= COMBINE_EXCHANGE && is_in_shared(warp, op))
        release(warp, FENCE_BLOCK); /* a lock in shared memory is often written with no fence */
    if (is_in_block || is_in_shared(warp, op))
        return run(warp, op);
    /* Stamps need all strong accesses to be in one order, and the shadow only those of one word. */
    bool has_stamps = warp->kernel->has_device_fence;
    uint64_t word = (first_address(warp, op) + (uint64_t)op->immediate) / sizeof(uint32_t);
    OsMutex *lock = &launch_check(warp)->flag_locks[has_stamps ? 0 : word % FLAG_LOCK_COUNT];
    os_lock(lock);
    const Op *next = has_stamps ? access_flags(warp, op, run) : run(warp, op);
    os_unlock(lock);
    return next;
}
