/* The dtypes of results. They depend on the operands' dtypes alone, never on their values. The
 * operands must be numbers. A complex one gives a complex result, whose parts follow these rules.
 */
#pragma once

#include "types/type.h"

/* The part of type_promote that is too long to inline. */
const Type *type_promote_unlike(const Type *a, const Type *b);

/* The narrowest dtype that holds the values of both, or float64 where none does. Either may be
 * NULL, which gives the other. */
static inline const Type *type_promote(const Type *a, const Type *b)
{
    return !a || a == b ? b : !b ? a : type_promote_unlike(a, b);
}

/* Whether the dtype is bool or an 8- or 16-bit integer, which operators widen and never wrap. */
bool type_is_narrow_integer(const Type *type);

/* What `a + b` and `a - b` give. */
const Type *type_of_addition(const Type *a, const Type *b);

/* What `a * b` gives. */
const Type *type_of_product(const Type *a, const Type *b);

/* What `-a` gives. */
const Type *type_of_negation(const Type *type);

/* The float dtype that holds a dtype's values: the result of `/`, a mean, or `a * 0.5`. */
const Type *type_as_float(const Type *type);

/* The type that kernels compute a float dtype in: float32, or float64 for what that cannot hold. */
const Type *type_computed_in(const Type *type);

/* The complex dtype that holds a dtype's values, or complex128 where none does. */
const Type *type_as_complex(const Type *type);

/* What a sum along an axis gives. */
const Type *type_of_sum(const Type *type);

/* What a matrix product gives, each of whose elements is a sum of `length` products. */
const Type *type_of_matrix_product(const Type *a, const Type *b, int64_t length);
