/* Loads and stores in the common case: all active lanes stay within one array or variable, so the
 * object is looked up once. Where neighbouring lanes use neighbouring words, a whole vector of them
 * costs one check and one move. Anything else, faults included, is left to run/access.c.
 *
 * Each form of access has a series of handlers, and each leaves to the next what it cannot do: a
 * whole row of consecutive items, then items that are near each other, then scattered ones. */
#include "interpreter/vector/dispatch.h"
#include "interpreter/vector/moves.h"

static ALWAYS_INLINE const LaneRow *positions_of(const Warp *warp, const Op *op, AccessForm form)
{
    return form.is_indexed ? operand_rows(warp, op - 1, SOURCE_B)
                           : operand_rows(warp, op, SOURCE_A);
}

static ALWAYS_INLINE LaneRow *data_of(const Warp *warp, const Op *op, AccessForm form)
{
    return operand_rows(warp, op, form.stores ? SOURCE_B : RESULT);
}

static ALWAYS_INLINE MemoryObject indexed_object(const Warp *warp, const Op *op, AccessForm form)
{
    const LaneRow *array = operand_rows(warp, op - 1, SOURCE_A);
    uint32_t low = array[0].lanes[0];
    MemoryObject object = op->access.space == PTX_SHARED
                              ? shared_object(warp->kernel, warp->block, op, low)
                              : global_object(warp->ranges, array[1].lanes[0], form);
    object.origin += low;
    return object;
}

static ALWAYS_INLINE MemoryObject find_object(const Warp *warp, const Op *op, uint32_t active,
                                              AccessForm form)
{
    if (form.is_indexed)
        return indexed_object(warp, op, form);
    const LaneRow *addresses = operand_rows(warp, op, SOURCE_A);
    uint32_t lane = first_lane(active);
    if (op->access.space == PTX_SHARED)
        return shared_object(warp->kernel, warp->block, op, addresses->lanes[lane]);
    uint64_t high = addresses[1].lanes[lane];
    if (active == ALL_LANES ? !row_is_all(&addresses[1], (uint32_t)high)
                            : active & ~row_lanes_equal(&addresses[1], (uint32_t)high))
        return (MemoryObject){ .size = 0 };
    if (address_tag(high << 32) == TAG_SHARED && op->access.space != PTX_GLOBAL)
        return shared_object(warp->kernel, warp->block, op, addresses->lanes[lane]);
    return global_object(warp->ranges, high, form);
}

/* Handles lanes that all point into one alias, with a single search for the alias. */
static __attribute__((noinline)) bool move_through_alias(Warp *warp, const Op *op, LaneRow *data,
                                                         bool stores)
{
    const LaneRow *addresses = operand_rows(warp, op, SOURCE_A);
    uint32_t size = op->access.size;
    uint64_t first = read_wide(addresses, first_lane(warp->active)) + (uint64_t)op->immediate;
    if ((op->access.space != PTX_GLOBAL && op->access.space != PTX_GENERIC) ||
        first >> RANGE_ID_SHIFT >= FIRST_RANGE_ID)
        return false;
    const MappedRange *range = ranges_find_alias(warp->ranges, first, size);
    if (!range || (stores && !range_is_writable(range)))
        return false;
    uint64_t last_offset = range_size(range) - size;
    FOR_EACH_BIT (lane, warp->active) {
        uint64_t address = read_wide(addresses, lane) + (uint64_t)op->immediate;
        uint64_t offset = address - range->alias;
        if (address & (size - 1) || offset > last_offset)
            return false;
        move_words(range->host + offset, sizeof(uint32_t), data, lane, size, stores);
    }
    return true;
}

static __attribute__((noinline)) const Op *fall_back(Warp *warp, const Op *op)
{
    bool stores = op->code == OP_STORE;
    LaneRow *data = operand_rows(warp, op, stores ? SOURCE_B : RESULT);
    uint32_t offset;
    if (local_find_offset(warp, op, &offset)) {
        local_move(warp, op, offset);
        return op + 1;
    }
    if (warp->ranges->aliased && move_through_alias(warp, op, data, stores))
        return op + 1;
    return stores ? run_store(warp, op) : run_load(warp, op);
}

static ALWAYS_INLINE uint64_t origin_of(MemoryObject object, const Op *op)
{
    return object.origin + (uint64_t)op->immediate;
}

/* Serves any form but the indexed ones. */
static __attribute__((noinline)) bool move_any(Warp *warp, const Op *op)
{
    AccessForm form = { op->code == OP_STORE, op->access.size, false };
    MemoryObject object = find_object(warp, op, warp->active, form);
    return warp_mover(form)(data_of(warp, op, form), positions_of(warp, op, form), &object,
                            origin_of(object, op), warp->active);
}

