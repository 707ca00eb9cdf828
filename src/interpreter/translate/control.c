/* Translates branches, exit and trap, and ignores hints. */
#include "interpreter/translate/translator.h"

static uint32_t label_of(Translator *t, const PtxOperand *name)
{
    const uint32_t *targets = t->function.body.targets.items;
    if (name->kind != PTX_OPERAND_NAME || targets[name->index] == PTX_NO_TARGET)
        fail(t, "there is no label %.*s",
             PTX_TEXT_ARGUMENTS(name->text.size ? name->text : t->mnemonic));
    return targets[name->index];
}

static void translate_bra(Translator *t, UNUSED int variant)
{
    take(t, "uni");
    uint32_t target = label_of(t, operand(t, 0));
    if (!t->instruction->guard) {
        emit_bare(t, OP_JUMP, target);
        return;
    }
    PtxOperand guard = *t->instruction->guard;
    Opcode code = guard.is_negated ? OP_BRANCH_UNLESS : OP_BRANCH_IF;
    guard.is_negated = false;
    EMIT_WITH(t, code, target, read_operand(t, &guard, PTX_PRED));
}

/* Emits a binary search that jumps to the target at `index`. */
static void branch_among(Translator *t, IrValue index, const PtxOperand *targets, uint32_t first,
                         uint32_t count)
{
    if (count == 1) {
        emit_bare(t, OP_JUMP, label_of(t, &targets[first]));
        return;
    }
    uint32_t half = count / 2, upper = new_label(t);
    EMIT_WITH(t, OP_BRANCH_UNLESS, upper, EMIT(t, OP_LESS_U, index, word(t, first + half)));
    branch_among(t, index, targets, first, half);
    emit_bare(t, OP_LABEL, upper);
    branch_among(t, index, targets, first + half, count - half);
}

static void translate_brx(Translator *t, UNUSED int variant)
{
    take(t, "uni");
    require_choice(t, "idx");
    const PtxBody *body = &t->function.body;
    uint32_t at = label_of(t, operand(t, 1));
    const PtxInstruction *table =
        at < body->instructions.count ? &body->instructions.items[at] : NULL;
    if (!table || !bytes_are(table->opcode, ".branchtargets") || !table->operand_count)
        fail(t, "the label does not name a .branchtargets list");
    branch_among(t, source(t, 0, PTX_U32), table->operands, 0, (uint32_t)table->operand_count);
}

static void translate_bare(Translator *t, int code)
{
    emit_bare(t, (Opcode)code, 0);
}

/* A hint changes no result, so it is dropped with all its modifiers. */
static void translate_nothing(Translator *t, UNUSED int variant)
{
    t->modifier_count = 0;
}

const InstructionRule control_rules[] = {
    { "bra", translate_bra, 0 },
    { "brx", translate_brx, 0 },
    { "exit", translate_bare, OP_EXIT },
    { "trap", translate_bare, OP_TRAP },
    { "brkpt", translate_bare, OP_TRAP },
    { "nanosleep", translate_bare, OP_SLEEP },
    { "prefetch", translate_nothing, 0 },
    { "prefetchu", translate_nothing, 0 },
    { "applypriority", translate_nothing, 0 },
    { "discard", translate_nothing, 0 },
    { "createpolicy", translate_nothing, 0 },
    { "pmevent", translate_nothing, 0 },
    { NULL, NULL, 0 },
};
