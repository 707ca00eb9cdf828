/* Translates logic, shifts and bit-field instructions. */
#include "interpreter/translate/translator.h"

static PtxType bits_type(Translator *t)
{
    unsupported_if(t, !is_integer(t->types[0]) && t->types[0] != PTX_PRED);
    return t->types[0];
}

/* In the list of opcodes, the 64-bit form of a logic operation follows the 32-bit form. */
static IrValue logic(Translator *t, Opcode code, IrValue a, IrValue b)
{
    return EMIT(t, (Opcode)(code + (a.rows == 2)), a, b);
}

static void translate_logic(Translator *t, int code)
{
    PtxType type = bits_type(t);
    IrValue a = read_operand(t, operand(t, 1), type), b = read_operand(t, operand(t, 2), type);
    result(t, logic(t, (Opcode)code, a, b), type);
}

static void translate_not(Translator *t, UNUSED int variant)
{
    PtxType type = bits_type(t);
    result(t, invert(t, read_operand(t, operand(t, 1), type)), type);
}

static void translate_cnot(Translator *t, UNUSED int variant)
{
    PtxType type = bits_type(t);
    IrValue a = source(t, 1, type), zero = literal(t, 0, a.rows);
    IrValue is_zero = compare_integers(t, "eq", a, zero, false);
    result(t, choose_value(t, literal(t, 1, a.rows), zero, is_zero), type);
}

/* Evaluates a truth table of `count` inputs, by selecting between its halves on the first input. */
static IrValue look_up(Translator *t, unsigned table, const IrValue *inputs, unsigned count)
{
    unsigned half = (1U << count) / 2, mask = (1U << half) - 1;
    if (!count)
        return word(t, table & 1 ? UINT32_MAX : 0);
    IrValue if_clear = look_up(t, table & mask, inputs + 1, count - 1);
    if ((table >> half & mask) == (table & mask))
        return if_clear;
    return choose_value(t, look_up(t, table >> half & mask, inputs + 1, count - 1), if_clear,
                        *inputs);
}

/* lop3 d, a, b, c, table; lop3.and d|p, a, b, c, table, q, and likewise .or */
static void translate_lop3(Translator *t, UNUSED int variant)
{
    IrValue inputs[] = { source(t, 1, PTX_B32), source(t, 2, PTX_B32), source(t, 3, PTX_B32) };
    if (operand(t, 4)->kind != PTX_OPERAND_CONSTANT)
        fail(t, "the truth table must be a constant");
    IrValue value = look_up(t, operand(t, 4)->constant.bits & 0xff, inputs, 3);
    int combiner = take_choice(t, "and or");
    if (combiner >= 0) {
        IrValue is_set = compare_integers(t, "ne", value, word(t, 0), false);
        write_operand(t, item(operand(t, 0), 1),
                      EMIT(t, combiner ? OP_OR : OP_AND, is_set, source(t, 5, PTX_PRED)), PTX_PRED);
    }
    result(t, value, PTX_B32);
}

static IrValue shift_left(Translator *t, IrValue a, IrValue count)
{
    uint64_t known = count.is_literal ? literal_bits(t, count) : 0;
    if (known > 0 && known < 32)
        return EMIT_WITH(t, a.rows == 2 ? OP_SHL64_BY : OP_SHL_BY, (int64_t)known, a);
    return EMIT(t, a.rows == 2 ? OP_SHL64 : OP_SHL, a, count);
}

static void translate_shl(Translator *t, UNUSED int variant)
{
    PtxType type = bits_type(t);
    result(t, shift_left(t, read_operand(t, operand(t, 1), type), source(t, 2, PTX_U32)), type);
}

static void translate_shr(Translator *t, UNUSED int variant)
{
    static const IntegerOpcodes codes = { OP_SHR_U, OP_SHR_S, OP_SHR_U64, OP_SHR_S64 };
    PtxType type = bits_type(t);
    IrValue a = source(t, 1, type), count = source(t, 2, PTX_U32);
    uint64_t known = count.is_literal ? literal_bits(t, count) : 32;
    if (a.rows == 1 && known < 32)
        result(t, extract(t, a, (unsigned)known, 32 - (unsigned)known, is_signed(type)), type);
    else
        result(t, EMIT(t, integer_opcode(codes, type), a, count), type);
}

/* Reads an operand that counts bits, and limits it as .clamp or .wrap says. */
static IrValue bit_count(Translator *t, size_t index, bool wraps)
{
    return EMIT(t, wraps ? OP_AND : OP_MIN_U, source(t, index, PTX_U32), word(t, wraps ? 31 : 32));
}

static bool take_wrap(Translator *t)
{
    return require_choice(t, "clamp wrap");
}

static void translate_shf(Translator *t, UNUSED int variant)
{
    bool is_left = require_choice(t, "r l");
    IrValue count = bit_count(t, 3, take_wrap(t));
    if (is_left)
        count = EMIT(t, OP_SUB, word(t, 32), count);
    result(t, EMIT(t, OP_FUNNEL_RIGHT, source(t, 1, PTX_B32), source(t, 2, PTX_B32), count),
           PTX_B32);
}

static IrValue field_mask(Translator *t, unsigned rows, IrValue first_bit, IrValue width)
{
    return shift_left(t, invert(t, shift_left(t, literal(t, UINT64_MAX, rows), width)), first_bit);
}

static void translate_bmsk(Translator *t, UNUSED int variant)
{
    bool wraps = take_wrap(t);
    result(t, field_mask(t, 1, bit_count(t, 1, wraps), bit_count(t, 2, wraps)), PTX_B32);
}

