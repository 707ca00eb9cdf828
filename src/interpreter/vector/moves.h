/* The ways to move a warp's items between its rows and one object, from the fastest to the most
 * general: a run of consecutive items, items that are near each other, and scattered ones. An
 * `origin` here includes the operation's immediate. */
#pragma once

#include "interpreter/run/access.h"
#include "interpreter/run/local.h"
#include "interpreter/vector/dispatch.h"

enum { VECTORS = LANES / VECTOR_LANES, MAX_MOVED_SIZE = 16, MAX_INDEXED_SIZE = 8 };
enum { CACHE_LINE = 64, PREFETCH_DISTANCE = 1024, PREFETCH_WARPS = 8 };

/* The object that the lanes point into. A lane's offset in it is `origin`, plus the operation's
 * immediate, plus the lane's position: the low word of its address, or its scaled index. */
typedef struct {
    char *host;
    uint64_t origin, size;
    WrittenMap *written; /* NULL unless the machine checks */
} MemoryObject;

typedef struct {
    bool stores;
    uint32_t size;
    /* The access is to `array[index]`, for an array that every lane shares. It is fused with the
     * INDEX operation before it, so the addresses are never worked out. */
    bool is_indexed;
} AccessForm;

/* A volatile load may be part of a spin loop, which only the general handler detects. */
static inline bool is_ordinary_access(const Op *op)
{
    return (op->code == OP_LOAD || op->code == OP_STORE) && !(op->access.flags & ACCESS_STRONG) &&
           op->access.size <= MAX_MOVED_SIZE;
}

/* Whether this is an INDEX that scales by the size of the next operation's access. */
static inline bool indexes_next_access(const Op *op)
{
    return (op->code == OP_INDEX_S || op->code == OP_INDEX_U) && is_ordinary_access(op + 1) &&
           op[1].access.size <= MAX_INDEXED_SIZE && op[1].access.size == 1ULL << op->immediate;
}

/* How many bytes a step of 1 in a position is worth. */
static ALWAYS_INLINE uint32_t scale_of(AccessForm form)
{
    return form.is_indexed ? form.size : 1;
}

static ALWAYS_INLINE MemoryObject shared_object(const MachineKernel *kernel,
                                                const ThreadBlock *block, const Op *op,
                                                uint32_t address)
{
    const SharedVariable *variable = shared_variable_at(kernel, address + (uint32_t)op->immediate);
    return (MemoryObject){ block->shared + variable->offset, -(uint64_t)variable->address,
                           variable->size, NULL };
}

