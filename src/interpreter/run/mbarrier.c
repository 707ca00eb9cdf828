/* Arrivals at an mbarrier, and tests of its phase. A thread waits by testing in a loop. */
#include "interpreter/mbarrier.h"

#include "interpreter/run/fault.h"
#include "interpreter/run/observer.h"

typedef union {
    struct {
        uint32_t pending : MBARRIER_COUNT_BITS, phase : 32 - MBARRIER_COUNT_BITS;
        uint32_t expected : MBARRIER_COUNT_BITS, mark : 32 - MBARRIER_COUNT_BITS;
    };
    uint64_t state;
} Mbarrier;

enum { VALID_MARK = MBARRIER_MARK >> MBARRIER_COUNT_BITS };

static const char not_initialised[] = "use of an mbarrier that is not initialised";

/* Returns the message for an invalid arrival, or NULL for a valid one. */
static const char *arrival_mistake(Mbarrier mbarrier, uint32_t count, uint32_t flags)
{
    if (mbarrier.mark != VALID_MARK)
        return not_initialised;
    if (count > mbarrier.pending)
        return "more arrivals than an mbarrier expects";
    if (count == mbarrier.pending && flags & ARRIVAL_MUST_NOT_COMPLETE)
        return "a .noComplete arrival completes an mbarrier's phase";
    return NULL;
}

static Mbarrier after_arrival(Mbarrier mbarrier, uint32_t count, uint32_t flags)
{
    if (flags & ARRIVAL_DROPS)
        mbarrier.expected -= count;
    mbarrier.pending -= count;
    if (count && !mbarrier.pending) {
        mbarrier.pending = mbarrier.expected;
        mbarrier.phase++;
    }
    return mbarrier;
}

/* a: the address; b: the count; c: ArrivalFlags. The result is the token. */
const Op *run_arrive(Warp *warp, const Op *op)
{
    stall_end(&warp->block->stall);
    FOR_EACH_BIT (lane, warp->active) {
        uint32_t count = (uint32_t)read_lane(warp, op, SOURCE_B, lane);
        uint32_t flags = (uint32_t)read_lane(warp, op, SOURCE_C, lane);
        MemoryPlace place;
        if (!access_lane(warp, op, lane, &place))
            return warp_halt(warp, op);
        Mbarrier before;
        memcpy(&before, place_host(&place), sizeof before);
        write_wide(operand_rows(warp, op, RESULT), lane, before.state);
        const char *mistake = arrival_mistake(before, count, flags);
        if (mistake)
            return fault(warp, op, lane, "%s", mistake);
        Mbarrier after = after_arrival(before, count, flags);
        memcpy(place_host(&place), &after, sizeof after);
        OBSERVE(warp->observer, reach_mbarrier, warp, lane, (uint32_t)place.address, flags,
                after.phase != before.phase);
    }
    return op + 1;
}

/* a: the address; b: the state that it holds; c: the phase that is waited for. As on a GPU, only
 * the phase's parity counts. */
const Op *run_test_phase(Warp *warp, const Op *op)
{
    FOR_EACH_BIT (lane, warp->active) {
        Mbarrier mbarrier = { .state = read_lane(warp, op, SOURCE_B, lane) };
        if (mbarrier.mark != VALID_MARK)
            return fault(warp, op, lane, "%s", not_initialised);
        bool is_complete = (mbarrier.phase ^ read_lane(warp, op, SOURCE_C, lane)) & 1;
        operand_rows(warp, op, RESULT)->lanes[lane] = is_complete ? UINT32_MAX : 0;
        if (!is_complete) {
            warp_spend_patience(warp, PATIENCE);
            stall_note_wait(warp, op, lane, mbarrier.pending);
        } else {
            OBSERVE(warp->observer, pass_mbarrier, warp,
                    (uint32_t)read_lane(warp, op, SOURCE_A, lane));
        }
    }
    return op + 1;
}
