/* The array methods sort, argsort, cumsum, histogram, take and nonzero. */
#include "bindings/array/mask.h"
#include "bindings/maths/maths.h"
#include "bindings/support/arguments.h"
#include "bindings/support/collector.h"
#include "types/promote.h"

#include <math.h>

enum { METHOD_SORT, METHOD_ARGSORT };
enum { FLATTENED = -1 }; /* in place of an axis: all the elements, in row-major order */

/* Reads the last arguments, [axis] [, options], and leaves the options at index + 1. Returns the
 * axis counted from 0, or FLATTENED if there is none. */
static int check_axis_then_options(lua_State *L, int index, const Array *array,
                                   const char *const *keys, const char *usage)
{
    if (lua_istable(L, index)) {
        check_argument_count(L, index, usage);
        lua_pushnil(L);
        lua_insert(L, index);
    }
    check_argument_count(L, index + 1, usage);
    lua_settop(L, index + 1);
    check_options(L, index + 1, keys);
    return lua_isnil(L, index) ? FLATTENED : check_axis_of(L, index, array);
}

static int64_t check_base(lua_State *L, int options)
{
    return push_option(L, options, "base") ? check_integer(L, -1, "base", 0, 1) : 1;
}

static Folding fold_around(const Array *array, int axis)
{
    if (axis == FLATTENED)
        return (Folding){ 1, (int64_t)array->count, 1 };
    Folding folding = { 1, array->extents[axis], 1 };
    for (int i = 0; i < axis; i++)
        folding.outer *= array->extents[i];
    for (int i = axis + 1; i < array->rank; i++)
        folding.inner *= array->extents[i];
    return folding;
}

/* Views the array with one axis moved to the end. */
static const Array *view_axis_last(View *view, const Array *array, int axis)
{
    view_start(view, array);
    int64_t extent = view->shape.extents[axis], stride = view->strides.bytes[axis];
    for (; axis < array->rank - 1; axis++) {
        view->shape.extents[axis] = view->shape.extents[axis + 1];
        view->strides.bytes[axis] = view->strides.bytes[axis + 1];
    }
    view->shape.extents[axis] = extent;
    view->strides.bytes[axis] = stride;
    return view_finish(view);
}

/* Work on contiguous rows, whose output has the shape of its input. */
typedef bool RowWork(const Maths *maths, const Array *rows, int64_t length, const void *options,
                     const Array *out, Error *err);

/* Runs the work along one axis of the array, through copies where that axis is not contiguous. */
static void run_along(lua_State *L, RowWork *work, const void *options, const Array *array,
                      int axis, const Array *out)
{
    array_bake_copy(L, array);
    array_bake_copy(L, out);
    View views[2];
    int64_t length = array->extents[axis];
    if (axis < array->rank - 1) {
        array = view_axis_last(&views[0], array, axis);
        out = view_axis_last(&views[1], out, axis);
    }
    const Array *results = out->strides ? array_push_like(L, out, out->dtype) : out;
    const Array *rows = array->strides ? array_push_copy(L, array) : array;
    Maths maths = check_maths(L, array_device(array));
    Error err;
    RAISE_UNLESS_RETRIED(L, &err, work(&maths, rows, length, options, results, &err));
    if (rows != array)
        array_free_temporary(L, -1);
    if (results != out) {
        array_copy_checked(L, out, results);
        array_free_temporary(L, -1);
    }
}

static bool sort_rows(const Maths *maths, const Array *rows, int64_t length, const void *options,
                      const Array *out, Error *err)
{
    return maths_sort(maths, rows, length, *(const SortOptions *)options, out, err);
}

