/* The general loads and stores, which work a lane at a time and report faults. vector/access.c
 * handles the common cases faster. */
#include "interpreter/run/access.h"

#include "interpreter/run/fault.h"
#include "interpreter/run/observer.h"
#include "interpreter/simd.h"

#include <inttypes.h>

static MemoryPlace shared_place(const ThreadBlock *block, uint64_t address)
{
    const SharedVariable *shared =
        shared_variable_at(block->worker->launch->kernel, (uint32_t)address);
    return (MemoryPlace){ .address = address,
                          .space = PTX_SHARED,
                          .offset = (int32_t)((uint32_t)address - shared->address),
                          .object_size = shared->size,
                          .base = block->shared + shared->offset,
                          .variable = shared->variable };
}

inline MemoryPlace range_place(const MappedRange *range, uint64_t address)
{
    uint64_t size = range_size(range);
    if (!range->address)
        return (MemoryPlace){ .address = address };
    static const PtxSpace spaces[] = {
        [RANGE_ARRAY] = PTX_GLOBAL,   [RANGE_VARIABLE] = PTX_GLOBAL, [RANGE_HEAP] = PTX_GLOBAL,
        [RANGE_CONSTANT] = PTX_CONST, [RANGE_ARGUMENTS] = PTX_PARAM, [RANGE_TEXTURE] = PTX_GENERIC
    };
    return (MemoryPlace){ .address = address,
                          .space = spaces[range->kind],
                          .offset = (int64_t)(address - range->address),
                          .object_size = size,
                          .base = range->host,
                          .range = range,
                          .variable = range->variable };
}

/* An alias resolves to the range's own address, so that the checks treat both alike. */
static __attribute__((cold, noinline)) MemoryPlace alias_place(const Ranges *ranges,
                                                               uint64_t address)
{
    const MappedRange *range = ranges_find_alias(ranges, address, 1);
    return range ? range_place(range, address - range->alias + range->address)
                 : (MemoryPlace){ .address = address };
}

static bool belongs_to_another_module(const ThreadBlock *block, const PtxVariable *variable)
{
    const PtxModule *module = &block->worker->launch->kernel->code->module;
    return variable->index >= module->variables.count ||
           module->variables.items[variable->index] != variable;
}

inline MemoryPlace nonlocal_place_of(const ThreadBlock *block, uint64_t address)
{
    if (address_tag(address) == TAG_SHARED)
        return shared_place(block, address);
    const Ranges *ranges = &block->worker->launch->machine->ranges;
    const MappedRange *range = ranges_find(ranges, address);
    MemoryPlace place = range ? range_place(range, address) : alias_place(ranges, address);
    /* As on a GPU, a __constant__ is global memory to other modules, such as the array maths. */
    if (place.space == PTX_CONST && place.variable &&
        belongs_to_another_module(block, place.variable))
        place.space = PTX_GLOBAL;
    return place;
}

/* A stray store can corrupt a descriptor, so its bounds are checked against the stack. */
static MemoryPlace local_place(const Warp *warp, uint32_t lane, uint64_t address)
{
    uint32_t descriptor = local_descriptor(address);
    uint64_t stack_size = (uint64_t)warp->stack_rows * 4;
    MemoryPlace place = { .address = address,
                          .space = PTX_LOCAL,
                          .base = (char *)&warp->stack->lanes[lane] };
    if (!descriptor) {
        place.offset = (uint32_t)address;
        place.object_size = stack_size;
        return place;
    }
    if (descriptor + 1 >= warp->stack_rows)
        return (MemoryPlace){ .address = address };
    place.stack_offset = warp->stack[descriptor].lanes[lane];
    place.object_size = warp->stack[descriptor + 1].lanes[lane] % (1U << LOCAL_SIZE_BITS);
    place.local_number = warp->stack[descriptor + 1].lanes[lane] >> LOCAL_SIZE_BITS;
    place.offset = local_offset(address) - place.stack_offset;
    return span_fits(place.stack_offset, place.object_size, stack_size)
               ? place
               : (MemoryPlace){ .address = address };
}

inline MemoryPlace place_of(const Warp *warp, uint32_t lane, uint64_t address)
{
    return address_tag(address) == TAG_LOCAL ? local_place(warp, lane, address)
                                             : nonlocal_place_of(warp->block, address);
}

