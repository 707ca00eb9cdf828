/* Loads and stores in the common case: all active lanes stay within one array or variable. The
 * object is then looked up once, and a vector of lanes that reads one word, or neighbouring words,
 * costs one check and one move. Anything else, faults included, is left to run/access.c. */
#include "interpreter/run/access.h"
#include "interpreter/run/handlers.h"
#include "interpreter/vector/vector.h"

/* The good addresses, by their low words: `host` is where `first` lies. */
typedef struct {
    char *host;
    uint32_t first;
    uint32_t span; /* from the first to the last */
} Window;

typedef struct {
    bool stores, is_shared;
    uint32_t size;
} Shape;

static ALWAYS_INLINE bool shared_window(const Warp *warp, const Op *op, uint32_t address,
                                        Shape shape, Window *window)
{
    const SharedVariable *variable =
        shared_variable_at(warp->kernel, address + (uint32_t)op->immediate);
    *window = (Window){ warp->block->shared + variable->offset,
                        variable->address - (uint32_t)op->immediate, variable->size - shape.size };
    return variable->size >= shape.size;
}

static ALWAYS_INLINE bool global_window(const Warp *warp, const Op *op, uint64_t address,
                                        Shape shape, Window *window)
{
    const Range *range =
        ranges_find(&warp->launch->machine->ranges, address + (uint64_t)op->immediate);
    uint64_t size = range ? range_size(range) : 0;
    if (size < shape.size || (shape.stores && !range_is_writable(range)))
        return false;
    /* The offset in the range of a lane whose low word is 0. */
    uint64_t origin = (address >> 32 << 32) + (uint64_t)op->immediate - range->address;
    int64_t first = MAX((int64_t)-origin, 0);
    int64_t last = MIN((int64_t)(size - shape.size - origin), UINT32_MAX);
    uint64_t offset = origin + (uint64_t)first;
    if (first > last || (range->address + offset) % shape.size)
        return false;
    *window = (Window){ range->host + offset, (uint32_t)first, (uint32_t)(last - first) };
    return true;
}

static ALWAYS_INLINE bool find_window(const Warp *warp, const Op *op, const Row *addresses,
                                      Shape shape, Window *window)
{
    uint32_t lane = first_lane(warp->active);
    if (shape.is_shared)
        return shared_window(warp, op, addresses->lanes[lane], shape, window);
    uint64_t address = read_wide(addresses, lane);
    if (warp->active & ~row_lanes_equal(&addresses[1], addresses[1].lanes[lane]))
        return false;
    if (address_tag(address) == TAG_SHARED)
        return shared_window(warp, op, (uint32_t)address, shape, window);
    return global_window(warp, op, address, shape, window);
}

/* One comparison finds both faults: a misaligned offset's low bits rotate to the top. */
static ALWAYS_INLINE bool is_good(uint32_t offset, uint32_t span, uint32_t size)
{
    uint32_t bits = (uint32_t)__builtin_ctz(size);
    return (offset >> bits | offset << (-bits % 32)) <= span >> bits;
}

static ALWAYS_INLINE bool move_lane(Window window, const Row *addresses, Row *data, uint32_t lane,
                                    Shape shape)
{
    uint32_t offset = addresses->lanes[lane] - window.first;
    if (!is_good(offset, window.span, shape.size))
        return false;
    move_words(window.host + offset, sizeof(uint32_t), data, lane, shape.size, shape.stores);
    return true;
}

/* False unless the lanes have one of the two patterns, and are all good. */
static ALWAYS_INLINE bool move_vector(Window window, const Row *addresses, Row *data,
                                      uint32_t first, bool stores)
{
    uint32_t address = addresses->lanes[first], offset = address - window.first;
    Vector steps = vector_load(&addresses->lanes[first]) - address;
    if (!is_good(offset, window.span, 4))
        return false;
    char *host = window.host + offset;
    if (vector_equal(steps, LANE_NUMBERS * 4) && window.span - offset >= sizeof(Vector) - 4) {
        vector_store(stores ? (void *)host : &data->lanes[first],
                     vector_load(stores ? (void *)&data->lanes[first] : host));
        return true;
    }
    if (stores || !vector_equal(steps, vector_of(0)))
        return false;
    uint32_t word;
    memcpy(&word, host, sizeof word);
    vector_store(&data->lanes[first], vector_of(word));
    return true;
}

