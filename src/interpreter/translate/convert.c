/* Translates cvt, for every pair of number types. */
#include "interpreter/translate/translator.h"

typedef struct {
    PtxType to, from;
    Rounding rounding;
    int integer_rounding; /* a Rounding, or -1 */
    bool flush, sat, relu, stays_finite;
} CvtMode;

static IrValue integer_to_integer(Translator *t, const CvtMode *c)
{
    IrValue value = bits_of(c->to) <= bits_of(c->from) && !c->sat
                        ? read_operand(t, operand(t, 1), c->from)
                        : source(t, 1, c->from);
    if (!c->sat)
        return rows_of(c->to) == 2 ? widen(t, value, is_signed(c->from)) : value;
    value = widen(t, value, is_signed(c->from));
    if (!is_signed(c->from))
        return EMIT(t, OP_MIN_U64, value,
                    literal(t, UINT64_MAX >> (64 - bits_of(c->to) + is_signed(c->to)), 2));
    return saturate(t, value, bits_of(c->to), is_signed(c->to));
}

static IrValue round_to_integer(Translator *t, IrValue value, int rounding)
{
    static const Opcode codes[][2] = {
        [ROUND_NEAREST] = { OP_NEAREST_F32, OP_NEAREST_F64 },
        [ROUND_TO_ZERO] = { OP_TRUNCATE_F32, OP_TRUNCATE_F64 },
        [ROUND_DOWN] = { OP_FLOOR_F32, OP_FLOOR_F64 },
        [ROUND_UP] = { OP_CEIL_F32, OP_CEIL_F64 },
    };
    return EMIT(t, codes[rounding][value.rows == 2], value);
}

/* As on a GPU, NaN converts to 0, or to just the top bit if either type has 64 bits. */
static IrValue float_to_integer(Translator *t, const CvtMode *c)
{
    bool to_signed = is_signed(c->to);
    unsigned bits = bits_of(c->to);
    IrValue value = float_source(t, 1, c->from, 0, c->flush && c->from == PTX_F32);
    unsupported_if(t, c->integer_rounding < 0);
    if (c->integer_rounding != ROUND_TO_ZERO)
        value = round_to_integer(t, value, c->integer_rounding);

    if (value.rows == 1 && bits == 32)
        return EMIT(t, to_signed ? OP_F32_TO_S32 : OP_F32_TO_U32, value);
    if (value.rows == 1 && bits < 32)
        return saturate(t, widen(t, EMIT(t, OP_F32_TO_S32, value), true), bits, to_signed);
    if (value.rows == 1)
        value = EMIT(t, OP_F32_TO_F64, value);
    if (bits == 32 && to_signed)
        return EMIT(t, OP_F64_TO_S32, value);
    if (bits == 64)
        return EMIT(t, to_signed ? OP_F64_TO_S64 : OP_F64_TO_U64, value);
    return choose_value(t, word(t, 1U << (bits - 1)),
                        low(saturate(t, EMIT(t, OP_F64_TO_S64, value), bits, to_signed)),
                        EMIT(t, OP_UNORDERED_F64, value, value));
}

static IrValue emit_conversion(Translator *t, Opcode code, Rounding rounding, IrValue value)
{
    return emit_rounded(t, rounding, (IrStep){ .code = code, .operands[SOURCE_A] = value });
}

/* A conversion to a half goes through a float. Rounding that float to odd (choosing the neighbour
 * whose last bit is set) makes the second rounding give the correct result. */
static IrValue integer_to_float(Translator *t, const CvtMode *c)
{
    static const IntegerOpcodes to_f32 = { OP_U32_TO_F32, OP_S32_TO_F32, OP_U64_TO_F32,
                                           OP_S64_TO_F32 };
    static const IntegerOpcodes to_f64 = { OP_U32_TO_F64, OP_S32_TO_F64, OP_U64_TO_F64,
                                           OP_S64_TO_F64 };
    Opcode code = integer_opcode(c->to == PTX_F64 ? to_f64 : to_f32, c->from);
    IrValue value = source(t, 1, c->from);
    if (!is_half(c->to))
        return emit_conversion(t, code, c->rounding, value);
    IrValue below = emit_conversion(t, code, ROUND_DOWN, value);
    IrValue above = emit_conversion(t, code, ROUND_UP, value);
    return choose_value(t, below, above, extract(t, below, 0, 1, true));
}

