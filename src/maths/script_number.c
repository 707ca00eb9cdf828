/* Converts a script's number to the type of a kernel's operand. */
#include "maths/maths.h"
#include "types/number.h"

#include <inttypes.h>
#include <math.h>

static bool store_float(const ScriptNumber *number, Scalar *out, Error *err)
{
    if (out->type->kind == TYPE_FLOAT32 && number->kind == NUMBER_INTEGER)
        STORE_AS(float, out->bytes, number->integer); /* by way of a double it could round twice */
    else
        float_store(out->type, out->bytes, number->real);
    if (float_overflowed(out->type, out->bytes, number->real))
        return FAIL(err, ERROR_INVALID,
                    "the number %.15g is out of the range of %s, and would become infinite",
                    number->real, out->type->name);
    return true;
}

static bool store_complex(const ScriptNumber *number, Scalar *out, Error *err)
{
    Scalar re = { .type = type_real(out->type) }, im = re;
    if (!store_float(number, &re, err) ||
        !store_float(&(ScriptNumber){ .kind = NUMBER_FLOAT, .real = number->imaginary }, &im, err))
        return false;
    memcpy(out->bytes, re.bytes, re.type->size);
    memcpy(out->bytes + re.type->size, im.bytes, im.type->size);
    return true;
}

bool script_number_store(const ScriptNumber *number, const Type *type, Scalar *out, Error *err)
{
    *out = (Scalar){ .type = type };
    if (type_is_complex(type))
        return store_complex(number, out, err);
    if (type_is_float(type))
        return store_float(number, out, err);
    /* This lets a uint64 take the 64 bits of a negative integer. */
    integer_store(type, out->bytes, (uint64_t)number->integer);
    if (integer_load(type, out->bytes) != number->integer)
        return FAIL(err, ERROR_INVALID, "the number %" PRId64 " is out of the range of %s",
                    number->integer, type->name);
    return true;
}
