/* The dtype that two scalar dtypes meet in. */
#ifndef GPULUA_TYPES_PROMOTE_H
#define GPULUA_TYPES_PROMOTE_H

#include "types/type.h"

/* Integers widen until they hold both ranges; a float wins over an integer. `a` may be NULL. */
const Type *type_promote(const Type *a, const Type *b);

/* What `/` and a mean give. */
const Type *type_quotient(const Type *type);

/* What a sum gives. */
const Type *type_sum(const Type *type);

#endif
