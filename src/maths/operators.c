#include "maths/operators.h"

#include "types/number.h"
#include "types/promote.h"

#include <inttypes.h>

typedef __int128 WideInteger; /* holds every value of every integer dtype */

typedef struct {
    WideInteger least, most;
} IntegerRange;

static const Array *either_array(const Operation *operation)
{
    return operation->left ? operation->left : operation->right;
}

static bool has_number(const Operation *operation)
{
    return !operation->left || !operation->right;
}

/* An ambiguous number counts as a float, so that no result jumps as it passes a whole value. But
 * no float holds a 64-bit integer, so beside one of those a whole number is an integer. */
static bool number_is_integer(const Operation *operation)
{
    const ScriptNumber *number = &operation->number;
    if (number->kind != NUMBER_AMBIGUOUS)
        return number->kind == NUMBER_INTEGER;
    return number->is_whole && either_array(operation)->dtype->size == 8 &&
           !(operation->op == OPERATOR_POWER && number->integer < 0);
}

static const Type *type_with_float_number(const Operation *operation, const Type *dtype)
{
    /* An ambiguous number may be meant as an integer, and the result must then be exact. */
    bool may_pass_float32 =
        operation->op == OPERATOR_POWER || (operation->op != OPERATOR_DIVIDE && dtype->size > 1);
    if (operation->number.kind == NUMBER_AMBIGUOUS && may_pass_float32)
        return type_scalar(TYPE_FLOAT64);
    return type_as_float(dtype);
}