static const Op *move_irregular(Warp *warp, const Op *op)
{
    return move_any(warp, op) ? go_on(warp, op) : fall_back(warp, op);
}

/* Moves words, or for a whole warp, smaller items too. Leaves to `otherwise` what it cannot do. */
static ALWAYS_INLINE const Op *move_nearby(Warp *warp, const Op *op, uint32_t active,
                                           AccessForm form, Handler *otherwise)
{
    AddressPattern pattern = find_pattern(positions_of(warp, op, form), active, form);
    if (!pattern.is_good)
        return otherwise(warp, op);
    MemoryObject object = find_object(warp, op, active, form);
    for (;; op++) {
        if (!pattern_fits(&pattern, object, origin_of(object, op), form))
            return otherwise(warp, op);
        move_vectors(data_of(warp, op, form), &pattern, object, origin_of(object, op), active,
                     form);
        if (form.stores || form.size != 4 || form.is_indexed ||
            !(op->access.flags & ACCESS_FOLLOWED))
            return go_on(warp, op);
    }
}

/* Serves a whole warp. */
static ALWAYS_INLINE const Op *move_row(Warp *warp, const Op *op, AccessForm form,
                                        Handler *otherwise)
{
    const LaneRow *positions = positions_of(warp, op, form);
    if (op->access.flags & ACCESS_FOLLOWED || !is_one_run(positions, form))
        return otherwise(warp, op);
    MemoryObject object = find_object(warp, op, ALL_LANES, form);
    return move_run(data_of(warp, op, form), positions, object, origin_of(object, op), form)
               ? go_on(warp, op)
               : otherwise(warp, op);
}

/* Leaves an indexed access to the INDEX operation and then the access's own handler. */
static const Op *work_out_addresses(Warp *warp, const Op *op)
{
    return VARIANT(run_unfused)(warp, op - 1);
}

/* A lone lane, as in `if (threadIdx.x == 0)`, needs no search for a pattern. */
static ALWAYS_INLINE const Op *move_lone_lane(Warp *warp, const Op *op, AccessForm form)
{
    uint32_t lane = first_lane(warp->active), position = positions_of(warp, op, form)->lanes[lane];
    MemoryObject object = find_object(warp, op, warp->active, form);
    for (;; op++) {
        uint64_t offset = origin_of(object, op) + position;
        if (!item_fits(offset, object, form))
            return fall_back(warp, op);
        move_words(object.host + offset, sizeof(uint32_t), data_of(warp, op, form), lane, form.size,
                   form.stores);
        if (form.stores || form.size != 4 || !(op->access.flags & ACCESS_FOLLOWED))
            return go_on(warp, op);
    }
}

static ALWAYS_INLINE const Op *move_some_lanes(Warp *warp, const Op *op, AccessForm form)
{
    if (form.is_indexed)
        return VARIANT(run_unfused)(warp, op);
    if ((form.size == 4 || form.size == 8) && !(warp->active & (warp->active - 1)))
        return move_lone_lane(warp, op, form);
    return form.size == 4 ? move_nearby(warp, op, warp->active, form, move_irregular)
                          : move_irregular(warp, op);
}

#define AS_HANDLERS(name, stores, size, indexed)                                        \
    static __attribute__((noinline)) const Op *name##_nearby(Warp *warp, const Op *op)  \
    {                                                                                   \
        AccessForm form = { stores, size, indexed };                                    \
        Handler *otherwise = form.is_indexed ? work_out_addresses : move_irregular;     \
        return (size) <= 4 ? move_nearby(warp, op, ALL_LANES, form, otherwise)          \
                           : otherwise(warp, op);                                       \
    }                                                                                   \
    static __attribute__((noinline)) const Op *name##_partial(Warp *warp, const Op *op) \
    {                                                                                   \
        return move_some_lanes(warp, op, (AccessForm){ stores, size, indexed });        \
    }                                                                                   \
    static const Op *name(Warp *warp, const Op *op)                                     \
    {                                                                                   \
        AccessForm form = { stores, size, indexed };                                    \
        return warp->active == ALL_LANES                                                \
                   ? move_row(warp, op + form.is_indexed, form, name##_nearby)          \
                   : name##_partial(warp, op);                                          \
    }

ALL_FORMS(AS_HANDLERS)

Handler *VARIANT(access_handler)(const Op *op, Linkage linkage)
{
    static Handler *const handlers[][2][2] = { ALL_FORMS(AS_FORM_ENTRY) };
    if (IS_FALLBACK_VARIANT)
        return is_ordinary_access(op) ? move_irregular : NULL;
    bool is_indexed =
        linkage.may_fuse && indexes_next_access(op) && op->banks[SOURCE_A] == BANK_CONSTANT;
    const Op *access = op + is_indexed;
    return is_ordinary_access(access)
               ? handlers[access->access.size][access->code == OP_STORE][is_indexed]
               : NULL;
}
