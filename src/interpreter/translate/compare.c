/* Translates comparisons and selections. */
#include "interpreter/translate/translator.h"

#include <float.h>
#include <math.h>

#define RELATIONS "eq ne lt le gt ge lo ls hi hs equ neu ltu leu gtu geu num nan"

typedef enum { EQUAL, LESS, AT_MOST, DIFFERENT, UNORDERED } BasicTest;

/* A relation is a test, maybe with its operands swapped and maybe with its answer negated. */
typedef struct {
    BasicTest test;
    bool swaps, negates;
} Relation;

enum { FIRST_UNSIGNED_RELATION = 6, FIRST_FLOAT_RELATION = 10 };

/* In the order of RELATIONS. */
static const Relation relations[] = {
    { EQUAL, false, false },   { DIFFERENT, false, false }, { LESS, false, false },
    { AT_MOST, false, false }, { LESS, true, false },       { AT_MOST, true, false },
    { LESS, false, false },    { AT_MOST, false, false },   { LESS, true, false },
    { AT_MOST, true, false },  { DIFFERENT, false, true },  { EQUAL, false, true },
    { AT_MOST, true, true },   { LESS, true, true },        { AT_MOST, false, true },
    { LESS, false, true },     { UNORDERED, false, true },  { UNORDERED, false, false },
};

static IrValue emit_test(Translator *t, Opcode code, Relation relation, IrValue a, IrValue b)
{
    return EMIT_WITH(t, code, relation.negates ? UINT32_MAX : 0, relation.swaps ? b : a,
                     relation.swaps ? a : b);
}

/* Integers have no NaN, so every relation between them can be written with EQUAL or LESS. */
static IrValue relate_integers(Translator *t, int index, IrValue a, IrValue b, bool is_signed)
{
    static const IntegerOpcodes less = { OP_LESS_U, OP_LESS_S, OP_LESS_U64, OP_LESS_S64 };
    unsupported_if(t, index >= FIRST_FLOAT_RELATION);
    Relation relation = relations[index];
    relation.negates = relation.test == DIFFERENT || relation.test == AT_MOST;
    relation.swaps ^= relation.test == AT_MOST;
    if (relation.test == EQUAL || relation.test == DIFFERENT)
        return emit_test(t, a.rows == 2 ? OP_EQUAL64 : OP_EQUAL, relation, a, b);
    is_signed &= index < FIRST_UNSIGNED_RELATION;
    return emit_test(t, less[2 * (a.rows == 2) + is_signed], relation, a, b);
}

IrValue compare_integers(Translator *t, const char *relation, IrValue a, IrValue b, bool is_signed)
{
    int index = find_choice(RELATIONS, bytes_of(relation));
    return relate_integers(t, index, a, b, is_signed);
}

static IrValue relate_floats(Translator *t, int index, IrValue a, IrValue b)
{
    static const Opcode codes[][2] = {
        [EQUAL] = { OP_EQUAL_F32, OP_EQUAL_F64 },
        [LESS] = { OP_LESS_F32, OP_LESS_F64 },
        [AT_MOST] = { OP_AT_MOST_F32, OP_AT_MOST_F64 },
        [DIFFERENT] = { OP_DIFFERENT_F32, OP_DIFFERENT_F64 },
        [UNORDERED] = { OP_UNORDERED_F32, OP_UNORDERED_F64 },
    };
    return emit_test(t, codes[relations[index].test][a.rows == 2], relations[index], a, b);
}

/* The type and modifiers of a set or setp. */
typedef struct {
    PtxType type;
    int relation;
    int combiner; /* how the fourth operand is combined with the answer; -1 if there is none */
    bool flush;
} CompareMode;

static CompareMode take_comparison(Translator *t, PtxType type)
{
    unsupported_if(t, !is_number(type));
    return (CompareMode){ type, require_choice(t, RELATIONS), take_choice(t, "and or xor"),
                          take(t, "ftz") };
}

static IrValue compare(Translator *t, const CompareMode *comparison, unsigned part)
{
    PtxType type = comparison->type;
    if (is_integer(type))
        return relate_integers(t, comparison->relation, source(t, 1, type), source(t, 2, type),
                               is_signed(type));
    bool flush = comparison->flush && type != PTX_F64;
    return relate_floats(t, comparison->relation, float_source(t, 1, type, part, flush),
                         float_source(t, 2, type, part, flush));
}