static int l_array_sort(lua_State *L)
{
    static const char *const sort_keys[] = { "descending", NULL };
    static const char *const argsort_keys[] = { "descending", "base", NULL };
    SortOptions options = { .gives_positions = binding_index(L) == METHOD_ARGSORT };
    const Array *array = check_numbers(L, 1);
    int axis =
        options.gives_positions
            ? check_axis_then_options(L, 2, array, argsort_keys, "a:argsort([axis] [, options])")
            : check_axis_then_options(L, 2, array, sort_keys, "a:sort([axis] [, options])");
    if (!array->rank)
        raise_message(L, "%s has no axis to sort", array_describe(array).text);
    options.is_descending = check_flag(L, 3, "descending");
    options.base = check_base(L, 3);
    const Array *out =
        array_push_like(L, array, options.gives_positions ? type_scalar(TYPE_INT64) : array->dtype);
    run_along(L, sort_rows, &options, array, axis == FLATTENED ? array->rank - 1 : axis, out);
    return 1;
}

static bool sum_rows(const Maths *maths, const Array *rows, int64_t length, const void *options,
                     const Array *out, Error *err)
{
    (void)options;
    return maths_cumsum(maths, rows, (Folding){ (int64_t)rows->count / length, length, 1 }, out,
                        err);
}

/* Sums a contiguous array of scalars, as if both it and `out` had the folding as their shape. */
static void run_cumsum(lua_State *L, Array array, Folding folding, Array out)
{
    if (!out.count)
        return;
    if (cumsum_needs_rows(folding)) {
        int64_t extents[] = { folding.outer, folding.length, folding.inner };
        array.rank = out.rank = COUNT_OF(extents);
        array.extents = out.extents = extents;
        run_along(L, sum_rows, NULL, &array, 1, &out);
        return;
    }
    Maths maths = check_maths(L, array_device(&array));
    Error err;
    RAISE_UNLESS_RETRIED(L, &err, maths_cumsum(&maths, &array, folding, &out, &err));
}

/* Sees a contiguous array of complex numbers as twice as many real ones. Its shape is not valid. */
static Array as_parts(const Array *array)
{
    Array parts = *array;
    parts.dtype = type_real(array->dtype);
    parts.count *= type_is_complex(array->dtype) ? 2 : 1;
    return parts;
}

static int l_array_cumsum(lua_State *L)
{
    const Array *array = check_numbers(L, 1);
    check_argument_count(L, 2, "a:cumsum([axis])");
    int axis = lua_isnoneornil(L, 2) ? FLATTENED : check_axis_of(L, 2, array);
    Folding folding = fold_around(array, axis);
    folding.inner *= type_is_complex(array->dtype) ? 2 : 1;
    Shape shape = axis == FLATTENED ? (Shape){ 1, { folding.length } } : array_shape(array);
    array = array_check_contiguous_copy(L, 1);
    const Array *out = array_push_new(L, type_of_sum(array->dtype), &shape,
                                      (Placement){ array_device(array), MEMORY_DEVICE });
    run_cumsum(L, as_parts(array), folding, as_parts(out));
    return 1;
}

static int l_array_histogram(lua_State *L)
{
    const Array *array = check_numbers(L, 1);
    check_argument_count(L, 4, "a:histogram(bins, min, max)");
    if (type_is_complex(array->dtype))
        raise_message(L, "a histogram needs real numbers, not %s; gpu.abs(a) gives the magnitudes",
                      array_describe(array).text);
    Shape shape = { 1, { check_integer(L, 2, "the number of bins", 1, INT32_MAX) } };
    double least = check_number(L, 3, "min"), most = check_number(L, 4, "max");
    if (!(least <= most) || !isfinite(most - least))
        raise_message(L, "the histogram's range must be finite, with min at most max, not %g to %g",
                      least, most);
    if (least == most) { /* as in NumPy */
        least -= 0.5;
        most += 0.5;
    }
    array = array_check_contiguous_copy(L, 1);
    Device *device = array_device(array);
    const Array *out =
        array_push_new(L, type_scalar(TYPE_INT64), &shape, (Placement){ device, MEMORY_DEVICE });
    Maths maths = check_maths(L, device);
    Error err;
    RAISE_UNLESS_RETRIED(L, &err, maths_histogram(&maths, array, least, most, out, &err));
    return 1;
}

