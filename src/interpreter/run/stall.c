/* A thread waits for an mbarrier in its own loop, which may also do work, count its tries or read
 * the clock. So a long wait does not prove a deadlock. Instead the block is watched now and then:
 * if it returns to exactly the same state without touching anything outside, it will loop forever.
 *
 * The clock is frozen during a watch, because loops read it to back off. Such a loop may also have
 * a timeout, so it gets TIMEOUT_NANOSECONDS before it is reported. */
#include "interpreter/run/stall.h"

#include "base/hash.h"
#include "interpreter/run/fault.h"
#include "interpreter/simd.h"
#include "os/clock.h"

/* When a watch starts and ends, in rounds of the block. Registers that hold the time need a few
 * rounds to settle before the state is fingerprinted. */
enum { WATCH_STARTS = 64, WATCH_SETTLED = 72, WATCH_ENDS = 104, WATCH_PERIOD = 512 };

#define TIMEOUT_NANOSECONDS 2000000000

Ranges stall_no_ranges;

void stall_note_wait(Warp *warp, const Op *op, uint32_t lane, uint32_t pending)
{
    Stall *stall = &warp->block->stall;
    if (!stall->has_begun)
        *stall = (Stall){ .has_begun = true };
    if (stall->is_watched && !stall->wait) {
        stall->wait = warp_users_op(warp, op, lane);
        stall->thread = thread_of(warp, lane);
        stall->pending = pending;
    }
    stall->waiters[warp->index] |= 1U << lane;
}

void stall_note_contact(Warp *warp)
{
    warp->block->stall.is_watched = false;
}

/* Unoptimised code reads its constants from variables, so such a read does not end the watch. */
void stall_note_access(Warp *warp, const Op *op, const MappedRange *range)
{
    if (op->code != OP_LOAD || op->access.flags & ACCESS_STRONG || !range->variable)
        stall_note_contact(warp);
    if (!warp->block->stall.is_watched)
        warp->ranges = &warp->launch->machine->ranges;
}

/* The clock runs at 1 GHz, so it serves as the timer too. */
const Op *run_clock(Warp *warp, const Op *op)
{
    Stall *stall = &warp->block->stall;
    if (warp->active & ~stall->waiters[warp->index])
        stall->is_watched = false;
    stall->reads_clock = true;
    uint64_t now = stall->is_watched ? stall->watch_time : os_nanoseconds();
    rows_fill_lanes(operand_rows(warp, op, RESULT), now, warp->active);
    return op + 1;
}

static void start_watch(ThreadBlock *block)
{
    Stall *stall = &block->stall;
    stall->is_watched = true;
    stall->watch_time = os_nanoseconds();
    if (!stall->start_time)
        stall->start_time = stall->watch_time;
    FOR_EACH_BIT (index, block->live)
        block->warps[index]->ranges = &stall_no_ranges;
}

static uint64_t fingerprint(const ThreadBlock *block)
{
    uint64_t hash = XXH3_64bits_withSeed(block->barriers, sizeof block->barriers, block->runnable);
    hash = XXH3_64bits_withSeed(block->shared, block->worker->launch->shared_size, hash);
    FOR_EACH_BIT (index, block->live) {
        const Warp *warp = block->warps[index];
        hash = XXH3_64bits_withSeed(warp, sizeof *warp, hash);
        hash = XXH3_64bits_withSeed(warp->stack, warp->stack_rows * sizeof(LaneRow), hash);
    }
    return hash;
}

static bool has_come_back(const ThreadBlock *block)
{
    const Stall *stall = &block->stall;
    return stall->wait &&
           (!stall->reads_clock || stall->watch_time - stall->start_time > TIMEOUT_NANOSECONDS) &&
           fingerprint(block) == stall->fingerprint;
}

bool stall_is_deadlock(ThreadBlock *block)
{
    Stall *stall = &block->stall;
    if (!stall->has_begun)
        return false;
    uint32_t round = ++stall->rounds % WATCH_PERIOD;
    if (!round)
        memset(stall->waiters, 0, sizeof stall->waiters);
    if (round == WATCH_STARTS)
        start_watch(block);
    if (round == WATCH_ENDS)
        stall->is_watched = false;
    if (stall->is_watched && round == WATCH_SETTLED) {
        stall->fingerprint = fingerprint(block);
        stall->reads_clock = false;
        stall->wait = NULL;
    }
    if (!stall->is_watched || round <= WATCH_SETTLED || !has_come_back(block))
        return false;
    fault_at(block, stall->wait, stall->thread, "barrier deadlock");
    error_append(&block->worker->error,
                 ": the mbarrier needs %u more arrival%s, which will never come", stall->pending,
                 stall->pending == 1 ? "" : "s");
    return true;
}
