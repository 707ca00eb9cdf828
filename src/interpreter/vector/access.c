/* Loads and stores in the common case: all active lanes stay within one array or variable, so the
 * object is looked up once. Where neighbouring lanes use neighbouring words, a whole vector of them
 * costs one check and one move. Anything else, faults included, is left to run/access.c.
 *
 * Each form of access has a series of handlers, and each leaves to the next what it cannot do: a
 * whole row of consecutive items, then items that are near each other, then scattered ones. */
#include "interpreter/run/access.h"
#include "interpreter/run/local.h"
#include "interpreter/vector/dispatch.h"

enum { VECTORS = LANES / VECTOR_LANES };
enum { CACHE_LINE = 64, PREFETCH_DISTANCE = 1024, PREFETCH_WARPS = 8 };

/* The object that the lanes point into. A lane's offset in it is `origin`, plus the operation's
 * immediate, plus the lane's position: the low word of its address, or its scaled index. */
typedef struct {
    char *host;
    uint64_t origin, size;
} MemoryObject;

typedef struct {
    bool stores, is_shared;
    uint32_t size;
    /* The access is to `array[index]`, for an array that every lane shares. It is fused with the
     * INDEX operation before it, so the addresses are never worked out. */
    bool is_indexed;
} AccessForm;

static ALWAYS_INLINE const LaneRow *positions_of(const Warp *warp, const Op *op, AccessForm form)
{
    return form.is_indexed ? operand_rows(warp, op - 1, SOURCE_B)
                           : operand_rows(warp, op, SOURCE_A);
}

/* How many bytes a step of 1 in a position is worth. */
static ALWAYS_INLINE uint32_t scale_of(AccessForm form)
{
    return form.is_indexed ? form.size : 1;
}

static ALWAYS_INLINE LaneRow *data_of(const Warp *warp, const Op *op, AccessForm form)
{
    return operand_rows(warp, op, form.stores ? SOURCE_B : RESULT);
}

static ALWAYS_INLINE MemoryObject shared_object(const Warp *warp, const Op *op, uint32_t address)
{
    const SharedVariable *variable =
        shared_variable_at(warp->kernel, address + (uint32_t)op->immediate);
    return (MemoryObject){ warp->block->shared + variable->offset, -(uint64_t)variable->address,
                           variable->size };
}

/* Returns a size of 0 for an object that these handlers cannot serve. */
static ALWAYS_INLINE MemoryObject global_object(const Warp *warp, uint64_t high, AccessForm form)
{
    const MappedRange *range = ranges_find(warp->ranges, high << 32);
    if (!range)
        return (MemoryObject){ .size = 0 };
    uint64_t size = range_size(range);
    bool is_usable = range->address % form.size == 0 && (!form.stores || range_is_writable(range));
    return (MemoryObject){ range->host, (high << 32) - range->address, is_usable ? size : 0 };
}

