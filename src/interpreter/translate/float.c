/* Translates floating-point arithmetic. Halves are computed as floats and then narrowed. That
 * rounds correctly because a float has over twice their precision, except for fma, which uses
 * FMA_TO_ODD. */
#include "interpreter/translate/translator.h"

/* The modifiers that any arithmetic may have. */
typedef struct {
    PtxType type; /* of one part, if the type is packed */
    Rounding rounding;
    bool flush, sat, relu, approximate;
    bool keeps_nan, xor_sign; /* of min and max */
} FloatMode;

/* A bf16 must already have been widened to a float, which has the same range of exponents. */
IrValue flush_subnormal(Translator *t, IrValue value, PtxType type)
{
    return EMIT(t,
                type == PTX_F16   ? OP_FLUSH_F16
                : type == PTX_F64 ? OP_FLUSH_F64
                                  : OP_FLUSH_F32,
                value);
}

IrValue float_source(Translator *t, size_t index, PtxType type, unsigned part, bool flush)
{
    IrValue value = read_operand(t, operand(t, index), type);
    type = part_type(type);
    if (part)
        value = extract(t, value, 16, 16, false);
    if (type == PTX_BF16)
        value = EMIT_WITH(t, OP_SHL_BY, 16, value);
    if (flush)
        value = flush_subnormal(t, value, type);
    return type == PTX_F16 ? EMIT(t, OP_F16_TO_F32, value) : value;
}

IrValue narrow_float(Translator *t, IrValue value, PtxType type, Rounding rounding)
{
    if (type == PTX_TF32)
        return EMIT_WITH(t, OP_F32_TO_TF32, rounding, value);
    if (!is_half(type))
        return value;
    return EMIT_WITH(t, type == PTX_F16 ? OP_F32_TO_F16 : OP_F32_TO_BF16, rounding, value);
}

IrValue join_halves(Translator *t, IrValue low, IrValue high)
{
    return EMIT_WITH(t, OP_INSERT, FIELD(16, 16), low, high);
}

/* Returns NaN in the lanes where a or b is NaN, and `value` in the others. */
static IrValue with_nan_of(Translator *t, IrValue value, IrValue a, IrValue b)
{
    return choose_value(t, word(t, INT32_MAX), value, EMIT(t, OP_UNORDERED_F32, a, b));
}

IrValue clamp_float(Translator *t, IrValue value, bool sat, bool relu)
{
    if (sat)
        return EMIT(t, value.rows == 2 ? OP_SATURATE_F64 : OP_SATURATE_F32, value);
    return relu ? with_nan_of(t, EMIT(t, OP_MAX_F32, value, word(t, 0)), value, value) : value;
}

IrValue emit_rounded(Translator *t, Rounding rounding, IrStep step)
{
    if (rounding != ROUND_NEAREST)
        emit_bare(t, OP_ROUNDING, rounding);
    IrValue value = emit(t, step);
    if (rounding != ROUND_NEAREST)
        emit_bare(t, OP_ROUNDING, ROUND_NEAREST);
    return value;
}

static IrValue sign_bit(Translator *t, unsigned rows)
{
    return literal(t, rows == 2 ? 1ULL << 63 : 1U << 31, rows);
}

IrValue magnitude(Translator *t, IrValue value)
{
    IrValue mask = literal(t, value.rows == 2 ? INT64_MAX : INT32_MAX, value.rows);
    return EMIT(t, value.rows == 2 ? OP_AND64 : OP_AND, value, mask);
}

/* An arithmetic rule's variant is the opcode for floats, or one of these two divisions of 1. */
enum { RECIPROCAL = OP_COUNT, RECIPROCAL_ROOT };

static unsigned source_count(int operation)
{
    if (operation >= RECIPROCAL)
        return 1;
    const unsigned char *rows = operation_info[operation].rows; /* a float takes one row */
    return (unsigned)rows[SOURCE_A] + rows[SOURCE_B] + rows[SOURCE_C];
}

