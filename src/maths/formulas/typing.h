/* Chooses the C++ types in which a user's expression sees its inputs, and the dtype of its result.
 * docs/maths.md states the rules.
 *
 * An expression computes in the width of its result, so its inputs are widened to that width. Only
 * the compiler knows whether an expression gives an integer or a float, so a map with no given
 * dtype first compiles a "probe" to find out. */
#pragma once

#include "maths/maths.h"

/* An expression as the script gave it. The caller sets the expression, the count, each operand's
 * name, and either its array or its entry in `numbers`. */
typedef struct {
    Formula formula; /* its operands are those below */
    size_t count;    /* of the elements */
    Operand operands[MATHS_MAX_OPERANDS];
    ScriptNumber numbers[MATHS_MAX_OPERANDS];
} UserFormula;

/* These complete user->formula, and fail if a number does not fit or the probe does not compile.
 * If *dtype is NULL, typing_for_map chooses it, and then needs an array among the operands. */
bool typing_for_map(const Maths *maths, UserFormula *user, const Type **dtype, Error *err);
bool typing_for_reduce(UserFormula *user, Error *err);