static ALWAYS_INLINE MemoryObject indexed_object(const Warp *warp, const Op *op, AccessForm form)
{
    const LaneRow *array = operand_rows(warp, op - 1, SOURCE_A);
    uint32_t low = array[0].lanes[0];
    MemoryObject object = form.is_shared ? shared_object(warp, op, low)
                                         : global_object(warp, array[1].lanes[0], form);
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
        return shared_object(warp, op, addresses->lanes[lane]);
    uint64_t high = addresses[1].lanes[lane];
    if (active == ALL_LANES ? !row_is_all(&addresses[1], (uint32_t)high)
                            : active & ~row_lanes_equal(&addresses[1], (uint32_t)high))
        return (MemoryObject){ .size = 0 };
    if (address_tag(high << 32) == TAG_SHARED && op->access.space != PTX_GLOBAL)
        return shared_object(warp, op, addresses->lanes[lane]);
    return global_object(warp, high, form);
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

static ALWAYS_INLINE uint32_t load_word(const char *host, AccessForm form)
{
    uint32_t word = 0;
    memcpy(&word, host, MIN(form.size, sizeof word));
    return word;
}

static ALWAYS_INLINE bool item_fits(uint64_t offset, MemoryObject object, AccessForm form)
{
    /* One comparison finds both faults: a misaligned offset's low bits rotate to the top. */
    unsigned bits = (unsigned)__builtin_ctz(form.size);
    return (offset >> bits | offset << (-bits % 64)) < object.size / form.size;
}

/* Loads one item into all the active lanes. */
static ALWAYS_INLINE void broadcast(const Warp *warp, const char *host, LaneRow *data,
                                    AccessForm form)
{
    for (size_t i = 0; i < (form.size + 3) / 4; i++) {
        if (warp->inactive)
            row_fill_lanes(&data[i], load_word(host + 4 * i, form), warp->active);
        else
            row_fill(&data[i], load_word(host + 4 * i, form));
    }
}

/* Moves one lane at a time, which measured faster than a vector gather. fall_back may repeat some
 * lanes. That is harmless, as a load never overwrites its address. */
static ALWAYS_INLINE const Op *move_scattered(Warp *warp, const Op *op, AccessForm form)
{
    const LaneRow *addresses = positions_of(warp, op, form);
    LaneRow *data = data_of(warp, op, form);
    MemoryObject object = find_object(warp, op, warp->active, form);
    uint64_t origin = object.origin + (uint64_t)op->immediate;
    uint64_t start = origin + addresses->lanes[first_lane(warp->active)];
    if (!form.stores && form.size > 4 && item_fits(start, object, form) &&
        row_is_uniform(addresses, warp->active)) {
        broadcast(warp, object.host + start, data, form);
        return go_on(warp, op);
    }
    FOR_EACH_BIT (lane, warp->active) {
        uint64_t offset = origin + addresses->lanes[lane];
        if (!item_fits(offset, object, form))
            return fall_back(warp, op);
        move_words(object.host + offset, sizeof(uint32_t), data, lane, form.size, form.stores);
    }
    return go_on(warp, op);
}

/* A warp's positions: where each vector starts, and its lanes' distances from there, in bytes. */
typedef struct {
    uint32_t starts[VECTORS];
    Vector steps[VECTORS];
    uint32_t lowest, highest; /* of the starts */
    bool is_good;
    bool is_uniform; /* it is a load, and every step is 0 */
} AddressPattern;

/* Within a vector, stores must be to consecutive items. Loads may be in any order, but must all lie
 * within one vector's width from the first. */
static ALWAYS_INLINE AddressPattern find_pattern(const LaneRow *positions, uint32_t active,
                                                 AccessForm form)
{
    AddressPattern pattern = { .lowest = UINT32_MAX };
    Vector strays = { 0 };
    uint32_t low_bits = 0, scale = scale_of(form), stride = form.size / scale;
    FOR_EACH_VECTOR (first) {
        uint32_t own = active & VECTOR_MASK << first, lane = first_lane(own ? own : active);
        uint32_t lead = form.stores ? lane % VECTOR_LANES * stride : 0;
        uint32_t start = pattern.starts[first / VECTOR_LANES] = positions->lanes[lane] - lead;
        Vector steps =
            vector_load(&positions->lanes[first]) - vector_spread(&positions->lanes[lane]) + lead;
        if (form.stores)
            steps ^= LANE_NUMBERS * stride;
        if (active != ALL_LANES)
            steps = vector_blend(steps, vector_of(0), first, active);
        strays |= steps;
        pattern.steps[first / VECTOR_LANES] = steps * scale;
        low_bits |= start;
        pattern.lowest = MIN(pattern.lowest, start);
        pattern.highest = MAX(pattern.highest, start);
    }
    /* An index may be signed or not, so it must mean the same either way. */
    uint32_t limit = (form.is_indexed ? INT32_MAX : UINT32_MAX) - sizeof(Vector);
    uint32_t allowed = form.stores ? 0 : (sizeof(Vector) - form.size) / scale;
    pattern.is_good =
        low_bits % stride == 0 && pattern.highest <= limit && vector_is_zero(strays & ~allowed);
    pattern.is_uniform = !form.stores && vector_is_zero(strays);
    return pattern;
}

static ALWAYS_INLINE bool pattern_fits(const AddressPattern *pattern, MemoryObject object,
                                       uint64_t origin, AccessForm form)
{
    uint64_t scale = scale_of(form);
    uint64_t width = form.stores           ? (uint64_t)VECTOR_LANES * form.size
                     : pattern->is_uniform ? form.size
                                           : sizeof(Vector);
    uint64_t extent = (pattern->highest - pattern->lowest) * scale + width;
    return origin % form.size == 0 &&
           span_fits(origin + pattern->lowest * scale, extent, object.size);
}

/* Later warps usually use what follows, but too late for the hardware to prefetch it. */
static ALWAYS_INLINE void prefetch(const char *host, uintptr_t distance, AccessForm form)
{
    if (!form.is_shared)
        __builtin_prefetch((const void *)((uintptr_t)host + distance));
}

static ALWAYS_INLINE Vector pick_items(const char *host, Vector steps, AccessForm form)
{
    Vector words = vector_pick(host, steps);
    return form.size == 4 ? words : words >> steps % 4 * 8 & UINT32_MAX >> (32 - 8 * form.size);
}

static ALWAYS_INLINE void move_vectors(Warp *warp, const Op *op, const AddressPattern *pattern,
                                       MemoryObject object, uint32_t active, AccessForm form)
{
    LaneRow *data = data_of(warp, op, form);
    uint64_t origin = object.origin + (uint64_t)op->immediate, scale = scale_of(form);
    /* In a block of two dimensions, later warps are further down the array, and later blocks are
     * further along its rows. */
    intptr_t half_warp = (int32_t)(pattern->starts[VECTORS / 2] - pattern->starts[0]);
    FOR_EACH_VECTOR (first) {
        char *host = object.host + (origin + pattern->starts[first / VECTOR_LANES] * scale);
        if (first % (LANES / 2) == 0) {
            prefetch(host, PREFETCH_DISTANCE, form);
            prefetch(host, (uintptr_t)half_warp * scale * 2 * PREFETCH_WARPS, form);
        }
        if (form.stores && active == ALL_LANES) {
            vector_store_items(host, vector_load(&data->lanes[first]), form.size);
        } else if (form.stores) {
            vector_store_some(host, vector_load(&data->lanes[first]),
                              active >> first & VECTOR_MASK);
        } else {
            Vector items = pattern->is_uniform
                               ? vector_of(load_word(host, form))
                               : pick_items(host, pattern->steps[first / VECTOR_LANES], form);
            if (active == ALL_LANES)
                vector_store(&data->lanes[first], items);
            else
                vector_store_lanes(data, first, items, active);
        }
    }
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
        if (!pattern_fits(&pattern, object, object.origin + (uint64_t)op->immediate, form))
            return otherwise(warp, op);
        move_vectors(warp, op, &pattern, object, active, form);
        if (form.stores || form.size != 4 || form.is_indexed ||
            !(op->access.flags & ACCESS_FOLLOWED))
            return go_on(warp, op);
    }
}

