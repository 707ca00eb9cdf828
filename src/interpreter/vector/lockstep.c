/* The loop that runs a block in lockstep (run/lockstep.h), and the handlers that steer it. */
#include "interpreter/vector/lockstep.h"

#include "interpreter/run/block.h"

/* After MAX_TURNS of its loops, a block may be waiting for something that only a Warp yields to. */
enum { TURNS_PER_POLL = 64, MAX_TURNS = 1 << 20 };
/* A loop that few warps are in is left to them after this many turns in a row. */
enum { MAX_SPARSE_TURNS = 4 };

/* Makes the loop take over at `op`, as it does where the running path may meet another. */
static const LockstepOp *pause_at(Lockstep *state, const LockstepOp *op)
{
    state->limit = op;
    return op;
}

const LockstepOp *VARIANT(lockstep_stop)(Lockstep *state, const LockstepOp *op)
{
    state->is_stopped = true;
    return pause_at(state, op);
}

void VARIANT(lockstep_separate)(Lockstep *state, const LockstepOp *op, int operand)
{
    for (uint32_t i = 0, row = op->rows[operand]; i < op->original->rows[operand]; i++, row++) {
        if (state->strides[row])
            continue;
        const LaneRow *common = state->values[row];
        WarpCursor copies = { lockstep_place(state, row, state->warp_bytes), state->warp_bytes };
        for (uint32_t left = state->warp_count; left; left--)
            row_copy(next_warp(&copies), common);
    }
}

/* Copies the active lanes of some rows to the result. */
static void copy_active_lanes(Lockstep *state, const LockstepOp *op, uint32_t from_row)
{
    const uint32_t *lanes = state->active_mask.lanes;
    for (size_t i = 0, count = state->running_count; i < op->original->rows[RESULT]; i++) {
        WarpCursor from = row_cursor(state, from_row + i);
        if (!state->strides[op->rows[RESULT] + i])
            VARIANT(lockstep_separate)(state, op, RESULT);
        WarpCursor to = row_cursor(state, op->rows[RESULT] + i);
        for (uint32_t warp = 0; warp < count; warp++)
            row_copy_lanes(next_warp(&to), next_warp(&from), lanes[warp]);
    }
}

/* Runs the operation alone, as if no lanes were suspended, with its result in that row. */
static ALWAYS_INLINE void compute_into(Lockstep *state, const LockstepOp *op, uint32_t row)
{
    LockstepOp alone = *op;
    alone.then = lockstep_back_to_loop;
    alone.needed_until = NULL;
    alone.rows[RESULT] = (uint16_t)row;
    op->run(state, &alone);
}

/* Computes in place, and then puts back the suspended lanes of the warps that have any. */
static void compute_and_restore(Lockstep *state, const LockstepOp *op)
{
    size_t count = op->original->rows[RESULT], stride = state->warp_bytes;
    if (!state->strides[op->rows[RESULT]] || !state->strides[op->rows[RESULT] + count - 1])
        VARIANT(lockstep_separate)(state, op, RESULT);
    char *results = (char *)&state->rows[op->rows[RESULT]] + stride;
    char *saved = (char *)&state->rows[state->code->staging_row] + stride;
    FOR_EACH_BIT (warp, state->split_warps)
        for (size_t i = 0; i < count; i++)
            row_copy((LaneRow *)(saved + warp * stride) + i,
                     (LaneRow *)(results + warp * stride) + i);
    compute_into(state, op, op->rows[RESULT]);
    FOR_EACH_BIT (warp, state->split_warps)
        for (size_t i = 0; i < count; i++)
            row_copy_lanes((LaneRow *)(results + warp * stride) + i,
                           (LaneRow *)(saved + warp * stride) + i, ~state->active_mask.lanes[warp]);
}

