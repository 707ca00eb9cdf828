/* Arrivals at an mbarrier, and tests of its phase. A thread waits by testing in a loop. */
#include "interpreter/mbarrier.h"

#include "interpreter/run/fault.h"
#include "interpreter/run/observer.h"

typedef struct {
    uint32_t pending, phase, expected;
    bool is_valid;
} Mbarrier;

static Mbarrier decode(uint64_t state)
{
    uint32_t low = (uint32_t)state, high = (uint32_t)(state >> 32);
    return (Mbarrier){ .pending = low & MBARRIER_MAX_COUNT,
                       .phase = low >> MBARRIER_COUNT_BITS,
                       .expected = high & MBARRIER_MAX_COUNT,
                       .is_valid = (high & ~(uint32_t)MBARRIER_MAX_COUNT) == MBARRIER_MARK };
}

static uint64_t encode(Mbarrier mbarrier)
{
    return (uint64_t)(MBARRIER_MARK | mbarrier.expected) << 32 |
           (mbarrier.phase << MBARRIER_COUNT_BITS | mbarrier.pending);
}

static const char not_initialised[] = "use of an mbarrier that is not initialised";

/* Returns the message for an invalid arrival, or NULL for a valid one. */
static const char *arrival_mistake(Mbarrier mbarrier, uint32_t count, uint32_t flags)
{
    if (!mbarrier.is_valid)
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
        uint64_t state;
        memcpy(&state, place_host(&place), sizeof state);
        write_wide(operand_rows(warp, op, RESULT), lane, state);
        Mbarrier before = decode(state), after = after_arrival(before, count, flags);
        const char *mistake = arrival_mistake(before, count, flags);
        if (mistake)
            return fault(warp, op, lane, "%s", mistake);
        state = encode(after);
        memcpy(place_host(&place), &state, sizeof state);
        if (warp->observer)
            warp->observer->reach_mbarrier(warp, lane, (uint32_t)place.address, flags,
                                           after.phase != before.phase);
    }
    return op + 1;
}

/* a: the address; b: the state that it holds; c: the phase that is waited for. As on a GPU, only
 * the phase's parity counts. */
const Op *run_test_phase(Warp *warp, const Op *op)
{
    FOR_EACH_BIT (lane, warp->active) {
        Mbarrier mbarrier = decode(read_lane(warp, op, SOURCE_B, lane));
        if (!mbarrier.is_valid)
            return fault(warp, op, lane, "%s", not_initialised);
        bool is_complete = (mbarrier.phase ^ read_lane(warp, op, SOURCE_C, lane)) & 1;
        operand_rows(warp, op, RESULT)->lanes[lane] = is_complete ? UINT32_MAX : 0;
        if (!is_complete) {
            warp_spend_patience(warp, PATIENCE);
            stall_note_wait(warp, op, lane, mbarrier.pending);
        } else if (warp->observer) {
            warp->observer->pass_mbarrier(warp, (uint32_t)read_lane(warp, op, SOURCE_A, lane));
        }
    }
    return op + 1;
}
