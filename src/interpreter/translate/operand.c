/* Emits the steps that read and write an instruction's operands. */
#include "interpreter/translate/translator.h"

IrValue register_value(Translator *t, uint32_t index, PtxType type)
{
    Register *named = &t->function.registers[index];
    if (named->depot)
        return depot_address(t, named->depot);
    if (!named->value.rows) {
        named->value = new_register(t, rows_of(type));
        /* The register outlives this instruction, so move() must not treat it as a temporary. */
        t->first_temporary = named->value.id + 1;
    }
    return named->value;
}

static IrValue operand_value(Translator *t, const PtxOperand *operand, PtxType type)
{
    switch (operand->kind) {
    case PTX_OPERAND_REGISTER:
        return register_value(t, operand->index, operand->type);
    case PTX_OPERAND_SYMBOL:
        return symbol_address(t, operand);
    case PTX_OPERAND_NAME:
        return special_register(t, operand->text);
    case PTX_OPERAND_CONSTANT:
        if (type == PTX_PRED)
            return word(t, operand->constant.bits ? UINT32_MAX : 0);
        return literal(t, ptx_constant_as(operand->constant, type), rows_of(type));
    default:
        fail(t, "an operand is missing, or of the wrong kind");
    }
}

/* Only the video instructions may have operands such as `-a` and `a.b0`, which video.c handles. */
static void refuse_decorations(Translator *t, const PtxOperand *operand, PtxType type)
{
    if (operand->is_negated && type != PTX_PRED && !bytes_are(t->mnemonic, "vmad"))
        fail(t, "an operand cannot be negated");
    if (operand->kind == PTX_OPERAND_REGISTER && operand->text.size &&
        !bytes_start_with(t->mnemonic, "v"))
        fail(t, "an operand cannot have the suffix .%.*s", PTX_TEXT_ARGUMENTS(operand->text));
}

IrValue read_operand(Translator *t, const PtxOperand *operand, PtxType type)
{
    if (operand->kind == PTX_OPERAND_LIST && operand->count == 1)
        operand = operand->items;
    refuse_decorations(t, operand, type);
    IrValue value = operand_value(t, operand, type);
    if (value.rows < rows_of(type))
        fail(t, "an operand has the wrong size");
    value.rows = (uint8_t)rows_of(type);
    if (operand->kind != PTX_OPERAND_CONSTANT && operand->constant.bits)
        value = integer_add(t, value, literal(t, operand->constant.bits, value.rows));
    if (operand->is_negated && type == PTX_PRED)
        value = invert(t, value);
    return value;
}

IrValue source(Translator *t, size_t index, PtxType type)
{
    IrValue value = read_operand(t, operand(t, index), type);
    return extract(t, value, 0, bits_of(type), is_signed(type));
}

static bool is_invariant(IrValue value)
{
    return value.bank == BANK_CONSTANT || value.bank == BANK_BLOCK || value.bank == BANK_THREAD;
}

/* Whether the register has become an alias of the depot or of an invariant value. */
static bool is_alias(const Translator *t, const PtxOperand *operand)
{
    const Register *named = &t->function.registers[operand->index];
    return named->depot || (named->value.rows && is_invariant(named->value));
}

void write_operand(Translator *t, const PtxOperand *operand, IrValue value, PtxType type)
{
    if (operand->kind == PTX_OPERAND_NONE)
        return;
    if (operand->kind != PTX_OPERAND_REGISTER || is_alias(t, operand))
        fail(t, "the result must go to a register");
    value.rows = (uint8_t)MIN(value.rows, rows_of(type));
    if (bits_of(operand->type) > bits_of(type)) {
        value = extract(t, value, 0, bits_of(type), is_signed(type));
        if (rows_of(operand->type) == 2)
            value = widen(t, value, is_signed(type));
    }
    /* A register that is set once, to a value that never changes, becomes that value's alias. */
    Register *named = &t->function.registers[operand->index];
    if (named->definitions == 1 && !named->value.rows && is_invariant(value) &&
        value.rows == rows_of(operand->type)) {
        named->value = value;
        return;
    }
    if (!named->value.rows)
        named->value = new_register(t, rows_of(operand->type));
    move(t, named->value, value);
}

void result(Translator *t, IrValue value, PtxType type)
{
    write_operand(t, item(operand(t, 0), 0), value, type);
}

IrValue pack(Translator *t, const PtxOperand *list, PtxType type)
{
    size_t count = item_count(list);
    unsigned width = bits_of(type);
    if (count == 1)
        return read_operand(t, list, type);
    if (count == 2 && width == 32) {
        IrValue first = read_operand(t, item(list, 0), type);
        return EMIT(t, OP_JOIN, first, read_operand(t, item(list, 1), type));
    }
    IrValue packed = new_register(t, (uint32_t)divide_up(count * width, 32));
    for (unsigned i = 0; i < count; i++) {
        IrValue value = read_operand(t, item(list, i), type);
        IrValue place = part(packed, i * width / 32, rows_of(type));
        if (i * width % 32)
            value = EMIT_WITH(t, OP_INSERT, FIELD(i * width % 32, width), place, value);
        move(t, place, value);
    }
    return packed;
}

void unpack(Translator *t, const PtxOperand *list, IrValue packed, PtxType type)
{
    unsigned width = bits_of(type);
    if (item_count(list) * width > packed.rows * 32UL)
        fail(t, "an operand has the wrong size");
    /* `packed` is read more than once, so move() must not treat it as a temporary. */
    if (item_count(list) > 1)
        t->first_temporary = (uint32_t)t->function.virtual_rows.count;
    for (unsigned i = 0; i < item_count(list); i++) {
        IrValue value = part(packed, i * width / 32, rows_of(type));
        if (i * width % 32)
            value = extract(t, value, i * width % 32, width, false);
        write_operand(t, item(list, i), value, type);
    }
}
