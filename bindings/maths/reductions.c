/* The array methods that reduce: sum, mean, min, max, argmin, argmax, any, all, var, std and dot. */
#include "bindings/maths/maths.h"
#include "bindings/support/arguments.h"
#include "bindings/support/collector.h"
#include "bindings/values/decode.h"
#include "types/promote.h"

Scalar run_reduce(lua_State *L, const Formula *formula, Reduction reduction, const Broadcast *shape)
{
    Maths maths = check_maths(L, shape->device);
    Scalar result;
    Error err;
    RAISE_UNLESS_RETRIED(
        L, &err, maths_reduce(&maths, formula, reduction, shape->model.count, &result, &err));
    return result;
}

static const Type *type_of_reduction(Reduction reduction, const Type *terms)
{
    switch (reduction) {
    case REDUCE_SUM:
        return type_of_sum(terms);
    case REDUCE_MIN:
    case REDUCE_MAX:
        return terms;
    case REDUCE_ARGMIN:
    case REDUCE_ARGMAX:
        return type_scalar(TYPE_INT64);
    case REDUCE_ANY:
    case REDUCE_ALL:
        return type_scalar(TYPE_BOOL);
    default:
        return type_as_float(terms);
    }
}

static Folding fold(const Array *model, ReduceRequest request, Shape *left)
{
    Folding folding = { 1, 1, 1 };
    left->rank = 0;
    for (int axis = 0; axis < model->rank; axis++) {
        int64_t extent = model->extents[axis];
        bool is_reduced = request.axis == ALL_AXES || axis == request.axis;
        if (is_reduced)
            folding.length *= extent;
        else if (axis < request.axis)
            folding.outer *= extent;
        else
            folding.inner *= extent;
        if (!is_reduced || request.keeps_axes)
            left->extents[left->rank++] = is_reduced ? 1 : extent;
    }
    return folding;
}

const Array *push_reduced(lua_State *L, const Formula *formula, const Broadcast *shape,
                          ReduceRequest request)
{
    if (!request.keeps_axes && (request.axis == ALL_AXES || shape->model.rank == 1)) {
        Scalar result = run_reduce(L, formula, request.reduction, shape);
        decode_value(L, &(Snapshot){ .bytes = result.bytes }, result.type, 0);
        return NULL;
    }
    Shape left;
    Folding folding = fold(&shape->model, request, &left);
    const Array *out = array_push_new(L, type_of_reduction(request.reduction, request.terms), &left,
                                      (Placement){ shape->device, MEMORY_DEVICE });
    Maths maths = check_maths(L, shape->device);
    Error err;
    RAISE_UNLESS_RETRIED(L, &err,
                         maths_reduce_axis(&maths, formula, request.reduction, folding, out, &err));
    return out;
}

/* Subtracts 1 from the positions on top of the stack, which are `array` or else one Lua integer. */
static void count_from_zero(lua_State *L, const Array *array)
{
    if (array)
        run_map(L, &FORMULA("x - 1", (&(Operand){ .name = "x", .array = array }), 1), MAP_PLAIN,
                array);
    else
        lua_pushinteger(L, lua_tointeger(L, -1) - 1);
}

static void check_has_order(lua_State *L, const Array *array, Reduction reduction)
{
    if (type_is_complex(array->dtype) && reduction != REDUCE_SUM && reduction != REDUCE_MEAN &&
        reduction != REDUCE_ANY && reduction != REDUCE_ALL)
        raise_message(L, "this needs real numbers, not %s; gpu.abs(a) and a:field \"re\" give those",
                      array_describe(array).text);
}

/* a:sum([axis] [, options]) */
static int l_array_reduce(lua_State *L)
{
    static const char *const keys[] = { "base", "keep", NULL };
    const Array *array = check_lazy_numbers(L, 1);
    ReduceRequest request = { (Reduction)binding_index(L), ALL_AXES, false, array->dtype };
    check_has_order(L, array, request.reduction);
    int64_t base = 1;
    if (lua_gettop(L) > 1) {
        bool gives_positions =
            request.reduction == REDUCE_ARGMIN || request.reduction == REDUCE_ARGMAX;
        int options = lua_istable(L, 2) && lua_gettop(L) == 2 ? 2 : 3;
        lua_settop(L, 3);
        if (options == 3 && !lua_isnil(L, 2))
            request.axis = check_axis_of(L, 2, array);
        check_options(L, options, gives_positions ? keys : keys + 1);
        request.keeps_axes = check_flag(L, options, "keep");
        if (push_option(L, options, "base"))
            base = check_integer(L, -1, "base", 0, 1);
    }
    Broadcast shape;
    shape.model = *array;
    shape.device = array_device(array);
    Operand operand = { .name = "x", .array = array };
    const Array *out = push_reduced(L, &FORMULA("x", &operand, 1), &shape, request);
    if (!base)
        count_from_zero(L, out);
    return 1;
}

/* Each product is made in a type that holds it exactly, where there is one. */
static const char *product_in(const Type *type)
{
    if (type_is_complex(type))
        return "gpulua::Complex<double>(x) * gpulua::Complex<double>(y)";
    if (!type_is_float(type))
        return "(long long)x * y";
    if (type_computed_in(type)->kind == TYPE_FLOAT64)
        return "(double)x * y";
    return type->kind == TYPE_FLOAT16 ? "x * y" : "gpulua::Product{ float(x), float(y) }";
}

static int l_array_dot(lua_State *L)
{
    static const char *const keys[] = { "keep", NULL };
    lua_settop(L, 3);
    const Array *x = check_lazy_numbers(L, 1), *y = check_lazy_numbers(L, 2);
    check_same_device(L, x, y);
    if (!array_has_shape(x, y->rank, y->extents))
        raise_message(L, "the shapes differ: %s and %s", array_describe(x).text,
                      array_describe(y).text);
    check_options(L, 3, keys);
    ReduceRequest request = { REDUCE_SUM, ALL_AXES, check_flag(L, 3, "keep"),
                              type_promote(x->dtype, y->dtype) };
    Broadcast shape = { .model = *x, .device = array_device(x) };
    Operand operands[] = { { .name = "x", .array = x }, { .name = "y", .array = y } };
    push_reduced(L, &FORMULA(product_in(request.terms), operands, 2), &shape, request);
    return 1;
}

const luaL_Reg reduction_methods[] = {
    [REDUCE_SUM] = { "sum", l_array_reduce },
    [REDUCE_MEAN] = { "mean", l_array_reduce },
    [REDUCE_MIN] = { "min", l_array_reduce },
    [REDUCE_MAX] = { "max", l_array_reduce },
    [REDUCE_ARGMIN] = { "argmin", l_array_reduce },
    [REDUCE_ARGMAX] = { "argmax", l_array_reduce },
    [REDUCE_ANY] = { "any", l_array_reduce },
    [REDUCE_ALL] = { "all", l_array_reduce },
    [REDUCE_VAR] = { "var", l_array_reduce },
    [REDUCE_STD] = { "std", l_array_reduce },
    { "dot", l_array_dot },
    { 0 },
};
