/* Follows the bits that came from unwritten memory through a warp's registers. */
#include "interpreter/check/check.h"
#include "interpreter/simd.h"

static bool is_unread(const Warp *warp, Origin origin)
{
    size_t number = origin_culprit(origin) / MACHINE_MAX_BLOCK_THREADS;
    if (!number || number > warp->kernel->ops.count)
        return true;
    const Op *op = culprit_op(warp->kernel, origin_culprit(origin));
    return op->code == OP_FORGET || op->code == OP_UNSET;
}

/* An unset variable is blamed on the first operation that does more than move it. */
Taint taint_read_at(const Warp *warp, const Op *op, const Taints *taints, uint32_t lane,
                    uint32_t byte)
{
    Taint taint = { taints->bits.lanes[lane], taints->origins.lanes[lane] };
    OriginKind kind = origin_kind(taint.origin);
    if (!is_unread(warp, taint.origin) || (kind == ORIGIN_UNSET && op->code <= OP_MOVE64))
        return taint;
    UnwrittenRead read = { .origin = origin_of(kind, culprit_of(warp, op, lane)),
                           .unread = origin_culprit(taint.origin),
                           .detail = kind == ORIGIN_ABSENT_LANE
                                         ? warp->stack[WARP_MEMBERS].lanes[lane]
                                         : byte };
    unwritten_remember(warp, read);
    return (Taint){ taint.bits, read.origin };
}

Taint taint_read(const Warp *warp, const Op *op, const Taints *taints, uint32_t lane)
{
    if (!taints || !taints->bits.lanes[lane])
        return (Taint){ 0 };
    return taint_read_at(warp, op, taints, lane, first_lane(taints->bits.lanes[lane]) / 8);
}

void taint_forget(Taints *taints, size_t rows, uint32_t lanes, Origin origin)
{
    for (size_t row = 0; row < rows; row++) {
        Origin of_row = origin + (uint32_t)MIN(row, UNKNOWN_ROW);
        if (lanes == ALL_LANES) {
            row_fill(&taints[row].bits, UINT32_MAX);
            row_fill(&taints[row].origins, of_row);
        } else {
            row_fill_lanes(&taints[row].bits, UINT32_MAX, lanes);
            row_fill_lanes(&taints[row].origins, of_row, lanes);
        }
    }
}

static Origin unread_origin(const Warp *warp, const Op *op, OriginKind kind)
{
    return origin_of(kind,
                     (uint32_t)(op - warp->kernel->ops.items + 1) * MACHINE_MAX_BLOCK_THREADS);
}

/* Marks a local variable as unwritten. a: its first row. The immediate is its number of rows. */
const Op *run_forget(Warp *warp, const Op *op)
{
    taint_forget(taints_of(warp, op, SOURCE_A), (size_t)op->immediate, warp->active,
                 unread_origin(warp, op, ORIGIN_LOCAL));
    return op + 1;
}

/* Marks the result as not yet set. The immediate is its number among the PTX registers. */
const Op *run_unset(Warp *warp, const Op *op)
{
    taint_forget(taints_of(warp, op, RESULT), op->rows[RESULT], warp->active,
                 unread_origin(warp, op, ORIGIN_UNSET));
    return op + 1;
}

/* No race can be the cause of a value that is not from shared or global memory, so that stops the
 * block at once, before a wrong address can make a race. */
void taint_note_use(Warp *warp, Taint taint)
{
    Checker *checker = checker_of(warp->block);
    if (!taint.bits || checker->misused || launch_check(warp)->is_built_in)
        return;
    checker->misused = taint.origin;
    if (origin_kind(taint.origin) != ORIGIN_MEMORY)
        worker_fail(warp->worker);
}

/* One lane of an operand of up to two rows. */
typedef struct {
    uint64_t value, tainted;
    Origin origin;
} TaintedValue;

static TaintedValue read_source(const Warp *warp, const Op *op, int operand, uint32_t lane)
{
    const Taints *taints = taints_of(warp, op, operand);
    TaintedValue source = { .value = op->rows[operand] ? read_lane(warp, op, operand, lane) : 0 };
    for (unsigned row = 0; taints && row < MIN(op->rows[operand], 2U); row++) {
        Taint taint = taint_read(warp, op, &taints[row], lane);
        source.tainted |= (uint64_t)taint.bits << 32 * row;
        source.origin = MAX(source.origin, taint.origin);
    }
    return source;
}

