/* What operation_prepare does for the families that have a file of their own. Each is given an
 * operation whose formula has the operator's own expression, and operands with names and arrays. */
#pragma once

#include "maths/formulas/operators.h"

bool arithmetic_prepare(const Maths *maths, Operation *operation, Error *err);
bool comparison_prepare(Operation *operation, Error *err);

/* Says that a result would not fit its dtype, and advises converting the array. Returns false. */
bool refuse_overflow(const Array *array, const Type *result, const char *wider, Error *err);

/* Stores the operand's number as `type`, and advises a conversion if an integer does not fit. */
bool operation_store_number(Operation *operation, int index, const Type *type, Error *err);

/* The number's kind beside an array of that dtype. An ambiguous number counts as a float, so that
 * no result jumps as it passes a whole value. But no float holds a 64-bit integer, so beside one of
 * those a whole number is an integer. */
static inline NumberKind number_kind_beside(const ScriptNumber *number, const Type *dtype)
{
    if (number->kind != NUMBER_AMBIGUOUS)
        return number->kind;
    return number->is_whole && dtype->size == 8 ? NUMBER_INTEGER : NUMBER_FLOAT;
}

/* Whether the dtype is a float or complex. */
static inline bool type_is_inexact(const Type *type)
{
    return type_is_float(type) || type_is_complex(type);
}

static inline bool is_long_integer(const Array *array)
{
    return array && type_is_integer(array->dtype) && array->dtype->size == 8;
}