static Opcode opcode_of(Translator *t, int operation, const FloatMode *mode)
{
    static const Opcode for_doubles[OP_COUNT] = {
        [OP_ADD_F32] = OP_ADD_F64, [OP_SUB_F32] = OP_SUB_F64,   [OP_MUL_F32] = OP_MUL_F64,
        [OP_DIV_F32] = OP_DIV_F64, [OP_MIN_F32] = OP_MIN_F64,   [OP_MAX_F32] = OP_MAX_F64,
        [OP_FMA_F32] = OP_FMA_F64, [OP_SQRT_F32] = OP_SQRT_F64,
    };
    if (operation == OP_FMA_F32 && is_half(mode->type))
        return OP_FMA_TO_ODD;
    if (operation == OP_DIV_F32 && mode->approximate && mode->type == PTX_F32)
        return OP_DIV_APPROX;
    Opcode code = operation >= RECIPROCAL ? OP_DIV_F32 : (Opcode)operation;
    if (mode->type != PTX_F64)
        return code;
    unsupported_if(t, !for_doubles[code]);
    return for_doubles[code];
}

static IrValue extremum(Translator *t, Opcode code, const FloatMode *mode, IrValue a, IrValue b)
{
    if (!mode->xor_sign && mode->keeps_nan)
        return EMIT(t, code == OP_MIN_F32 ? OP_MIN_OR_NAN : OP_MAX_OR_NAN, a, b);
    if (!mode->xor_sign)
        return EMIT(t, code, a, b);
    IrValue value = EMIT(t, code, magnitude(t, a), magnitude(t, b));
    IrValue with_sign = choose_value(t, EMIT(t, OP_XOR, a, b), value, sign_bit(t, 1));
    return with_nan_of(t, with_sign, mode->keeps_nan ? a : value, mode->keeps_nan ? b : value);
}

static IrValue compute(Translator *t, int operation, const FloatMode *mode, unsigned part)
{
    IrStep step = { .code = opcode_of(t, operation, mode) };
    IrValue *sources = &step.operands[SOURCE_A];
    for (unsigned i = 0; i < source_count(operation); i++)
        sources[i] = float_source(t, i + 1, t->types[0], part, mode->flush);
    if (operation == OP_MIN_F32 || operation == OP_MAX_F32)
        return extremum(t, step.code, mode, sources[0], sources[1]);
    if (operation != RECIPROCAL && operation != RECIPROCAL_ROOT)
        return emit_rounded(t, mode->rounding, step);

    /* rcp.approx.ftz.f64 and its rsqrt read and write only the high word of the double. */
    bool is_coarse = mode->type == PTX_F64 && mode->approximate && mode->flush;
    sources[1] = is_coarse ? EMIT(t, OP_JOIN, word(t, 0), high(sources[0])) : sources[0];
    if (operation == RECIPROCAL_ROOT)
        sources[1] = EMIT(t, opcode_of(t, OP_SQRT_F32, mode), sources[1]);
    sources[0] = float_literal(t, 1, sources[1].rows);
    IrValue value = emit_rounded(t, mode->rounding, step);
    if (!is_coarse)
        return value;
    IrValue is_nan = EMIT(t, OP_UNORDERED_F64, value, value);
    return EMIT(t, OP_JOIN, word(t, 0), choose_value(t, word(t, INT32_MAX), high(value), is_nan));
}

static IrValue finish(Translator *t, IrValue value, const FloatMode *mode)
{
    if (mode->flush && mode->type != PTX_F16)
        value = flush_subnormal(t, value, mode->type);
    value =
        narrow_float(t, clamp_float(t, value, mode->sat, mode->relu), mode->type, ROUND_NEAREST);
    return mode->flush && mode->type == PTX_F16 ? flush_subnormal(t, value, PTX_F16) : value;
}