/* Arithmetic writes every lane, so a result that must keep some is either restored or staged. */
const LockstepOp *VARIANT(lockstep_compute_with_care)(Lockstep *state, const LockstepOp *op)
{
    const Op *original = op->original;
    state->kept_results += lockstep_must_keep(state, op);
    if (lockstep_must_keep(state, op) && original->code <= OP_MOVE64) {
        copy_active_lanes(state, op, op->rows[SOURCE_A]);
        return lockstep_go_on(state, op);
    }
    size_t stride = 0;
#pragma GCC unroll 3
    for (int operand = SOURCE_A; operand < OPERAND_COUNT; operand++) {
        if (original->rows[operand] > 1 && is_mixed(state, op, operand, 2))
            VARIANT(lockstep_separate)(state, op, operand);
        stride |= state->strides[op->rows[operand]]; /* an absent operand names a constant */
    }
    if (!lockstep_must_keep(state, op))
        return op->run(state, op);
    if (stride && 2 * (size_t)__builtin_popcount(state->split_warps) <= state->running_count) {
        compute_and_restore(state, op);
    } else {
        compute_into(state, op, state->code->staging_row);
        copy_active_lanes(state, op, state->code->staging_row);
    }
    return lockstep_go_on(state, op);
}

static void toggle_lanes(LaneRow *mask, const LaneRow *lanes)
{
    FOR_EACH_VECTOR (first)
        vector_store(&mask->lanes[first],
                     vector_load(&mask->lanes[first]) ^ vector_load(&lanes->lanes[first]));
}

/* Makes the lanes in active_mask the running ones. There must be some. */
static void activate(Lockstep *state)
{
    uint32_t warps = ~row_lanes_equal(&state->active_mask, 0);
    uint32_t whole_warps = row_lanes_equal(&state->active_mask, ALL_LANES);
    state->running_count = MAX_WARPS - (uint32_t)__builtin_clz(warps);
    state->whole_count = (size_t)__builtin_ctzll(~(uint64_t)whole_warps);
    LaneRow suspended = state->live_mask;
    toggle_lanes(&suspended, &state->active_mask);
    state->split_warps = ~row_lanes_equal(&suspended, 0) & UINT32_MAX >> __builtin_clz(warps);
    size_t busy_warps = (size_t)__builtin_popcount(warps);
    state->is_sparse = busy_warps < MIN_LOCKSTEP_WARPS || 2 * busy_warps < state->running_count;
    state->any_lanes = whole_warps ? ALL_LANES : 0;
    FOR_EACH_BIT (warp, whole_warps ? 0 : warps)
        state->any_lanes |= state->active_mask.lanes[warp];
    state->limit = state->path_count ? state->path_ops[state->path_count - 1]
                                     : state->code->ops + state->code->op_count;
}

/* Sets lanes aside, to go on from `op`. Those that would only exit there do so at once, so that the
 * others need not keep their values. There must be room for one more path. */
static void suspend(Lockstep *state, const LockstepOp *op, const LaneRow *mask)
{
    if (op->run == pause_at) {
        toggle_lanes(&state->live_mask, mask);
        return;
    }
    uint32_t at = state->path_count;
    while (at && state->path_ops[at - 1] < op)
        at--;
    if (at && state->path_ops[at - 1] == op) {
        toggle_lanes(&state->path_masks[at - 1], mask);
        return;
    }
    for (uint32_t i = state->path_count++; i > at; i--) {
        state->path_ops[i] = state->path_ops[i - 1];
        row_copy(&state->path_masks[i], &state->path_masks[i - 1]);
    }
    state->path_ops[at] = op;
    row_copy(&state->path_masks[at], mask);
}

static __attribute__((noinline)) bool may_go_on(Lockstep *state)
{
    /* Keeping lanes costs a small block more than lockstep saves it. */
    bool is_wasteful = state->kept_results > 2 * TURNS_PER_POLL * state->warp_count;
    state->kept_results = 0;
    return state->block->worker->poll(state->block) && state->turns < MAX_TURNS && !is_wasteful;
}