/* Returns a size of 0 for an object that these handlers cannot serve. */
static ALWAYS_INLINE MemoryObject global_object(const Ranges *ranges, uint64_t high,
                                                AccessForm form)
{
    const MappedRange *range = ranges_find(ranges, high << 32);
    if (!range)
        return (MemoryObject){ .size = 0 };
    uint64_t size = range_size(range);
    bool is_usable =
        !(range->address & (form.size - 1)) && (!form.stores || range_is_writable(range));
    return (MemoryObject){ range->host, (high << 32) - range->address, is_usable ? size : 0,
                           range->written };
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

/* How many bytes are touched, from the lowest start on. */
static ALWAYS_INLINE uint64_t pattern_extent(const AddressPattern *pattern, AccessForm form)
{
    uint64_t width = form.stores           ? (uint64_t)VECTOR_LANES * form.size
                     : pattern->is_uniform ? form.size
                                           : sizeof(Vector);
    return (uint64_t)(pattern->highest - pattern->lowest) * scale_of(form) + width;
}

static ALWAYS_INLINE bool pattern_fits(const AddressPattern *pattern, MemoryObject object,
                                       uint64_t origin, AccessForm form)
{
    return origin % form.size == 0 && span_fits(origin + (uint64_t)pattern->lowest * scale_of(form),
                                                pattern_extent(pattern, form), object.size);
}

/* Later warps usually use what follows, but too late for the hardware to prefetch it. */
static ALWAYS_INLINE void prefetch(const char *host, uintptr_t distance)
{
    __builtin_prefetch((const void *)((uintptr_t)host + distance));
}

static ALWAYS_INLINE Vector pick_items(const char *host, Vector steps, AccessForm form)
{
    Vector words = vector_pick(host, steps);
    return form.size == 4 ? words : words >> steps % 4 * 8 & UINT32_MAX >> (32 - 8 * form.size);
}

static ALWAYS_INLINE void move_vectors(LaneRow *data, const AddressPattern *pattern,
                                       MemoryObject object, uint64_t origin, uint32_t active,
                                       AccessForm form)
{
    uint64_t scale = scale_of(form);
    /* In a block of two dimensions, later warps are further down the array, and later blocks are
     * further along its rows. */
    intptr_t half_warp = (int32_t)(pattern->starts[VECTORS / 2] - pattern->starts[0]);
    FOR_EACH_VECTOR (first) {
        char *host = object.host + (origin + pattern->starts[first / VECTOR_LANES] * scale);
        if (first % (LANES / 2) == 0) {
            prefetch(host, PREFETCH_DISTANCE);
            prefetch(host, (uintptr_t)half_warp * scale * 2 * PREFETCH_WARPS);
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

/* Moves a whole warp's consecutive items. For wide ones, the compiler makes shuffles. */
static ALWAYS_INLINE void move_row_of_items(char *restrict host, LaneRow *restrict data,
                                            uintptr_t prefetch_distance, AccessForm form)
{
    if (form.size <= 4) {
        FOR_EACH_VECTOR (first) {
            char *items = host + (size_t)first * form.size;
            if (form.stores)
                vector_store_items(items, vector_load(&data->lanes[first]), form.size);
            else
                vector_store(&data->lanes[first], vector_load_items(items, form.size));
        }
    } else {
        LANES_ARE_INDEPENDENT
#pragma GCC unroll 1
        for (size_t lane = 0; lane < LANES; lane++)
            move_words(host + lane * form.size, sizeof(uint32_t), data, lane, form.size,
                       form.stores);
    }
    for (uintptr_t line = 0; line < (uintptr_t)LANES * form.size; line += CACHE_LINE)
        prefetch(host, prefetch_distance + line);
}

/* Whether the positions are those of 32 consecutive items, which is the commonest pattern. */
static ALWAYS_INLINE bool is_one_run(const LaneRow *positions, AccessForm form)
{
    uint32_t stride = form.size / scale_of(form);
    return positions->lanes[LANES - 1] - positions->lanes[0] == (LANES - 1) * stride &&
           is_consecutive(positions, stride) &&
           !(form.is_indexed && positions->lanes[0] > INT32_MAX);
}

/* Moves such a run. Returns false, having moved nothing, if it is not valid. */
static ALWAYS_INLINE bool move_run(LaneRow *data, const LaneRow *positions, MemoryObject object,
                                   uint64_t origin, AccessForm form)
{
    uint64_t size = (uint64_t)LANES * form.size;
    uint64_t offset = origin + (uint64_t)positions->lanes[0] * scale_of(form);
    if (offset % form.size || !span_fits(offset, size, object.size))
        return false;
    move_row_of_items(object.host + offset, data, PREFETCH_DISTANCE, form);
    return true;
}

/* Moves the active lanes' items by the best of the three ways. Returns false, having moved nothing,
 * if one of them is not valid. */
typedef bool WarpMover(LaneRow *data, const LaneRow *positions, const MemoryObject *object,
                       uint64_t origin, uint32_t active);

/* By size, `stores` and `is_indexed`. */
extern WarpMover *const VARIANT(warp_movers)[MAX_MOVED_SIZE + 1][2][2];

static ALWAYS_INLINE WarpMover *warp_mover(AccessForm form)
{
    return VARIANT(warp_movers)[form.size][form.stores][form.is_indexed];
}

/* Applies X to a name, and to the fields `stores`, `size` and `is_indexed` of each form. */
#define PLAIN_FORMS(X, size) X(load_##size, false, size, false) X(store_##size, true, size, false)
#define BOTH_FORMS(X, size) \
    PLAIN_FORMS(X, size) X(load_at_##size, false, size, true) X(store_at_##size, true, size, true)
#define ALL_FORMS(X) \
    BOTH_FORMS(X, 1) BOTH_FORMS(X, 2) BOTH_FORMS(X, 4) BOTH_FORMS(X, 8) PLAIN_FORMS(X, 16)
#define AS_FORM_ENTRY(name, stores, size, is_indexed) [size][stores][is_indexed] = (name),
