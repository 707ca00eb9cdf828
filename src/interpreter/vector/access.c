/* Loads and stores in the common case: all active lanes stay within one array or variable, so the
 * object is looked up once. Where neighbouring lanes use neighbouring words, a whole vector of them
 * costs one check and one move. Anything else, faults included, is left to run/access.c. */
#include "interpreter/run/access.h"
#include "interpreter/run/local.h"
#include "interpreter/vector/dispatch.h"

enum { VECTORS = LANES / VECTOR_LANES, CACHE_LINE = 64, PREFETCH_DISTANCE = 1024 };

/* The object that the lanes point into. A lane's offset in it is `origin` plus the low word of its
 * address, plus the operation's immediate. */
typedef struct {
    char *host;
    uint64_t origin, size;
} MemoryObject;

typedef struct {
    bool stores, is_shared;
    uint32_t size;
} AccessForm;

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

static ALWAYS_INLINE MemoryObject find_object(const Warp *warp, const Op *op, uint32_t active,
                                              AccessForm form)
{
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

/* Moves a whole warp's consecutive items, in a loop that the compiler turns into shuffles. */
static ALWAYS_INLINE void move_items(char *restrict host, LaneRow *restrict data, AccessForm form)
{
#pragma GCC unroll 1
    for (size_t lane = 0; lane < LANES; lane++)
        move_words(host + lane * form.size, sizeof(uint32_t), data, (uint32_t)lane, form.size,
                   form.stores);
}

/* fall_back may repeat some lanes. That is harmless, as a load never overwrites its address. */
static ALWAYS_INLINE const Op *move_lanes(Warp *warp, const Op *op, AccessForm form)
{
    const LaneRow *addresses = operand_rows(warp, op, SOURCE_A);
    LaneRow *data = operand_rows(warp, op, form.stores ? SOURCE_B : RESULT);
    MemoryObject object = find_object(warp, op, warp->active, form);
    if (!object.host)
        return fall_back(warp, op);
    uint64_t origin = object.origin + (uint64_t)op->immediate, slots = object.size / form.size;
    unsigned bits = (unsigned)__builtin_ctz(form.size);
    uint64_t start = origin + addresses->lanes[0];
    if (form.size != 4 && warp->active == ALL_LANES && is_consecutive(addresses, form.size) &&
        start % form.size == 0 && span_fits(start, (uint64_t)LANES * form.size, object.size)) {
        move_items(object.host + start, data, form);
        return go_on(warp, op);
    }
    FOR_EACH_BIT (lane, warp->active) {
        /* One comparison finds both faults: a misaligned offset's low bits rotate to the top. */
        uint64_t offset = origin + addresses->lanes[lane];
        if ((offset >> bits | offset << (-bits % 64)) >= slots)
            return fall_back(warp, op);
        move_words(object.host + offset, sizeof(uint32_t), data, lane, form.size, form.stores);
    }
    return go_on(warp, op);
}

#define FORMS(X, size)                         \
    X(load_generic_##size, false, false, size) \
    X(load_shared_##size, false, true, size)   \
    X(store_generic_##size, true, false, size) \
    X(store_shared_##size, true, true, size)
#define ALL_FORMS(X) FORMS(X, 1) FORMS(X, 2) FORMS(X, 4) FORMS(X, 8) FORMS(X, 16)

#define AS_HANDLER(name, stores, is_shared, size)                             \
    static __attribute__((noinline)) const Op *name(Warp *warp, const Op *op) \
    {                                                                         \
        return move_lanes(warp, op, (AccessForm){ stores, is_shared, size }); \
    }

ALL_FORMS(AS_HANDLER)

/* A warp's addresses: that of each vector's first lane, and the other lanes' distances from it. */
typedef struct {
    uint32_t firsts[VECTORS];
    Vector steps[VECTORS];
    uint32_t lowest, highest; /* of the firsts */
    bool is_good;
} AddressPattern;

/* Within a vector, stores must be to consecutive words. Loads may be in any order, but must all lie
 * within one vector's width from the first. */
static ALWAYS_INLINE AddressPattern find_pattern(const LaneRow *addresses, bool stores)
{
    AddressPattern pattern = { .lowest = UINT32_MAX };
    Vector strays = { 0 };
    uint32_t low_bits = 0;
    FOR_EACH_VECTOR (first) {
        uint32_t address = pattern.firsts[first / VECTOR_LANES] = addresses->lanes[first];
        Vector steps =
            vector_load(&addresses->lanes[first]) - vector_spread(&addresses->lanes[first]);
        pattern.steps[first / VECTOR_LANES] = steps;
        strays |= stores ? steps ^ LANE_NUMBERS * 4 : steps;
        low_bits |= address;
        pattern.lowest = MIN(pattern.lowest, address);
        pattern.highest = MAX(pattern.highest, address);
    }
    pattern.is_good = low_bits % 4 == 0 && pattern.highest <= UINT32_MAX - sizeof(Vector) &&
                      vector_is_zero(stores ? strays : strays & ~(uint32_t)(sizeof(Vector) - 4));
    return pattern;
}

static ALWAYS_INLINE bool pattern_fits(const AddressPattern *pattern, MemoryObject object,
                                       uint64_t origin)
{
    uint64_t extent = (uint64_t)(pattern->highest - pattern->lowest) + sizeof(Vector);
    return origin % 4 == 0 && span_fits(origin + pattern->lowest, extent, object.size);
}

static ALWAYS_INLINE void move_vectors(Warp *warp, const Op *op, const AddressPattern *pattern,
                                       MemoryObject object, AccessForm form)
{
    LaneRow *data = operand_rows(warp, op, form.stores ? SOURCE_B : RESULT);
    uint64_t origin = object.origin + (uint64_t)op->immediate;
    FOR_EACH_VECTOR (first) {
        char *host = object.host + (origin + pattern->firsts[first / VECTOR_LANES]);
        if (form.stores)
            vector_store(host, vector_load(&data->lanes[first]));
        else
            vector_store(&data->lanes[first],
                         vector_pick(host, pattern->steps[first / VECTOR_LANES]));
    }
}

static ALWAYS_INLINE const Op *move_words_of_warp(Warp *warp, const Op *op, AccessForm form,
                                                  Handler *by_lane)
{
    if (warp->active != ALL_LANES)
        return by_lane(warp, op);
    AddressPattern pattern = find_pattern(operand_rows(warp, op, SOURCE_A), form.stores);
    if (!pattern.is_good)
        return by_lane(warp, op);
    MemoryObject object = find_object(warp, op, ALL_LANES, form);
    for (;; op++) {
        if (!pattern_fits(&pattern, object, object.origin + (uint64_t)op->immediate))
            return by_lane(warp, op);
        move_vectors(warp, op, &pattern, object, form);
        if (form.stores || !(op->access.flags & ACCESS_FOLLOWED))
            return go_on(warp, op);
    }
}

static ALWAYS_INLINE const Op *move_row(Warp *warp, const Op *op, MemoryObject object,
                                        uint64_t offset, AccessForm form, Handler *by_vector)
{
    if (offset % 4 || !span_fits(offset, sizeof(LaneRow), object.size))
        return by_vector(warp, op);
    uint32_t *host = (uint32_t *)(object.host + offset);
    uint32_t *data = operand_rows(warp, op, form.stores ? SOURCE_B : RESULT)->lanes;
    FOR_EACH_VECTOR (first)
        vector_store((form.stores ? host : data) + first,
                     vector_load((form.stores ? data : host) + first));
    /* Later warps usually read what follows, but too late for the hardware to prefetch it. */
    for (uintptr_t line = 0; !form.is_shared && !form.stores && line < sizeof(LaneRow);
         line += CACHE_LINE)
        __builtin_prefetch((const void *)((uintptr_t)host + PREFETCH_DISTANCE + line));
    return go_on(warp, op);
}

/* The commonest pattern of all is 32 consecutive words. */
static ALWAYS_INLINE const Op *try_row(Warp *warp, const Op *op, AccessForm form,
                                       Handler *by_vector)
{
    const LaneRow *addresses = operand_rows(warp, op, SOURCE_A);
    if (warp->active != ALL_LANES || op->access.flags & ACCESS_FOLLOWED ||
        !is_consecutive(addresses, 4))
        return by_vector(warp, op);
    MemoryObject object = find_object(warp, op, ALL_LANES, form);
    uint64_t offset = object.origin + (uint64_t)op->immediate + addresses->lanes[0];
    return move_row(warp, op, object, offset, form, by_vector);
}

#define AS_WORD_HANDLERS(name, stores, is_shared, size)                                      \
    static __attribute__((noinline)) const Op *name##_by_vector(Warp *warp, const Op *op)    \
    {                                                                                        \
        return move_words_of_warp(warp, op, (AccessForm){ stores, is_shared, size }, name);  \
    }                                                                                        \
    static const Op *name##_by_row(Warp *warp, const Op *op)                                 \
    {                                                                                        \
        return try_row(warp, op, (AccessForm){ stores, is_shared, size }, name##_by_vector); \
    }

FORMS(AS_WORD_HANDLERS, 4)

/* Whether the load is `argument[i]`, whose address the operation before it has just worked out. */
static bool indexes_an_argument(const Op *load)
{
    if (load->banks[SOURCE_A] != BANK_SCRATCH || load->rows[SOURCE_A] != 2 || load->access.flags)
        return false;
    const Op *indexing = load - 1;
    return indexing->code == OP_INDEX_S && indexing->immediate == 2 &&
           indexing->banks[SOURCE_A] == BANK_CONSTANT && indexing->banks[RESULT] == BANK_SCRATCH &&
           indexing->offsets[RESULT] == load->offsets[SOURCE_A];
}

/* Reads the argument and the index directly, so the processor need not wait for the addresses. */
static const Op *load_by_index(Warp *warp, const Op *op)
{
    const LaneRow *indices = operand_rows(warp, op - 1, SOURCE_B);
    if (warp->active != ALL_LANES || !is_consecutive(indices, 1))
        return load_generic_4_by_vector(warp, op);
    AccessForm form = { .size = 4 };
    uint64_t base = read_wide(operand_rows(warp, op - 1, SOURCE_A), 0);
    MemoryObject object = global_object(warp, base >> 32, form);
    uint64_t offset = object.origin + (uint32_t)base + (uint64_t)op->immediate +
                      (uint64_t)(4LL * (int32_t)indices->lanes[0]);
    return move_row(warp, op, object, offset, form, load_generic_4_by_vector);
}

#define AS_ENTRY(name, stores, is_shared, size) [size][stores][is_shared] = (name),
#define AS_WORD_ENTRY(name, stores, is_shared, size) [stores][is_shared] = (name##_by_row),

/* A volatile load may be part of a spin loop, which only the general handler detects. */
Handler *VARIANT(access_handler)(const Op *op)
{
    static Handler *const handlers[][2][2] = { ALL_FORMS(AS_ENTRY) };
    static Handler *const word_handlers[2][2] = { FORMS(AS_WORD_ENTRY, 4) };
    bool stores = op->code == OP_STORE, is_shared = op->access.space == PTX_SHARED;
    if ((op->code != OP_LOAD && !stores) || op->access.flags & ACCESS_STRONG ||
        op->access.size >= COUNT_OF(handlers))
        return NULL;
    if (!stores && op->access.size == 4 && indexes_an_argument(op))
        return load_by_index;
    return op->access.size == 4 ? word_handlers[stores][is_shared]
                                : handlers[op->access.size][stores][is_shared];
}
