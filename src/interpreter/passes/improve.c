/* Peephole optimisations, which rewrite the commonest sequences of steps into faster ones. */
#include "interpreter/passes/passes.h"

/* How many steps ahead an optimisation looks, and the most loads that are grouped. */
enum { LOOK_AHEAD = 96, MAX_GROUP = 16 };

static bool is_same_value(IrValue a, IrValue b)
{
    return a.bank == b.bank && a.id == b.id && a.row == b.row && a.rows == b.rows;
}

/* Outside virtual registers, any two values in the same bank are assumed to overlap. */
static bool may_overlap(IrValue a, IrValue b)
{
    return a.rows && b.rows && a.bank == b.bank && a.id == b.id;
}

static bool uses_value(const IrStep *step, IrValue value)
{
    for (int i = 0; i < OPERAND_COUNT; i++)
        if (may_overlap(step->operands[i], value))
            return true;
    return false;
}

/* Whether the step has no side effects and does not write to `input`. */
static bool preserves(const IrStep *step, IrValue input)
{
    bool is_pure = step->code < OP_BRANCH_IF ||
                   (step->code == OP_LOAD && !(step->access.flags & ACCESS_STRONG));
    return is_pure && !may_overlap(step->operands[RESULT], input);
}

/* Whether the step extends a word to 64 bits, and does nothing else. */
static bool only_widens(const Translator *t, const IrStep *step)
{
    IrValue top = step->operands[SOURCE_B];
    return step->code == OP_SIGN_EXTEND ||
           (step->code == OP_JOIN && top.is_literal && !literal_bits(t, top));
}

static bool is_written_once(IrValue value, const RegisterUses *uses)
{
    return value.bank == BANK_VIRTUAL && uses[value.id].writes == 1;
}

/* Whether the value changes only when `reader` is about to run, if it ever does. */
static bool changes_only_before(const Translator *t, IrValue value, const IrStep *reader,
                                const RegisterUses *uses)
{
    if (!is_written_once(value, uses))
        return value.bank <= BANK_THREAD;
    for (const IrStep *step = reader;
         step > t->function.steps.items && reader - step < LOOK_AHEAD;) {
        if (ends_run(--step))
            return false;
        if (may_overlap(step->operands[RESULT], value))
            return true;
    }
    return false;
}

/* Array indexing widens and scales an index, and then adds it to pointers. This turns each addition
 * into an INDEX operation on the unscaled index, which often leaves the scaling step unused. An
 * index of bytes is only widened. */
static void fuse_indexing(const Translator *t, IrStep *scaling, const IrStep *end,
                          RegisterUses *uses)
{
    IrValue scaled = scaling->operands[RESULT], index = scaling->operands[SOURCE_A];
    bool is_signed = scaling->code == OP_SHL_WIDE_S || scaling->code == OP_SIGN_EXTEND;
    if (scaled.bank != BANK_VIRTUAL || uses[scaled.id].writes != 1 || may_overlap(scaled, index))
        return;
    bool stays = t->mode != CODE_CHECKED && changes_only_before(t, index, scaling, uses);
    for (IrStep *step = scaling + 1; step < end && step - scaling < LOOK_AHEAD; step++) {
        if (step->code == OP_ADD64 && is_same_value(step->operands[SOURCE_B], scaled)) {
            step->code = is_signed ? OP_INDEX_S : OP_INDEX_U;
            step->operands[SOURCE_B] = index;
            step->immediate = scaling->immediate;
            uses[scaled.id].reads--;
        }
        if (!stays && !preserves(step, index))
            break;
    }
}

/* Some code widens an index in one step, and scales it in the next. This makes the second
 * step do both. */
static void fuse_widening(const Translator *t, const IrStep *widening, IrStep *next,
                          RegisterUses *uses)
{
    IrValue wide = widening->operands[RESULT];
    bool is_signed = widening->code == OP_SIGN_EXTEND;
    if (!only_widens(t, widening) || next->code != OP_SHL64_BY || wide.bank != BANK_VIRTUAL ||
        !is_same_value(next->operands[SOURCE_A], wide) ||
        may_overlap(wide, widening->operands[SOURCE_A]))
        return;
    next->code = is_signed ? OP_SHL_WIDE_S : OP_SHL_WIDE_U;
    next->operands[SOURCE_A] = widening->operands[SOURCE_A];
    uses[wide.id].reads--;
}

static bool is_unread(const IrStep *step, const RegisterUses *uses)
{
    IrValue result = step->operands[RESULT];
    return step->code < OP_BRANCH_IF && result.bank == BANK_VIRTUAL && !uses[result.id].reads;
}

static bool is_plain_word_load(const IrStep *step)
{
    return step->code == OP_LOAD && step->access.size == 4 && !step->access.flags &&
           step->immediate == (int32_t)step->immediate &&
           step->operands[RESULT].bank == BANK_VIRTUAL;
}

static bool can_hoist(const IrStep *load, const IrStep *to)
{
    for (const IrStep *passed = to; passed < load; passed++)
        if (uses_value(passed, load->operands[RESULT]))
            return false;
    return true;
}

/* Unrolled loops load many words at constant offsets from one register. This moves such loads next
 * to each other, so that one handler examines the addresses once for all of them. Returns the last
 * load of the group. */
static IrStep *gather_loads(IrStep *first, const IrStep *end)
{
    IrValue address = first->operands[SOURCE_A];
    IrStep *last = first;
    for (IrStep *step = first + 1; step < end && step - first < LOOK_AHEAD &&
                                   last - first + 1 < MAX_GROUP && preserves(step, address);
         step++) {
        if (!is_plain_word_load(step) || !is_same_value(step->operands[SOURCE_A], address) ||
            !can_hoist(step, last + 1))
            continue;
        IrStep load = *step;
        last->access.flags |= ACCESS_FOLLOWED;
        last++;
        memmove(last + 1, last, (size_t)(step - last) * sizeof *step);
        *last = load;
    }
    return last;
}

