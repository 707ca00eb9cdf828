#include "types/promote.h"

static bool is_inexact(const Type *type)
{
    return type_is_float(type_real(type));
}

/* Whether every value of `b` is also a value of `a`. */
static bool holds(const Type *a, const Type *b)
{
    if (!type_is_float(a) && (type_is_float(b) || (type_is_signed(b) && !type_is_signed(a))))
        return false;
    return type_traits(a)->precision >= type_traits(b)->precision &&
           type_traits(a)->max_exponent >= type_traits(b)->max_exponent;
}

const Type *type_promote_unlike(const Type *a, const Type *b)
{
    if (type_is_complex(a) || type_is_complex(b))
        return type_as_complex(type_promote(type_real(a), type_real(b)));
    if (a->kind == b->kind || holds(b, a))
        return b;
    if (holds(a, b))
        return a;
    /* The table lists integers before floats, so an integer wins among dtypes of one size. */
    const Type *narrowest = NULL;
    for (TypeKind kind = 0; kind < SCALAR_COUNT; kind++) {
        const Type *type = type_scalar(kind);
        if (holds(type, a) && holds(type, b) && (!narrowest || type->size < narrowest->size))
            narrowest = type;
    }
    return narrowest ? narrowest : type_scalar(TYPE_FLOAT64);
}

bool type_is_narrow_integer(const Type *type)
{
    return !type_is_float(type) && type->size < 4;
}

const Type *type_of_addition(const Type *a, const Type *b)
{
    const Type *type = type_promote(a, b);
    return type_is_narrow_integer(type) ? type_scalar(TYPE_INT32) : type;
}

const Type *type_of_product(const Type *a, const Type *b)
{
    /* Of all the products of narrow integers, only this one can pass 2^31. */
    if (a->kind == TYPE_UINT16 && b->kind == TYPE_UINT16)
        return type_scalar(TYPE_INT64);
    return type_of_addition(a, b);
}

const Type *type_of_negation(const Type *type)
{
    if (is_inexact(type) || type->kind == TYPE_INT32)
        return type;
    return type_scalar(type->kind == TYPE_BOOL ? TYPE_INT8
                       : type->size == 1       ? TYPE_INT16
                       : type->size == 2       ? TYPE_INT32
                                               : TYPE_INT64);
}

const Type *type_as_float(const Type *type)
{
    if (is_inexact(type))
        return type;
    return type_scalar(type_is_narrow_integer(type) ? TYPE_FLOAT32 : TYPE_FLOAT64);
}

const Type *type_computed_in(const Type *type)
{
    return type_promote(type, type_scalar(TYPE_FLOAT32));
}

const Type *type_as_complex(const Type *type)
{
    bool is_double = type_computed_in(type_real(type))->kind == TYPE_FLOAT64;
    return type_scalar(is_double ? TYPE_COMPLEX128 : TYPE_COMPLEX64);
}

const Type *type_of_sum(const Type *type)
{
    if (is_inexact(type))
        return type_computed_in(type);
    return type->kind == TYPE_UINT64 ? type : type_scalar(TYPE_INT64);
}

const Type *type_of_matrix_product(const Type *a, const Type *b, int64_t length)
{
    enum { MOST_8_BIT_PRODUCTS_IN_INT32 = 1 << 15 };
    if (!type_is_narrow_integer(a) || !type_is_narrow_integer(b))
        return type_promote(a, b);
    bool fits = a->size == 1 && b->size == 1 && length <= MOST_8_BIT_PRODUCTS_IN_INT32;
    return type_scalar(fits ? TYPE_INT32 : TYPE_INT64);
}