/* A local variable's word is a row, so lanes with the same address move whole rows. */
static bool move_local_rows(Warp *warp, const Op *op, Row *data, bool stores)
{
    const Row *addresses = operand_rows(warp, op, SOURCE_A);
    uint32_t lane = first_lane(warp->active);
    uint64_t address = read_wide(addresses, lane) + (uint64_t)op->immediate;
    if (address_tag(address) != TAG_LOCAL ||
        rows_like_first(addresses, warp->active) != warp->active)
        return false;
    Place place = place_of(warp, lane, address);
    if (judge_access(&place, op->access.size, stores) != ACCESS_GOOD ||
        rows_like_first(&warp->stack[local_descriptor(address)], warp->active) != warp->active)
        return false;
    Row *rows = &warp->stack[local_offset(address) / 4];
    for (uint32_t i = 0; i < op->access.size / 4U; i++)
        row_copy_lanes(stores ? &rows[i] : &data[i], stores ? &data[i] : &rows[i], warp->active);
    return true;
}

static __attribute__((noinline)) const Op *fall_back(Warp *warp, const Op *op)
{
    bool stores = op->code == OP_STORE;
    if (op->access.space != PTX_SHARED && op->access.size >= 4 &&
        move_local_rows(warp, op, operand_rows(warp, op, stores ? SOURCE_B : RESULT), stores))
        return op + 1;
    return stores ? run_store(warp, op) : run_load(warp, op);
}

/* Doing some lanes again in fall_back is harmless, as a load's result never overlaps its address.
 */
static ALWAYS_INLINE const Op *access_memory(Warp *warp, const Op *op, Shape shape)
{
    const Row *addresses = operand_rows(warp, op, SOURCE_A);
    Row *data = operand_rows(warp, op, shape.stores ? SOURCE_B : RESULT);
    uint32_t left = warp->active;
    Window window;
    if (!find_window(warp, op, addresses, shape, &window))
        return fall_back(warp, op);
    if (shape.size == 4) {
        FOR_EACH_VECTOR (first)
            if (!(~left & VECTOR_MASK << first) &&
                move_vector(window, addresses, data, first, shape.stores))
                left &= ~(VECTOR_MASK << first);
    }
    FOR_EACH_BIT (lane, left)
        if (!move_lane(window, addresses, data, lane, shape))
            return fall_back(warp, op);
    return op + 1;
}

#define SHAPES(X, size)                        \
    X(load_generic_##size, false, false, size) \
    X(load_shared_##size, false, true, size)   \
    X(store_generic_##size, true, false, size) \
    X(store_shared_##size, true, true, size)
#define ALL_SHAPES(X) SHAPES(X, 1) SHAPES(X, 2) SHAPES(X, 4) SHAPES(X, 8) SHAPES(X, 16)

#define AS_HANDLER(name, stores, is_shared, size)                           \
    static const Op *name(Warp *warp, const Op *op)                         \
    {                                                                       \
        return access_memory(warp, op, (Shape){ stores, is_shared, size }); \
    }
#define AS_ENTRY(name, stores, is_shared, size) [size][stores][is_shared] = name,

ALL_SHAPES(AS_HANDLER)

/* A load that may be part of a spin loop has to be counted, so it goes the general way. */
Handler *VARIANT(access_handler)(const Op *op)
{
    static Handler *const handlers[][2][2] = { ALL_SHAPES(AS_ENTRY) };
    bool stores = op->code == OP_STORE;
    if ((op->code != OP_LOAD && !stores) || op->access.flags & ACCESS_STRONG ||
        op->access.size >= COUNT_OF(handlers))
        return NULL;
    return handlers[op->access.size][stores][op->access.space == PTX_SHARED];
}
