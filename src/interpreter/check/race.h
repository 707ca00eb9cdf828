/* What race.c and volatile.c share. */
#pragma once

#include "interpreter/check/check.h"
#include "interpreter/simd.h"

/* One operation's accesses to one object. */
typedef struct {
    Warp *warp;
    const Op *op;
    const AccessGroup *group;
    Checker *checker;
    Shadow *shadow;
    ShadowPage *page; /* the current lane's */
    Touch touch;      /* the current lane's */
    bool settles;     /* see MARK_SETTLED */
} Visit;

static ALWAYS_INLINE Distance distance_between(Touch a, Touch b)
{
    uint32_t difference = culprit_thread(a.culprit ^ b.culprit);
    if (a.block != b.block)
        return SAME_GRID;
    return difference >= LANES ? SAME_BLOCK : difference ? SAME_WARP : SAME_THREAD;
}

static ALWAYS_INLINE bool has_finished(const Visit *visit, Touch earlier)
{
    const Checker *checker = visit->checker;
    if (!earlier.culprit)
        return true;
    if (earlier.block != visit->touch.block)
        return checker->known[visit->warp->index].stamp &&
               clock_knows_foreign(visit->warp, earlier);
    if (earlier.time < checker->everyone_before)
        return true;
    uint32_t thread = culprit_thread(visit->touch.culprit), index = thread / LANES;
    uint32_t other = culprit_thread(earlier.culprit);
    if (other == thread || earlier.time < checker->known[index].warps[other / LANES])
        return true;
    return other / LANES == index && checker->has_lane_times >> index & 1 &&
           earlier.time < checker->lane_times[index][thread % LANES].lanes[other % LANES];
}

/* Reports that the current lane races with an earlier access, and returns false. */
__attribute__((cold)) bool race_report(Visit visit, Touch earlier, bool was_write);

/* Checks a strong access before it is recorded, and may change how visit->touch records it. `start`
 * is where the group's object starts within the shadow's. */
void volatile_access(Visit *visit, ShadowObject *object, uint64_t start);
