/* a:lt(b) and its kin. They are exact for any two dtypes. The one exception is that beside an array
 * of floats a Lua float is first rounded to the array's dtype, so that a:eq(0.1) finds a stored
 * 0.1.
 */
#include "maths/formulas/families.h"
#include "types/number.h"
#include "types/promote.h"

/* Returns the neighbour of a number that compares with every float of the type as the number itself
 * does. If the type does not hold the number, then no float equals it. */
static double float_standing_for(long double number, const Type *type, ArrayOperator op)
{
    bool is_single = type->kind == TYPE_FLOAT32;
    double nearest = is_single ? (double)(float)number : (double)number;
    if (nearest == number || isnan(nearest))
        return nearest;
    if (op == OPERATOR_EQUAL || op == OPERATOR_UNEQUAL)
        return NAN;
    bool rounds_up = op == OPERATOR_LESS || op == OPERATOR_GREATER_OR_EQUAL;
    if ((nearest > number) == rounds_up)
        return nearest;
    float toward = rounds_up ? INFINITY : -INFINITY;
    return is_single ? (double)nextafterf((float)nearest, toward)
                     : nextafter(nearest, (double)toward);
}

/* A value that is too large for the dtype stays as it is. */
static double round_to_dtype(double value, const Type *dtype)
{
    unsigned char bytes[sizeof(double)];
    float_store(dtype, bytes, value);
    return float_overflowed(dtype, bytes, value) ? value : float_load(dtype, bytes);
}

static bool store_number(Operation *operation, const Type *dtype, Error *err)
{
    ScriptNumber number = operation->numbers[1];
    bool is_integer = number.is_whole && number.kind != NUMBER_FLOAT;
    const Type *type = type_computed_in(dtype);
    if (number.kind == NUMBER_COMPLEX) {
        type = type_as_complex(dtype);
    } else if (type_is_inexact(dtype)) {
        long double exact = is_integer ? (long double)number.integer
                                       : round_to_dtype(number.real, type_real(dtype));
        number.kind = NUMBER_FLOAT;
        number.real = float_standing_for(exact, type_real(type), operation->op);
    } else if (number_kind_beside(&number, dtype) == NUMBER_FLOAT) {
        type = type_scalar(TYPE_FLOAT64);
    } else {
        type = type_integer(8, dtype->kind != TYPE_UINT64);
    }
    return script_number_store(&number, type, &operation->operands[1].number, err);
}

bool comparison_prepare(Operation *operation, Error *err)
{
    static const char *const exact[] = {
        [OPERATOR_LESS] = "gpulua::order(x, y) < 0",
        [OPERATOR_LESS_OR_EQUAL] = "gpulua::order(x, y) <= 0",
        [OPERATOR_GREATER] = "gpulua::order(x, y) > 0",
        [OPERATOR_GREATER_OR_EQUAL] = "gpulua::order(x, y) >= 0",
        [OPERATOR_EQUAL] = "gpulua::order(x, y) == 0",
        [OPERATOR_UNEQUAL] = "gpulua::order(x, y) != 0",
    };
    Operand *operands = operation->operands;
    operation->dtype = type_scalar(TYPE_BOOL);
    if (!operation->arrays[1] && !store_number(operation, operation->arrays[0]->dtype, err))
        return false;
    const Type *common = type_promote(operand_type(&operands[0]), operand_type(&operands[1]));
    if (type_is_float(common) &&
        (is_long_integer(operation->arrays[0]) || is_long_integer(operation->arrays[1])))
        operation->formula.expression = exact[operation->op];
    else
        operands[0].widened = operands[1].widened = common;
    return true;
}
