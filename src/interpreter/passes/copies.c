/* Removes the moves that PTX is full of, and the steps whose results nothing reads. */
#include "interpreter/passes/passes.h"

enum { LOOK_BACK = 96 }; /* in steps */

RegisterUses *count_uses(Translator *t)
{
    RegisterUses *uses = scratch_alloc(t, t->function.virtual_rows.count, sizeof *uses);
    for (size_t i = 0; i < t->function.steps.count; i++) {
        const IrValue *operands = t->function.steps.items[i].operands;
        for (int j = 0; j < OPERAND_COUNT; j++) {
            if (operands[j].bank == BANK_VIRTUAL) {
                uses[operands[j].id].writes += j == RESULT;
                uses[operands[j].id].reads += j != RESULT;
            }
        }
    }
    return uses;
}

/* Returns the only step that writes the value's register, if the pass has come to it. */
static IrStep *only_writer(IrValue value, const RegisterUses *uses)
{
    return value.bank == BANK_VIRTUAL && uses[value.id].writes == 1 ? uses[value.id].writer : NULL;
}

static bool is_whole_register(const Translator *t, IrValue value)
{
    return value.bank == BANK_VIRTUAL && value.rows == t->function.virtual_rows.items[value.id];
}

/* How many of the result's low bits may be set. */
static unsigned significant_bits(const IrStep *step)
{
    if (step->code == OP_LOAD)
        return MIN(8U * step->access.size, 32);
    return step->code == OP_EXTRACT_U ? 32 - (unsigned)FIELD_OUTSIDE(step->immediate) : 32;
}

/* To extend a value whose upper bits are already zeros is only to copy it. */
static void skip_extension(IrStep *step, const RegisterUses *uses)
{
    const IrStep *writer = only_writer(step->operands[SOURCE_A], uses);
    if (!writer || (step->code != OP_EXTRACT_U && step->code != OP_EXTRACT_S))
        return;
    unsigned width = 32 - (unsigned)FIELD_OUTSIDE(step->immediate);
    if (step->immediate == FIELD(0, width) &&
        significant_bits(writer) + (step->code == OP_EXTRACT_S) <= width) {
        step->code = OP_MOVE;
        step->immediate = 0;
    }
}

static void read_originals(IrStep *step, RegisterUses *uses)
{
    for (int i = SOURCE_A; i < OPERAND_COUNT; i++) {
        IrValue *value = &step->operands[i];
        if (value->bank == BANK_VIRTUAL && uses[value->id].original.rows)
            *value = part(uses[value->id].original, value->row, value->rows);
        if (value->bank == BANK_VIRTUAL)
            uses[value->id].last_reader = step;
    }
}

/* Makes the readers of a copy read its original. That is safe if each is written by one step, those
 * two steps always run together, and nothing reads the copy in between. */
static void skip_copies(Translator *t)
{
    RegisterUses *uses = count_uses(t);
    IrStep *steps = t->function.steps.items, *end = steps + t->function.steps.count, *run = steps;
    for (IrStep *step = steps; step < end; step++) {
        read_originals(step, uses);
        skip_extension(step, uses);
        IrValue to = step->operands[RESULT], from = step->operands[SOURCE_A];
        const IrStep *writer = only_writer(from, uses);
        if (step->code <= OP_MOVE64 && writer && writer >= run && is_whole_register(t, to) &&
            uses[to.id].writes == 1 &&
            (!uses[to.id].last_reader || uses[to.id].last_reader < writer))
            uses[to.id].original = from;
        if (to.bank == BANK_VIRTUAL)
            uses[to.id].writer = step;
        run = ends_run(step) ? step + 1 : run;
    }
    /* In a loop, a reader may come before the copy. */
    for (IrStep *step = steps; step < end; step++)
        read_originals(step, uses);
}

static bool touches(const IrStep *step, IrValue value)
{
    for (const IrValue *own = step->operands; own < step->operands + OPERAND_COUNT; own++)
        if (own->bank == BANK_VIRTUAL && own->id == value.id && own->row < value.row + value.rows &&
            value.row < own->row + own->rows)
            return true;
    return false;
}

static bool may_write_earlier(const IrStep *move, const IrStep *writer)
{
    for (const IrStep *passed = writer + 1; passed < move; passed++)
        if (ends_run(passed) || touches(passed, move->operands[RESULT]))
            return false;
    return true;
}

/* Where arithmetic computes a value only for a move, makes it write to the move's destination. */
static void write_in_place(Translator *t)
{
    RegisterUses *uses = count_uses(t);
    IrStep *steps = t->function.steps.items, *end = steps + t->function.steps.count, *kept = steps;
    for (const IrStep *step = steps; step < end; step++) {
        *kept = *step;
        IrValue to = kept->operands[RESULT], from = kept->operands[SOURCE_A];
        IrStep *writer = kept->code <= OP_MOVE64 ? only_writer(from, uses) : NULL;
        if (writer && writer->code < OP_BRANCH_IF && to.bank == BANK_VIRTUAL &&
            uses[from.id].reads == 1 && is_whole_register(t, from) &&
            writer->operands[RESULT].rows == from.rows && kept - writer < LOOK_BACK &&
            may_write_earlier(kept, writer))
            writer->operands[RESULT] = to;
        else
            writer = kept++;
        if (to.bank == BANK_VIRTUAL)
            uses[to.id].writer = writer;
    }
    t->function.steps.count = (size_t)(kept - steps);
}

static void remove_unread_steps(Translator *t)
{
    RegisterUses *uses = count_uses(t);
    IrStep *steps = t->function.steps.items, *end = steps + t->function.steps.count, *kept = end;
    for (size_t at = t->function.steps.count; at-- > 0;) {
        const IrStep *step = &steps[at];
        IrValue result = step->operands[RESULT];
        if (step->code >= OP_BRANCH_IF || result.bank != BANK_VIRTUAL || uses[result.id].reads) {
            *--kept = *step;
            continue;
        }
        for (int i = SOURCE_A; i < OPERAND_COUNT; i++)
            if (step->operands[i].bank == BANK_VIRTUAL)
                uses[step->operands[i].id].reads--;
    }
    t->function.steps.count = (size_t)(end - kept);
    memmove(steps, kept, t->function.steps.count * sizeof *steps);
}

void remove_copies(Translator *t)
{
    skip_copies(t);
    remove_unread_steps(t);
    write_in_place(t);
}
