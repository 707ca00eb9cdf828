/* Loads and stores for a block in lockstep. The object is looked up once for all the warps.
 *
 * An access that these handlers cannot finish is made again by other means. It does no harm that
 * some lanes have already made it, since a load never overwrites its address. */
#include "interpreter/vector/lockstep.h"
#include "interpreter/vector/moves.h"

/* Returns the word of the first active lane. */
static uint32_t first_word(const Lockstep *state, size_t row)
{
    WarpCursor cursor = row_cursor(state, row);
    const uint32_t *lanes = state->active_mask.lanes;
    for (; !*lanes; lanes++)
        next_warp(&cursor);
    return cursor.rows->lanes[first_lane(*lanes)];
}

static __attribute__((noinline)) bool active_lanes_are(const Lockstep *state, size_t row,
                                                       uint32_t word)
{
    WarpCursor cursor = row_cursor(state, row);
    const uint32_t *lanes = running_lanes(state, cursor.stride);
    uint32_t strays = 0;
    for (size_t i = 0; i < (cursor.stride ? state->running_count : 1); i++)
        strays |= lanes[i] & ~row_lanes_equal(next_warp(&cursor), word);
    return !strays;
}

/* Whether the first of `count` warps has `first_row`, and each other the last one's plus `step`. */
static ALWAYS_INLINE bool rises_by(WarpCursor cursor, size_t count, const LaneRow *first_row,
                                   uint32_t step)
{
    Vector expected[VECTORS], strays = { 0 };
    FOR_EACH_VECTOR (first)
        expected[first / VECTOR_LANES] = vector_load(&first_row->lanes[first]);
    const char *end = (char *)cursor.rows + cursor.stride * count;
    do {
        const LaneRow *row = next_warp(&cursor);
        FOR_EACH_VECTOR (first) {
            strays |= vector_load(&row->lanes[first]) ^ expected[first / VECTOR_LANES];
            expected[first / VECTOR_LANES] += step;
        }
    } while ((char *)cursor.rows != end);
    return vector_is_zero(strays);
}

/* Whether all the active lanes have the same word in the row. If so, it is in *word. */
static ALWAYS_INLINE bool find_only_word(const Lockstep *state, size_t row, uint32_t *word)
{
    WarpCursor cursor = row_cursor(state, row);
    LaneRow expected;
    *word = cursor.rows->lanes[0];
    row_fill(&expected, *word);
    if (rises_by(cursor, state->running_count, &expected, 0))
        return true;
    *word = first_word(state, row);
    return active_lanes_are(state, row, *word);
}

/* Finds the object that the first active lane points into, given the access, and the rows of its
 * address or its array. The size is 0 if the lanes cannot all point into one. */
static ALWAYS_INLINE MemoryObject find_object(const Lockstep *state, const Op *op, size_t row,
                                              AccessForm form)
{
    uint32_t low = 0, high = 0;
    bool is_shared = op->access.space == PTX_SHARED;
    if ((form.is_indexed && !find_only_word(state, row, &low)) ||
        (!is_shared && !find_only_word(state, row + 1, &high)))
        return (MemoryObject){ .size = 0 };
    is_shared |= address_tag((uint64_t)high << 32) == TAG_SHARED && op->access.space != PTX_GLOBAL;
    MemoryObject object = is_shared ? shared_object(state->kernel, state->block, op,
                                                    form.is_indexed ? low : first_word(state, row))
                                    : global_object(state->ranges, high, form);
    object.origin += low;
    return object;
}

/* Where every warp loads from the same addresses, one load into the common copy serves them all. */
static ALWAYS_INLINE WarpCursor data_cursor(Lockstep *state, const LockstepOp *op,
                                            size_t position_stride, AccessForm form)
{
    uint32_t rows = (form.size + 3) / 4;
    if (form.stores) {
        if (is_mixed(state, op, SOURCE_B, rows))
            VARIANT(lockstep_separate)(state, op, SOURCE_B);
        return row_cursor(state, op->rows[SOURCE_B]);
    }
    if (!lockstep_must_keep(state, op))
        return result_cursor(state, op, rows, position_stride);
    VARIANT(lockstep_separate)(state, op, RESULT);
    return row_cursor(state, op->rows[RESULT]);
}

static ALWAYS_INLINE uint64_t origin_of(MemoryObject object, const LockstepOp *op)
{
    return object.origin + (uint64_t)(int32_t)op->immediate;
}

static ALWAYS_INLINE bool is_followed(const LockstepOp *op, AccessForm form)
{
    return !form.stores && !form.is_indexed && form.size == 4 &&
           op->original->access.flags & ACCESS_FOLLOWED;
}

/* Warps are usually alike: each has all its lanes, and the positions of the warp before it moved on
 * by one step. Then only the first warp's positions need be examined. */
