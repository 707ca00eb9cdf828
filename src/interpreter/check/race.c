/* Finds races in shared memory: two threads touch a byte, one of them writes, and nothing orders
 * the accesses. Each byte records its last write and two of its reads, with their logical times.
 * Barriers, collectives and fences advance vector clocks, which tell what has finished. Between
 * warps the clocks have one entry for each warp, which can hide a race but never invents one. */
#include "interpreter/check/check.h"
#include "interpreter/run/fault.h"
#include "interpreter/source.h"

static void merge(uint32_t *into, const uint32_t *from)
{
    for (int i = 0; i < LANES; i++)
        into[i] = MAX(into[i], from[i]);
}

void race_publish(Warp *warp, VectorClock *to)
{
    Checker *checker = checker_of(warp->block);
    merge(to->warps, checker->known[warp->index].warps);
    to->warps[warp->index] = ++checker->now;
}

void race_acquire(Warp *warp, const VectorClock *from)
{
    merge(checker_of(warp->block)->known[warp->index].warps, from->warps);
}

void race_release(Warp *warp)
{
    race_publish(warp, &checker_of(warp->block)->released);
}

void race_reach_barrier(Warp *warp)
{
    race_publish(warp, &checker_of(warp->block)->barriers[warp->barrier.id]);
}

void race_open_barrier(ThreadBlock *block, uint32_t id)
{
    Checker *checker = checker_of(block);
    if (!block->barriers[id].thread_count)
        checker->everyone_before = ++checker->now;
    FOR_EACH_BIT (index, block->barriers[id].waiting)
        merge(checker->known[index].warps, checker->barriers[id].warps);
    checker->barriers[id] = (VectorClock){ { 0 } };
}

void race_meet(Warp *warp, uint32_t lanes)
{
    Checker *checker = checker_of(warp->block);
    checker->now++;
    if (lanes == warp->live) {
        checker->known[warp->index].warps[warp->index] = checker->now;
        return;
    }
    LaneRow *times = checker->lane_times[warp->index], joined = { { 0 } };
    if (!(checker->has_lane_times >> warp->index & 1))
        memset(times, 0, LANES * sizeof *times);
    checker->has_lane_times |= 1U << warp->index;
    FOR_EACH_BIT (lane, lanes) {
        merge(joined.lanes, times[lane].lanes);
        joined.lanes[lane] = checker->now;
    }
    FOR_EACH_BIT (lane, lanes)
        times[lane] = joined;
}

static bool is_over(const Checker *checker, ByteAccess earlier, uint32_t thread)
{
    uint32_t other = culprit_thread(earlier.culprit), index = thread / LANES;
    if (!earlier.culprit || other == thread || earlier.time < checker->everyone_before ||
        earlier.time < checker->known[index].warps[other / LANES])
        return true;
    return other / LANES == index && checker->has_lane_times >> index & 1 &&
           earlier.time < checker->lane_times[index][thread % LANES].lanes[other % LANES];
}

static bool conflicts(const Checker *checker, ByteAccess earlier, ByteAccess touch)
{
    return !(earlier.is_strong && touch.is_strong) &&
           !is_over(checker, earlier, culprit_thread(touch.culprit));
}

/* Prefers to keep reads from two different warps, since any writer differs from one of them. */
static void note_read(const Checker *checker, SharedByte *byte, ByteAccess touch)
{
    uint32_t thread = culprit_thread(touch.culprit);
    ByteAccess latest = byte->reads[0];
    if (!is_over(checker, latest, thread) &&
        (is_over(checker, byte->reads[1], thread) ||
         culprit_thread(latest.culprit) / LANES != thread / LANES))
        byte->reads[1] = latest;
    byte->reads[0] = touch;
}

/* Records an access. Returns the earlier access that it races with, or NULL. */
static const ByteAccess *touch_byte(const Checker *checker, SharedByte *byte, ByteAccess touch,
                                    bool writes)
{
    if (byte->is_in_flight ||
        (conflicts(checker, byte->write, touch) && (writes || !byte->write.is_common)))
        return &byte->write;
    for (size_t i = 0; writes && i < COUNT_OF(byte->reads); i++)
        if (conflicts(checker, byte->reads[i], touch))
            return &byte->reads[i];
    if (writes)
        byte->write = touch;
    else
        note_read(checker, byte, touch);
    return NULL;
}

/* Threads that all set a flag to one value do no harm, in whatever order they do it. */
static bool repeats_a_write(const Warp *warp, const Op *op, uint32_t lane, const MemoryPlace *place,
                            ByteAccess touch)
{
    const SharedByte *bytes = shared_bytes(warp->block, place);
    const LaneRow *data = operand_rows(warp, op, SOURCE_B);
    for (uint32_t i = 0; i < op->access.size; i++)
        if (!conflicts(checker_of(warp->block), bytes[i].write, touch) ||
            place_host(place)[i] != (char)(data[i / 4].lanes[lane] >> i % 4 * 8))
            return false;
    return true;
}

static void report(Warp *warp, const Op *op, uint32_t lane, const MemoryPlace *place,
                   const SharedByte *byte, const ByteAccess *other)
{
    LaunchWorker *worker = warp->worker;
    checker_of(warp->block)->has_raced = true;
    fault(warp, op, lane, "shared-memory race: %s", op->code == OP_LOAD ? "read" : "write");
    fault_append_place(worker, place, op->access.type);
    error_append(&worker->error, ", was %s by ", other == &byte->write ? "written" : "read");
    fault_append_thread(worker, culprit_thread(other->culprit));
    source_append_site(&worker->error, warp->kernel,
                       culprit_op(warp->kernel, other->culprit)->site);
    bool is_same_warp = culprit_thread(other->culprit) / LANES == warp->index;
    if (byte->is_in_flight)
        error_append(&worker->error, " with a cp.async that has not been waited for");
    else
        error_append(&worker->error, " with no __syncthreads()%s in between",
                     is_same_warp ? " or __syncwarp()" : "");
}

/* Locks are often written without a fence, so an atomic exchange counts as having one. */
static void follow_flags(Warp *warp, const Op *op)
{
    if (op->code != OP_STORE)
        race_acquire(warp, &checker_of(warp->block)->released);
    if (op->access.flags & ACCESS_RELEASE || op->access.combiner >= COMBINE_EXCHANGE)
        race_release(warp);
}

void race_access(Warp *warp, const Op *op, uint32_t lane, const MemoryPlace *place)
{
    Checker *checker = checker_of(warp->block);
    bool is_strong = op->access.flags & ACCESS_STRONG;
    if (is_strong && lane == first_lane(warp->active))
        follow_flags(warp, op);
    if (place->space != PTX_SHARED)
        return;
    ByteAccess touch = { culprit_of(warp, op, lane), checker->now, is_strong, false };
    SharedByte *bytes = shared_bytes(warp->block, place);
    /* An arrival counts as a read, so that each one is checked against mbarrier.init. */
    bool writes = op->code != OP_LOAD && op->code != OP_ARRIVE;
    bool is_async = op->access.flags & ACCESS_ASYNC;
    bool is_repeat = op->code == OP_STORE && repeats_a_write(warp, op, lane, place, touch);
    for (SharedByte *byte = bytes; byte < bytes + op->access.size; byte++) {
        byte->write.is_common |= is_repeat;
        const ByteAccess *other = is_repeat ? NULL : touch_byte(checker, byte, touch, writes);
        if (other) {
            report(warp, op, lane, place, byte, other);
            return;
        }
        byte->is_in_flight |= is_async && !is_repeat;
    }
}