static IrValue float_to_float(Translator *t, const CvtMode *c, size_t index)
{
    IrValue value = float_source(t, index, c->from, 0, c->flush && c->from == PTX_F32);
    if (c->integer_rounding >= 0)
        value = round_to_integer(t, value, c->integer_rounding);
    if (c->to == PTX_F64)
        return value.rows == 2 ? value : EMIT(t, OP_F32_TO_F64, value);
    if (value.rows == 1)
        return value;
    return is_half(c->to) ? EMIT(t, OP_F64_TO_ODD_F32, value)
                          : emit_conversion(t, OP_F64_TO_F32, c->rounding, value);
}

static IrValue limit_to_finite(Translator *t, IrValue value, PtxType type)
{
    double largest = type == PTX_F16 ? 65504 : type == PTX_BF16 ? 0x1.fep127 : 0x1.ffcp127;
    IrValue limited = EMIT(t, OP_MIN_F32, value, float_literal(t, largest, 1));
    limited = EMIT(t, OP_MAX_F32, limited, float_literal(t, -largest, 1));
    return choose_value(t, value, limited, EMIT(t, OP_UNORDERED_F32, value, value));
}

static IrValue to_float(Translator *t, const CvtMode *c, size_t index)
{
    PtxType type = part_type(c->to);
    IrValue value = is_integer(c->from) ? integer_to_float(t, c) : float_to_float(t, c, index);
    if (c->flush && type == PTX_F32)
        value = flush_subnormal(t, value, type);
    if (c->stays_finite)
        value = limit_to_finite(t, value, type);
    return narrow_float(t, clamp_float(t, value, c->sat, c->relu), type, c->rounding);
}

/* cvt.pack.sat.type.s32 d, a, b{, c}: d gets b in its low bits, then a, then the low bits of c. */
static void translate_pack(Translator *t)
{
    int small = take_choice(t, "u2 s2 u4 s4");
    unsigned bits = small < 0 ? bits_of(t->types[0]) : 2U << (small / 2);
    bool to_signed = small < 0 ? is_signed(t->types[0]) : small % 2;
    require_choice(t, "sat");
    unsupported_if(t, bits > 16);
    IrValue packed =
        bits < 16 ? EMIT_WITH(t, OP_SHL_BY, 2LL * bits, source(t, 3, PTX_B32)) : word(t, 0);
    for (unsigned i = 0; i < 2; i++) {
        IrValue value = saturate(t, widen(t, source(t, 2 - i, PTX_S32), true), bits, to_signed);
        packed = EMIT_WITH(t, OP_INSERT, FIELD(i * bits, bits), packed, value);
    }
    result(t, packed, PTX_B32);
}

static void translate_cvt(Translator *t, UNUSED int variant)
{
    if (take(t, "pack")) {
        translate_pack(t);
        return;
    }
    CvtMode c = { .to = t->types[0], .from = t->types[1] };
    int rounding =
        take_choice(t, c.to == PTX_TF32 && c.from == PTX_F32 ? "rn rz rm rp rna" : "rn rz rm rp");
    c.rounding = rounding < 0 ? ROUND_NEAREST : (Rounding)rounding;
    c.integer_rounding = take_choice(t, "rni rzi rmi rpi");
    c.flush = take(t, "ftz") && c.to != PTX_F16; /* an H100 ignores .ftz for an f16 result */
    c.sat = take(t, "sat");
    c.relu = take(t, "relu");
    c.stays_finite = take(t, "satfinite");
    unsupported_if(t, !is_number(c.to) || !is_number(c.from) || part_count(c.from) == 2);
    if (is_integer(c.to))
        result(t, is_integer(c.from) ? integer_to_integer(t, &c) : float_to_integer(t, &c), c.to);
    else if (part_count(c.to) == 2)
        result(t, join_halves(t, to_float(t, &c, 2), to_float(t, &c, 1)), c.to);
    else
        result(t, to_float(t, &c, 1), c.to);
}

const InstructionRule convert_rules[] = { { "cvt", translate_cvt, 0 }, { NULL, NULL, 0 } };
