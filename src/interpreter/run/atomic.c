/* Atomic operations. Only global memory is shared between host threads, and needs host atomics. */
#include "interpreter/run/access.h"
#include "interpreter/scalar.h"

typedef struct {
    MemoryAccess access;
    U64 b, c;
    bool is_global;
} AtomicUpdate;

static U64 updated(const AtomicUpdate *update, U64 old)
{
    Combiner combiner = update->access.combiner;
    if (combiner == COMBINE_COMPARE_AND_SWAP)
        return old == update->b ? update->c : old;
    /* In global memory, a GPU's float adder flushes subnormals. */
    if (update->access.type == PTX_F32 && update->is_global)
        return flush_f32((U32)add_as(PTX_F32, flush_f32((U32)old), flush_f32((U32)update->b)));
    return combine(combiner, update->access.type, old, update->b);
}

/* Defines a function that updates a word of global or shared memory, and returns its old value. */
#define DEFINE_UPDATE(name, Word)                                                                 \
    static U64 name(void *host, const AtomicUpdate *update)                                       \
    {                                                                                             \
        Word old = __atomic_load_n((Word *)host, __ATOMIC_RELAXED);                               \
        if (!update->is_global)                                                                   \
            *(Word *)host = (Word)updated(update, old);                                           \
        while (update->is_global &&                                                               \
               !__atomic_compare_exchange_n((Word *)host, &old, (Word)updated(update, old), true, \
                                            __ATOMIC_ACQ_REL, __ATOMIC_RELAXED))                  \
            continue;                                                                             \
        return old;                                                                               \
    }
DEFINE_UPDATE(update_1, uint8_t)
DEFINE_UPDATE(update_2, uint16_t)
DEFINE_UPDATE(update_4, uint32_t)
DEFINE_UPDATE(update_8, uint64_t)

static U64 (*const updates_by_size[])(void *, const AtomicUpdate *) = {
    [1] = update_1, [2] = update_2, [4] = update_4, [8] = update_8
};

/* Adds 32-bit integers, as most atomics do. Returns whether any lane changed the memory. */
static bool add_words_of_group(const Warp *warp, const Op *op, const AccessGroup *group)
{
    uint32_t *old = operand_rows(warp, op, RESULT)->lanes, added = 0;
    const uint32_t *values = operand_rows(warp, op, SOURCE_B)->lanes;
    bool is_global = group->place.space == PTX_GLOBAL;
    FOR_EACH_BIT (lane, group->lanes) {
        uint32_t *word = (uint32_t *)(group->place.base + group_offset(group, lane));
        uint32_t value = values[lane];
        added |= value;
        if (is_global) {
            old[lane] = __atomic_fetch_add(word, value, __ATOMIC_ACQ_REL);
        } else {
            old[lane] = *word;
            *word += value;
        }
    }
    return added != 0;
}

/* Returns whether the lane changed the memory. */
static bool update_lane(const Warp *warp, const Op *op, uint32_t lane, const MemoryPlace *place)
{
    LaneRow *result = operand_rows(warp, op, RESULT);
    AtomicUpdate update = { op->access, read_lane(warp, op, SOURCE_B, lane),
                            read_lane(warp, op, SOURCE_C, lane), place->space == PTX_GLOBAL };
    U64 old = updates_by_size[op->access.size](place_host(place), &update);
    if (op->rows[RESULT] > 1)
        write_wide(result, lane, old);
    else
        result->lanes[lane] = (U32)old;
    return updated(&update, old) != old;
}

/* a: the address; b: the value, or what a compare-and-swap expects; c: what that swaps in. */
const Op *run_atomic(Warp *warp, const Op *op)
{
    int32_t idle_cost = op->access.combiner >= COMBINE_EXCHANGE ? RETRY_COST : POLL_COST;
    bool has_changed = false;
    /* The lanes are usually all within one object. A stalled block must note each lane's access. */
    AccessGroup group = { .left = warp->active };
    bool is_one_group =
        warp->ranges != &stall_no_ranges && access_next_group(warp, op, &group) && !group.left;
    if (is_one_group && op->access.combiner == COMBINE_ADD &&
        (op->access.type == PTX_U32 || op->access.type == PTX_S32)) {
        has_changed = add_words_of_group(warp, op, &group);
    } else {
        FOR_EACH_BIT (lane, warp->active) {
            MemoryPlace place;
            if (is_one_group)
                place = group_place(&group, lane);
            else if (!access_lane(warp, op, lane, &place))
                return warp_halt(warp, op);
            has_changed |= update_lane(warp, op, lane, &place);
        }
    }
    warp_spend_patience(warp, has_changed ? UPDATE_COST : idle_cost);
    return op + 1;
}