typedef struct {
    int64_t step;            /* in bytes */
    int64_t lowest, highest; /* the least and the most that a warp adds to the first's offsets */
} WarpSteps;

/* `low` and `high` bound the first warp's positions. */
static ALWAYS_INLINE bool find_steps(const Lockstep *state, WarpCursor positions, uint32_t low,
                                     uint64_t high, AccessForm form, WarpSteps *out)
{
    WarpCursor second = positions;
    next_warp(&second);
    int64_t step = (int32_t)(second.rows->lanes[0] - positions.rows->lanes[0]);
    step = state->whole_count > 1 ? step : 0;
    int64_t reach = step * (int64_t)(state->whole_count - 1), scale = scale_of(form);
    *out = (WarpSteps){ step * scale, MIN(reach, 0) * scale, MAX(reach, 0) * scale };
    /* A position must not wrap, and an index must mean the same whether it is signed or not. */
    return out->step % form.size == 0 && low + MIN(reach, 0) >= 0 &&
           (int64_t)high + MAX(reach, 0) <= (form.is_indexed ? INT32_MAX : UINT32_MAX) &&
           rises_by(positions, state->whole_count, positions.rows, (uint32_t)step);
}

/* Whether `size` bytes from this offset on are valid for every warp. */
static ALWAYS_INLINE bool steps_fit(WarpSteps steps, uint64_t offset, uint64_t size,
                                    MemoryObject object, AccessForm form)
{
    return offset % form.size == 0 &&
           span_fits(offset + (uint64_t)steps.lowest,
                     size + (uint64_t)(steps.highest - steps.lowest), object.size);
}

/* Each of these does an access and the loads that follow it through the same addresses, and returns
 * the last of those, or NULL if it cannot. The first two serve only the warps of `whole_count`. */

static ALWAYS_INLINE const LockstepOp *move_runs(Lockstep *state, const LockstepOp *op,
                                                 WarpCursor positions, MemoryObject object,
                                                 AccessForm form)
{
    uint64_t start = positions.rows->lanes[0], size = (uint64_t)LANES * form.size;
    WarpSteps steps;
    if (!find_steps(state, positions, (uint32_t)start, start + size / scale_of(form), form, &steps))
        return NULL;
    /* What lies just past the block's items is usually wanted next. */
    uintptr_t ahead =
        steps.step == (int64_t)size ? MAX(size * state->whole_count, PREFETCH_DISTANCE) : size;
    for (;; op++) {
        uint64_t offset = origin_of(object, op) + start * scale_of(form);
        if (!steps_fit(steps, offset, size, object, form))
            return NULL;
        WarpCursor data = data_cursor(state, op, positions.stride, form);
        char *host = object.host + offset;
        for (size_t left = data.stride | positions.stride ? state->whole_count : 1;;
             host += steps.step) {
            move_row_of_items(host, next_warp(&data), ahead, form);
            if (!--left)
                break;
        }
        if (!is_followed(op, form))
            return op;
    }
}

static ALWAYS_INLINE const LockstepOp *move_patterns(Lockstep *state, const LockstepOp *op,
                                                     WarpCursor positions, MemoryObject object,
                                                     AccessForm form)
{
    AddressPattern pattern = find_pattern(positions.rows, ALL_LANES, form);
    WarpSteps steps;
    if (!pattern.is_good || !find_steps(state, positions, pattern.lowest,
                                        pattern.highest + sizeof(Vector), form, &steps))
        return NULL;
    for (;; op++) {
        uint64_t origin = origin_of(object, op);
        if (!steps_fit(steps, origin + (uint64_t)pattern.lowest * scale_of(form),
                       pattern_extent(&pattern, form), object, form))
            return NULL;
        WarpCursor data = data_cursor(state, op, positions.stride, form);
        size_t left = data.stride | positions.stride ? state->whole_count : 1;
        for (; left; left--, origin += (uint64_t)steps.step)
            move_vectors(next_warp(&data), &pattern, object, origin, ALL_LANES, form);
        if (!is_followed(op, form))
            return op;
    }
}

/* This one serves the warps from `first` on, whatever their lanes and positions. */
static __attribute__((noinline)) const LockstepOp *move_each_warp(Lockstep *state,
                                                                  const LockstepOp *op, size_t row,
                                                                  MemoryObject object, size_t first,
                                                                  AccessForm form)
{
    WarpMover *move_warp = warp_mover(form);
    for (;; op++) {
        WarpCursor positions = row_cursor(state, row),
                   data = data_cursor(state, op, positions.stride, form);
        size_t count = data.stride | positions.stride ? state->running_count : 1;
        const uint32_t *lanes = running_lanes(state, data.stride | positions.stride);
        uint64_t origin = origin_of(object, op);
        skip_warps(&data, first);
        skip_warps(&positions, first);
        for (size_t i = first; i < count; i++) {
            LaneRow *items = next_warp(&data), *own = next_warp(&positions);
            if (lanes[i] && !move_warp(items, own, &object, origin, lanes[i]))
                return NULL;
        }
        if (!is_followed(op, form))
            return op;
    }
}