static FloatMode take_mode(Translator *t, int operation)
{
    FloatMode mode = { .type = part_type(t->types[0]), .flush = take(t, "ftz") };
    bool is_wide = mode.type == PTX_F64;
    int rounding = take_choice(t, is_half(mode.type) ? "rn" : "rn rz rm rp");
    mode.rounding = rounding < 0 ? ROUND_NEAREST : (Rounding)rounding;
    mode.sat = take(t, "sat");
    mode.relu = is_half(mode.type) && take(t, "relu");
    mode.approximate = take_choice(t, "approx full") == 0;
    if ((operation == OP_MIN_F32 || operation == OP_MAX_F32) && !is_wide) {
        mode.keeps_nan = take(t, "NaN");
        mode.xor_sign = take(t, "xorsign") && take(t, "abs");
    }
    unsupported_if(t, mode.type == PTX_TF32 ||
                          t->instruction->operand_count > source_count(operation) + 1);
    return mode;
}

static void translate_arithmetic(Translator *t, int operation)
{
    FloatMode mode = take_mode(t, operation);
    IrValue value = finish(t, compute(t, operation, &mode, 0), &mode);
    if (part_count(t->types[0]) == 2)
        value = join_halves(t, value, finish(t, compute(t, operation, &mode, 1), &mode));
    result(t, value, t->types[0]);
}

/* neg and abs */
static void translate_sign(Translator *t, int negates)
{
    PtxType type = t->types[0];
    FloatMode mode = { .type = part_type(type), .flush = take(t, "ftz") };
    IrValue parts[2] = { 0 };
    for (unsigned i = 0; i < part_count(type); i++) {
        IrValue a = float_source(t, 1, type, i, mode.flush);
        Opcode flip = a.rows == 2 ? OP_XOR64 : OP_XOR;
        parts[i] = negates ? EMIT(t, flip, a, sign_bit(t, a.rows)) : magnitude(t, a);
        parts[i] = narrow_float(t, parts[i], mode.type, ROUND_NEAREST);
    }
    result(t, part_count(type) == 2 ? join_halves(t, parts[0], parts[1]) : parts[0], type);
}

static void translate_copysign(Translator *t, UNUSED int variant)
{
    PtxType type = t->types[0];
    unsupported_if(t, type != PTX_F32 && type != PTX_F64);
    IrValue sign = source(t, 1, type), b = source(t, 2, type);
    IrValue top =
        choose_value(t, part(sign, sign.rows - 1U, 1), part(b, b.rows - 1U, 1), sign_bit(t, 1));
    result(t, b.rows == 2 ? EMIT(t, OP_JOIN, low(b), top) : top, type);
}

const InstructionRule float_rules[] = {
    { "add", translate_arithmetic, OP_ADD_F32 },
    { "sub", translate_arithmetic, OP_SUB_F32 },
    { "mul", translate_arithmetic, OP_MUL_F32 },
    { "fma", translate_arithmetic, OP_FMA_F32 },
    { "mad", translate_arithmetic, OP_FMA_F32 },
    { "div", translate_arithmetic, OP_DIV_F32 },
    { "min", translate_arithmetic, OP_MIN_F32 },
    { "max", translate_arithmetic, OP_MAX_F32 },
    { "sqrt", translate_arithmetic, OP_SQRT_F32 },
    { "rcp", translate_arithmetic, RECIPROCAL },
    { "rsqrt", translate_arithmetic, RECIPROCAL_ROOT },
    { "sin", translate_arithmetic, OP_SIN },
    { "cos", translate_arithmetic, OP_COS },
    { "tanh", translate_arithmetic, OP_TANH },
    { "lg2", translate_arithmetic, OP_LOG2 },
    { "ex2", translate_arithmetic, OP_EXP2 },
    { "neg", translate_sign, true },
    { "abs", translate_sign, false },
    { "copysign", translate_copysign, 0 },
    { NULL, NULL, 0 },
};
