/* Loads and stores for a block in lockstep. The object is looked up once for all the warps.
 *
 * An access that these handlers cannot finish is made again by other means. It does no harm that
 * some lanes have already made it, since a load never overwrites its address. */
#include "interpreter/vector/lockstep.h"
#include "interpreter/vector/moves.h"

/* An access that the warps make in turn. */
typedef struct {
    MemoryObject object; /* its origin includes the operation's immediate */
    WarpCursor positions, data;
    const uint32_t *lanes, *lanes_end; /* the active ones of each warp that is left */
} BlockAccess;

/* Whether all the active lanes have the same word in the row. If so, it is in *word. */
static ALWAYS_INLINE bool find_only_word(const Lockstep *state, uint32_t row, uint32_t *word)
{
    WarpCursor cursor = row_cursor(state, row);
    const uint32_t *lanes = running_lanes(state, cursor.stride);
    uint32_t count = cursor.stride ? state->running_count : 1, strays = 0;
    *word = cursor.rows->lanes[first_lane(lanes[0])];
    Vector differences = { 0 };
    for (uint32_t i = 0; i < count; i++) {
        const LaneRow *words = next_warp(&cursor);
        FOR_EACH_VECTOR (first)
            differences |= vector_load(&words->lanes[first]) ^ *word;
    }
    if (vector_is_zero(differences))
        return true;
    cursor = row_cursor(state, row);
    for (uint32_t i = 0; i < count; i++)
        strays |= lanes[i] & ~row_lanes_equal(next_warp(&cursor), *word);
    return !strays;
}

/* Finds the object that the first active lane points into, given the rows of the address or of the
 * array. Its size is 0 if the lanes cannot all point into it. */