const Type *operation_type(const Operation *operation)
{
    /* A Lua integer counts as the array's own dtype. */
    const Type *left = either_array(operation)->dtype;
    const Type *right = operation->right ? operation->right->dtype : left;
    const Type *common = type_promote(left, right);
    if (type_is_float(common))
        return common;
    if (has_number(operation) && !number_is_integer(operation))
        return type_with_float_number(operation, common);
    switch (operation->op) {
    case OPERATOR_MULTIPLY:
        return type_of_product(left, right);
    case OPERATOR_DIVIDE:
        return type_as_float(common);
    case OPERATOR_POWER:
        if (operation->right) /* whose exponents may be negative, or large */
            return type_scalar(TYPE_FLOAT64);
        return type_is_narrow_integer(common) ? type_scalar(TYPE_INT64) : common;
    case OPERATOR_NEGATE:
        return type_of_negation(common);
    default:
        return type_of_addition(left, right);
    }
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

static bool result_fits(const Operation *operation, WideInteger element, const Type *type)
{
    IntegerRange range = range_of_type(type);
    WideInteger number = operation->number.integer;
    switch (operation->op) {
    case OPERATOR_ADD:
        return range_holds(range, element + number);
    case OPERATOR_MULTIPLY:
        return range_holds(range, element * number);
    case OPERATOR_POWER:
        return power_fits(element, operation->number.integer, range);
    default:
        return range_holds(range, operation->left ? element - number : number - element);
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
static bool check_no_overflow(const Maths *maths, const Operation *operation, const Type *type,
                              Error *err)
{
    const Array *array = either_array(operation);
    IntegerRange range = range_of_type(array->dtype);
    bool may_wrap = type->kind == array->dtype->kind && operation->number.kind == NUMBER_INTEGER;
    if (may_wrap || !array->count ||
        (result_fits(operation, range.least, type) && result_fits(operation, range.most, type)))
        return true;
    if (!find_extreme(maths, array, REDUCE_MIN, &range.least, err) ||
        !find_extreme(maths, array, REDUCE_MAX, &range.most, err))
        return false;
    return (result_fits(operation, range.least, type) &&
            result_fits(operation, range.most, type)) ||
           FAIL(err, ERROR_INVALID,
                "a result would be out of the range of %s; first convert %s with astype, to a "
                "dtype such as \"float64\"",
                type->name, array_describe(array).text);
}

static bool make_integer_operand(const Maths *maths, const Operation *operation, const Type *type,
                                 Scalar *out, Error *err)
{
    bool is_exponent = operation->op == OPERATOR_POWER;
    if (is_exponent && operation->number.integer < 0)
        return FAIL(err, ERROR_INVALID,
                    "an integer array's power is an integer, so the exponent cannot be negative; "
                    "write it as a float: %" PRId64 ".0",
                    operation->number.integer);
    if (!script_number_store(&operation->number, is_exponent ? type_scalar(TYPE_INT64) : type, out,
                             err)) {
        error_append(err, "; convert the array with astype");
        return false;
    }
    return check_no_overflow(maths, operation, type, err);
}

/* Returns the error made in rounding the operation's integer to a float, with the sign that
 * corrects the result. No error is -0.0, the one number whose addition changes nothing. */
static double rounding_error(const Operation *operation, const Scalar *rounded)
{
    if (!has_number(operation) || operation->number.kind == NUMBER_FLOAT ||
        !operation->number.is_whole)
        return -0.0;
    WideInteger error =
        operation->number.integer - (WideInteger)float_load(rounded->type, rounded->bytes);
    if (!error)
        return -0.0;
    return (double)(operation->op == OPERATOR_SUBTRACT && operation->left ? -error : error);
}

/* Operands are cast first, or else C++ would do int + unsigned in unsigned and float * long in
 * float. Integers are computed in unsigned types, whose overflow C++ defines. */
#define EXPRESSIONS(T, POWER)                                                                   \
    {                                                                                           \
        [OPERATOR_ADD] = "(" T ")x + (" T ")y", [OPERATOR_SUBTRACT] = "(" T ")x - (" T ")y",    \
        [OPERATOR_MULTIPLY] = "(" T ")x * (" T ")y", [OPERATOR_DIVIDE] = "(" T ")x / (" T ")y", \
        [OPERATOR_POWER] = "gpulua::" POWER "(x, y)", [OPERATOR_NEGATE] = "-(" T ")y",          \
    }

static const char *expression_for(ArrayOperator op, const Type *type)
{
    static const char *const singles[] = EXPRESSIONS("float", "power<float>");
    static const char *const doubles[] = EXPRESSIONS("double", "power<double>");
    static const char *const words[] = EXPRESSIONS("unsigned", "integer_power");
    static const char *const long_words[] = EXPRESSIONS("unsigned long long", "integer_power");
    if (type_is_float(type))
        return type->size == 8 ? doubles[op] : singles[op];
    return type->size == 8 ? long_words[op] : words[op];
}

static bool is_long_integer(const Array *array)
{
    return array && type_is_integer(array->dtype) && array->dtype->size == 8;
}

/* An integer may be rounded on becoming a float, which would show where a sum or difference
 * cancels. Returns an expression that restores the lost digits, or NULL if none is needed. */
static const char *expression_keeping_digits(const Operation *operation, const Type *type)
{
    if (!type_is_float(type) ||
        (operation->op != OPERATOR_ADD && operation->op != OPERATOR_SUBTRACT))
        return NULL;
    bool adds = operation->op == OPERATOR_ADD;
    if (is_long_integer(operation->left) || is_long_integer(operation->right))
        return adds ? "gpulua::add(x, y)" : "gpulua::subtract(x, y)";
    if (has_number(operation))
        return adds ? "x + y + error" : "x - y + error";
    return NULL;
}

bool operation_run(const Maths *maths, const Operation *operation, const Array *out, Error *err)
{
    const Type *type = out->dtype;
    const Type *real = type_computed_in(type);
    Operand operands[] = { { .name = "x", .array = operation->left },
                           { .name = "y", .array = operation->right },
                           { .name = "error", .number.type = real } };
    Scalar *number = &operands[operation->left ? 1 : 0].number;
    if (has_number(operation) &&
        !(type_is_float(type) ? script_number_store(&operation->number, real, number, err)
                              : make_integer_operand(maths, operation, type, number, err)))
        return false;

    Formula formula = FORMULA(expression_keeping_digits(operation, type), operands, 2);
    if (formula.expression) {
        float_store(real, operands[2].number.bytes, rounding_error(operation, number));
        formula.operand_count = 3;
    } else {
        formula.expression = expression_for(operation->op, type);
    }
    return maths_map(maths, &formula, MAP_PLAIN, out, err);
}