AccessVerdict judge_access(const MemoryPlace *place, uint32_t size, bool writes)
{
    if (place->space == PTX_GENERIC)
        return ACCESS_WILD;
    if (!span_fits((uint64_t)place->offset, size, place->object_size))
        return place->range && !place->range->is_mapped ? ACCESS_FREED : ACCESS_OUT_OF_BOUNDS;
    if (place->address & (size - 1))
        return ACCESS_MISALIGNED;
    return writes && place->range && place->space != PTX_GLOBAL ? ACCESS_READ_ONLY : ACCESS_GOOD;
}

/* Whether the address may have left the window of the object that it was derived from. */
static bool is_far(const MemoryPlace *place)
{
    const int64_t near = 1LL << 31;
    if (place->space == PTX_GENERIC)
        return true;
    return place->range &&
           (place->offset < -near || place->offset > (int64_t)place->object_size + near);
}

static bool writes_address_of(const Op *earlier, const Op *op)
{
    return earlier->rows[RESULT] && earlier->banks[RESULT] == op->banks[SOURCE_A] &&
           earlier->offsets[RESULT] == op->offsets[SOURCE_A];
}

/* Only scratch rows are followed, because no branch lies between their write and their read. */
uint64_t access_base(const Warp *warp, const Op *op)
{
    for (const Op *earlier = op; op->banks[SOURCE_A] == BANK_SCRATCH;) {
        if (earlier == warp->kernel->ops.items)
            return 0;
        if (!writes_address_of(--earlier, op))
            continue;
        op = earlier;
        if (op->code != OP_ADD64 && op->code != OP_SUB64 && op->code != OP_INDEX_S &&
            op->code != OP_INDEX_U && op->code != OP_MOVE64)
            return 0;
    }
    return op->banks[SOURCE_A] == BANK_CONSTANT ? read_lane(warp, op, SOURCE_A, 0) : 0;
}

/* Finds the object that a far access was aimed at. If that cannot be traced, the message at least
 * avoids naming a freed array or another module's variable. */
static MemoryPlace retrace(const Warp *warp, const Op *op, MemoryPlace far)
{
    uint64_t base = access_base(warp, op);
    MemoryPlace origin = nonlocal_place_of(warp->block, base);
    if (origin.range && origin.range->is_mapped && (uint64_t)origin.offset <= origin.object_size)
        return range_place(origin.range, far.address);
    bool is_foreign = far.variable && belongs_to_another_module(warp->block, far.variable);
    bool is_unrelated = is_foreign || (far.range && !far.range->is_mapped);
    return is_unrelated ? (MemoryPlace){ .address = far.address } : far;
}

/* Whether the instruction may access `space`, which is shared or local memory. */
static bool can_reach(const Op *op, PtxSpace space)
{
    return op->access.space != PTX_GLOBAL && !(space == PTX_LOCAL && op->code == OP_ATOMIC);
}

static void fault_access(Warp *warp, const Op *op, uint32_t lane, const MemoryPlace *place,
                         MemoryAccess access, bool writes)
{
    static const char *const kinds[] = {
        [ACCESS_WILD] = "out-of-bounds",          [ACCESS_FREED] = "use after free:",
        [ACCESS_OUT_OF_BOUNDS] = "out-of-bounds", [ACCESS_MISALIGNED] = "misaligned",
        [ACCESS_READ_ONLY] = "forbidden",
    };
    const char *space = fault_space_name(place->space);
    AccessVerdict verdict = judge_access(place, access.size, writes);
    if (verdict == ACCESS_GOOD)
        fault(warp, op, lane, "access to %s memory by %s", space,
              access.space == PTX_GLOBAL ? "an instruction for global memory"
                                         : "an atomic operation");
    else
        fault(warp, op, lane, "%s %s of %u byte%s %s %s memory", kinds[verdict],
              writes ? "write" : "read", access.size, access.size == 1 ? "" : "s",
              writes ? "to" : "from", space);
    fault_append_place(warp->worker, place, access.type);
    /* On some Arm systems, host pointers lie just below 2^39, and those are not null. */
    bool is_near_null = place->address + (1ULL << 37) < 1ULL << 38;
    if (verdict == ACCESS_WILD && is_near_null)
        error_append(&warp->worker->error, ": the pointer is null");
    else if (verdict == ACCESS_WILD)
        error_append(&warp->worker->error, ": the address 0x%" PRIx64 " belongs to no allocation",
                     place->address);
}

