#include "maths/formulas/typing.h"

#include "maths/expression.h"
#include "types/promote.h"

#include <inttypes.h>

/* What an expression's inputs are, taken together. A vector or a complex number counts as the dtype
 * of its parts. */
typedef struct {
    const Type *integers; /* the promoted dtype of the integer and bool arrays; NULL if none */
    const Type *floats;   /* the promoted dtype of the float arrays; NULL if none */
    bool has_vector, has_complex, has_32_bit_integers, has_uint32;
    bool has_number, has_float_number, has_ambiguous_number, has_fraction;
    int64_t largest_integer; /* of the numbers that may be integers, the farthest from 0 */
} InputSummary;

/* The scalar dtype that the expression is computed for. */
typedef struct {
    const Type *dtype;
    bool is_given; /* the script chose it */
} ResultType;

static const Type *scalar_of(const Type *dtype)
{
    return type_is_scalar(dtype) ? dtype : dtype->element;
}

/* Counts -2^n as being as far from 0 as 2^n - 1, since the two need as many bits. */
static int64_t magnitude(int64_t integer)
{
    return integer < 0 ? ~integer : integer;
}

static void add_number(InputSummary *inputs, const ScriptNumber *number)
{
    inputs->has_number = true;
    inputs->has_float_number |= number->kind == NUMBER_FLOAT || number->kind == NUMBER_COMPLEX;
    inputs->has_complex |= number->kind == NUMBER_COMPLEX;
    inputs->has_ambiguous_number |= number->kind == NUMBER_AMBIGUOUS;
    inputs->has_fraction |= !number->is_whole;
    if (number->is_whole && number->kind != NUMBER_FLOAT &&
        magnitude(number->integer) > magnitude(inputs->largest_integer))
        inputs->largest_integer = number->integer;
}

static void add_array(InputSummary *inputs, const Type *dtype)
{
    const Type *scalar = scalar_of(dtype);
    inputs->has_complex |= type_is_complex(dtype);
    inputs->has_vector |= !type_is_number(dtype);
    if (type_is_float(scalar)) {
        inputs->floats = type_promote(inputs->floats, scalar);
        return;
    }
    inputs->has_32_bit_integers |= scalar->size == 4;
    inputs->has_uint32 |= scalar->kind == TYPE_UINT32;
    inputs->integers = type_promote(inputs->integers, scalar);
    /* No dtype holds both uint64 and a signed integer, and C++ computes with them in uint64. */
    if (type_is_float(inputs->integers))
        inputs->integers = type_scalar(TYPE_UINT64);
}

static InputSummary summarise(const UserFormula *user)
{
    InputSummary inputs = { 0 };
    for (size_t i = 0; i < user->formula.operand_count; i++) {
        if (user->operands[i].array)
            add_array(&inputs, user->operands[i].array->dtype);
        else
            add_number(&inputs, &user->numbers[i]);
    }
    return inputs;
}

static bool has_64_bit_array(const InputSummary *inputs)
{
    return inputs->integers && inputs->integers->size == 8;
}

static bool asks_for_64_bits(ResultType result)
{
    return result.is_given && result.dtype->size == 8;
}

/* The type that floats are computed in; NULL if neither the arrays nor the result have floats. */
static const Type *float_width(const InputSummary *inputs, ResultType result)
{
    const Type *floats =
        type_promote(inputs->floats, type_is_float(result.dtype) ? result.dtype : NULL);
    return floats ? type_computed_in(type_promote(floats, inputs->integers)) : NULL;
}

/* Hashes and random number generators rely on 32-bit integers to wrap. Signed integers that are
 * shifted into a 64-bit dtype of the script's choosing are fixed-point arithmetic instead. */
static bool relies_on_wrapping(const char *expression, const InputSummary *inputs,
                               ResultType result)
{
    bool is_fixed_point =
        asks_for_64_bits(result) && type_is_integer(result.dtype) && !inputs->has_uint32;
    return expression_has_unsigned(expression) ||
           (inputs->has_32_bit_integers && !is_fixed_point && expression_mixes_bits(expression));
}

static bool widens_integers(const char *expression, const InputSummary *inputs, ResultType result,
                            const Type *floats)
{
    if (!inputs->integers) /* Lua integers then match the index, which has 64 bits */
        return inputs->has_number && !relies_on_wrapping(expression, inputs, result);
    const Type *product = type_of_product(inputs->integers, inputs->integers);
    bool is_wide = product->size == 8 || result.dtype->size == 8 || (floats && floats->size == 8);
    if (product->kind == TYPE_UINT32)
        is_wide = asks_for_64_bits(result);
    return is_wide && !relies_on_wrapping(expression, inputs, result);
}

