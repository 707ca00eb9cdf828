/* Follows the bits that came from unwritten memory through a warp's registers. */
#include "interpreter/check/check.h"
#include "interpreter/simd.h"

Taints *taints_of(const Warp *warp, const Op *op, int operand)
{
    const LaneRow *rows = operand_rows(warp, op, operand);
    if (op->banks[operand] == BANK_SCRATCH)
        return (Taints *)warp->worker->scratch_shadow + (rows - warp->worker->scratch);
    return op->banks[operand] > BANK_SCRATCH ? stack_taints(warp, (size_t)(rows - warp->stack))
                                             : NULL;
}

Taint taint_read(const Warp *warp, const Op *op, const Taints *taints, uint32_t lane)
{
    if (!taints || !taints->bits.lanes[lane])
        return (Taint){ 0 };
    Culprit origin = taints->origins.lanes[lane];
    return (Taint){ taints->bits.lanes[lane],
                    origin ? origin : culprit_of(warp, op, lane) | ORIGIN_IS_LOCAL };
}

void taint_forget(Taints *taints, size_t rows, uint32_t lanes)
{
    for (size_t row = 0; row < rows; row++) {
        row_fill_lanes(&taints[row].bits, UINT32_MAX, lanes);
        row_fill_lanes(&taints[row].origins, 0, lanes);
    }
}

/* Marks a local variable as unwritten. a: its first row. The immediate is its number of rows. */
const Op *run_forget(Warp *warp, const Op *op)
{
    taint_forget(taints_of(warp, op, SOURCE_A), (size_t)op->immediate, warp->active);
    return op + 1;
}

void taint_note_use(Warp *warp, Taint taint)
{
    Checker *checker = checker_of(warp->block);
    if (taint.bits && !checker->misused)
        checker->misused = taint.origin;
}

/* One lane of an operand of up to two rows. */
typedef struct {
    uint64_t value, tainted;
    Culprit origin;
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

/* For an operation that only moves bits about, the same operation moves their taints. */
static uint64_t move_like(Warp *warp, const Op *op, uint32_t lane, const uint64_t sources[3])
{
    LaneRow rows[OPERAND_COUNT][2] = { 0 };
    Op same = *op;
    same.kept_lanes = 0;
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

static uint32_t tainted_lanes(const Warp *warp, const Op *op, int operand)
{
    const Taints *taints = taints_of(warp, op, operand);
    uint32_t lanes = 0;
    for (unsigned row = 0; taints && row < op->rows[operand]; row++)
        lanes |= ~row_lanes_equal(&taints[row].bits, 0);
    return lanes & warp->active;
}

static void pass_taints_on(Warp *warp, const Op *op)
{
    Taints *taints = taints_of(warp, op, RESULT);
    uint32_t lanes = 0;
    for (int i = SOURCE_A; i < OPERAND_COUNT && op->code < OP_BRANCH_IF; i++)
        lanes |= tainted_lanes(warp, op, i);
    FOR_EACH_BIT (lane, lanes) {
        TaintedValue a = read_source(warp, op, SOURCE_A, lane);
        TaintedValue b = read_source(warp, op, SOURCE_B, lane);
        TaintedValue c = read_source(warp, op, SOURCE_C, lane);
        uint64_t bits = tainted_result(warp, op, lane, a, b, c);
        Culprit origin = a.origin ? a.origin : b.origin ? b.origin : c.origin;
        for (unsigned row = 0; row < op->rows[RESULT]; row++)
            taint_write(&taints[row], lane, (Taint){ (uint32_t)(bits >> 32 * row), origin });
    }
    for (unsigned row = 0; row < op->rows[RESULT]; row++)
        row_fill_lanes(&taints[row].bits, 0, warp->active & ~lanes);
}

/* A shuffle's result has its source lane's taint. In other collectives, a lane keeps its own. */
static void offer_taints(Warp *warp, const Op *op)
{
    FOR_EACH_BIT (lane, warp->active) {
        Taint taint = taint_read(warp, op, taints_of(warp, op, SOURCE_A), lane);
        taint_write(stack_taints(warp, WARP_OFFER), lane, taint);
        taint_write(stack_taints(warp, WARP_ANSWER), lane, taint);
    }
}

void taint_operation(Warp *warp, const Op *op)
{
    /* A tainted address, callee or predicate has an effect at once. */
    bool steers =
        op->access.size || op->code == OP_CALL || operation_info[op->code].flow == FLOW_BRANCHES;
    uint32_t lanes = steers ? tainted_lanes(warp, op, SOURCE_A) : 0;
    if (lanes)
        taint_note_use(
            warp, (Taint){ UINT32_MAX, read_source(warp, op, SOURCE_A, first_lane(lanes)).origin });
    if (op->code == OP_COLLECTIVE)
        offer_taints(warp, op);
    else if (op->code == OP_BARRIER)
        row_fill_lanes(&stack_taints(warp, WARP_ANSWER)->bits, 0, warp->active);
    else if (op->rows[RESULT])
        pass_taints_on(warp, op);
}
