/* Finds races in shared and global memory: two threads touch a byte, one of them writes, and
 * nothing orders the accesses. Each access is compared with those in the shadow (shadow.h), and the
 * clocks (clocks.c) tell which of those have finished.
 *
 * Most reads of shared memory come between two barriers with no write near them. Such a read is
 * only listed, and the list goes into the shadow if a write does come before the next barrier. */
#include "interpreter/check/race.h"

#include "interpreter/run/fault.h"
#include "interpreter/simd.h"
#include "interpreter/source.h"

static ALWAYS_INLINE bool conflicts(const Visit *visit, Touch earlier)
{
    if (earlier.strength == STRENGTH_IN_FLIGHT)
        return true;
    Strength needed = earlier.block == visit->touch.block ? STRENGTH_BLOCK : STRENGTH_DEVICE;
    return (visit->touch.strength < needed || earlier.strength < needed) &&
           !has_finished(visit, earlier);
}

static const char *remedy(Touch earlier, Touch touch)
{
    if (earlier.strength == STRENGTH_IN_FLIGHT)
        return " with a cp.async that has not been waited for";
    switch (distance_between(earlier, touch)) {
    case SAME_GRID:
        return MIN(earlier.strength, touch.strength) == STRENGTH_BLOCK
                   ? ", and an atomic of block scope does not hold between blocks"
                   : " in another block; blocks are ordered only by a new launch, a grid sync, or "
                     "a __threadfence() followed by an atomic flag";
    case SAME_BLOCK:
        return " with no __syncthreads() in between";
    default:
        return " with no __syncthreads() or __syncwarp() in between";
    }
}

__attribute__((noinline)) bool race_report(Visit visit, Touch earlier, bool was_write)
{
    Warp *warp = visit.warp;
    const Op *op = visit.op;
    uint32_t lane = visit.touch.culprit % LANES, thread = culprit_thread(earlier.culprit);
    MemoryPlace place = group_place(visit.group, lane);
    Error *err = &warp->worker->error;
    visit.checker->has_raced = true;
    fault(warp, op, lane, "%s-memory race: %s", fault_space_name(place.space),
          op->code == OP_LOAD ? "read" : "write");
    fault_append_place(warp->worker, &place, op->access.type);
    views_narrow(&launch_check(warp)->views, &warp->worker->access);
    error_append(err, ", was %s by ", was_write ? "written" : "read");
    if (earlier.block == visit.touch.block)
        fault_append_thread(warp->worker, thread);
    else
        describe_thread(err, warp->launch->grid, warp->launch->block, earlier.block, thread);
    source_append_site(err, warp->kernel, culprit_op(warp->kernel, earlier.culprit)->site);
    error_append(err, "%s", remedy(earlier, visit.touch));
    if (MIN(earlier.strength, visit.touch.strength) == STRENGTH_DEVICE)
        error_append(err, "; volatile does not order them");
    return false;
}

/* Returns false. */
static bool fail_no_memory(Warp *warp)
{
    worker_fail_no_memory(warp->worker);
    return false;
}

/* Whether an earlier access can race with some that a later, stronger one cannot. */
static ALWAYS_INLINE bool is_weaker(const Touch *earlier, Touch later)
{
    return later.strength >= STRENGTH_BLOCK && earlier->culprit &&
           earlier->strength < later.strength;
}

/* Records the touch in a plane. The one that it displaces moves to the next plane, unless it has
 * finished and is no weaker. Of two candidates there, a weaker one stays, and otherwise the
 * farther, since any third thread differs from one. */
static ALWAYS_INLINE bool keep(const Visit *visit, int plane, size_t cell, Touch touch)
{
    ShadowPage *page = visit->page;
    if (!page->planes[plane] && !page_add_plane(visit->shadow, page, plane))
        return fail_no_memory(visit->warp);
    Touch displaced = page->planes[plane][cell];
    page->planes[plane][cell] = touch;
    bool must_stay = is_weaker(&displaced, touch);
    if (!must_stay && has_finished(visit, displaced))
        return true;
    if (!page->planes[plane + 1] && !page_add_plane(visit->shadow, page, plane + 1))
        return fail_no_memory(visit->warp);
    Touch *older = &page->planes[plane + 1][cell];
    Distance distance = distance_between(displaced, touch);
    if (must_stay || (!is_weaker(older, touch) &&
                      (distance >= distance_between(*older, touch) || has_finished(visit, *older))))
        *older = displaced;
    if (plane == PLANE_READ && visit->settles && distance == SAME_GRID && !displaced.strength) {
        size_t byte = cell << page->cell_bits;
        _Atomic uint32_t *word = page_marks(page, MARK_SETTLED, byte);
        uint32_t bits = mark_bits(byte, 1U << page->cell_bits);
        atomic_store_explicit(word, atomic_load_explicit(word, memory_order_relaxed) | bits,
                              memory_order_relaxed);
    }
    return true;
}

