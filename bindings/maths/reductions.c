/* The array methods sum, mean, min, max and dot. */
#include "bindings/maths/maths.h"
#include "bindings/support/arguments.h"
#include "bindings/support/collector.h"
#include "types/promote.h"

#include <inttypes.h>

/* Returns the axis of argument 2, counted from 0. */
static int check_axis(lua_State *L, const Array *array)
{
    int64_t axis = check_integer(L, 2, "the axis", INT64_MIN, INT64_MAX);
    if (!axis || axis > array->rank || axis < -array->rank)
        raise_message(L, "%s has no axis %" PRId64 ": axes are 1-based, and -1 is the last",
                      array_describe(array).text, axis);
    return (int)(axis > 0 ? axis - 1 : array->rank + axis);
}

static void push_along_axis(lua_State *L, const Formula *formula, Reduction reduction, int axis)
{
    const Array *array = formula->operands[0].array;
    Folding folding = { 1, array->extents[axis], 1 };
    Shape shape = { 0 };
    for (int i = 0; i < array->rank; i++) {
        if (i != axis)
            shape.extents[shape.rank++] = array->extents[i];
        folding.outer *= i < axis ? array->extents[i] : 1;
        folding.inner *= i > axis ? array->extents[i] : 1;
    }
    const Type *type = reduction == REDUCE_SUM    ? type_of_sum(array->dtype)
                       : reduction == REDUCE_MEAN ? type_as_float(array->dtype)
                                                  : array->dtype;
    const Array *out =
        array_push_new(L, type, &shape, (Placement){ array_device(array), MEMORY_DEVICE });
    Maths maths = check_maths(L, array_device(array));
    Error err;
    RAISE_UNLESS_RETRIED(L, &err,
                         maths_reduce_axis(&maths, formula, reduction, folding, out, &err));
}

static int l_array_reduce(lua_State *L)
{
    Reduction reduction = (Reduction)binding_index(L);
    const Array *array = check_numeric(L, 1);
    Operand operand = { .name = "x", .array = array };
    Formula formula = FORMULA("x", &operand, 1);
    int axis = lua_isnoneornil(L, 2) ? -1 : check_axis(L, array);
    if (axis < 0 || array->rank == 1)
        return push_reduced(L, &formula, reduction, array);
    push_along_axis(L, &formula, reduction, axis);
    return 1;
}

/* Each product is made in a type that holds it exactly, where there is one. */
static int l_array_dot(lua_State *L)
{
    const Array *x = check_numeric(L, 1), *y = check_numeric(L, 2);
    check_alike(L, x, y);
    const Type *type = type_promote(x->dtype, y->dtype);
    const char *product = !type_is_float(type)                           ? "(long long)x * y"
                          : type_computed_in(type)->kind == TYPE_FLOAT64 ? "(double)x * y"
                          : type->kind == TYPE_FLOAT16                   ? "x * y"
                                                       : "gpulua::Product{ float(x), float(y) }";
    Operand operands[] = { { .name = "x", .array = x }, { .name = "y", .array = y } };
    return push_reduced(L, &FORMULA(product, operands, 2), REDUCE_SUM, x);
}

const luaL_Reg reduction_methods[] = {
    [REDUCE_SUM] = { "sum", l_array_reduce },
    [REDUCE_MEAN] = { "mean", l_array_reduce },
    [REDUCE_MIN] = { "min", l_array_reduce },
    [REDUCE_MAX] = { "max", l_array_reduce },
    { "dot", l_array_dot },
    { 0 },
};