/* On a machine that checks, gpulua's own kernels must note what they write (check/built_in.c). */
static __attribute__((noinline)) void note_written(const Lockstep *state, const LockstepOp *op,
                                                   size_t row, MemoryObject object, AccessForm form)
{
    WarpCursor cursor = row_cursor(state, row);
    for (size_t warp = 0; warp < state->running_count; warp++) {
        const LaneRow *positions = next_warp(&cursor);
        uint32_t active = state->active_mask.lanes[warp];
        bool is_run = active == ALL_LANES && is_one_run(positions, form);
        FOR_EACH_BIT (lane, is_run ? 1 : active) {
            uint64_t offset =
                origin_of(object, op) + (uint64_t)positions->lanes[lane] * scale_of(form);
            written_set(object.written, object.host + offset,
                        (size_t)form.size * (is_run ? LANES : 1));
        }
    }
}

static ALWAYS_INLINE const LockstepOp *move(Lockstep *state, const LockstepOp *op, size_t row,
                                            MemoryObject object, AccessForm form)
{
    bool is_all_written = written_is_complete(object.written);
    if (!form.stores && !is_all_written)
        return NULL;
    WarpCursor positions = row_cursor(state, row);
    const LockstepOp *last = NULL;
    if (state->whole_count && is_one_run(positions.rows, form))
        last = move_runs(state, op, positions, object, form);
    else if (state->whole_count && form.size <= 4)
        last = move_patterns(state, op, positions, object, form);
    if (!last || state->whole_count < state->running_count)
        last = move_each_warp(state, op, row, object, last ? state->whole_count : 0, form);
    if (last && !is_all_written)
        note_written(state, op, row, object, form);
    return last;
}

static ALWAYS_INLINE const LockstepOp *run_plain(Lockstep *state, const LockstepOp *op,
                                                 AccessForm form)
{
    MemoryObject object = find_object(state, op->original, op->rows[SOURCE_A], form);
    const LockstepOp *last = move(state, op, op->rows[SOURCE_A], object, form);
    return last ? lockstep_go_on(state, last) : VARIANT(lockstep_stop)(state, op);
}

/* Does an INDEX and the access after it, without working out the addresses. */
static ALWAYS_INLINE const LockstepOp *run_indexed(Lockstep *state, const LockstepOp *op,
                                                   AccessForm form)
{
    MemoryObject object = { .size = 0 };
    if (!state->strides[op->rows[SOURCE_A]])
        object = find_object(state, op[1].original, op->rows[SOURCE_A], form);
    if (object.size && move(state, op + 1, op->rows[SOURCE_B], object, form))
        return lockstep_go_on(state, op + 1);
    /* The INDEX's own handler would come back here for a mixed source. */
    if (is_mixed(state, op, SOURCE_A, 2))
        VARIANT(lockstep_separate)(state, op, SOURCE_A);
    return VARIANT(lockstep_arithmetic)(op->original)(state, op);
}

#define AS_HANDLER(name, stores, size, indexed)                                             \
    static const LockstepOp *name(Lockstep *state, const LockstepOp *op)                    \
    {                                                                                       \
        AccessForm form = { stores, size, indexed };                                        \
        return form.is_indexed ? run_indexed(state, op, form) : run_plain(state, op, form); \
    }

ALL_FORMS(AS_HANDLER)

static bool overlaps_result(const Op *op, int operand, const Op *next)
{
    return next->rows[RESULT] && next->banks[RESULT] == op->banks[operand] &&
           next->offsets[RESULT] < op->offsets[operand] + op->rows[operand] * sizeof(LaneRow) &&
           op->offsets[operand] < next->offsets[RESULT] + next->rows[RESULT] * sizeof(LaneRow);
}

LockstepHandler *VARIANT(lockstep_access)(const Op *op)
{
    static LockstepHandler *const handlers[][2][2] = { ALL_FORMS(AS_FORM_ENTRY) };
    /* In `i = next[i]`, a load that stopped halfway would have overwritten its index. */
    bool is_indexed = op->may_fuse && indexes_next_access(op) &&
                      !overlaps_result(op, SOURCE_A, op + 1) &&
                      !overlaps_result(op, SOURCE_B, op + 1);
    const Op *access = op + is_indexed;
    if (!is_ordinary_access(access) || access->immediate != (int32_t)access->immediate)
        return NULL;
    return handlers[access->access.size][access->code == OP_STORE][is_indexed];
}
