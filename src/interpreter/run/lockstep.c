/* Lays out the rows for lockstep, starts a block in it, and hands a block over to its warps. */
#include "interpreter/run/lockstep.h"

#include "interpreter/run/block.h"

enum { BLOCKS_BETWEEN_TRIES = 32 };

/* Within its bank. The frames of all the functions are one bank. */
static uint32_t first_row_of(const FlatOp *flat, int operand)
{
    uint32_t frame = flat->op->banks[operand] == BANK_FRAME ? flat->frame : 0;
    return frame + flat->op->offsets[operand] / (uint32_t)sizeof(LaneRow);
}

/* Finds how many rows of each bank the operations use. The scratch bank is whole, because warps go
 * on using it after a hand-over. */
static void count_rows(const MachineKernel *kernel, const FlatOp *ops, size_t count,
                       uint32_t counts[BANK_COUNT])
{
    counts[BANK_CONSTANT] = 1;
    counts[BANK_BLOCK] = BLOCK_ROWS;
    counts[BANK_THREAD] = THREAD_ROWS;
    counts[BANK_SCRATCH] = kernel->scratch_rows;
    counts[BANK_WARP] = WARP_ANSWER + 1;
    counts[BANK_FRAME] = 0;
    for (const FlatOp *flat = ops; flat < ops + count; flat++) {
        const Op *op = flat->op;
        counts[BANK_FRAME] = MAX(counts[BANK_FRAME], flat->frame + FRAME_HEADER_ROWS);
        for (int i = 0; i < OPERAND_COUNT; i++)
            if (op->rows[i])
                counts[op->banks[i]] =
                    MAX(counts[op->banks[i]], first_row_of(flat, i) + op->rows[i]);
    }
}

static LockstepOp number_rows(LockstepCode *code, const FlatOp *flat)
{
    const Op *op = flat->op;
    LockstepOp numbered = { .original = op, .frame = flat->frame, .immediate = flat->immediate };
    if (op->rows[RESULT] && op->banks[RESULT] != BANK_SCRATCH)
        numbered.needed_until = &code->ops[MIN(flat->needed_until, code->op_count - 1)];
    for (int i = 0; i < OPERAND_COUNT; i++) {
        if (!op->rows[i])
            continue;
        numbered.rows[i] = (uint16_t)(code->first_rows[op->banks[i]] + first_row_of(flat, i));
        if (op->banks[i] == BANK_THREAD)
            code->thread_rows |= ((1U << op->rows[i]) - 1) << first_row_of(flat, i);
    }
    return numbered;
}

bool lockstep_code_create(const MachineKernel *kernel, const FlatOp *ops, size_t count,
                          LockstepCode **out)
{
    LockstepCode layout = { .op_count = count };
    uint32_t counts[BANK_COUNT];
    count_rows(kernel, ops, count, counts);
    for (int bank = 0; bank < BANK_COUNT; bank++) {
        layout.first_rows[bank] = layout.staging_row;
        layout.staging_row += counts[bank];
    }
    *out = NULL;
    if (layout.staging_row + STAGING_ROWS > MAX_LOCKSTEP_ROWS)
        return true;
    LockstepCode *code = malloc(sizeof *code + count * sizeof *code->ops);
    if (!code)
        return false;
    *code = layout;
    for (size_t i = 0; i < count; i++)
        code->ops[i] = number_rows(code, &ops[i]);
    *out = code;
    return true;
}

void lockstep_destroy(Lockstep *state)
{
    if (state)
        free(state->rows);
    free(state);
}

static bool reserve_rows(Lockstep *state, size_t count)
{
    if (count <= state->row_capacity)
        return true;
    free(state->rows);
    state->rows = rows_alloc(count);
    state->row_capacity = state->rows ? count : 0;
    return state->rows != NULL;
}

static LaneRow *own_copy(const Lockstep *state, uint32_t row, uint32_t warp)
{
    return (LaneRow *)((char *)&state->rows[row] + (size_t)(warp + 1) * state->warp_bytes);
}

static void fill_launch_rows(Lockstep *state, const Launch *launch)
{
    const LockstepCode *code = state->code;
    for (uint32_t warp = 0, left = launch->thread_count; warp < MAX_WARPS; warp++) {
        state->thread_mask.lanes[warp] = left < LANES ? (1U << left) - 1 : ALL_LANES;
        left -= MIN(left, LANES);
    }
    for (size_t row = 0; row < code->staging_row; row++)
        lockstep_place(state, row, 0);
    memcpy(state->rows, launch->kernel->constants, code->first_rows[BANK_BLOCK] * sizeof(LaneRow));
    FOR_EACH_BIT (index, code->thread_rows) {
        uint32_t row = code->first_rows[BANK_THREAD] + index;
        state->rows[row] = launch->slot->thread_rows[0][index];
        for (uint32_t warp = 0; warp < state->warp_count; warp++) {
            const LaneRow *own = &launch->slot->thread_rows[warp][index];
            *own_copy(state, row, warp) = *own;
            if (memcmp(own->lanes, state->rows[row].lanes, sizeof own->lanes) != 0)
                lockstep_place(state, row, state->warp_bytes);
        }
    }
}