static IrValue combine(Translator *t, const CompareMode *comparison, IrValue answer)
{
    static const Opcode codes[] = { OP_AND, OP_OR, OP_XOR };
    if (comparison->combiner < 0)
        return answer;
    return EMIT(t, codes[comparison->combiner], answer, source(t, 3, PTX_PRED));
}

/* In `p|q`, q compares the upper parts of a packed type. For other types it is not-p. */
static void translate_setp(Translator *t, UNUSED int variant)
{
    CompareMode comparison = take_comparison(t, t->types[0]);
    IrValue answer = compare(t, &comparison, 0), second = { 0 };
    if (item_count(operand(t, 0)) == 2) {
        second = part_count(comparison.type) == 2 ? compare(t, &comparison, 1) : invert(t, answer);
        second = combine(t, &comparison, second);
    }
    result(t, combine(t, &comparison, answer), PTX_PRED);
    write_operand(t, item(operand(t, 0), 1), second, PTX_PRED);
}

static uint32_t true_as(PtxType type)
{
    return is_integer(type) ? UINT32_MAX : (uint32_t)ptx_constant_as(ptx_float(1), part_type(type));
}

static void translate_set(Translator *t, UNUSED int variant)
{
    CompareMode comparison = take_comparison(t, t->types[1]);
    IrValue parts[2] = { 0 };
    for (unsigned i = 0; i < part_count(comparison.type); i++)
        parts[i] = EMIT(t, OP_AND, combine(t, &comparison, compare(t, &comparison, i)),
                        word(t, true_as(t->types[0])));
    bool is_packed = part_count(comparison.type) == 2;
    result(t, is_packed ? join_halves(t, parts[0], parts[1]) : parts[0], t->types[0]);
}

static void select_result(Translator *t, IrValue predicate)
{
    PtxType type = t->types[0];
    IrValue a = read_operand(t, operand(t, 1), type), b = read_operand(t, operand(t, 2), type);
    result(t, choose_value(t, a, b, predicate), type);
}

static void translate_selp(Translator *t, UNUSED int variant)
{
    select_result(t, source(t, 3, PTX_PRED));
}

static void translate_slct(Translator *t, UNUSED int variant)
{
    if (t->types[1] == PTX_F32) {
        IrValue c = float_source(t, 3, PTX_F32, 0, take(t, "ftz"));
        select_result(t, EMIT(t, OP_AT_MOST_F32, word(t, 0), c));
    } else {
        select_result(t, compare_integers(t, "ge", source(t, 3, PTX_S32), word(t, 0), true));
    }
}

/* Each class of number is a range of magnitudes, compared as integers. PTX counts 0 as normal. */
static void translate_testp(Translator *t, UNUSED int variant)
{
    unsupported_if(t, t->types[0] != PTX_F32 && t->types[0] != PTX_F64);
    IrValue size = magnitude(t, source(t, 1, t->types[0]));
    enum { FINITE, INFINITE, NUMBER, NOT_A_NUMBER, NORMAL, SUBNORMAL };
    int test = require_choice(t, "finite infinite number notanumber normal subnormal");
    static const char *const against_infinity[] = { "lt", "eq", "le", "gt", "lt", "lt" };
    IrValue answer = compare_integers(t, against_infinity[test], size,
                                      float_literal(t, INFINITY, size.rows), false);
    if (test >= NORMAL) {
        IrValue smallest = float_literal(t, size.rows == 2 ? DBL_MIN : FLT_MIN, size.rows);
        IrValue subnormal = EMIT(t, OP_AND, compare_integers(t, "lt", size, smallest, false),
                                 compare_integers(t, "ne", size, literal(t, 0, size.rows), false));
        answer = test == SUBNORMAL ? subnormal : EMIT(t, OP_XOR, answer, subnormal);
    }
    result(t, answer, PTX_PRED);
}

const InstructionRule compare_rules[] = {
    { "setp", translate_setp, 0 }, { "set", translate_set, 0 },     { "selp", translate_selp, 0 },
    { "slct", translate_slct, 0 }, { "testp", translate_testp, 0 }, { NULL, NULL, 0 },
};