/* Whether the thread has seen a strong write through a strong access of its own, or of a thread
 * that it follows. It may then use the cell plainly, as when it resets a flag or a counter. Its own
 * atomic does not excuse a read, since that is how a sum is read before all have added to it. */
static __attribute__((noinline)) bool has_observed(Visit visit, size_t cell, Touch write,
                                                   bool writes)
{
    if (write.strength < STRENGTH_BLOCK || visit.touch.strength >= STRENGTH_BLOCK)
        return false;
    for (int i = writes ? PLANE_WRITE : PLANE_READ; i < PLANE_COUNT; i++) {
        const Touch *plane = visit.page->planes[i];
        if (plane && plane[cell].strength >= STRENGTH_BLOCK && has_finished(&visit, plane[cell]))
            return true;
    }
    return false;
}

/* A read may follow a write of one value by several threads, if it could be by one of them. */
static ALWAYS_INLINE bool read_cell(const Visit *visit, size_t cell)
{
    Touch *const *planes = visit->page->planes;
    for (int i = PLANE_WRITE; i <= PLANE_OLDER_WRITE && planes[i]; i++) {
        Touch write = planes[i][cell];
        if (conflicts(visit, write) && !has_observed(*visit, cell, write, false) &&
            (write.strength == STRENGTH_IN_FLIGHT ||
             distance_between(write, visit->touch) > write.writers))
            return race_report(*visit, write, true);
    }
    return keep(visit, PLANE_READ, cell, visit->touch);
}

static char *lane_host(const Visit *visit, uint32_t lane)
{
    return visit->group->place.base + group_offset(visit->group, lane);
}

/* Whether a store leaves the bytes of a cell as they are. */
static bool changes_nothing(const Visit *visit, size_t cell)
{
    uint32_t lane = visit->touch.culprit % LANES, width = 1U << visit->page->cell_bits;
    const LaneRow *data = operand_rows(visit->warp, visit->op, SOURCE_B);
    size_t first = (cell << visit->page->cell_bits) % visit->op->access.size;
    for (size_t i = first; i < first + width; i++)
        if (lane_host(visit, lane)[i] != (char)(data[i / 4].lanes[lane] >> i % 4 * 8))
            return false;
    return true;
}

/* Threads that all set a flag to one value do no harm, in whatever order they do it. */
static __attribute__((noinline)) bool write_over(Visit visit, size_t cell, Touch *earlier)
{
    Touch touch = visit.touch;
    Distance distance = distance_between(*earlier, touch);
    if (visit.op->code != OP_STORE || distance == SAME_THREAD || !changes_nothing(&visit, cell))
        return race_report(visit, *earlier, true);
    touch.writers = MAX(distance, earlier->writers);
    for (int i = PLANE_WRITE; i <= PLANE_OLDER_WRITE && visit.page->planes[i]; i++) {
        Touch *write = &visit.page->planes[i][cell];
        write->writers = MAX(write->writers, touch.writers);
    }
    return earlier->strength == STRENGTH_IN_FLIGHT || touch.strength == STRENGTH_IN_FLIGHT ||
           keep(&visit, PLANE_WRITE, cell, touch);
}

static ALWAYS_INLINE bool write_cell(const Visit *visit, size_t cell)
{
    Touch *const *planes = visit->page->planes;
    for (int i = PLANE_WRITE; i <= PLANE_OLDER_WRITE && planes[i]; i++)
        if (conflicts(visit, planes[i][cell]) && !has_observed(*visit, cell, planes[i][cell], true))
            return write_over(*visit, cell, &planes[i][cell]);
    for (int i = PLANE_READ; i <= PLANE_OLDER_READ && planes[i]; i++)
        if (conflicts(visit, planes[i][cell]))
            return race_report(*visit, planes[i][cell], false);
    if (!keep(visit, PLANE_WRITE, cell, visit->touch))
        return false;
    if (!visit->touch.strength && planes[PLANE_OLDER_WRITE])
        planes[PLANE_OLDER_WRITE][cell] = (Touch){ 0 }; /* it has finished, or been observed */
    return true;
}

