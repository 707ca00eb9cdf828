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
    MemoryObject object = form.is_shared ? shared_object(warp->kernel, warp->block, op, low)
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
    if (form.is_shared)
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

static ALWAYS_INLINE const Op *move_scattered(Warp *warp, const Op *op, AccessForm form)
{
    MemoryObject object = find_object(warp, op, warp->active, form);
    return move_lanes(data_of(warp, op, form), positions_of(warp, op, form), object,
                      origin_of(object, op), warp->active, form)
               ? go_on(warp, op)
               : fall_back(warp, op);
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
        move_vectors(data_of(warp, op, form), &pattern, object, origin_of(object, op), active, form);
        if (form.stores || form.size != 4 || form.is_indexed ||
            !(op->access.flags & ACCESS_FOLLOWED))
            return go_on(warp, op);
    }
}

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

#define FORMS(X, size)                         \
    X(load_generic_##size, false, false, size) \
    X(load_shared_##size, false, true, size)   \
    X(store_generic_##size, true, false, size) \
    X(store_shared_##size, true, true, size)
#define NARROW_FORMS(X) FORMS(X, 1) FORMS(X, 2) FORMS(X, 4)
#define WIDE_FORMS(X) FORMS(X, 8) FORMS(X, 16)

#define HANDLER(name, result)                                                 \
    static __attribute__((noinline)) const Op *name(Warp *warp, const Op *op) \
    {                                                                         \
        return result;                                                        \
    }
#define PLAIN(...) ((AccessForm){ __VA_ARGS__, false })
#define INDEXED(...) ((AccessForm){ __VA_ARGS__, true })

/* clang-format off */
#define AS_WIDE_HANDLERS(name, ...) \
    HANDLER(name##_scattered, move_scattered(warp, op, PLAIN(__VA_ARGS__))) \
    HANDLER(name, warp->active == ALL_LANES \
                      ? move_row(warp, op, PLAIN(__VA_ARGS__), name##_scattered) \
                      : name##_scattered(warp, op))

#define AS_NARROW_HANDLERS(name, ...) \
    HANDLER(name##_scattered, move_scattered(warp, op, PLAIN(__VA_ARGS__))) \
    HANDLER(name##_nearby, move_nearby(warp, op, ALL_LANES, PLAIN(__VA_ARGS__), name##_scattered)) \
    HANDLER(name##_partial, \
            warp->active != ALL_LANES && PLAIN(__VA_ARGS__).size == 4 \
                ? move_nearby(warp, op, warp->active, PLAIN(__VA_ARGS__), name##_scattered) \
                : name##_scattered(warp, op)) \
    HANDLER(name, warp->active == ALL_LANES \
                      ? move_row(warp, op, PLAIN(__VA_ARGS__), name##_nearby) \
                      : name##_partial(warp, op)) \
    HANDLER(name##_indexed_nearby, \
            move_nearby(warp, op, ALL_LANES, INDEXED(__VA_ARGS__), work_out_addresses)) \
    HANDLER(name##_indexed, \
            warp->active == ALL_LANES \
                ? move_row(warp, op + 1, INDEXED(__VA_ARGS__), name##_indexed_nearby) \
                : VARIANT(run_unfused)(warp, op))
/* clang-format on */

NARROW_FORMS(AS_NARROW_HANDLERS)
WIDE_FORMS(AS_WIDE_HANDLERS)

#define AS_ENTRY(name, stores, is_shared, size) [size][stores][is_shared] = (name),
#define AS_INDEXED_ENTRY(name, stores, is_shared, size) [size][stores][is_shared] = name##_indexed,

Handler *VARIANT(access_handler)(const Op *op, Linkage linkage)
{
    static Handler *const plain[][2][2] = { NARROW_FORMS(AS_ENTRY) WIDE_FORMS(AS_ENTRY) };
    static Handler *const indexed[][2][2] = { NARROW_FORMS(AS_INDEXED_ENTRY) };
    if (is_ordinary_access(op, COUNT_OF(plain) - 1))
        return plain[op->access.size][op->code == OP_STORE][op->access.space == PTX_SHARED];
    const Op *next = op + 1;
    if (linkage.may_fuse && indexes_next_access(op, COUNT_OF(indexed) - 1) &&
        op->banks[SOURCE_A] == BANK_CONSTANT)
        return indexed[next->access.size][next->code == OP_STORE][next->access.space == PTX_SHARED];
    return NULL;
}