/* The type in which the expression sees an integer array, or NULL for the array's own. */
static const Type *widen_integer_array(const Type *dtype, bool to_64_bits, ResultType result)
{
    if (!type_is_integer(dtype) || dtype->size == 8 ||
        (dtype->kind == TYPE_UINT32 && !asks_for_64_bits(result)))
        return NULL;
    if (to_64_bits)
        return type_integer(8, result.dtype->kind != TYPE_UINT64 || type_is_signed(dtype));
    return dtype->size < 4 ? type_scalar(TYPE_INT32) : NULL;
}

static bool store_number(const ScriptNumber *number, const Type *real, const Type *integer,
                         Scalar *out, Error *err)
{
    switch (number->kind) {
    case NUMBER_BOOLEAN:
        return script_number_store(number, type_scalar(TYPE_BOOL), out, err);
    case NUMBER_INTEGER:
        return script_number_store(number, integer, out, err);
    case NUMBER_FLOAT:
        return script_number_store(number, real, out, err);
    case NUMBER_COMPLEX:
        return script_number_store(number, type_as_complex(real), out, err);
    case NUMBER_AMBIGUOUS: /* it is passed as a double, but must also fit `real` */
        break;
    }
    return script_number_store(number, real, out, err) &&
           script_number_store(number, type_scalar(TYPE_FLOAT64), out, err);
}

/* A probe is only compiled, and treats every number as 0, so that no dtype depends on a value. */
static bool assign_types(UserFormula *user, const InputSummary *inputs, ResultType result,
                         bool is_probe, Error *err)
{
    const Type *floats = float_width(inputs, result);
    const Type *real = floats ? floats : type_scalar(TYPE_FLOAT64);
    bool widens = widens_integers(user->formula.expression, inputs, result, floats);
    bool has_long_number = !is_probe && magnitude(inputs->largest_integer) > INT32_MAX;
    const Type *literal = type_scalar(widens || has_long_number ? TYPE_INT64 : TYPE_INT32);
    bool has_uint64 = inputs->integers && inputs->integers->kind == TYPE_UINT64;
    user->formula.dual = (DualTypes){ 0 };
    for (size_t i = 0; i < user->formula.operand_count; i++) {
        Operand *operand = &user->operands[i];
        if (operand->array) {
            const Type *dtype = operand->array->dtype;
            operand->widened = type_is_complex(dtype) ? type_as_complex(real)
                               : type_is_float(dtype) ? real
                                                      : widen_integer_array(dtype, widens, result);
            continue;
        }
        NumberKind kind = user->numbers[i].kind;
        operand->is_dual = kind == NUMBER_AMBIGUOUS || (kind == NUMBER_INTEGER && floats);
        if (operand->is_dual)
            user->formula.dual =
                (DualTypes){ type_integer(8, !has_uint64), real, literal, result.dtype };
        if (!store_number(is_probe ? &(ScriptNumber){ .kind = kind } : &user->numbers[i], real,
                          floats ? type_scalar(TYPE_INT64) : literal, &operand->number, err)) {
            error_prepend(err, "input '%s': ", operand->name);
            return false;
        }
    }
    return true;
}

/* The dtype for a value that is still a dual number. Where numbers are ambiguous it is a float,
 * except that no float holds a 64-bit array's values. */
static const Type *type_of_dual_value(const InputSummary *inputs)
{
    const Type *wide = has_64_bit_array(inputs) ? inputs->integers : NULL;
    if (inputs->has_ambiguous_number && (inputs->has_fraction || !wide))
        return type_scalar(TYPE_FLOAT64);
    return wide ? wide : type_scalar(TYPE_INT64);
}

static const Type *promote_inputs(const InputSummary *inputs)
{
    const Type *type = type_promote(inputs->floats, inputs->integers);
    return inputs->has_float_number ? type_as_float(type) : type;
}

/* `value` is the C++ type of the expression, as maths_value_type gives it. */
static const Type *type_for_value(const Formula *formula, const InputSummary *inputs,
                                  const Type *value)
{
    if (!value)
        return type_of_dual_value(inputs);
    const Type *promoted = promote_inputs(inputs);
    if (type_is_float(value)) {
        /* A value that the expression has itself made a float gains nothing from float64. */
        const Type *type = type_as_float(promoted);
        return type->size > value->size ? type_promote(inputs->floats, value) : type;
    }
    if (value->kind == TYPE_BOOL ||
        (type_is_float(promoted) ? expression_chooses_small_integer(formula->expression)
                                 : !inputs->has_number && expression_is_bitwise(formula)))
        return promoted;
    const Type *type = type_promote(inputs->integers, value);
    return type_is_float(type) ? value : type;
}