static ALWAYS_INLINE bool visit_lane(const Visit *visit, size_t byte, bool writes)
{
    ShadowPage *page = visit->page;
    uint32_t size = visit->op->access.size;
    if (size >> page->cell_bits == 0 && !page_split(visit->shadow, page, first_lane(size)))
        return fail_no_memory(visit->warp);
    size_t cell = byte >> page->cell_bits, end = (byte + size) >> page->cell_bits;
    do {
        if (!(writes ? write_cell(visit, cell) : read_cell(visit, cell)))
            return false;
    } while (++cell < end);
    return true;
}

/* Whether the cell is empty, or holds an access that plainly has finished. */
static ALWAYS_INLINE bool is_harmless(const Touch *plane, size_t cell, Touch touch,
                                      uint32_t barrier)
{
    if (!plane || !plane[cell].culprit)
        return true;
    const Touch *earlier = &plane[cell];
    return earlier->block == touch.block && earlier->strength != STRENGTH_IN_FLIGHT &&
           (!culprit_thread(earlier->culprit ^ touch.culprit) || earlier->time < barrier);
}

/* The commonest case by far: the access fills one cell, which no other thread has touched lately.
 * This takes lanes for as long as that holds within the current page, and returns the rest. */
static ALWAYS_INLINE uint32_t visit_quickly(const Visit *visit, Culprit base, uint64_t start,
                                            uint32_t lanes, uint32_t size, bool writes)
{
    const ShadowPage *page = visit->page;
    Touch *const write = page->planes[PLANE_WRITE], *const read = page->planes[PLANE_READ];
    Touch *const own = writes ? write : read;
    const Touch *older_write = page->planes[PLANE_OLDER_WRITE];
    const Touch *older_read = writes ? page->planes[PLANE_OLDER_READ] : NULL;
    if (!own || size != 1U << page->cell_bits)
        return lanes;
    const uint32_t *addresses = visit->group->addresses->lanes;
    uint64_t origin = start + visit->group->origin;
    origin -= (origin + addresses[first_lane(lanes)]) / PAGE_BYTES * PAGE_BYTES;
    uint32_t barrier = visit->checker->everyone_before;
    Touch touch = { 0, visit->touch.block, visit->touch.time, visit->touch.strength,
                    visit->touch.writers };
    for (; lanes; lanes &= lanes - 1) {
        uint64_t byte = origin + addresses[first_lane(lanes)];
        size_t cell = byte >> first_lane(size);
        touch.culprit = base + first_lane(lanes);
        if (byte >= PAGE_BYTES || is_weaker(&own[cell], touch) ||
            !is_harmless(write, cell, touch, barrier) || !is_harmless(read, cell, touch, barrier) ||
            !is_harmless(older_write, cell, touch, barrier) ||
            !is_harmless(older_read, cell, touch, barrier))
            break;
        own[cell] = touch;
    }
    return lanes;
}

/* A plain store is done here as well as by its handler, so that the next store to the byte, from
 * any lane or host thread, is compared with the right value. */
static void store_early(const Visit *visit, uint32_t lanes)
{
    const Op *op = visit->op;
    if (op->code != OP_STORE || op->access.flags & ACCESS_STRONG)
        return;
    LaneRow *data = operand_rows(visit->warp, op, SOURCE_B);
    const AccessGroup group = *visit->group;
    uint32_t size = op->access.size;
    FOR_EACH_BIT (lane, lanes) {
        char *host = group.place.base + group_offset(&group, lane);
        if (size == 4)
            memcpy(host, &data->lanes[lane], 4);
        else
            move_words(host, sizeof(uint32_t), data, lane, size, true);
    }
}

