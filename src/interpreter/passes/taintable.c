/* Finds the operands that may hold a value from unwritten memory. Most do not, such as indices that
 * come from threadIdx and the arguments, and the checker need not see operations on those. */
#include "interpreter/passes/passes.h"

/* A node of a linked list of the registers that are computed from one register. */
typedef struct Dependent {
    uint32_t id;
    struct Dependent *next;
} Dependent;

typedef struct {
    bool *is_taintable;
    uint32_t *stack; /* registers whose dependents have yet to be marked */
    uint32_t depth;
} Marking;

static void mark(Marking *marking, uint32_t id)
{
    if (!marking->is_taintable[id])
        marking->stack[marking->depth++] = id;
    marking->is_taintable[id] = true;
}

/* Variables and the rows that pass between functions are not followed, so all of them count. */
static bool is_taintable(const Marking *marking, IrValue value)
{
    return value.rows &&
           (value.bank == BANK_VIRTUAL ? marking->is_taintable[value.id] : value.bank >= BANK_WARP);
}

static bool brings_taints(Opcode code)
{
    return code == OP_LOAD || code == OP_ATOMIC || code == OP_MMA || code == OP_UNSET;
}

static void note_step(Translator *t, const IrStep *step, Marking *marking, Dependent **dependents)
{
    IrValue result = step->operands[RESULT];
    if (result.bank != BANK_VIRTUAL || !result.rows)
        return;
    if (brings_taints(step->code))
        mark(marking, result.id);
    for (int i = SOURCE_A; i < OPERAND_COUNT && step->code < OP_BRANCH_IF; i++) {
        IrValue source = step->operands[i];
        if (is_taintable(marking, source)) {
            mark(marking, result.id);
        } else if (source.bank == BANK_VIRTUAL && source.rows) {
            Dependent *dependent = scratch_alloc(t, 1, sizeof *dependent);
            *dependent = (Dependent){ result.id, dependents[source.id] };
            dependents[source.id] = dependent;
        }
    }
}

void find_taintable_operands(Translator *t)
{
    size_t count = t->function.virtual_rows.count;
    Marking marking = { scratch_alloc(t, count, sizeof(bool)),
                        scratch_alloc(t, count, sizeof(uint32_t)), 0 };
    Dependent **dependents = (Dependent **)scratch_alloc(t, count, sizeof(Dependent *));
    IrStep *steps = t->function.steps.items, *end = steps + t->function.steps.count;
    for (const IrStep *step = steps; step < end; step++)
        note_step(t, step, &marking, dependents);
    while (marking.depth)
        for (Dependent *each = dependents[marking.stack[--marking.depth]]; each; each = each->next)
            mark(&marking, each->id);
    for (IrStep *step = steps; step < end; step++)
        for (int i = 0; i < OPERAND_COUNT; i++)
            step->taintable |= (uint8_t)(is_taintable(&marking, step->operands[i]) << i);
}
