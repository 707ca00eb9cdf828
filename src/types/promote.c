#include "types/promote.h"

static const Type *promote_floats(const Type *a, const Type *b)
{
    if (!type_is_float(a) || (type_is_float(b) && b->size > a->size))
        return promote_floats(b, a);
    /* A 16-bit float holds neither the other one's values nor those of a 16-bit integer. */
    return a->size == 2 && b->size > 1 ? type_scalar(TYPE_FLOAT32) : a;
}

const Type *type_promote(const Type *a, const Type *b)
{
    if (!a || a->kind == b->kind || a->kind == TYPE_BOOL)
        return b;
    if (b->kind == TYPE_BOOL)
        return a;
    if (type_is_float(a) || type_is_float(b))
        return promote_floats(a, b);
    if (type_is_signed(a) == type_is_signed(b))
        return a->size > b->size ? a : b;
    const Type *with_sign = type_is_signed(a) ? a : b, *without = type_is_signed(a) ? b : a;
    if (with_sign->size > without->size)
        return with_sign;
    return type_scalar(without->size == 1   ? TYPE_INT16
                       : without->size == 2 ? TYPE_INT32
                       : without->size == 4 ? TYPE_INT64
                                            : TYPE_FLOAT64);
}

const Type *type_quotient(const Type *type)
{
    return type_is_float(type) ? type : type_scalar(type->size == 8 ? TYPE_FLOAT64 : TYPE_FLOAT32);
}

const Type *type_sum(const Type *type)
{
    if (type_is_float(type))
        return type->size == 2 ? type_scalar(TYPE_FLOAT32) : type;
    return type->kind == TYPE_UINT64 ? type : type_scalar(TYPE_INT64);
}