/* Moves a whole warp's consecutive items, in a loop that the compiler turns into shuffles. */
static ALWAYS_INLINE void move_items(char *restrict host, LaneRow *restrict data, AccessForm form)
{
    if (form.size == 4) {
        FOR_EACH_VECTOR (first) {
            void *words = host + first * sizeof(uint32_t), *lanes = &data->lanes[first];
            vector_store(form.stores ? words : lanes, vector_load(form.stores ? lanes : words));
        }
        return;
    }
#pragma GCC unroll 1
    for (size_t lane = 0; lane < LANES; lane++)
        move_words(host + lane * form.size, sizeof(uint32_t), data, (uint32_t)lane, form.size,
                   form.stores);
}

/* The commonest pattern of all is 32 consecutive items. */
static ALWAYS_INLINE const Op *move_row(Warp *warp, const Op *op, AccessForm form,
                                        Handler *otherwise)
{
    const LaneRow *positions = positions_of(warp, op, form);
    uint32_t stride = form.size / scale_of(form);
    if (positions->lanes[LANES - 1] - positions->lanes[0] != (LANES - 1) * stride ||
        op->access.flags & ACCESS_FOLLOWED || !is_consecutive(positions, stride) ||
        (form.is_indexed && positions->lanes[0] > INT32_MAX))
        return otherwise(warp, op);
    MemoryObject object = find_object(warp, op, ALL_LANES, form);
    uint64_t size = (uint64_t)LANES * form.size;
    uint64_t offset =
        object.origin + (uint64_t)op->immediate + (uint64_t)positions->lanes[0] * scale_of(form);
    if (offset % form.size || !span_fits(offset, size, object.size))
        return otherwise(warp, op);
    move_items(object.host + offset, data_of(warp, op, form), form);
    for (uintptr_t line = 0; !form.stores && line < size; line += CACHE_LINE)
        prefetch(object.host + offset, PREFETCH_DISTANCE + line, form);
    return go_on(warp, op);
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

/* A volatile load may be part of a spin loop, which only the general handler detects. */
static bool is_ordinary_access(const Op *op, unsigned max_size)
{
    return (op->code == OP_LOAD || op->code == OP_STORE) && !(op->access.flags & ACCESS_STRONG) &&
           op->access.size <= max_size;
}

Handler *VARIANT(access_handler)(const Op *op, Linkage linkage)
{
    static Handler *const plain[][2][2] = { NARROW_FORMS(AS_ENTRY) WIDE_FORMS(AS_ENTRY) };
    static Handler *const indexed[][2][2] = { NARROW_FORMS(AS_INDEXED_ENTRY) };
    if (is_ordinary_access(op, COUNT_OF(plain) - 1))
        return plain[op->access.size][op->code == OP_STORE][op->access.space == PTX_SHARED];
    const Op *next = op + 1;
    if (linkage.may_fuse && (op->code == OP_INDEX_S || op->code == OP_INDEX_U) &&
        op->banks[SOURCE_A] == BANK_CONSTANT && is_ordinary_access(next, COUNT_OF(indexed) - 1) &&
        next->access.size == 1ULL << op->immediate)
        return indexed[next->access.size][next->code == OP_STORE][next->access.space == PTX_SHARED];
    return NULL;
}
