/* + - * / ^ % // and negation. */
#include "maths/formulas/families.h"
#include "types/number.h"
#include "types/promote.h"

#include <inttypes.h>

typedef __int128 WideInteger; /* holds every value of every integer dtype */

typedef struct {
    WideInteger least, most;
} IntegerRange;

static const Array *either_array(const Operation *operation)
{
    return operation->arrays[0] ? operation->arrays[0] : operation->arrays[1];
}

/* The index of the operand that is a number, or -1 if none is. */
static int number_index(const Operation *operation)
{
    return !operation->arrays[0]                                       ? 0
           : operation->op != OPERATOR_NEGATE && !operation->arrays[1] ? 1
                                                                       : -1;
}

static const Type *type_of_integers(ArrayOperator op, const Type *left, const Type *right)
{
    switch (op) {
    case OPERATOR_MULTIPLY:
        return type_of_product(left, right);
    case OPERATOR_DIVIDE:
        return type_as_float(type_promote(left, right));
    case OPERATOR_NEGATE:
        return type_of_negation(left);
    case OPERATOR_POWER: /* an array of exponents may have negative ones, or large ones */
        return type_scalar(TYPE_FLOAT64);
    default:
        return type_of_addition(left, right);
    }
}

static const Type *type_with_number(const Operation *operation, int index)
{
    const ScriptNumber *number = &operation->numbers[index];
    const Type *dtype = either_array(operation)->dtype;
    ArrayOperator op = operation->op;
    if (number->kind == NUMBER_COMPLEX)
        return type_as_complex(dtype);
    if (type_is_inexact(dtype))
        return dtype;
    /* An ambiguous number may be meant as an integer, and the result must then be exact. */
    bool is_ambiguous = number->kind == NUMBER_AMBIGUOUS;
    bool may_pass_float32 = op == OPERATOR_POWER || (op != OPERATOR_DIVIDE && dtype->size > 1);
    if (number_kind_beside(number, dtype) == NUMBER_FLOAT ||
        (is_ambiguous && op == OPERATOR_POWER && number->integer < 0))
        return is_ambiguous && may_pass_float32 ? type_scalar(TYPE_FLOAT64) : type_as_float(dtype);
    if (op == OPERATOR_POWER && index == 1)
        return type_is_narrow_integer(dtype) ? type_scalar(TYPE_INT64) : dtype;
    return type_of_integers(op, dtype, dtype); /* a Lua integer counts as the array's own dtype */
}

static const Type *type_of_result(const Operation *operation)
{
    int index = number_index(operation);
    if (index >= 0)
        return type_with_number(operation, index);
    const Type *left = operation->arrays[0]->dtype;
    const Type *right = operation->op == OPERATOR_NEGATE ? left : operation->arrays[1]->dtype;
    const Type *common = type_promote(left, right);
    return type_is_inexact(common) ? common : type_of_integers(operation->op, left, right);
}

static IntegerRange range_of_type(const Type *type)
{
    int bits = type_traits(type)->precision;
    return (IntegerRange){ type_is_signed(type) ? -((WideInteger)1 << bits) : 0,
                           ((WideInteger)1 << bits) - 1 };
}

static bool range_holds(IntegerRange range, WideInteger value)
{
    return value >= range.least && value <= range.most;
}

static bool power_fits(WideInteger base, int64_t exponent, IntegerRange range)
{
    if (base >= -1 && base <= 1)
        return true;
    WideInteger power = 1;
    for (; exponent; exponent--)
        if (__builtin_mul_overflow(power, base, &power) || !range_holds(range, power))
            return false;
    return true;
}

static bool result_fits(const Operation *operation, WideInteger element)
{
    IntegerRange range = range_of_type(operation->dtype);
    int index = number_index(operation);
    WideInteger number = index < 0 ? 0 : operation->numbers[index].integer;
    switch (operation->op) {
    case OPERATOR_ADD:
        return range_holds(range, element + number);
    case OPERATOR_MULTIPLY:
        return range_holds(range, element * number);
    case OPERATOR_POWER:
        return power_fits(element, (int64_t)number, range);
    case OPERATOR_MODULO:
        return true;
    case OPERATOR_FLOOR_DIVIDE: /* a negative divisor may be -1 */
        return index == 1 || element >= 0 || range_holds(range, -number);
    default:
        return range_holds(range, index == 1 ? element - number : number - element);
    }
}

static bool find_extreme(const Maths *maths, const Array *array, Reduction reduction,
                         WideInteger *out, Error *err)
{
    Operand operand = { .name = "x", .array = array };
    Formula formula = FORMULA("x", &operand, 1);
    Scalar extreme;
    if (!maths_reduce(maths, &formula, reduction, array->count, &extreme, err))
        return false;
    int64_t bits = integer_load(extreme.type, extreme.bytes);
    *out = extreme.type->kind == TYPE_UINT64 ? (WideInteger)(uint64_t)bits : bits;
    return true;
}