static const LockstepOp *go_to(Lockstep *state, const LockstepOp *from, const LockstepOp *target)
{
    if (target > from)
        return target;
    state->sparse_turns = state->is_sparse ? state->sparse_turns + 1 : 0;
    bool goes_on = (++state->turns % TURNS_PER_POLL || may_go_on(state)) &&
                   state->sparse_turns < MAX_SPARSE_TURNS;
    return goes_on ? target : VARIANT(lockstep_stop)(state, target);
}

static const LockstepOp *jump(Lockstep *state, const LockstepOp *op)
{
    return go_to(state, op, op + (int32_t)op->immediate);
}

/* Splits the running path. `taken` has the lanes that branch. */
static __attribute__((noinline)) const LockstepOp *diverge(Lockstep *state, const LockstepOp *op,
                                                           const LaneRow *taken)
{
    if (state->path_count + 1 == MAX_LOCKSTEP_PATHS) /* the last place is the running path's */
        return VARIANT(lockstep_stop)(state, op);
    const LockstepOp *target = op + (int32_t)op->immediate;
    toggle_lanes(&state->active_mask, taken);
    if (target > op) {
        suspend(state, target, taken);
    } else {
        suspend(state, op + 1, &state->active_mask);
        row_copy(&state->active_mask, taken);
    }
    activate(state);
    return target > op ? op + 1 : go_to(state, op, target);
}

static ALWAYS_INLINE const LockstepOp *branch(Lockstep *state, const LockstepOp *op,
                                              uint32_t inverted)
{
    WarpCursor predicate = row_cursor(state, op->rows[SOURCE_A]);
    uint32_t any_taken = 0, any_left = 0;
    if (!predicate.stride) {
        any_taken = state->any_lanes & (row_true_lanes(predicate.rows) ^ inverted);
        any_left = state->any_lanes ^ any_taken;
    }
    if (predicate.stride || (any_taken && any_left)) {
        LaneRow taken;
        row_fill(&taken, 0);
        for (size_t warp = 0, count = state->running_count; warp < count; warp++) {
            uint32_t active = state->active_mask.lanes[warp];
            taken.lanes[warp] = active & (row_true_lanes(next_warp(&predicate)) ^ inverted);
            any_taken |= taken.lanes[warp];
            any_left |= active ^ taken.lanes[warp];
        }
        if (any_taken && any_left)
            return diverge(state, op, &taken);
    }
    if (any_taken)
        return jump(state, op);
    return op + 1 < state->limit ? lockstep_go_on(state, op) : op + 1;
}

static const LockstepOp *branch_if(Lockstep *state, const LockstepOp *op)
{
    return branch(state, op, 0);
}

static const LockstepOp *branch_unless(Lockstep *state, const LockstepOp *op)
{
    return branch(state, op, ALL_LANES);
}

/* Fills in the new frame's header, which Warps need in order to return after a hand-over. No
 * suspended lane has a frame there. */
static const LockstepOp *call(Lockstep *state, const LockstepOp *op)
{
    if (!op->immediate)
        return VARIANT(lockstep_stop)(state, op);
    const MachineKernel *kernel = state->kernel;
    uint32_t header = state->code->first_rows[BANK_FRAME] + op->immediate;
    row_fill(lockstep_place(state, header + FRAME_RETURN_OP, 0),
             (uint32_t)(op->original + 1 - kernel->ops.items));
    row_fill(lockstep_place(state, header + FRAME_CALLER, 0), kernel->warp_rows + op->frame);
    return op + 1;
}

static const LockstepOp *leave_function(Lockstep *state, const LockstepOp *op)
{
    return op->immediate ? op + op->immediate : VARIANT(lockstep_stop)(state, op);
}

static const LockstepOp *sync_threads(Lockstep *state, const LockstepOp *op)
{
    return state->path_count ? VARIANT(lockstep_stop)(state, op) : lockstep_go_on(state, op);
}