static uint64_t all_if(bool condition)
{
    return condition ? UINT64_MAX : 0;
}

static const Op *stop_here(UNUSED Warp *warp, const Op *op)
{
    return op;
}

/* For an operation that only moves bits about, the same operation moves their taints. */
static uint64_t move_like(Warp *warp, const Op *op, uint32_t lane, const uint64_t sources[3])
{
    LaneRow rows[OPERAND_COUNT][2] = { 0 };
    Op same = *op;
    same.kept_lanes = 0;
    same.then = stop_here;
    for (int i = 0; i < OPERAND_COUNT; i++) {
        same.banks[i] = BANK_BLOCK;
        same.offsets[i] = (uint32_t)i * sizeof rows[i];
        if (i != RESULT)
            write_wide(rows[i], lane, sources[i - SOURCE_A]);
    }
    char *bank = warp->banks[BANK_BLOCK];
    warp->banks[BANK_BLOCK] = warp->result_banks[BANK_BLOCK] = (char *)rows;
    same.run(warp, &same);
    warp->banks[BANK_BLOCK] = bank;
    return read_wide(rows[RESULT], lane);
}

static uint64_t tainted_result(Warp *warp, const Op *op, uint32_t lane, TaintedValue a,
                               TaintedValue b, TaintedValue c)
{
    uint64_t any = a.tainted | b.tainted | c.tainted;
    switch (op->code) {
    case OP_MOVE:
    case OP_MOVE64:
    case OP_XOR:
    case OP_XOR64:
        return any;
    case OP_AND:
    case OP_AND64:
        return any & (a.value | a.tainted) & (b.value | b.tainted);
    case OP_OR:
    case OP_OR64:
        return any & (~a.value | a.tainted) & (~b.value | b.tainted);
    case OP_JOIN:
    case OP_SIGN_EXTEND:
    case OP_EXTRACT_U:
    case OP_EXTRACT_S:
    case OP_INSERT:
    case OP_SELECT:
    case OP_SELECT64:
    case OP_SHL_BY:
    case OP_SHL64_BY:
    case OP_FUNNEL_RIGHT:
    case OP_PERMUTE:
        return all_if(c.tainted) |
               move_like(warp, op, lane, (uint64_t[]){ a.tainted, b.tainted, c.value });
    case OP_SHL:
    case OP_SHL64:
    case OP_SHR_U:
    case OP_SHR_S:
    case OP_SHR_U64:
    case OP_SHR_S64:
    case OP_FIELD_U:
    case OP_FIELD_S:
        return all_if(b.tainted | c.tainted) |
               move_like(warp, op, lane, (uint64_t[]){ a.tainted, b.value, c.value });
    case OP_F16_TO_F32:
        return all_if(any & UINT16_MAX);
    case OP_ADD:
    case OP_SUB:
        return any | -any; /* carries go only upward */
    default:
        return all_if(any);
    }
}

static ALWAYS_INLINE uint32_t find_tainted(const Warp *warp, const Op *op, int operand)
{
    const Taints *taints = taints_of(warp, op, operand);
    uint32_t lanes = 0;
    for (unsigned row = 0; taints && row < op->rows[operand]; row++)
        if (!row_is_all(&taints[row].bits, 0))
            lanes |= ~row_lanes_equal(&taints[row].bits, 0);
    return lanes & warp->active;
}

uint32_t tainted_lanes(const Warp *warp, const Op *op, int operand)
{
    return find_tainted(warp, op, operand);
}

static __attribute__((noinline)) void pass_taints_on(Warp *warp, const Op *op, uint32_t lanes)
{
    Taints *taints = taints_of(warp, op, RESULT);
    FOR_EACH_BIT (lane, lanes) {
        TaintedValue a = read_source(warp, op, SOURCE_A, lane);
        TaintedValue b = read_source(warp, op, SOURCE_B, lane);
        TaintedValue c = read_source(warp, op, SOURCE_C, lane);
        uint64_t bits = tainted_result(warp, op, lane, a, b, c);
        Origin origin = a.origin ? a.origin : b.origin ? b.origin : c.origin;
        for (unsigned row = 0; row < op->rows[RESULT]; row++)
            taint_write(&taints[row], lane, (Taint){ (uint32_t)(bits >> 32 * row), origin });
    }
}