/* Only 32- and 64-bit integers that keep their dtype may wrap. The elements are looked at, which
 * waits for the device, only if some value of their dtype would overflow. */
static bool check_no_overflow(const Maths *maths, const Operation *operation, Error *err)
{
    const Array *array = either_array(operation);
    int index = number_index(operation);
    if (!operation->count || (operation->dtype->kind == array->dtype->kind &&
                              (index < 0 || operation->numbers[index].kind == NUMBER_INTEGER)))
        return true;
    IntegerRange range = range_of_type(array->dtype);
    if (result_fits(operation, range.least) && result_fits(operation, range.most))
        return true;
    if (!find_extreme(maths, array, REDUCE_MIN, &range.least, err) ||
        !find_extreme(maths, array, REDUCE_MAX, &range.most, err))
        return false;
    return (result_fits(operation, range.least) && result_fits(operation, range.most)) ||
           refuse_overflow(array, operation->dtype, "float64", err);
}

static bool prepare_integers(const Maths *maths, Operation *operation, Error *err)
{
    ArrayOperator op = operation->op;
    int index = number_index(operation);
    const Type *type = operation->dtype;
    bool divides = op == OPERATOR_MODULO || op == OPERATOR_FLOOR_DIVIDE;
    if (op == OPERATOR_POWER && operation->numbers[1].integer < 0)
        return FAIL(err, ERROR_INVALID,
                    "an integer array's power is an integer, so the exponent cannot be negative; "
                    "write it as a float: %" PRId64 ".0",
                    operation->numbers[1].integer);
    if (divides && index == 1 && !operation->numbers[1].integer)
        return FAIL(err, ERROR_INVALID, "attempt to perform 'n%s0' on an array of integers",
                    operator_traits[op].spelling);
    if (op == OPERATOR_POWER) {
        operation->formula.expression = "gpulua::integer_power(x, y)";
        type = type_scalar(TYPE_INT64);
    } else { /* C++ defines overflow only for unsigned types */
        operation->operands[0].widened = operation->operands[1].widened =
            divides ? type : type_integer(type->size == 8 ? 8 : 4, false);
    }
    if (index < 0)
        return op != OPERATOR_NEGATE || check_no_overflow(maths, operation, err);
    return operation_store_number(operation, index, type, err) &&
           check_no_overflow(maths, operation, err);
}

/* Returns the error made in rounding the operand's integer to a float, with the sign that corrects
 * the result. No error is -0.0, the one number whose addition changes nothing. */
static double rounding_error(const Operation *operation, int index)
{
    const ScriptNumber *number = &operation->numbers[index];
    const Scalar *rounded = &operation->operands[index].number;
    if (number->kind == NUMBER_FLOAT || !number->is_whole)
        return -0.0;
    WideInteger error = number->integer - (WideInteger)float_load(rounded->type, rounded->bytes);
    if (!error)
        return -0.0;
    return (double)(operation->op == OPERATOR_SUBTRACT && index == 1 ? -error : error);
}

/* An integer may be rounded on becoming a float, which would show where a sum or difference
 * cancels. This gives those two an expression that restores the lost digits. */
static void keep_digits(Operation *operation, int index, const Type *real)
{
    bool adds = operation->op == OPERATOR_ADD;
    Formula *formula = &operation->formula;
    Operand *operands = operation->operands;
    if (is_long_integer(operation->arrays[0]) || is_long_integer(operation->arrays[1])) {
        operands[0].widened = operands[1].widened = NULL;
        formula->expression = adds ? "gpulua::add(x, y)" : "gpulua::subtract(x, y)";
    } else if (index >= 0) {
        operands[formula->operand_count++] = (Operand){ .name = "z", .number.type = real };
        float_store(real, operands[2].number.bytes, rounding_error(operation, index));
        formula->expression = adds ? "x + y + z" : "x - y + z";
    }
}

bool arithmetic_prepare(const Maths *maths, Operation *operation, Error *err)
{
    ArrayOperator op = operation->op;
    operation->dtype = type_of_result(operation);
    if (!type_is_inexact(operation->dtype))
        return prepare_integers(maths, operation, err);

    /* Operands are converted first, or else C++ would multiply a float and a long as floats. */
    const Type *type = type_computed_in(operation->dtype);
    int index = number_index(operation);
    operation->operands[0].widened = operation->operands[1].widened = type;
    if (index >= 0 && !operation_store_number(operation, index, type, err))
        return false;
    if (type_is_complex(type) && op == OPERATOR_POWER)
        operation->formula.expression = "pow(x, y)";
    if (!type_is_complex(type) && (op == OPERATOR_ADD || op == OPERATOR_SUBTRACT))
        keep_digits(operation, index, type);
    return true;
}