bool lockstep_prepare(LaunchWorker *worker)
{
    const Launch *launch = worker->launch;
    const LockstepCode *code = launch->kernel->lockstep;
    uint32_t warp_count = (uint32_t)divide_up(launch->thread_count, LANES);
    if (worker->lockstep)
        worker->lockstep->code = NULL;
    if (!code || !launch->may_run_in_lockstep || warp_count < MIN_LOCKSTEP_WARPS)
        return true;
    /* An odd number of rows spreads the warps' copies of a row over the sets of the cache. */
    uint32_t first_own = code->first_rows[BANK_THREAD];
    uint32_t own_rows = (code->staging_row + STAGING_ROWS - first_own) | 1;
    if (!worker->lockstep)
        worker->lockstep = aligned_zeros(sizeof *worker->lockstep);
    Lockstep *state = worker->lockstep;
    if (!state || !reserve_rows(state, first_own + (size_t)(warp_count + 1) * own_rows))
        return false;
    state->code = code;
    state->kernel = launch->kernel;
    state->ranges = &launch->machine->ranges;
    state->warp_count = warp_count;
    state->warp_bytes = own_rows * (uint32_t)sizeof(LaneRow);
    state->blocks_to_skip = 0;
    fill_launch_rows(state, launch);
    return true;
}

static void copy_bank(const Lockstep *state, Bank bank, uint32_t warp, LaneRow *to)
{
    const LockstepCode *code = state->code;
    uint32_t end = bank == BANK_FRAME ? code->staging_row : code->first_rows[bank + 1];
    for (uint32_t row = code->first_rows[bank]; row < end; row++, to++) {
        const LaneRow *from = state->strides[row] ? own_copy(state, row, warp) : &state->rows[row];
        if (to != from)
            *to = *from;
    }
}

static void suspend_lanes(Warp *warp, const LockstepOp *op, const LaneRow *mask)
{
    if (mask->lanes[warp->index])
        warp_suspend(warp,
                     (Path){ op->original, warp->frame + op->frame, mask->lanes[warp->index] });
}

/* Warps otherwise share their scratch rows, but here each may have live values in them. So each
 * keeps its copy. The running path is the earliest, so it uses those before another path can. */
static void hand_over_warp(const Lockstep *state, Warp *warp, const LockstepOp *op)
{
    LaneRow *scratch = own_copy(state, state->code->first_rows[BANK_SCRATCH], warp->index);
    copy_bank(state, BANK_SCRATCH, warp->index, scratch);
    copy_bank(state, BANK_WARP, warp->index, warp->stack);
    copy_bank(state, BANK_FRAME, warp->index, &warp->stack[warp->frame]);
    warp->banks[BANK_SCRATCH] = warp->result_banks[BANK_SCRATCH] = (char *)scratch;
    warp->live = state->live_mask.lanes[warp->index];
    warp->next_op = NULL;
    warp->limit = op->original; /* warp_switch_to_twin may read it before the warp first runs */
    for (uint32_t i = 0; i < state->path_count; i++)
        suspend_lanes(warp, state->path_ops[i], &state->path_masks[i]);
    suspend_lanes(warp, op, &state->active_mask);
}

static void hand_over(Lockstep *state, const LockstepOp *op)
{
    ThreadBlock *block = state->block;
    const LockstepCode *code = state->code;
    uint32_t rows_to_copy = code->staging_row - code->first_rows[BANK_SCRATCH];
    uint32_t frame_rows = code->staging_row - code->first_rows[BANK_FRAME];
    if (!state->turns && op - code->ops < rows_to_copy)
        state->blocks_to_skip = BLOCKS_BETWEEN_TRIES;
    for (uint32_t index = 0; index < state->warp_count; index++) {
        if (!state->live_mask.lanes[index]) {
            block->live = block->runnable &= ~(1U << index);
            continue;
        }
        Warp *warp = block_start_warp(block, index);
        if (!warp)
            return;
        if (!warp_reserve_frame(warp, warp->frame + frame_rows)) {
            worker_fail_no_memory(block->worker);
            return;
        }
        hand_over_warp(state, warp, op);
    }
}

void lockstep_run_block(ThreadBlock *block)
{
    Lockstep *state = block->worker->lockstep;
    if (!state || !state->code)
        return;
    if (state->blocks_to_skip) {
        state->blocks_to_skip--;
        return;
    }
    state->block = block;
    memcpy(&state->rows[state->code->first_rows[BANK_BLOCK]], block->rows, sizeof block->rows);
    const LockstepOp *op = state->code->run(state);
    if (op && !block->worker->is_halted)
        hand_over(state, op);
    else
        block->live = block->runnable = 0;
}