/* `start` is where the group's object starts within the shadow's. */
static ALWAYS_INLINE void visit_lanes(Visit visit, ShadowObject *object, uint64_t start,
                                      uint32_t lanes, bool is_global, bool writes)
{
    uint32_t size = visit.op->access.size;
    Culprit base = visit.touch.culprit;
    ShadowPage *locked = NULL;
    bool is_quick = true;
    for (uint32_t done; lanes; lanes ^= done) {
        uint32_t lane = first_lane(lanes);
        done = 1U << lane;
        uint64_t at = start + group_offset(visit.group, lane);
        visit.page = shadow_page(visit.shadow, object, at / PAGE_BYTES, first_lane(size));
        if (!visit.page) {
            fail_no_memory(visit.warp);
            break;
        }
        if (is_global && !writes && page_is_marked(visit.page, MARK_SETTLED, at % PAGE_BYTES, size))
            continue;
        if (is_global && visit.page != locked) {
            if (locked)
                page_unlock(locked);
            locked = visit.page;
            page_lock(locked);
        }
        uint32_t left = is_quick ? visit_quickly(&visit, base, start, lanes, size, writes) : lanes;
        if (left != lanes) {
            done = lanes ^ left;
        } else {
            is_quick = !visit.page->planes[writes ? PLANE_WRITE : PLANE_READ];
            visit.touch.culprit = base + lane;
            if (!visit_lane(&visit, at % PAGE_BYTES, writes))
                break;
        }
        if (writes)
            store_early(&visit, done);
    }
    if (locked)
        page_unlock(locked);
}

/* Where several neighbouring lanes read one address, the first and the last stand for them all. */
static uint32_t distinct_readers(const Warp *warp, const AccessGroup *group)
{
    if (checker_of(warp->block)->has_lane_times >> warp->index & 1)
        return group->lanes;
    uint32_t padded[LANES + 1] = { 0 }, like_next = 0;
    memcpy(padded, group->addresses->lanes, sizeof(LaneRow));
    FOR_EACH_VECTOR (first)
        like_next |=
            vector_signs((Vector)(vector_load(&padded[first]) == vector_load(&padded[first + 1])))
            << first;
    like_next &= group->lanes & group->lanes >> 1;
    return group->lanes & ~(like_next & like_next << 1);
}

ShadowObject *race_global_object(Warp *warp, const AccessGroup *group)
{
    const MappedRange *range = group->place.range;
    uint64_t size = group->place.object_size;
    LaunchCheck *check = launch_check(warp);
    ShadowObject *_Atomic *cached =
        &check->objects[(range->address >> RANGE_ID_SHIFT) % OBJECT_CACHE_SIZE];
    ShadowObject *object = *cached;
    if (!object || object->generation != range->generation ||
        object->address + object->size != range->address + size)
        *cached = object = shadow_object(&check->shadow, range->address, size, range->generation);
    if (!object)
        worker_fail_no_memory(warp->worker);
    return object;
}

static Strength strength_of(const Op *op)
{
    if (op->access.flags & (ACCESS_STRONG | ACCESS_GUESS))
        return op->access.flags & ACCESS_IN_BLOCK ? STRENGTH_BLOCK : STRENGTH_DEVICE;
    return op->access.flags & ACCESS_ASYNC ? STRENGTH_IN_FLIGHT : STRENGTH_PLAIN;
}

static bool record_deferred_reads(Visit visit)
{
    Checker *checker = visit.checker;
    for (size_t i = 0; i < checker->deferred.count; i++) {
        const DeferredRead *read = &checker->deferred.items[i];
        uint32_t bits = first_lane(read->size);
        visit.touch = read->touch;
        FOR_EACH_BIT (lane, read->lanes) {
            uint32_t at = read->origin + read->addresses[lane], byte = at % PAGE_BYTES;
            ShadowPage *page = visit.page =
                shadow_page(visit.shadow, checker->shared_object, at / PAGE_BYTES, bits);
            if (!page || (bits < page->cell_bits && !page_split(visit.shadow, page, bits)))
                return fail_no_memory(visit.warp);
            visit.touch.culprit = read->touch.culprit + lane;
            for (uint32_t cell = byte >> page->cell_bits;
                 cell < (byte + read->size) >> page->cell_bits; cell++)
                if (!keep(&visit, PLANE_READ, cell, visit.touch))
                    return false;
        }
    }
    checker->deferred.count = 0;
    return true;
}

typedef struct {
    uint32_t first, last;
} PageSpan;

/* The pages of shared memory in which the group's accesses lie. */
static PageSpan pages_of(const AccessGroup *group, uint32_t start)
{
    PageSpan span = { start / PAGE_BYTES,
                      (start + (uint32_t)group->place.object_size - 1) / PAGE_BYTES };
    if (span.last - span.first <= 1)
        return span;
    uint32_t lowest = UINT32_MAX, highest = 0;
    FOR_EACH_BIT (lane, group->lanes) {
        lowest = MIN(lowest, group->addresses->lanes[lane]);
        highest = MAX(highest, group->addresses->lanes[lane]);
    }
    start += (uint32_t)group->origin;
    return (PageSpan){ (start + lowest) / PAGE_BYTES, (start + highest) / PAGE_BYTES };
}

