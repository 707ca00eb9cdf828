/* The array methods that reduce: sum, mean, min, max, argmin, argmax, any, all, var, std and dot.
 */
#include "bindings/maths/maths.h"
#include "bindings/support/arguments.h"
#include "bindings/support/collector.h"
#include "bindings/support/scope.h"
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

static Folding fold(const Array *model, int reduced)
{
    Folding folding = { 1, 1, 1 };
    for (int axis = 0; axis < model->rank; axis++) {
        if (reduced == ALL_AXES || axis == reduced)
            folding.length *= model->extents[axis];
        else if (axis < reduced)
            folding.outer *= model->extents[axis];
        else
            folding.inner *= model->extents[axis];
    }
    return folding;
}

static void find_result_shape(const Array *model, ReduceRequest request, Shape *out)
{
    out->rank = 0;
    for (int axis = 0; axis < model->rank; axis++) {
        bool is_reduced = request.axis == ALL_AXES || axis == request.axis;
        if (!is_reduced || request.keeps_axes)
            out->extents[out->rank++] = is_reduced ? 1 : model->extents[axis];
    }
}

/* Fills the new array on top of the stack. Within gpu.fuse it may make that array lazy instead. */
static void reduce_into_new(lua_State *L, const Formula *formula, Reduction reduction,
                            Folding folding)
{
    Array *out = &((ArrayBox *)lua_touserdata(L, -1))->array;
    Maths maths = check_maths(L, array_device(out));
    uint64_t fusion = scope_current(L, state_of(L))->fusion;
    Error err;
    if (!fusion || !out->count || !folding.length || formula->is_from_script ||
        !lazy_suits(formula)) {
        RAISE_UNLESS_RETRIED(L, &err,
                             maths_reduce_axis(&maths, formula, reduction, folding, out, &err));
        return;
    }
    bool has_run;
    RAISE_UNLESS_RETRIED(
        L, &err,
        maths_reduce_if_compiled(&maths, formula, reduction, folding, out, &has_run, &err));
    if (has_run)
        return;
    Buffer *unused = out->buffer;
    raise_unless(L, lazy_create_reduction(&maths, fusion, formula, reduction, folding, out, &err),
                 &err);
    buffer_release(unused);
}

void push_reduced(lua_State *L, const Formula *formula, const Broadcast *shape,
                  ReduceRequest request)
{
    if (!request.keeps_axes && (request.axis == ALL_AXES || shape->model.rank == 1)) {
        Scalar result = run_reduce(L, formula, request.reduction, shape);
        decode_value(L, &(Snapshot){ .bytes = result.bytes }, result.type, 0);
        return;
    }
    Shape left;
    find_result_shape(&shape->model, request, &left);
    array_push_new(L, type_of_reduction(request.reduction, request.terms), &left,
                   (Placement){ shape->device, MEMORY_DEVICE });
    reduce_into_new(L, formula, request.reduction,
                    request.folding ? *request.folding : fold(&shape->model, request.axis));
}

/* Orders a permuted view's axes as they lie in memory, which is many times quicker to read. Sets
 * the folding for that order. Returns the array itself if the results would change places. */
static const Array *in_memory_order(const Array *array, int reduced, View *view, Folding *folding)
{
    enum { OWN, AXIS_NUMBERS };
    Strides strides[2];
    view_start(view, array);
    strides[OWN] = view->strides;
    for (int axis = 0; axis < array->rank; axis++) {
        if (!array->strides[axis] && array->extents[axis] > 1)
            return array;
        strides[AXIS_NUMBERS].bytes[axis] = axis;
    }
    axes_sort(&view->shape, strides, 2);
    int64_t previous = -1;
    int moved = ALL_AXES;
    for (int axis = 0; reduced != ALL_AXES && axis < array->rank; axis++) {
        int64_t number = strides[AXIS_NUMBERS].bytes[axis];
        if (number == reduced)
            moved = axis;
        else if (number < previous)
            return array;
        else
            previous = number;
    }
    view->strides = strides[OWN];
    *folding = fold(view_finish(view), moved);
    return &view->array;
}

/* Subtracts 1 from the array or the integer on top of the stack. */
static void count_from_zero(lua_State *L)
{
    if (lua_type(L, -1) == LUA_TNUMBER) {
        lua_pushinteger(L, lua_tointeger(L, -1) - 1);
        return;
    }
    Operand positions = { .name = "x", .array = array_check(L, -1) };
    run_map(L, &FORMULA("x - 1", &positions, 1), MAP_PLAIN, positions.array);
}

static void check_has_order(lua_State *L, const Array *array, Reduction reduction)
{
    if (type_is_complex(array->dtype) && reduction != REDUCE_SUM && reduction != REDUCE_MEAN &&
        reduction != REDUCE_ANY && reduction != REDUCE_ALL)
        raise_message(L,
                      "this needs real numbers, not %s; gpu.abs(a) and a:field \"re\" give those",
                      array_describe(array).text);
}

/* a:sum([axis] [, options]) */
static int l_array_reduce(lua_State *L)
{
    static const char *const keys[] = { "base", "keep", NULL };
    const Array *array = check_lazy_numbers(L, 1);
    ReduceRequest request = { .reduction = (Reduction)binding_index(L),
                              .axis = ALL_AXES,
                              .terms = array->dtype };
    bool gives_positions = request.reduction == REDUCE_ARGMIN || request.reduction == REDUCE_ARGMAX;
    check_has_order(L, array, request.reduction);
    int64_t base = 1;
    if (lua_gettop(L) > 1) {
        int options = lua_istable(L, 2) && lua_gettop(L) == 2 ? 2 : 3;
        lua_settop(L, 3);
        if (options == 3 && !lua_isnil(L, 2))
            request.axis = check_axis_of(L, 2, array);
        if (lua_istable(L, options) && (lua_rawlen(L, options) || push_option(L, options, "axis")))
            raise_message(L, "the axis is one number, before the options, as in a:sum(1); to "
                             "reduce two axes, write a:sum(2):sum(1)");
        check_options(L, options, gives_positions ? keys : keys + 1);
        request.keeps_axes = check_flag(L, options, "keep");
        if (push_option(L, options, "base"))
            base = check_integer(L, -1, "base", 0, 1);
    }
    Broadcast shape;
    shape.model = *array;
    shape.device = array_device(array);
    Operand operand = { .name = "x", .array = array };
    View view;
    Folding folding;
    if (array->strides && !(gives_positions && request.axis == ALL_AXES))
        operand.array = in_memory_order(array, request.axis, &view, &folding);
    if (operand.array != array)
        request.folding = &folding;
    push_reduced(L, &FORMULA("x", &operand, 1), &shape, request);
    if (!base)
        count_from_zero(L);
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
                              type_promote(x->dtype, y->dtype), NULL };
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
