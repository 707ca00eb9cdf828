/* gpu.allclose. One pass counts the elements that differ. If there are any, a second pass finds the
 * greatest excess over the tolerance, and a third its position. */
#include "bindings/maths/maths.h"
#include "bindings/support/arguments.h"
#include "bindings/values/decode.h"
#include "bindings/values/encode.h"
#include "types/number.h"
#include "types/promote.h"

#include <inttypes.h>
#include <math.h>

typedef struct {
    double relative, absolute;
} Tolerance;

typedef struct {
    const char *fails, *excess, *position;
} Expressions;

/* Equal infinities are close; NaN, and an infinity beside anything else, is not. */
#define IN_TYPE(SIZE, EQUAL, DISTANCE)                                                            \
    {                                                                                             \
        "!(" EQUAL ") & !((" DISTANCE " <= atol + rtol * " SIZE ") & (" DISTANCE " < INFINITY))", \
            EXCESS(SIZE, EQUAL, DISTANCE),                                                        \
            "(" EXCESS(SIZE, EQUAL, DISTANCE) ") == worst ? i : LLONG_MAX"                        \
    }
#define EXCESS(SIZE, EQUAL, DISTANCE)                                                       \
    EQUAL " ? -1.0 : " DISTANCE " < INFINITY ? (double)" DISTANCE " - (atol + rtol * " SIZE \
          ") : INFINITY"

static const Expressions singles = IN_TYPE("fabs((float)y)", "x == y", "fabs(x - y)");
static const Expressions doubles =
    IN_TYPE("fabs((double)y)", "gpulua::distance(x, y) == 0", "gpulua::distance(x, y)");
static const Expressions complexes = IN_TYPE("abs(y)", "x == y", "abs(x - y)");

static double check_tolerance(lua_State *L, const char *key, double absent)
{
    double value = push_option(L, 3, key) ? check_number(L, -1, key) : absent;
    if (!(value >= 0 && value < 1e38))
        raise_message(L, "%s must be finite, and at least 0", key);
    return value;
}

/* Returns argument 2. A table is first uploaded, in a dtype that rounds none of its numbers. */
static const Array *check_expected(lua_State *L, const Array *actual)
{
    if (!lua_istable(L, 2))
        return check_numbers(L, 2);
    const Type *type = actual->dtype;
    if (type_is_complex(type))
        type = type_scalar(TYPE_COMPLEX128);
    else if (type->kind != TYPE_BOOL && !(type_is_integer(type) && type->size == 8))
        type = type_scalar(TYPE_FLOAT64);
    Shape shape;
    Error err;
    raise_unless(L, infer_shape(L, state_of(L), 2, type, &shape, &err), &err);
    const Array *array =
        array_push_new(L, type, &shape, (Placement){ array_device(actual), MEMORY_DEVICE });
    array_store_nested(L, array, 2, false);
    return array;
}

static Operand number_operand(const char *name, TypeKind kind, double value)
{
    Operand operand = { .name = name, .number.type = type_scalar(kind) };
    float_store(operand.number.type, operand.number.bytes, value);
    return operand;
}

static const char *push_element_text(lua_State *L, const Array *array, size_t index)
{
    format_push(L, &(Array){ .buffer = array->buffer,
                             .offset = array->offset + (size_t)array_element_offset(array, index),
                             .dtype = array->dtype,
                             .count = 1 });
    return lua_tostring(L, -1);
}

static void push_worst(lua_State *L, const Broadcast *shape, Operand *operands,
                       const Expressions *expressions, int64_t failures, Tolerance tolerance)
{
    const Array *x = operands[0].array, *y = operands[1].array;
    operands[4].name = "worst";
    operands[4].number =
        run_reduce(L, &FORMULA(expressions->excess, operands, 4), REDUCE_MAX, shape);
    Scalar position =
        run_reduce(L, &FORMULA(expressions->position, operands, 5), REDUCE_MIN, shape);
    size_t index = MIN((size_t)integer_load(position.type, position.bytes), x->count - 1),
           stride = x->count;

    const char *actual = push_element_text(L, x, index), *expected = push_element_text(L, y, index);
    lua_pushboolean(L, false);
    Writer text = { 0 };
    writer_format(&text, "%" PRId64 " of %zu elements differ; the worst is at ", failures,
                  x->count);
    for (int axis = 0; axis < MAX(x->rank, 1); axis++) {
        size_t extent = x->rank ? (size_t)x->extents[axis] : 1;
        stride /= extent;
        writer_format(&text, "[%zu]", index / stride % extent + 1);
    }
    writer_format(&text, ": %s against %s (rtol %g, atol %g)", actual, expected, tolerance.relative,
                  tolerance.absolute);
    push_writer(L, &text);
}

/* Whether C++'s own != compares them exactly, as it does not a signed and an unsigned integer. */
static bool are_like_integers(const Type *x, const Type *y)
{
    return !type_is_float(x) && !type_is_float(y) && type_is_signed(x) == type_is_signed(y);
}

static int l_allclose(lua_State *L)
{
    static const char *const keys[] = { "rtol", "atol", NULL };
    lua_settop(L, 3);
    check_options(L, 3, keys);
    const Array *x = check_numbers(L, 1), *y = check_expected(L, x);
    check_same_device(L, x, y);
    if (!array_has_shape(x, y->rank, y->extents)) {
        lua_pushboolean(L, false);
        lua_pushfstring(L, "the shapes differ: %s and %s", shape_describe(x->rank, x->extents).text,
                        shape_describe(y->rank, y->extents).text);
        return 2;
    }
    const ScalarTraits *of_x = type_traits(x->dtype);
    const ScalarTraits *of_y = lua_istable(L, 2) ? of_x : type_traits(y->dtype);
    Tolerance tolerance = {
        check_tolerance(L, "rtol", MAX(of_x->relative_tolerance, of_y->relative_tolerance)),
        check_tolerance(L, "atol", MAX(of_x->absolute_tolerance, of_y->absolute_tolerance))
    };

    TypeKind real = type_is_float(x->dtype) && type_is_float(y->dtype)
                        ? type_computed_in(type_promote(x->dtype, y->dtype))->kind
                        : TYPE_FLOAT64;
    const Expressions *expressions = real == TYPE_FLOAT32 ? &singles : &doubles;
    Operand operands[5] = { { .name = "x", .array = x },
                            { .name = "y", .array = y },
                            number_operand("rtol", real, tolerance.relative),
                            number_operand("atol", real, tolerance.absolute) };
    bool is_complex = type_is_complex(x->dtype) || type_is_complex(y->dtype);
    if (is_complex) {
        expressions = &complexes;
        operands[0].widened = operands[1].widened = type_scalar(TYPE_COMPLEX128);
    }
    Broadcast shape = { .model = *x, .device = array_device(x) };
    bool is_exact = !is_complex && are_like_integers(x->dtype, y->dtype) &&
                    tolerance.relative == 0 && tolerance.absolute == 0;
    Scalar count = run_reduce(L, &FORMULA(is_exact ? "x != y" : expressions->fails, operands, 4),
                              REDUCE_SUM, &shape);
    int64_t failures = integer_load(count.type, count.bytes);
    /* A pack also needs the kernels that find the worst element. */
    Maths maths = check_maths(L, shape.device);
    if (failures || (x->count && maths_is_baking(&maths)))
        push_worst(L, &shape, operands, expressions, failures, tolerance);
    if (!failures)
        lua_pushboolean(L, true);
    return failures ? 2 : 1;
}

const luaL_Reg comparison_functions[] = { { "allclose", l_allclose }, { 0 } };