static IrValue field(Translator *t, IrValue first_bit, IrValue width)
{
    PtxType type = bits_type(t);
    if (rows_of(type) == 1 && first_bit.is_literal && width.is_literal) {
        uint64_t first = literal_bits(t, first_bit), count = literal_bits(t, width);
        if (count && first + count <= 32)
            return extract(t, source(t, 1, type), (unsigned)first, (unsigned)count,
                           is_signed(type));
    }
    IrValue wide = widen(t, source(t, 1, type), is_signed(type));
    return EMIT(t, is_signed(type) ? OP_FIELD_S : OP_FIELD_U, wide, first_bit, width);
}

static void translate_bfe(Translator *t, UNUSED int variant)
{
    result(t, field(t, source(t, 2, PTX_U32), source(t, 3, PTX_U32)), t->types[0]);
}

static void translate_szext(Translator *t, UNUSED int variant)
{
    result(t, field(t, word(t, 0), bit_count(t, 2, take_wrap(t))), t->types[0]);
}

static void translate_bfi(Translator *t, UNUSED int variant)
{
    PtxType type = bits_type(t);
    IrValue first_bit = source(t, 3, PTX_U8), into = source(t, 2, type);
    IrValue mask = field_mask(t, into.rows, first_bit, source(t, 4, PTX_U8));
    IrValue changes = logic(t, OP_XOR, into, shift_left(t, source(t, 1, type), first_bit));
    result(t, logic(t, OP_XOR, into, logic(t, OP_AND, changes, mask)), type);
}

static void translate_popc(Translator *t, UNUSED int variant)
{
    IrValue a = source(t, 1, bits_type(t));
    IrValue count = EMIT(t, OP_COUNT_ONES, low(a));
    if (a.rows == 2)
        count = EMIT(t, OP_ADD, count, EMIT(t, OP_COUNT_ONES, high(a)));
    result(t, count, PTX_U32);
}

static IrValue distance_from_top(Translator *t, IrValue position)
{
    return EMIT(t, OP_SUB, word(t, bits_of(t->types[0]) - 1), position);
}

static void translate_clz(Translator *t, UNUSED int variant)
{
    IrValue a = widen(t, source(t, 1, bits_type(t)), false);
    result(t, distance_from_top(t, EMIT(t, OP_HIGHEST_ONE, a)), PTX_U32);
}

/* For a signed type, bfind finds the highest bit that differs from the sign bit. */
static void translate_bfind(Translator *t, UNUSED int variant)
{
    PtxType type = bits_type(t);
    IrValue a = widen(t, source(t, 1, type), is_signed(type));
    if (is_signed(type))
        a = EMIT(t, OP_XOR64, a, EMIT(t, OP_SHR_S64, a, word(t, 63)));
    IrValue position = EMIT(t, OP_HIGHEST_ONE, a);
    if (take(t, "shiftamt"))
        position =
            EMIT(t, OP_OR, distance_from_top(t, position), extract(t, position, 31, 1, true));
    result(t, position, PTX_U32);
}

static void translate_brev(Translator *t, UNUSED int variant)
{
    PtxType type = bits_type(t);
    IrValue a = source(t, 1, type), reversed = EMIT(t, OP_REVERSE, low(a));
    result(t, a.rows == 2 ? EMIT(t, OP_JOIN, EMIT(t, OP_REVERSE, high(a)), reversed) : reversed,
           type);
}

static void translate_fns(Translator *t, UNUSED int variant)
{
    result(t,
           EMIT(t, OP_NTH_ONE, source(t, 1, PTX_B32), source(t, 2, PTX_B32), source(t, 3, PTX_B32)),
           PTX_B32);
}

/* Each named mode of prmt is a table of four selectors, indexed by the low bits of c. */
static void translate_prmt(Translator *t, UNUSED int variant)
{
    static const uint64_t selectors[] = { 0x6543543243213210, 0x0123701267015670,
                                          0x3333222211110000, 0x3333322232113210,
                                          0x3210221011100000, 0x3232101032321010 };
    int mode = take_choice(t, "f4e b4e rc8 ecl ecr rc16");
    IrValue c = source(t, 3, PTX_B32);
    if (mode >= 0) {
        IrValue shift = EMIT_WITH(t, OP_SHL_BY, 4, extract(t, c, 0, 2, false));
        c = low(EMIT(t, OP_SHR_U64, literal(t, selectors[mode], 2), shift));
    }
    result(t, EMIT(t, OP_PERMUTE, source(t, 1, PTX_B32), source(t, 2, PTX_B32), c), PTX_B32);
}

const InstructionRule bit_rules[] = {
    { "and", translate_logic, OP_AND }, { "or", translate_logic, OP_OR },
    { "xor", translate_logic, OP_XOR }, { "not", translate_not, 0 },
    { "cnot", translate_cnot, 0 },      { "lop3", translate_lop3, 0 },
    { "shl", translate_shl, 0 },        { "shr", translate_shr, 0 },
    { "shf", translate_shf, 0 },        { "bmsk", translate_bmsk, 0 },
    { "bfe", translate_bfe, 0 },        { "szext", translate_szext, 0 },
    { "bfi", translate_bfi, 0 },        { "popc", translate_popc, 0 },
    { "clz", translate_clz, 0 },        { "bfind", translate_bfind, 0 },
    { "brev", translate_brev, 0 },      { "fns", translate_fns, 0 },
    { "prmt", translate_prmt, 0 },      { NULL, NULL, 0 },
};
