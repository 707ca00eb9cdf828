#include "maths/formulas/operators.h"

#include "maths/formulas/families.h"
#include "types/promote.h"

#include <inttypes.h>

#define AS_TRAITS(id, spelling, family, count, takes_complex, expression) \
    { spelling, FAMILY_##family, count, takes_complex, expression },
const OperatorTraits operator_traits[] = { ARRAY_OPERATORS(AS_TRAITS) };

bool refuse_overflow(const Array *array, const Type *result, const char *wider, Error *err)
{
    return FAIL(err, ERROR_INVALID,
                "a result would be out of the range of %s; first convert %s with astype, to a "
                "dtype such as \"%s\"",
                result->name, array_describe(array).text, wider);
}

bool operation_store_number(Operation *operation, int index, const Type *type, Error *err)
{
    if (script_number_store(&operation->numbers[index], type, &operation->operands[index].number,
                            err))
        return true;
    if (!type_is_inexact(type))
        error_append(err, "; convert the array with astype");
    if (operator_traits[operation->op].family == FAMILY_BITS && !type_is_signed(type) &&
        operation->numbers[index].integer < 0)
        error_append(err, ", or drop the number's high bits, as in ~1 & 0xFF");
    return false;
}

/* Makes the expression see the operands from `first` up to `end` as `type`. */
static bool convert_operands(Operation *operation, int first, int end, const Type *type, Error *err)
{
    for (int i = first; i < end; i++) {
        operation->operands[i].widened = type;
        if (!operation->arrays[i] && !operation_store_number(operation, i, type, err))
            return false;
    }
    return true;
}

/* The promoted dtype of the arrays from `first` on; NULL if there are none. */
static const Type *promote_arrays(const Operation *operation, int first)
{
    const Type *type = NULL;
    for (size_t i = (size_t)first; i < operation->formula.operand_count; i++)
        if (operation->arrays[i])
            type = type_promote(type, operation->arrays[i]->dtype);
    return type;
}

static bool check_integers(const Operation *operation, Error *err)
{
    const char *spelling = operator_traits[operation->op].spelling;
    for (size_t i = 0; i < operation->formula.operand_count; i++) {
        const Array *array = operation->arrays[i];
        const ScriptNumber *number = &operation->numbers[i];
        if (array && type_is_float(array->dtype))
            return FAIL(err, ERROR_INVALID, "%s takes integers and bools, not %s", spelling,
                        array_describe(array).text);
        if (!array && (number->kind == NUMBER_FLOAT || !number->is_whole))
            return FAIL(err, ERROR_INVALID, "%s takes integers and bools, not the float %.15g",
                        spelling, number->real);
    }
    return !type_is_float(promote_arrays(operation, 0)) ||
           FAIL(err, ERROR_INVALID,
                "%s needs a dtype that holds both %s and %s; convert one with astype", spelling,
                operation->arrays[0]->dtype->name, operation->arrays[1]->dtype->name);
}

/* Looks at the elements, which waits for the device, only if some value of theirs could overflow.
 */
static bool check_shift_fits(const Maths *maths, const Operation *operation, Error *err)
{
    const Array *shifted = operation->arrays[0], *counts = operation->arrays[1];
    if (!counts && operation->numbers[1].integer <= 31 - type_traits(shifted->dtype)->precision)
        return true;
    Formula overflows =
        FORMULA("gpulua::shift_right(gpulua::shift_left(x, y), y) != x", operation->operands, 2);
    Scalar any;
    return maths_reduce(maths, &overflows, REDUCE_ANY, operation->count, &any, err) &&
           (!any.bytes[0] ||
            refuse_overflow(shifted ? shifted : counts, operation->dtype, "int64", err));
}

static bool prepare_shift(const Maths *maths, Operation *operation, Error *err)
{
    const Type *common = promote_arrays(operation, 0);
    operation->dtype = type_of_addition(common, common);
    if (!operation->arrays[1] && operation->numbers[1].integer < 0)
        return FAIL(err, ERROR_INVALID, "cannot shift by %" PRId64 " bits; shift the other way",
                    operation->numbers[1].integer);
    bool may_wrap = operation->op == OPERATOR_SHIFT_RIGHT || !type_is_narrow_integer(common);
    return convert_operands(operation, 0, 1, operation->dtype, err) &&
           convert_operands(operation, 1, 2, type_scalar(TYPE_UINT64), err) &&
           (may_wrap || check_shift_fits(maths, operation, err));
}

static bool prepare_bits(const Maths *maths, Operation *operation, Error *err)
{
    if (!check_integers(operation, err))
        return false;
    if (operation->op == OPERATOR_SHIFT_LEFT || operation->op == OPERATOR_SHIFT_RIGHT)
        return prepare_shift(maths, operation, err);
    int count = (int)operation->formula.operand_count;
    operation->dtype = promote_arrays(operation, 0);
    for (int i = 0; i < count; i++)
        if (operation->dtype->kind == TYPE_BOOL && !operation->arrays[i] &&
            operation->numbers[i].kind != NUMBER_BOOLEAN)
            operation->dtype = type_scalar(TYPE_INT32);
    if (operation->op == OPERATOR_NOT && operation->dtype->kind == TYPE_BOOL)
        operation->formula.expression = "!x";
    return convert_operands(operation, 0, count, operation->dtype, err);
}

/* The dtype that holds both a number and the values of `type`, which is NULL if there are none. */
static const Type *type_with_number(const Type *type, const ScriptNumber *number)
{
    const Type *others = type ? type : type_scalar(TYPE_BOOL);
    switch (number_kind_beside(number, others)) {
    case NUMBER_BOOLEAN:
        return others;
    case NUMBER_INTEGER:
        return others->kind == TYPE_BOOL ? type_scalar(type ? TYPE_INT32 : TYPE_INT64) : type;
    case NUMBER_COMPLEX:
        return type_as_complex(others);
    default:
        return type_as_float(others);
    }
}

/* Whether a number of very large magnitude would be chosen. An upper bound of 1e9 never is. */
static bool is_chosen_if_huge(const Operation *operation, int index)
{
    bool is_positive = operation->numbers[index].real > 0;
    switch (operation->op) {
    case OPERATOR_MINIMUM:
        return !is_positive;
    case OPERATOR_MAXIMUM:
        return is_positive;
    case OPERATOR_CLAMP:
        return index == (is_positive ? 1 : 2);
    default:
        return true;
    }
}

static bool prepare_choice(Operation *operation, Error *err)
{
    int first = operation->op == OPERATOR_WHERE, count = (int)operation->formula.operand_count;
    const Array *mask = operation->arrays[0];
    if (first && (!mask || mask->dtype->kind != TYPE_BOOL))
        return FAIL(err, ERROR_INVALID,
                    "gpu.where's mask must be an array of bool, not %s; a:ne(0) makes one",
                    mask                                           ? array_describe(mask).text
                    : operation->numbers[0].kind == NUMBER_BOOLEAN ? "a boolean"
                                                                   : "a number");
    const Type *arrays = promote_arrays(operation, first), *type = arrays;
    for (int i = first; i < count; i++) {
        if (operation->arrays[i])
            continue;
        /* A float decides the dtype, and an integer beside it does not widen that. */
        const Type *needed = type_with_number(arrays, &operation->numbers[i]);
        if (!type || type_is_inexact(needed) == type_is_inexact(type))
            type = type_promote(type, needed);
        else if (type_is_inexact(needed))
            type = needed;
    }
    operation->dtype = type;
    /* A narrow float is computed as a float32, which holds numbers that the result does not. */
    for (int i = first; i < count && type_is_float(type); i++)
        if (!operation->arrays[i] && is_chosen_if_huge(operation, i) &&
            !operation_store_number(operation, i, type, err))
            return false;
    return convert_operands(operation, first, count,
                            type_is_inexact(type) ? type_computed_in(type) : type, err);
}

static void prepare_function(Operation *operation)
{
    const Type *type = operation->arrays[0]->dtype;
    ArrayOperator op = operation->op;
    bool rounds = op == OPERATOR_FLOOR || op == OPERATOR_CEIL || op == OPERATOR_ROUND;
    if ((op == OPERATOR_CONJUGATE && !type_is_complex(type)) ||
        (!type_is_inexact(type) && (rounds || (op == OPERATOR_ABS && !type_is_signed(type))))) {
        operation->dtype = type;
        operation->formula.expression = "x";
    } else if (op == OPERATOR_IS_NAN) {
        operation->dtype = type_scalar(TYPE_BOOL);
    } else if (op == OPERATOR_ABS) {
        operation->dtype = type_real(type_of_negation(type));
        if (type_is_signed(type)) /* C++ leaves abs of the least integer undefined */
            operation->formula.expression = "x < 0 ? 0ULL - x : x";
    } else {
        operation->dtype = type_as_float(type);
        operation->operands[0].widened = type_computed_in(operation->dtype);
    }
}

static bool check_operand(const Operation *operation, const OperatorTraits *traits, int index,
                          Error *err)
{
    const Array *array = operation->arrays[index];
    NumberKind kind = operation->numbers[index].kind;
    if (!traits->takes_complex && (array ? type_is_complex(array->dtype) : kind == NUMBER_COMPLEX))
        return FAIL(err, ERROR_INVALID,
                    "%s takes no complex numbers; gpu.abs(a) and a:field \"re\" give real ones",
                    traits->spelling);
    return array || kind != NUMBER_BOOLEAN || traits->family != FAMILY_ARITHMETIC ||
           FAIL(err, ERROR_INVALID, "an array's arithmetic takes an array or a number, not %s",
                operation->numbers[index].integer ? "true" : "false");
}

static bool depends_on_sign(ArrayOperator op)
{
    OperatorFamily family = operator_traits[op].family;
    return op == OPERATOR_MODULO || op == OPERATOR_FLOOR_DIVIDE ||
           (family == FAMILY_COMPARISON && op != OPERATOR_EQUAL && op != OPERATOR_UNEQUAL) ||
           (family == FAMILY_CHOICE && op != OPERATOR_WHERE);
}

/* A negative Lua integer also stands for a uint64 of 2^63 or more. This fails if an operand has
 * been stored as that, and the result would differ for the negative number. */
static bool check_sign_is_clear(const Operation *operation, Error *err)
{
    for (int i = 0; i < operator_traits[operation->op].operand_count; i++) {
        const Type *stored = operation->operands[i].number.type; /* NULL for an array */
        if (stored && stored->kind == TYPE_UINT64 && operation->numbers[i].integer < 0 &&
            depends_on_sign(operation->op))
            return FAIL(err, ERROR_INVALID,
                        "beside a uint64 array, %" PRId64 " could also mean %" PRIu64
                        "; give it as an array, of int64 or of uint64, to say which",
                        operation->numbers[i].integer, (uint64_t)operation->numbers[i].integer);
    }
    return true;
}

bool operation_prepare(const Maths *maths, Operation *operation, Error *err)
{
    static const char *const names[LAZY_MAX_OPERANDS] = { "x", "y", "z" };
    const OperatorTraits *traits = &operator_traits[operation->op];
    operation->formula =
        FORMULA(traits->expression, operation->operands, (size_t)traits->operand_count);
    for (int i = 0; i < traits->operand_count; i++) {
        if (!check_operand(operation, traits, i, err))
            return false;
        operation->operands[i] = (Operand){ .name = names[i], .array = operation->arrays[i] };
    }
    switch (traits->family) {
    case FAMILY_ARITHMETIC:
        return arithmetic_prepare(maths, operation, err) && check_sign_is_clear(operation, err);
    case FAMILY_BITS:
        return prepare_bits(maths, operation, err);
    case FAMILY_COMPARISON:
        return comparison_prepare(operation, err) && check_sign_is_clear(operation, err);
    case FAMILY_CHOICE:
        return prepare_choice(operation, err) && check_sign_is_clear(operation, err);
    case FAMILY_FUNCTION:
        prepare_function(operation);
    }
    return true;
}