/* Returns argument 2 as a contiguous array of integers, which it may push. */
static const Array *check_positions(lua_State *L, const Array *array)
{
    Array model = { .buffer = array->buffer, .dtype = type_scalar(TYPE_INT64) };
    const Array *positions = object_test(L, state_of(L), 2, CLASS_ARRAY)
                                 ? array_check_contiguous_copy(L, 2)
                                 : array_check_assigned(L, &model, 2);
    if (!positions)
        raise_must_be(L, 2, "the positions", "an array or a list of integers");
    if (!type_is_integer(positions->dtype))
        raise_message(L, "the positions must have an integer dtype, not %s; %s",
                      array_describe(positions).text,
                      positions->dtype->kind == TYPE_BOOL ? "a[mask] selects by a mask"
                                                          : "convert with astype");
    check_same_device(L, array, positions);
    return positions;
}

/* The positions' axes take the place of the one that they are on. */
static Shape check_taken_shape(lua_State *L, const Array *array, int axis, const Array *positions)
{
    if (axis == FLATTENED)
        return array_shape(positions);
    if (array->rank - 1 + positions->rank > ARRAY_MAX_RANK)
        raise_message(L, "the result would have more than %d axes", ARRAY_MAX_RANK);
    Shape shape = { 0 };
    for (int i = 0; i < axis; i++)
        shape.extents[shape.rank++] = array->extents[i];
    for (int i = 0; i < positions->rank; i++)
        shape.extents[shape.rank++] = positions->extents[i];
    for (int i = axis + 1; i < array->rank; i++)
        shape.extents[shape.rank++] = array->extents[i];
    return shape;
}

static int l_array_take(lua_State *L)
{
    static const char *const keys[] = { "base", NULL };
    const Array *array = array_check_strided(L, 1);
    int axis = check_axis_then_options(L, 3, array, keys, "a:take(positions [, axis] [, options])");
    Folding folding = fold_around(array, axis);
    Picks picks = { .base = check_base(L, 4), .length = folding.length, .inner = folding.inner };
    picks.positions = check_positions(L, array);
    Shape shape = check_taken_shape(L, array, axis, picks.positions);
    Device *device = array_device(array);
    const Array *out =
        array_push_new(L, array->dtype, &shape, (Placement){ device, MEMORY_DEVICE });
    Maths maths = check_maths(L, device);
    Error err;
    RAISE_UNLESS_RETRIED(L, &err, maths_copy_picked(&maths, array, picks, COPY_TO_LIST, out, &err));
    return 1;
}

static int l_array_nonzero(lua_State *L)
{
    static const char *const keys[] = { "base", NULL };
    const Array *mask = check_lazy_numbers(L, 1);
    check_argument_count(L, 2, "a:nonzero([options])");
    lua_settop(L, 2);
    check_options(L, 2, keys);
    int64_t base = check_base(L, 2);
    if (!mask->rank)
        raise_message(L, "%s has no axis to give positions on", array_describe(mask).text);
    luaL_checkstack(L, mask->rank + LUA_MINSTACK, NULL);
    Marks marks = mask_push_marks(L, mask);
    Shape shape = { 1, { (int64_t)marks.count } };
    Device *device = array_device(mask);
    for (int axis = 0; axis < mask->rank; axis++) {
        const Array *out = array_push_new(L, type_scalar(TYPE_INT64), &shape,
                                          (Placement){ device, MEMORY_DEVICE });
        Maths maths = check_maths(L, device);
        Error err;
        RAISE_UNLESS_RETRIED(
            L, &err, maths_list_marks(&maths, &marks, fold_around(mask, axis), base, out, &err));
    }
    array_free_temporary(L, -mask->rank - 1);
    return mask->rank;
}

const luaL_Reg algorithm_methods[] = {
    [METHOD_SORT] = { "sort", l_array_sort },
    [METHOD_ARGSORT] = { "argsort", l_array_sort },
    { "cumsum", l_array_cumsum },
    { "histogram", l_array_histogram },
    { "take", l_array_take },
    { "nonzero", l_array_nonzero },
    { 0 },
};
