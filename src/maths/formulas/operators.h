/* The element-wise operators and functions: the dtype of each result, and the formula that computes
 * it. docs/maths.md states the rules. */
#pragma once

#include "maths/lazy.h"

/* The operators of one family choose their dtypes alike. */
typedef enum {
    FAMILY_ARITHMETIC,
    FAMILY_BITS,
    FAMILY_COMPARISON,
    FAMILY_CHOICE, /* the result is one of the operands */
    FAMILY_FUNCTION,
} OperatorFamily;

/* Each row has a name, a spelling for messages, a family, the number of operands, whether they may
 * be complex, and an expression in the operands x, y and z. */
/* clang-format off */
#define ARRAY_OPERATORS(X)                                                                         \
    X(ADD, "+", ARITHMETIC, 2, true, "x + y")                                                      \
    X(SUBTRACT, "-", ARITHMETIC, 2, true, "x - y")                                                 \
    X(MULTIPLY, "*", ARITHMETIC, 2, true, "x * y")                                                 \
    X(DIVIDE, "/", ARITHMETIC, 2, true, "x / y")                                                   \
    X(POWER, "^", ARITHMETIC, 2, true, "gpulua::power(x, y)")                                      \
    X(NEGATE, "-", ARITHMETIC, 1, true, "-x")                                                      \
    X(MODULO, "%", ARITHMETIC, 2, false, "gpulua::floor_divide(x, y).remainder")                   \
    X(FLOOR_DIVIDE, "//", ARITHMETIC, 2, false, "gpulua::floor_divide(x, y).quotient")             \
    X(AND, "&", BITS, 2, false, "x & y")                                                           \
    X(OR, "|", BITS, 2, false, "x | y")                                                            \
    X(XOR, "~", BITS, 2, false, "x ^ y")                                                           \
    X(NOT, "~", BITS, 1, false, "~x")                                                              \
    X(SHIFT_LEFT, "<<", BITS, 2, false, "gpulua::shift_left(x, y)")                                \
    X(SHIFT_RIGHT, ">>", BITS, 2, false, "gpulua::shift_right(x, y)")                              \
    X(LESS, "lt", COMPARISON, 2, false, "x < y")                                                   \
    X(LESS_OR_EQUAL, "le", COMPARISON, 2, false, "x <= y")                                         \
    X(GREATER, "gt", COMPARISON, 2, false, "x > y")                                                \
    X(GREATER_OR_EQUAL, "ge", COMPARISON, 2, false, "x >= y")                                      \
    X(EQUAL, "eq", COMPARISON, 2, true, "x == y")                                                  \
    X(UNEQUAL, "ne", COMPARISON, 2, true, "x != y")                                                \
    X(MINIMUM, "gpu.minimum", CHOICE, 2, false, "gpulua::smaller(x, y)")                           \
    X(MAXIMUM, "gpu.maximum", CHOICE, 2, false, "gpulua::larger(x, y)")                            \
    X(CLAMP, "gpu.clamp", CHOICE, 3, false, "gpulua::smaller(gpulua::larger(x, y), z)")            \
    X(WHERE, "gpu.where", CHOICE, 3, true, "x ? y : z")                                            \
    X(ABS, "gpu.abs", FUNCTION, 1, true, "abs(x)")                                                 \
    X(SQRT, "gpu.sqrt", FUNCTION, 1, true, "sqrt(x)")                                              \
    X(EXP, "gpu.exp", FUNCTION, 1, true, "exp(x)")                                                 \
    X(LOG, "gpu.log", FUNCTION, 1, true, "log(x)")                                                 \
    X(SIN, "gpu.sin", FUNCTION, 1, true, "sin(x)")                                                 \
    X(COS, "gpu.cos", FUNCTION, 1, true, "cos(x)")                                                 \
    X(TANH, "gpu.tanh", FUNCTION, 1, true, "tanh(x)")                                              \
    X(ERF, "gpu.erf", FUNCTION, 1, false, "erf(x)")                                                \
    X(FLOOR, "gpu.floor", FUNCTION, 1, false, "floor(x)")                                          \
    X(CEIL, "gpu.ceil", FUNCTION, 1, false, "ceil(x)")                                             \
    X(ROUND, "gpu.round", FUNCTION, 1, true, "rint(x)")                                            \
    X(IS_NAN, "gpu.isnan", FUNCTION, 1, true, "x != x")                                            \
    X(CONJUGATE, "gpu.conj", FUNCTION, 1, true, "conj(x)")
/* clang-format on */

#define AS_OPERATOR(id, ...) OPERATOR_##id,
typedef enum { ARRAY_OPERATORS(AS_OPERATOR) } ArrayOperator;

typedef struct {
    const char *spelling;
    OperatorFamily family;
    int operand_count;
    bool takes_complex;
    const char *expression;
} OperatorTraits;

extern const OperatorTraits operator_traits[];

/* The caller sets the first four members. At least one operand is an array of numbers. */
typedef struct {
    ArrayOperator op;
    const Array *arrays[LAZY_MAX_OPERANDS]; /* NULL where the operand is a number */
    ScriptNumber numbers[LAZY_MAX_OPERANDS];
    size_t count; /* of the result's elements */

    const Type *dtype;
    Formula formula; /* its operands are those below */
    Operand operands[LAZY_MAX_OPERANDS];
} Operation;

/* Sets the result's dtype and the formula. Fails if the operator does not take such operands, if a
 * number does not fit, or if a result that must not wrap would; finding that out may wait for the
 * device. */
bool operation_prepare(const Maths *maths, Operation *operation, Error *err);
