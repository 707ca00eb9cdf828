/* Collectives: shuffles, votes, matches and reductions. Lanes may reach one from different places
 * in the code, so each saves its operands in the warp's rows and waits for the others. */
#include "interpreter/run/observer.h"
#include "interpreter/scalar.h"
#include "interpreter/simd.h"

/* The lanes' operands, either in their own registers or saved in the warp's rows. */
typedef struct {
    const LaneRow *offers, *details;
} CollectiveInputs;

static uint32_t reduce(CollectiveInputs in, uint32_t reduction, uint32_t group)
{
    uint64_t total = in.offers->lanes[first_lane(group)];
    FOR_EACH_BIT (lane, group & (group - 1))
        total = combine(REDUCTION_COMBINER(reduction), REDUCTION_TYPE(reduction), total,
                        in.offers->lanes[lane]);
    return (uint32_t)total;
}

/* Computes the results for `lanes`, which have all named the same group. */
static void answer(Warp *warp, CollectiveKind kind, CollectiveInputs in, uint32_t lanes,
                   uint32_t group)
{
    LaneRow *answers = &warp->stack[WARP_ANSWER];
    OBSERVE(warp->observer, collective, warp, kind, lanes, group, in.details);
    switch (kind) {
    case COLLECTIVE_SHUFFLE:
        shuffle(answers, in.offers, in.details, lanes, group);
        return;
    case COLLECTIVE_BALLOT:
        row_fill_lanes(answers, row_true_lanes(in.offers) & group, lanes);
        break;
    case COLLECTIVE_MATCH:
        FOR_EACH_BIT (lane, lanes)
            answers->lanes[lane] = group & row_lanes_equal(in.offers, in.offers->lanes[lane]) &
                                   row_lanes_equal(in.details, in.details->lanes[lane]);
        break;
    case COLLECTIVE_REDUCE:
        row_fill_lanes(answers, reduce(in, in.details->lanes[first_lane(lanes)], group), lanes);
        return;
    default:
        return;
    }
    row_fill_lanes(&warp->stack[WARP_ASKED], group, lanes);
}

/* Lanes that have exited are not waited for. */
static uint32_t group_of(const Warp *warp, const LaneRow *members, uint32_t lane)
{
    return (members->lanes[lane] & warp->live) | 1U << lane;
}

static void release_groups(Warp *warp, bool may_disagree)
{
    const LaneRow *members = &warp->stack[WARP_MEMBERS], *kinds = &warp->stack[WARP_KIND];
    CollectiveInputs in = { &warp->stack[WARP_OFFER], &warp->stack[WARP_DETAIL] };
    uint32_t released = 0;
    for (uint32_t left = warp->at_collective, lanes; left; left ^= lanes) {
        uint32_t lane = first_lane(left), group = group_of(warp, members, lane);
        lanes = rows_like_first(kinds, left);
        if (group & ~(may_disagree ? warp->at_collective : lanes))
            continue;
        answer(warp, (CollectiveKind)kinds->lanes[lane], in, lanes, group);
        released |= lanes;
    }
    warp->at_collective ^= released;
    warp->blocked ^= released;
}

/* Lanes that disagree on the kind or the mask go on only when nothing else can. Until then, some
 * may be waiting for an earlier collective, after which they will join the others. */
void collective_release(Warp *warp)
{
    release_groups(warp, false);
    if (warp->blocked == warp->live && !warp->parked)
        release_groups(warp, true);
}

/* a: the offer; b: the detail; c: the mask of members. The immediate is the CollectiveKind. */
const Op *run_collective(Warp *warp, const Op *op)
{
    const LaneRow *members = operand_rows(warp, op, SOURCE_C);
    CollectiveInputs in = { operand_rows(warp, op, SOURCE_A), operand_rows(warp, op, SOURCE_B) };
    uint32_t active = warp->active, lane = first_lane(active);
    if (group_of(warp, members, lane) == active &&
        !(active & ~row_lanes_equal(members, members->lanes[lane]))) {
        answer(warp, (CollectiveKind)op->immediate, in, active, active);
        return op + 1;
    }
    row_copy_lanes(&warp->stack[WARP_OFFER], in.offers, active);
    row_copy_lanes(&warp->stack[WARP_DETAIL], in.details, active);
    row_fill_lanes(&warp->stack[WARP_KIND], (uint32_t)op->immediate, active);
    row_copy_lanes(&warp->stack[WARP_MEMBERS], members, active);
    warp->at_collective |= active;
    const Op *next = warp_block(warp, op + 1);
    release_groups(warp, false);
    return next;
}

const Op *run_active_mask(Warp *warp, const Op *op)
{
    row_fill_lanes(operand_rows(warp, op, RESULT), warp->active, warp->active);
    return op + 1;
}