static __attribute__((cold, noinline)) void refuse(Warp *warp, const Op *op, uint32_t lane,
                                                   const MemoryPlace *given)
{
    MemoryPlace place = is_far(given) ? retrace(warp, op, *given) : *given;
    fault_access(warp, op, lane, &place, op->access, op->code != OP_LOAD);
}

/* Returns false if the lane's access is not valid. */
static ALWAYS_INLINE bool resolve_lane(const Warp *warp, const Op *op, uint32_t lane,
                                       MemoryPlace *place)
{
    uint64_t address = read_lane(warp, op, SOURCE_A, lane) + (uint64_t)op->immediate;
    if (op->access.space == PTX_SHARED)
        address = SHARED_WINDOW | (uint32_t)address;
    else if (op->access.space == PTX_LOCAL && address <= UINT32_MAX)
        address |= LOCAL_WINDOW;
    *place = place_of(warp, lane, address);
    AccessVerdict verdict = judge_access(place, op->access.size, op->code != OP_LOAD);
    /* Unoptimised code keeps in memory what would be in registers, which need no alignment. */
    if (verdict == ACCESS_MISALIGNED && place->space == PTX_LOCAL &&
        warp->kernel->code->mode == CODE_CHECKED)
        verdict = ACCESS_GOOD;
    return verdict == ACCESS_GOOD && (place->range || can_reach(op, place->space));
}

/* The lanes whose word is from `lowest` to `highest`, and a multiple of `size` from `lowest`. */
static uint32_t lanes_within(const LaneRow *row, uint32_t lowest, uint32_t highest, uint32_t size)
{
    Vector strays = { 0 };
    FOR_EACH_VECTOR (first) {
        Vector distance = vector_load(&row->lanes[first]) - lowest;
        strays |= (Vector)(distance > highest - lowest) | (distance & (size - 1));
    }
    if (vector_is_zero(strays))
        return ALL_LANES;
    uint32_t lanes = 0;
    FOR_EACH_VECTOR (first) {
        Vector distance = vector_load(&row->lanes[first]) - lowest;
        lanes |=
            vector_signs((Vector)((distance <= highest - lowest) & ((distance & (size - 1)) == 0)))
            << first;
    }
    return lanes;
}

bool access_next_group(const Warp *warp, const Op *op, AccessGroup *group)
{
    const MemoryPlace *place = &group->place;
    uint32_t lanes = group->left, lane = lanes ? first_lane(lanes) : 0;
    if (!lanes || !resolve_lane(warp, op, lane, &group->place))
        return false;
    const LaneRow *addresses = group->addresses = operand_rows(warp, op, SOURCE_A);
    uint32_t low = addresses->lanes[lane], size = op->access.size;
    uint64_t before = (uint64_t)place->offset, after = place->object_size - before - size;
    uint32_t lowest = low - ((uint32_t)MIN(before, low) & ~(size - 1));
    uint32_t highest = low + (uint32_t)MIN(after, UINT32_MAX - low);
    lanes &= lanes_within(addresses, lowest, highest, size);
    if (op->rows[SOURCE_A] > 1 && !row_is_all(&addresses[1], addresses[1].lanes[lane]))
        lanes &= row_lanes_equal(&addresses[1], addresses[1].lanes[lane]);
    if (place->space == PTX_LOCAL && local_descriptor(place->address))
        lanes = rows_like_first(&warp->stack[local_descriptor(place->address)], lanes);
    group->origin = before - low;
    group->lanes = lanes;
    group->left ^= lanes;
    return true;
}

bool group_is_one_run(const AccessGroup *group, uint32_t size)
{
    return group->lanes == ALL_LANES && is_consecutive(group->addresses, size);
}

bool access_lane(Warp *warp, const Op *op, uint32_t lane, MemoryPlace *place)
{
    if (!resolve_lane(warp, op, lane, place)) {
        refuse(warp, op, lane, place);
        return false;
    }
    if (place->range && warp->ranges == &stall_no_ranges)
        stall_note_access(warp, op, place->range);
    return true;
}

uint64_t access_read(Warp *warp, const Op *op, uint32_t lane, uint64_t address, uint32_t size)
{
    if (warp->worker->is_halted)
        return 0;
    MemoryPlace place = place_of(warp, lane, address);
    if (judge_access(&place, size, false) != ACCESS_GOOD) {
        MemoryAccess access = { .type = PTX_B8, .size = (uint8_t)size };
        fault_access(warp, op, lane, &place, access, false);
        return 0;
    }
    OBSERVE(warp->observer, print, warp, op, lane, &place, size);
    LaneRow words[2];
    words[1].lanes[lane] = 0;
    move_words(place_host(&place), word_stride(&place), words, lane, size, false);
    return read_wide(words, lane);
}