static bool defer_read(const Visit *visit, PageSpan pages, uint32_t start)
{
    enum { MAX_DEFERRED = 1 << 14 };
    Checker *checker = visit->checker;
    for (uint32_t page = pages.first; page <= pages.last; page++)
        if (checker->latest[page].write >= checker->everyone_before)
            return false;
    if (checker->has_copies || checker->deferred.count == MAX_DEFERRED ||
        !LIST_RESERVE(checker->deferred, checker->deferred.count + 1))
        return false;
    DeferredRead *read = &checker->deferred.items[checker->deferred.count++];
    memcpy(read->addresses, visit->group->addresses->lanes, sizeof read->addresses);
    read->origin = start + (uint32_t)visit->group->origin;
    read->lanes = visit->group->lanes;
    read->size = visit->op->access.size;
    read->touch = visit->touch;
    for (uint32_t page = pages.first; page <= pages.last; page++)
        checker->latest[page].deferred_read = checker->now;
    return true;
}

/* Returns false if the launch must stop. */
static bool check_volatile(Visit *visit, ShadowObject *object, uint64_t start)
{
    if (!(visit->op->access.flags & ACCESS_STRONG) || !visit->warp->kernel->has_volatile_data)
        return true;
    volatile_access(visit, object, start);
    return !visit->warp->worker->is_halted;
}

static void visit_shared(Visit *visit, bool writes)
{
    Checker *checker = visit->checker;
    const AccessGroup *group = visit->group;
    uint32_t start = (uint32_t)shared_start(visit->warp->block, &group->place);
    PageSpan pages = pages_of(group, start);
    if (!check_volatile(visit, checker->shared_object, start) ||
        (!writes && !visit->touch.writers && defer_read(visit, pages, start)))
        return;
    for (uint32_t page = pages.first; page <= pages.last; page++) {
        if (checker->latest[page].deferred_read >= checker->everyone_before &&
            !record_deferred_reads(*visit))
            return;
        checker->latest[page].deferred_read = 0;
        if (writes)
            checker->latest[page].write = checker->now;
    }
    if (writes)
        visit_lanes(*visit, checker->shared_object, start, group->lanes, false, true);
    else
        visit_lanes(*visit, checker->shared_object, start, distinct_readers(visit->warp, group),
                    false, false);
}

void race_access(Warp *warp, const Op *op, const AccessGroup *group)
{
    Checker *checker = checker_of(warp->block);
    if (clock_has_run_out(checker))
        return;
    Visit visit = { .warp = warp,
                    .op = op,
                    .group = group,
                    .checker = checker,
                    .shadow = &checker->shadow,
                    .touch = { .culprit = culprit_base(warp, op, first_lane(group->lanes)),
                               .time = checker->now,
                               .strength = strength_of(op) } };
    /* An arrival counts as a read, so that each one is checked against mbarrier.init. */
    bool writes = op->code != OP_LOAD && op->code != OP_ARRIVE;
    if (group->place.space == PTX_SHARED) {
        visit_shared(&visit, writes);
        return;
    }
    ShadowObject *object = race_global_object(warp, group);
    if (!object)
        return;
    uint64_t start = group->place.range->address - object->address;
    visit.shadow = &launch_check(warp)->shadow;
    visit.touch.block = (uint32_t)warp->block->number;
    visit.settles = !warp->kernel->has_device_fence && !visit.touch.strength;
    if (!check_volatile(&visit, object, start))
        return;
    if (writes)
        visit_lanes(visit, object, start, group->lanes, true, true);
    else
        visit_lanes(visit, object, start, distinct_readers(warp, group), true, false);
}

void race_finish_copy(Checker *checker, uint32_t offset, uint32_t size, uint32_t time)
{
    const ShadowPage *page = checker->shared_object->pages[offset / PAGE_BYTES];
    if (!page || !page->planes[PLANE_WRITE])
        return;
    for (uint32_t byte = offset % PAGE_BYTES; byte < offset % PAGE_BYTES + size;
         byte += 1U << page->cell_bits) {
        Touch *write = &page->planes[PLANE_WRITE][byte >> page->cell_bits];
        if (write->strength != STRENGTH_IN_FLIGHT)
            continue;
        write->strength = STRENGTH_PLAIN;
        if (time)
            write->time = time;
    }
}
