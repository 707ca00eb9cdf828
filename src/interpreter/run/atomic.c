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

/* a: the address; b: the value, or what a compare-and-swap expects; c: what that swaps in. */
const Op *run_atomic(Warp *warp, const Op *op)
{
    LaneRow *result = operand_rows(warp, op, RESULT);
    int32_t idle_cost = op->access.combiner >= COMBINE_EXCHANGE ? RETRY_COST : POLL_COST;
    bool has_changed = false;
    FOR_EACH_BIT (lane, warp->active) {
        MemoryPlace place;
        if (!access_lane(warp, op, lane, &place))
            return warp_halt(warp, op);
        AtomicUpdate update = { op->access, read_lane(warp, op, SOURCE_B, lane),
                                read_lane(warp, op, SOURCE_C, lane), place.space == PTX_GLOBAL };
        U64 old = updates_by_size[op->access.size](place_host(&place), &update);
        has_changed = has_changed || updated(&update, old) != old;
        if (op->rows[RESULT] > 1)
            write_wide(result, lane, old);
        else
            result->lanes[lane] = (U32)old;
    }
    warp_spend_patience(warp, has_changed ? UPDATE_COST : idle_cost);
    return op + 1;
}