/* Inactive lanes keep nothing in the scratch bank, so there the whole row may be cleared. */
static ALWAYS_INLINE void clear_result(const Warp *warp, const Op *op, uint32_t lanes)
{
    Taints *taints = taints_of(warp, op, RESULT);
    bool is_whole = lanes == warp->active && !(warp->inactive & op->kept_lanes);
    for (unsigned row = 0; taints && row < op->rows[RESULT]; row++) {
        if (is_whole)
            row_fill(&taints[row].bits, 0);
        else if (!row_is_all(&taints[row].bits, 0))
            row_fill_lanes(&taints[row].bits, 0, lanes);
    }
}

static void offer_taints(Warp *warp, const Op *op)
{
    uint32_t lanes = find_tainted(warp, op, SOURCE_A);
    for (int row = WARP_ANSWER; row <= WARP_OFFER; row++)
        if (!row_is_all(&stack_taints(warp, row)->bits, 0))
            row_fill_lanes(&stack_taints(warp, row)->bits, 0, warp->active);
    FOR_EACH_BIT (lane, lanes) {
        Taint taint = taint_read(warp, op, taints_of(warp, op, SOURCE_A), lane);
        taint_write(stack_taints(warp, WARP_OFFER), lane, taint);
        taint_write(stack_taints(warp, WARP_ANSWER), lane, taint);
    }
}

/* A shuffle's result has its source lane's taint, and a reduction's has any lane's. In other
 * collectives, a lane keeps its own. */
void taint_collective(Warp *warp, CollectiveKind kind, uint32_t lanes, uint32_t group,
                      const LaneRow *details)
{
    Taints *to = stack_taints(warp, WARP_ANSWER);
    const Taints *from = stack_taints(warp, WARP_OFFER);
    uint32_t tainted = group & ~row_lanes_equal(&from->bits, 0);
    if (kind == COLLECTIVE_REDUCE && tainted) {
        row_fill_lanes(&to->bits, UINT32_MAX, lanes);
        row_fill_lanes(&to->origins, from->origins.lanes[first_lane(tainted)], lanes);
    }
    if (kind != COLLECTIVE_SHUFFLE || (!tainted && group == ALL_LANES))
        return;
    shuffle(&to->bits, &from->bits, details, lanes, group);
    shuffle(&to->origins, &from->origins, details, lanes, group);
    FOR_EACH_BIT (lane, launch_check(warp)->is_built_in ? 0 : lanes)
        if (!(group >> details->lanes[lane] % LANES & 1))
            taint_write(
                to, lane,
                (Taint){ UINT32_MAX, origin_of(ORIGIN_ABSENT_LANE, details->lanes[lane] % LANES) });
}

static __attribute__((noinline)) void taint_special(Warp *warp, const Op *op)
{
    /* A tainted address, callee or predicate has an effect at once. */
    bool steers =
        op->access.size || op->code == OP_CALL || operation_info[op->code].flow == FLOW_BRANCHES;
    uint32_t lanes = steers ? find_tainted(warp, op, SOURCE_A) : 0;
    if (lanes)
        taint_note_use(
            warp, (Taint){ UINT32_MAX, read_source(warp, op, SOURCE_A, first_lane(lanes)).origin });
    if (op->code == OP_COLLECTIVE)
        offer_taints(warp, op);
    else if (op->code == OP_BARRIER)
        row_fill_lanes(&stack_taints(warp, WARP_ANSWER)->bits, 0, warp->active);
    else
        clear_result(warp, op, warp->active);
}

void taint_operation(Warp *warp, const Op *op)
{
    if (op->code >= OP_BRANCH_IF) {
        taint_special(warp, op);
        return;
    }
    uint32_t lanes = find_tainted(warp, op, SOURCE_A) | find_tainted(warp, op, SOURCE_B) |
                     find_tainted(warp, op, SOURCE_C);
    if (lanes)
        pass_taints_on(warp, op, lanes);
    clear_result(warp, op, warp->active & ~lanes);
}