/* Floats among the inputs give a float result, so that `/` on it never truncates. float64 holds an
 * integer value exactly, unless that comes from a 64-bit array or a cast to a long type. */
static bool stores_integer_as_float(const char *expression, const InputSummary *inputs,
                                    const Type *type)
{
    return type_is_integer(type) && (inputs->floats || inputs->has_float_number) &&
           !has_64_bit_array(inputs) && !strstr(expression, "long");
}

/* A Lua integer cannot change the dtype, so it is refused where the dtype could cut it short. */
static bool check_largest_integer(const char *expression, const InputSummary *inputs,
                                  const Type *dtype, Error *err)
{
    int bits = type_is_float(dtype) ? type_traits(dtype)->precision : dtype->size == 8 ? 63 : 31;
    if (!(magnitude(inputs->largest_integer) >> bits) ||
        (inputs->has_ambiguous_number && !expression_has_bit_operator(expression)))
        return true;
    return FAIL(err, ERROR_INVALID,
                "the number %" PRId64 " may put the result out of the range of %s; give the "
                "result's dtype, such as { dtype = \"int64\" }",
                inputs->largest_integer, dtype->name);
}

static bool find_common_vector(const UserFormula *user, const Type **dtype, Error *err)
{
    for (size_t i = 0; i < user->formula.operand_count; i++) {
        const Array *array = user->operands[i].array;
        if (array && *dtype && array->dtype != *dtype)
            return FAIL(
                err, ERROR_INVALID,
                "the inputs have no dtype in common, so give the result's: { dtype = ... }");
        if (array)
            *dtype = array->dtype;
    }
    return true;
}

/* The probe is the map for the likeliest dtype, so that it seldom costs a compile of its own. */
static bool type_by_probing(const Maths *maths, UserFormula *user, InputSummary *inputs,
                            const Type **dtype, Error *err)
{
    Formula *formula = &user->formula;
    const Type *promoted = promote_inputs(inputs), *value;
    ResultType probe = { .dtype = type_of_product(promoted, promoted) };
    const Type *likely = inputs->has_complex ? type_as_complex(probe.dtype) : probe.dtype;
    if (!assign_types(user, inputs, probe, true, err) ||
        !maths_value_type(maths, formula, likely, user->count, &value, err))
        return false;
    if (value && type_is_complex(value)) {
        *dtype = likely;
        return assign_types(user, inputs, probe, false, err);
    }
    ResultType result = { .dtype = type_for_value(formula, inputs, value) };
    *dtype = stores_integer_as_float(formula->expression, inputs, result.dtype)
                 ? type_scalar(TYPE_FLOAT64)
                 : result.dtype;
    bool matches_probe = *dtype == likely && result.dtype == probe.dtype;
    if (!matches_probe || magnitude(inputs->largest_integer) > INT32_MAX)
        formula->found.generated = NULL;
    if (matches_probe && !inputs->has_number)
        return true;
    if (type_is_integer(result.dtype) && !(value && value->kind == TYPE_BOOL) &&
        !check_largest_integer(formula->expression, inputs, *dtype, err))
        return false;
    /* A Lua float makes the other numbers divide as floats, whatever the expression then gives. */
    if (inputs->has_float_number && !inputs->floats)
        inputs->floats = type_scalar(TYPE_FLOAT32);
    return assign_types(user, inputs, result, false, err);
}

bool typing_for_map(const Maths *maths, UserFormula *user, const Type **dtype, Error *err)
{
    InputSummary inputs = summarise(user);
    bool is_given = *dtype != NULL;
    if (!is_given && !inputs.has_vector)
        return type_by_probing(maths, user, &inputs, dtype, err);
    return (is_given || find_common_vector(user, dtype, err)) &&
           assign_types(user, &inputs, (ResultType){ scalar_of(*dtype), is_given }, false, err);
}

bool typing_for_reduce(UserFormula *user, Error *err)
{
    InputSummary inputs = summarise(user);
    if (!assign_types(user, &inputs, (ResultType){ .dtype = type_scalar(TYPE_INT64) }, false, err))
        return false;
    if (user->formula.dual.result)
        user->formula.dual.result = type_of_dual_value(&inputs);
    return true;
}
