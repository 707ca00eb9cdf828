/* Finds races on volatile data. Volatile accesses are how threads poll flags and how a warp's lanes
 * exchange values, so most of them must pass. What is reported is a volatile store and a volatile
 * load by two warps, with nothing to order them, when the load can be neither of those idioms:
 *
 * - Its value decides nothing, and is only computed with or copied (translate/volatile.c).
 * - None of its lanes reads what another lane of the warp wrote. In such an exchange, the lanes at
 *   the warp's edge often read the next warp's data, and their results go unused.
 * - Within a block, no thread has polled anything since the earlier access, as it would if a flag
 *   guarded the data. Between blocks, where such a flag needs a fence, none has polled this word.
 */
#include "interpreter/check/race.h"
#include "interpreter/run/local.h"

static bool is_volatile_store(const Op *op)
{
    return op->code == OP_STORE &&
           (op->access.flags & (ACCESS_STRONG | ACCESS_RELAXED)) == ACCESS_STRONG;
}

/* A polled value may be copied too, to hand it to the block. But a flag in shared memory is read at
 * one address. */
static bool is_data_load(const Visit *visit)
{
    const AccessGroup *group = visit->group;
    VolatileUse use = visit->warp->kernel->sites.items[visit->op->site].volatile_use;
    return use == VOLATILE_COMPUTED ||
           (use == VOLATILE_COPIED && group->place.space == PTX_SHARED &&
            !row_is_uniform(group->addresses, group->lanes));
}

/* A step gets the byte within the visit's page at which the current lane's access starts. */
typedef bool LaneStep(const Visit *visit, size_t byte);

/* Returns false as soon as a step does, or if memory runs out. */
static bool every_lane(Visit visit, ShadowObject *object, uint64_t start, LaneStep *step)
{
    Culprit base = visit.touch.culprit;
    FOR_EACH_BIT (lane, visit.group->lanes) {
        uint64_t at = start + group_offset(visit.group, lane);
        visit.touch.culprit = base + lane;
        visit.page =
            shadow_page(visit.shadow, object, at / PAGE_BYTES, first_lane(visit.op->access.size));
        if (!visit.page) {
            worker_fail_no_memory(visit.warp->worker);
            return false;
        }
        page_lock(visit.page);
        bool goes_on = step(&visit, at % PAGE_BYTES);
        page_unlock(visit.page);
        if (!goes_on)
            return false;
    }
    return true;
}

static Touch touch_at(const ShadowPage *page, int plane, size_t byte)
{
    return page->planes[plane] ? page->planes[plane][byte >> page->cell_bits] : (Touch){ 0 };
}

static bool mark_polled(const Visit *visit, size_t byte)
{
    *page_marks(visit->page, MARK_POLLED, byte) |= mark_bits(byte, visit->op->access.size);
    return true;
}

/* An exchange through shared memory may well start after a barrier. */
static bool is_not_from_own_warp(const Visit *visit, size_t byte)
{
    Touch write = touch_at(visit->page, PLANE_WRITE, byte);
    return !write.culprit || distance_between(write, visit->touch) != SAME_WARP ||
           (visit->group->place.space == PTX_GLOBAL && has_finished(visit, write));
}

static bool is_unordered(const Visit *visit, Touch earlier, size_t byte)
{
    Distance distance = distance_between(earlier, visit->touch);
    if (distance < SAME_BLOCK || has_finished(visit, earlier))
        return false;
    return distance == SAME_BLOCK ? visit->checker->last_poll < earlier.time
                                  : !page_is_marked(visit->page, MARK_POLLED, byte, 1);
}

static bool check_load(const Visit *visit, size_t byte)
{
    for (int plane = PLANE_WRITE; plane <= PLANE_OLDER_WRITE; plane++) {
        Touch write = touch_at(visit->page, plane, byte);
        if (is_unordered(visit, write, byte) &&
            is_volatile_store(culprit_op(visit->warp->kernel, write.culprit)))
            return race_report(*visit, write, true);
    }
    return true;
}

static bool check_store(const Visit *visit, size_t byte)
{
    for (int plane = PLANE_READ; plane <= PLANE_OLDER_READ; plane++) {
        Touch read = touch_at(visit->page, plane, byte);
        if (read.writers == READS_VOLATILE_DATA && is_unordered(visit, read, byte))
            return race_report(*visit, read, false);
    }
    return true;
}

void volatile_access(Visit *visit, ShadowObject *object, uint64_t start)
{
    if (visit->op->code == OP_STORE) {
        if (is_volatile_store(visit->op))
            every_lane(*visit, object, start, check_store);
    } else if (!is_data_load(visit)) {
        visit->checker->last_poll = visit->checker->now;
        if (visit->group->place.space == PTX_GLOBAL)
            every_lane(*visit, object, start, mark_polled);
    } else if (every_lane(*visit, object, start, is_not_from_own_warp)) {
        visit->touch.writers = READS_VOLATILE_DATA;
        every_lane(*visit, object, start, check_load);
    }
}