static bool exposes_nan(IrValue value, const RegisterUses *uses)
{
    return value.bank != BANK_VIRTUAL || uses[value.id].exposes_nan;
}

/* Spreads `exposes_nan` from results to their sources. Returns true if it marks a new register. */
static bool find_exposed_nans(const IrFunction *function, RegisterUses *uses)
{
    bool has_found = false;
    for (size_t i = function->steps.count; i-- > 0;) {
        const IrStep *step = &function->steps.items[i];
        if (step->code == OP_MOVE
                ? !exposes_nan(step->operands[RESULT], uses)
                : operation_info[step->code].reads_f32 && step->code != OP_F32_TO_F64)
            continue;
        for (int j = SOURCE_A; j < OPERAND_COUNT; j++) {
            if (!exposes_nan(step->operands[j], uses)) {
                uses[step->operands[j].id].exposes_nan = true;
                has_found = true;
            }
        }
    }
    return has_found;
}

/* Replacing a NaN with the GPU's canonical one doubles the cost of an addition. It is skipped where
 * only other float arithmetic reads the result. */
static void skip_canonical_nans(IrFunction *function, RegisterUses *uses)
{
    enum { MAX_SWEEPS = 8 };
    static const Opcode quicker[OP_COUNT] = { [OP_ADD_F32] = OP_ADD_ANY_NAN,
                                              [OP_SUB_F32] = OP_SUB_ANY_NAN,
                                              [OP_MUL_F32] = OP_MUL_ANY_NAN,
                                              [OP_FMA_F32] = OP_FMA_ANY_NAN };
    for (int sweep = 1; find_exposed_nans(function, uses); sweep++)
        if (sweep == MAX_SWEEPS)
            return;
    for (size_t i = 0; i < function->steps.count; i++) {
        IrStep *step = &function->steps.items[i];
        if (quicker[step->code] && !exposes_nan(step->operands[RESULT], uses))
            step->code = quicker[step->code];
    }
}

/* Moves the comparison that decides a branch past the moves at the end of a loop's body, so that it
 * comes right before the branch and one handler can do both. */
static void sink_test(IrStep *branch, const IrStep *first)
{
    IrValue predicate = branch->operands[SOURCE_A];
    IrStep *test = branch - 1;
    while (test > first && branch - test < MAX_GROUP && test->code < OP_BRANCH_IF &&
           !uses_value(test, predicate))
        test--;
    if (test->code >= OP_BRANCH_IF || !is_same_value(test->operands[RESULT], predicate))
        return;
    for (const IrStep *passed = test + 1; passed < branch; passed++)
        if (passed->code > OP_MOVE64 || uses_value(test, passed->operands[RESULT]))
            return;
    IrStep sunk = *test;
    memmove(test, test + 1, (size_t)(branch - test - 1) * sizeof *test);
    branch[-1] = sunk;
}

static bool reads_value(const IrStep *step, IrValue value)
{
    return may_overlap(step->operands[SOURCE_A], value) ||
           may_overlap(step->operands[SOURCE_B], value) ||
           may_overlap(step->operands[SOURCE_C], value);
}

/* Finds the latest arithmetic whose result only `reader` reads, and moves it to just before that
 * step, where its handler can pass the result on without writing it (see vector/dispatch.h). */
static void sink_source(IrStep *reader, const IrStep *first, const RegisterUses *uses)
{
    for (IrStep *step = reader; step > first && reader - step < MAX_GROUP;) {
        step--;
        IrValue value = step->operands[RESULT];
        if (!preserves(step, (IrValue){ 0 }))
            return;
        if (step->code == OP_LOAD || !is_written_once(value, uses) || uses[value.id].reads != 1 ||
            !reads_value(reader, value))
            continue;
        for (const IrStep *passed = step + 1; passed < reader; passed++)
            if (uses_value(step, passed->operands[RESULT]))
                return;
        IrStep sunk = *step;
        memmove(step, step + 1, (size_t)(reader - step - 1) * sizeof *step);
        reader[-1] = sunk;
        return;
    }
}

void improve_steps(Translator *t)
{
    RegisterUses *uses = count_uses(t);
    IrStep *steps = t->function.steps.items, *end = steps + t->function.steps.count, *kept = steps;
    for (IrStep *step = steps; step < end; step++) {
        if (step + 1 < end)
            fuse_widening(t, step, step + 1, uses);
        if (step->code == OP_SHL_WIDE_S || step->code == OP_SHL_WIDE_U ||
            (t->mode != CODE_CHECKED && only_widens(t, step)))
            fuse_indexing(t, step, end, uses);
    }
    for (const IrStep *step = steps; step < end; step++)
        if (!is_unread(step, uses))
            *kept++ = *step;
    t->function.steps.count = (size_t)(kept - steps);
    /* The rest reorders steps, which would change what the checker reports first. */
    if (t->mode == CODE_CHECKED)
        return;
    for (IrStep *step = steps; step < kept; step++) {
        if (is_plain_word_load(step))
            step = gather_loads(step, kept);
        else if (operation_info[step->code].flow == FLOW_BRANCHES)
            sink_test(step, steps);
    }
    uses = count_uses(t); /* the steps above leave the counts of reads inexact */
    for (IrStep *step = kept - 1; step > steps; step--)
        if (step->code < OP_BRANCH_IF)
            sink_source(step, steps, uses);
    skip_canonical_nans(&t->function, uses);
}