static MemoryObject find_object(const Lockstep *state, const Op *op, uint32_t row, bool is_indexed)
{
    AccessForm form = { op->code == OP_STORE, op->access.space == PTX_SHARED, op->access.size,
                        is_indexed };
    uint32_t lane = first_lane(state->active_mask.lanes[state->first_warp]);
    uint32_t low = row_cursor(state, row).rows->lanes[lane], high = 0;
    if ((is_indexed && !find_only_word(state, row, &low)) ||
        (!form.is_shared && !find_only_word(state, row + 1, &high)))
        return (MemoryObject){ .size = 0 };
    bool is_shared = form.is_shared || (address_tag((uint64_t)high << 32) == TAG_SHARED &&
                                        op->access.space != PTX_GLOBAL);
    MemoryObject object = is_shared
                              ? shared_object(state->kernel, state->block, op, low)
                              : global_object(&state->kernel->code->machine->ranges, high, form);
    object.origin += is_indexed ? low : 0;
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

static ALWAYS_INLINE BlockAccess start_access(Lockstep *state, const LockstepOp *op,
                                              MemoryObject object, uint32_t position_row,
                                              AccessForm form)
{
    BlockAccess access = { .object = object, .positions = row_cursor(state, position_row) };
    access.object.origin += (uint64_t)(int32_t)op->immediate;
    access.data = data_cursor(state, op, access.positions.stride, form);
    size_t stride = access.positions.stride | access.data.stride;
    access.lanes = running_lanes(state, stride);
    access.lanes_end = access.lanes + (stride ? state->running_count : 1);
    return access;
}

/* Moves a vector's items if they are consecutive, or for a load if they are all the same one. */
static ALWAYS_INLINE bool move_simple_vector(LaneRow *data, const LaneRow *positions,
                                             uint32_t first, MemoryObject object, AccessForm form)
{
    uint32_t start = positions->lanes[first], stride = form.size / scale_of(form);
    uint64_t offset = object.origin + (uint64_t)start * scale_of(form);
    Vector steps = vector_load(&positions->lanes[first]) - vector_spread(&positions->lanes[first]);
    /* A position must not wrap, and an index must mean the same whether it is signed or not. */
    if (start > (form.is_indexed ? INT32_MAX : UINT32_MAX) - VECTOR_LANES * stride ||
        !item_fits(offset, object, form))
        return false;
    if (__builtin_expect(vectors_are_equal(steps, LANE_NUMBERS * stride), true)) {
        if (offset + (uint64_t)VECTOR_LANES * form.size > object.size)
            return false;
        move_items(object.host + offset, data, first, form);
        for (uintptr_t line = 0; line < (uintptr_t)VECTOR_LANES * form.size; line += CACHE_LINE)
            prefetch(object.host + offset, PREFETCH_DISTANCE + line, form);
        return true;
    }
    if (form.stores || !vector_is_zero(steps))
        return false;
    for (size_t i = 0; i < (form.size + 3) / 4; i++)
        vector_store(&data[i].lanes[first], vector_of(load_word(object.host + offset + 4 * i, form)));
    return true;
}

/* Returns false at the first warp whose access is not that simple, which is left to be done. */
static ALWAYS_INLINE bool move_simple_warps(BlockAccess *access, AccessForm form)
{
    do {
        if (*access->lanes != ALL_LANES)
            return false;
        FOR_EACH_VECTOR (first)
            if (!move_simple_vector(access->data.rows, access->positions.rows, first,
                                    access->object, form))
                return false;
        next_warp(&access->data);
        next_warp(&access->positions);
    } while (++access->lanes != access->lanes_end);
    return true;
}

static ALWAYS_INLINE bool move_nearby(LaneRow *data, const LaneRow *positions, MemoryObject object,
                                      uint32_t active, AccessForm form)
{
    AddressPattern pattern = find_pattern(positions, active, form);
    if (!pattern.is_good || !pattern_fits(&pattern, object, object.origin, form))
        return false;
    move_vectors(data, &pattern, object, object.origin, active, form);
    return true;
}

/* Returns false if some lane's access is not valid. */
static ALWAYS_INLINE bool move_any_warps(BlockAccess access, AccessForm form)
{
    /* Warps tend to be alike, so once one is scattered the others are not examined. */
    bool may_be_near = form.size <= 4;
    for (; access.lanes != access.lanes_end; access.lanes++) {
        LaneRow *data = next_warp(&access.data), *positions = next_warp(&access.positions);
        uint32_t active = *access.lanes;
        if (!active)
            continue;
        if (may_be_near && (active == ALL_LANES || form.size == 4) &&
            (may_be_near = move_nearby(data, positions, access.object, active, form)))
            continue;
        if (!move_lanes(data, positions, access.object, access.object.origin, active, form))
            return false;
    }
    return true;
}

typedef bool AnyWarpsMover(const BlockAccess *access);

/* Does a load or a store, and the loads that follow it through the same addresses. */
static ALWAYS_INLINE const LockstepOp *run_plain(Lockstep *state, const LockstepOp *op,
                                                 AccessForm form, AnyWarpsMover *otherwise)
{
    const Op *original = lockstep_original(state, op);
    MemoryObject object = find_object(state, original, op->rows[SOURCE_A], false);
    for (;; op++, original++) {
        BlockAccess access = start_access(state, op, object, op->rows[SOURCE_A], form);
        if (!move_simple_warps(&access, form)) {
            BlockAccess rest = access;
            if (!otherwise(&rest))
                return VARIANT(lockstep_stop)(state, op);
        }
        if (form.stores || form.size != 4 || !(original->access.flags & ACCESS_FOLLOWED))
            return lockstep_go_on(state, op);
    }
}

/* Does an INDEX and the access after it, without working out the addresses. */
static ALWAYS_INLINE const LockstepOp *run_indexed(Lockstep *state, const LockstepOp *op,
                                                   AccessForm form, AnyWarpsMover *otherwise)
{
    const Op *index = lockstep_original(state, op);
    MemoryObject object = { .size = 0 };
    if (!state->strides[op->rows[SOURCE_A]])
        object = find_object(state, index + 1, op->rows[SOURCE_A], true);
    if (object.size) {
        BlockAccess access = start_access(state, op + 1, object, op->rows[SOURCE_B], form);
        if (move_simple_warps(&access, form))
            return lockstep_go_on(state, op + 1);
        BlockAccess rest = access;
        if (otherwise(&rest))
            return lockstep_go_on(state, op + 1);
    }
    /* The INDEX's own handler would come back here for a mixed source. */
    if (is_mixed(state, op, SOURCE_A, 2))
        VARIANT(lockstep_separate)(state, op, SOURCE_A);
    return VARIANT(lockstep_arithmetic)(index)(state, op);
}

#define FORMS(X, size)                                 \
    X(load_##size, run_plain, false, size, false)      \
    X(store_##size, run_plain, true, size, false)      \
    X(load_at_##size, run_indexed, false, size, true)  \
    X(store_at_##size, run_indexed, true, size, true)
#define ALL_FORMS(X) FORMS(X, 1) FORMS(X, 2) FORMS(X, 4) FORMS(X, 8) FORMS(X, 16)

#define AS_HANDLER(name, run, stores, size, is_indexed)                                     \
    static __attribute__((noinline)) bool name##_any(const BlockAccess *access)             \
    {                                                                                       \
        return move_any_warps(*access, (AccessForm){ stores, false, size, is_indexed });    \
    }                                                                                       \
    static const LockstepOp *name(Lockstep *state, const LockstepOp *op)                    \
    {                                                                                       \
        return run(state, op, (AccessForm){ stores, false, size, is_indexed }, name##_any); \
    }
#define AS_ENTRY(name, run, stores, size, is_indexed) [size][stores][is_indexed] = (name),

ALL_FORMS(AS_HANDLER)

static bool overlaps_result(const Op *op, int operand, const Op *next)
{
    return next->rows[RESULT] && next->banks[RESULT] == op->banks[operand] &&
           next->offsets[RESULT] < op->offsets[operand] + op->rows[operand] * sizeof(LaneRow) &&
           op->offsets[operand] < next->offsets[RESULT] + next->rows[RESULT] * sizeof(LaneRow);
}

LockstepHandler *VARIANT(lockstep_access)(const Op *op)
{
    static LockstepHandler *const handlers[][2][2] = { ALL_FORMS(AS_ENTRY) };
    /* In `i = next[i]`, a load that stopped halfway would have overwritten its index. */
    bool is_indexed = op->may_fuse && indexes_next_access(op, COUNT_OF(handlers) - 1) &&
                      !overlaps_result(op, SOURCE_A, op + 1) &&
                      !overlaps_result(op, SOURCE_B, op + 1);
    const Op *access = op + is_indexed;
    if (!is_ordinary_access(access, COUNT_OF(handlers) - 1) ||
        access->immediate != (int32_t)access->immediate)
        return NULL;
    return handlers[access->access.size][access->code == OP_STORE][is_indexed];
}