static __attribute__((cold, noinline)) void move_bytes(MemoryPlace place, LaneRow *rows,
                                                       uint32_t lane, uint32_t size, bool stores)
{
    if (!stores)
        rows->lanes[lane] = 0;
    for (uint32_t i = 0; i < size; i++, place.offset++) {
        char *in_register = (char *)&rows[i / 4].lanes[lane] + i % 4, *host = place_host(&place);
        *(stores ? host : in_register) = *(stores ? in_register : host);
    }
}

/* Blocks on different host threads exchange a flag and a value in one access of 8 or 16 bytes, as
 * CUB's scans do. A GPU does not tear such an access, so it must be one instruction here too. */
static void move_untorn(char *host, LaneRow *rows, uint32_t lane, uint32_t size, bool stores)
{
    typedef uint64_t Pair __attribute__((vector_size(16), aligned(8), may_alias));
    if (size == sizeof(uint64_t) && stores)
        __atomic_store_n((uint64_t *)host, read_wide(rows, lane), __ATOMIC_RELAXED);
    else if (size == sizeof(uint64_t))
        write_wide(rows, lane, __atomic_load_n((uint64_t *)host, __ATOMIC_RELAXED));
    volatile Pair *pairs = (volatile Pair *)host;
    for (size_t i = 0; i < size / sizeof(Pair); i++, rows += sizeof(Pair) / sizeof(uint32_t)) {
        if (stores) {
            pairs[i] = (Pair){ read_wide(rows, lane), read_wide(rows + 2, lane) };
            continue;
        }
        Pair pair = pairs[i];
        write_wide(rows, lane, pair[0]);
        write_wide(rows + 2, lane, pair[1]);
    }
}

/* Another host thread may be using the word at the same time, as at a grid-wide barrier. */
static void move_flag(void *host, uint32_t *word, bool stores)
{
    if (stores)
        __atomic_store_n((uint32_t *)host, *word, __ATOMIC_RELEASE);
    else
        *word = __atomic_load_n((uint32_t *)host, __ATOMIC_ACQUIRE);
}

static const Op *move_lanes(Warp *warp, const Op *op, LaneRow *data, bool stores)
{
    FOR_EACH_BIT (lane, warp->active) {
        MemoryPlace place;
        if (!access_lane(warp, op, lane, &place))
            return warp_halt(warp, op);
        char *host = place_host(&place);
        if (place_straddles_rows(&place, op->access.size))
            move_bytes(place, data, lane, op->access.size, stores);
        else if (op->access.size >= sizeof(uint64_t) && place.space == PTX_GLOBAL)
            move_untorn(host, data, lane, op->access.size, stores);
        else if (op->access.size == sizeof(uint32_t) && op->access.flags & ACCESS_STRONG)
            move_flag(host, &data->lanes[lane], stores);
        else
            move_words(host, word_stride(&place), data, lane, op->access.size, stores);
    }
    return op + 1;
}

/* The result's rows are written lane by lane, and never overlap the address. */
const Op *run_load(Warp *warp, const Op *op)
{
    const Op *next = move_lanes(warp, op, operand_rows(warp, op, RESULT), false);
    if (op->access.flags & ACCESS_STRONG) {
        atomic_thread_fence(memory_order_acquire);
        warp_spend_patience(warp, POLL_COST);
    }
    return next;
}

const Op *run_store(Warp *warp, const Op *op)
{
    if (op->access.flags & ACCESS_STRONG)
        atomic_thread_fence(memory_order_release);
    return move_lanes(warp, op, operand_rows(warp, op, SOURCE_B), true);
}

const Op *run_fence(Warp *warp, const Op *op)
{
    (void)warp;
    atomic_thread_fence(memory_order_seq_cst);
    return op + 1;
}

/* a: the address. Tests for parameter memory if the immediate is 1, or constant if it is 0. */
const Op *run_is_read_only(Warp *warp, const Op *op)
{
    FOR_EACH_BIT (lane, warp->active) {
        MemoryPlace place = place_of(warp, lane, read_lane(warp, op, SOURCE_A, lane));
        bool matches = place.space == (op->immediate ? PTX_PARAM : PTX_CONST);
        operand_rows(warp, op, RESULT)->lanes[lane] = matches ? UINT32_MAX : 0;
    }
    return op + 1;
}
