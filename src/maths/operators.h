/* + - * / ^ and negation: the dtype of each result, and the formula that computes it. */
#pragma once

#include "maths/maths.h"

typedef enum {
    OPERATOR_ADD,
    OPERATOR_SUBTRACT,
    OPERATOR_MULTIPLY,
    OPERATOR_DIVIDE,
    OPERATOR_POWER,
    OPERATOR_NEGATE, /* of the right operand; the left one is the integer 0 */
} ArrayOperator;

typedef struct {
    ArrayOperator op;
    const Array *left, *right; /* at most one is NULL, and the number then takes its place */
    ScriptNumber number;
} Operation;

/* Returns the dtype of the result. */
const Type *operation_type(const Operation *operation);

/* `out` must have that dtype. Fails if the number does not fit it, or if a result that must not
 * wrap would; finding that out may wait for the device. */
bool operation_run(const Maths *maths, const Operation *operation, const Array *out, Error *err);