/* Does a shuffle or a __syncwarp(), if each warp that has come is whole and names all its lanes. */
static const LockstepOp *exchange(Lockstep *state, const LockstepOp *op)
{
    const uint32_t *lanes = state->active_mask.lanes;
    WarpCursor members = row_cursor(state, op->rows[SOURCE_C]);
    for (uint32_t i = 0; i < state->running_count; i++) {
        bool names_all = row_is_all(next_warp(&members), ALL_LANES);
        if (lanes[i] && (lanes[i] != ALL_LANES || !names_all))
            return VARIANT(lockstep_stop)(state, op);
    }
    WarpCursor offers = row_cursor(state, op->rows[SOURCE_A]);
    WarpCursor partners = row_cursor(state, op->rows[SOURCE_B]);
    /* The answer is read before another path can run, so none needs the old one. */
    uint32_t row = state->code->first_rows[BANK_WARP] + WARP_ANSWER;
    WarpCursor answers = { lockstep_place(state, row, state->warp_bytes), state->warp_bytes };
    for (uint32_t i = 0; op->immediate == COLLECTIVE_SHUFFLE && i < state->running_count; i++)
        row_shuffle(next_warp(&answers), next_warp(&offers), next_warp(&partners));
    return lockstep_go_on(state, op);
}

/* As run_local_address. All lanes have the same descriptor, so inactive ones get it too. */
static const LockstepOp *take_local_address(Lockstep *state, const LockstepOp *op)
{
    if (lockstep_must_keep(state, op))
        return VARIANT(lockstep_stop)(state, op);
    uint32_t frame = state->kernel->warp_rows, offset = 4 * (frame + op->frame) + op->immediate;
    uint32_t row = op->rows[SOURCE_A];
    row_fill(lockstep_place(state, row, 0), offset);
    row_fill(lockstep_place(state, row + 1, 0), state->rows[op->rows[SOURCE_B]].lanes[0]);
    uint64_t address = local_address(frame + row - state->code->first_rows[BANK_FRAME], offset);
    rows_fill_lanes(result_cursor(state, op, 2, 0).rows, address, ALL_LANES);
    return lockstep_go_on(state, op);
}

static const LockstepOp *set_rounding(Lockstep *state, const LockstepOp *op)
{
    run_rounding(NULL, op->original);
    return lockstep_go_on(state, op);
}

static LockstepHandler *control_handler(const Op *op)
{
    switch (op->code) {
    case OP_BRANCH_IF:
        return branch_if;
    case OP_BRANCH_UNLESS:
        return branch_unless;
    case OP_JUMP:
        return jump;
    case OP_CALL:
        return call;
    case OP_RETURN:
        return leave_function;
    case OP_EXIT:
        return pause_at; /* and suspend ends the lanes */
    case OP_SYNC_THREADS:
        return sync_threads;
    case OP_COLLECTIVE:
        return op->immediate == COLLECTIVE_SHUFFLE || op->immediate == COLLECTIVE_SYNC
                   ? exchange
                   : VARIANT(lockstep_stop);
    case OP_LOCAL_ADDRESS:
        return take_local_address;
    case OP_ROUNDING:
        return set_rounding;
    default:
        return VARIANT(lockstep_stop);
    }
}

LockstepHandler *VARIANT(lockstep_handler)(const Op *op)
{
    LockstepHandler *handler = VARIANT(lockstep_access)(op);
    if (!handler)
        handler = VARIANT(lockstep_arithmetic)(op);
    return handler ? handler : control_handler(op);
}

const LockstepOp *VARIANT(run_lockstep)(Lockstep *state)
{
    row_copy(&state->live_mask, &state->thread_mask);
    row_copy(&state->active_mask, &state->thread_mask);
    state->path_count = state->turns = state->sparse_turns = state->kept_results = 0;
    state->is_stopped = false;
    for (const LockstepOp *op = state->code->ops;;) {
        activate(state);
        do
            op = op->run(state, op);
        while (op < state->limit);
        if (state->is_stopped)
            return op;
        suspend(state, op, &state->active_mask);
        if (!state->path_count)
            return NULL;
        op = state->path_ops[--state->path_count];
        row_copy(&state->active_mask, &state->path_masks[state->path_count]);
    }
}
