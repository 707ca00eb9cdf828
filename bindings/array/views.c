/* The methods that return a view of an array. */
#include "bindings/array/array.h"
#include "bindings/support/arguments.h"
#include "bindings/values/dtype.h"
#include "bindings/values/shape.h"

#include <inttypes.h>

int check_axis_of(lua_State *L, int index, const Array *array)
{
    int64_t axis = check_integer(L, index, "the axis", INT64_MIN, INT64_MAX);
    if (!axis || axis > array->rank || axis < -array->rank)
        raise_message(L, "%s has no axis %" PRId64 ": axes are 1-based, and -1 is the last",
                      array_describe(array).text, axis);
    return (int)(axis > 0 ? axis - 1 : array->rank + axis);
}

int array_return_view(lua_State *L, const Array *view)
{
    array_box_fill(L, array_box_new(L, CLASS_ARRAY, array_storage_count(view)), CLASS_ARRAY, view);
    swaps_note_view(L, false);
    return 1;
}

/* Negative positions count from the end, as in string.sub, but one that is out of range raises. */
static int l_array_slice(lua_State *L)
{
    const Array *array = array_check_strided(L, 1);
    if (!array->rank)
        raise_message(L, "an array of no dimensions cannot be sliced");
    int64_t first = check_integer(L, 2, "the first index", INT64_MIN, INT64_MAX);
    int64_t last = lua_isnoneornil(L, 3)
                       ? array->extents[0]
                       : check_integer(L, 3, "the last index", INT64_MIN, INT64_MAX);
    View view;
    view_start(&view, array);
    if (!view_narrow(&view, 0, first, last, 1)) {
        bool is_within = view_narrow(&view, 0, first, last, -1) && view.shape.extents[0];
        raise_message(L, "the slice from %" PRId64 " to %" PRId64 " %s %s, %s", first, last,
                      is_within ? "ends before it starts in" : "is out of range for",
                      array_describe(array).text,
                      is_within ? "where a[{ { first, last, -1 } }] would run backwards"
                                : "whose indices are 1-based");
    }
    /* An empty slice still has its place, so a:slice(#a + 1) can be a kernel's end pointer. */
    if (!array->count)
        view.array.offset = array->offset;
    else if (!view.shape.extents[0] && !array->strides)
        view.array.offset +=
            (size_t)((first < 0 ? array->extents[0] + first : first - 1) * view.strides.bytes[0]);
    return array_return_view(L, view_finish(&view));
}

static int l_array_reshape(lua_State *L)
{
    const Array *array = array_check_strided(L, 1);
    Shape shape;
    size_t count;
    Error err;
    check_argument_count(L, 2, "a:reshape { rows, columns }");
    shape_check(L, 2, (int64_t)array->count, &shape);
    raise_unless(L, shape_count(&shape, array->dtype, &count, &err), &err);
    if (count != array->count)
        raise_message(L,
                      "cannot reshape %s, which has %zu elements, to the shape %s, which has %zu",
                      array_describe(array).text, array->count,
                      shape_describe(shape.rank, shape.extents).text, count);
    View view;
    if (!view_reshape(&view, array, &shape))
        raise_message(L,
                      "cannot reshape %s to %s without a copy, since it is not contiguous; write "
                      "a:clone():reshape(shape)",
                      array_describe(array).text, shape_describe(shape.rank, shape.extents).text);
    return array_return_view(L, &view.array);
}

static bool is_aligned(const Array *array)
{
    uint64_t bits = array_address(array);
    for (int axis = 0; array->strides && axis < array->rank; axis++)
        bits |= array->extents[axis] > 1 ? (uint64_t)array->strides[axis] : 0;
    return !array->dtype->align || bits % array->dtype->align == 0;
}

/* Makes the last axis cover the same bytes with elements of the view's dtype. */
static void resize_last_axis(lua_State *L, const Array *array, View *view)
{
    const Type *dtype = view->array.dtype;
    if (!view->shape.rank)
        view->shape.extents[view->shape.rank++] = 1;
    int last = view->shape.rank - 1;
    size_t row = (size_t)view->shape.extents[last] * array->dtype->size;
    if (view->shape.extents[last] > 1 && view->strides.bytes[last] != (int64_t)array->dtype->size)
        raise_message(L,
                      "cannot view %s as %s: its last axis is not contiguous; a:clone() makes a "
                      "contiguous copy",
                      array_describe(array).text, dtype->name);
    if (row % dtype->size)
        raise_message(L,
                      "cannot view %s as %s: the %zu bytes of its last axis are no multiple of %zu",
                      array_describe(array).text, dtype->name, row, dtype->size);
    view->shape.extents[last] = (int64_t)(row / dtype->size);
    view->strides.bytes[last] = (int64_t)dtype->size;
}

static int l_array_view(lua_State *L)
{
    const Array *array = array_check_strided(L, 1);
    View view;
    view_start(&view, array);
    view.array.dtype = dtype_check(L, 2, NULL);
    if (view.array.dtype->size != array->dtype->size)
        resize_last_axis(L, array, &view);
    if (!is_aligned(view_finish(&view)))
        raise_message(L, "cannot view %s as %s: it is not aligned to %zu bytes",
                      array_describe(array).text, view.array.dtype->name, view.array.dtype->align);
    return array_return_view(L, &view.array);
}

static int l_array_permute(lua_State *L)
{
    const Array *array = array_check_strided(L, 1);
    check_argument_count(L, 2, "a:permute { 2, 1 }");
    size_t count = check_list(L, 2, "the order of the axes");
    if (count != (size_t)array->rank)
        raise_message(L, "the order must name each axis of %s once, so it needs %d, not %zu",
                      array_describe(array).text, array->rank, count);
    View view;
    view_start(&view, array);
    Strides strides = view.strides;
    bool is_named[ARRAY_MAX_RANK] = { false };
    for (int axis = 0; axis < array->rank; axis++) {
        lua_rawgeti(L, 2, axis + 1);
        int old = check_axis_of(L, -1, array);
        lua_pop(L, 1);
        if (is_named[old])
            raise_message(L, "the order must name each axis of %s once, but it repeats axis %d",
                          array_describe(array).text, old + 1);
        is_named[old] = true;
        view.shape.extents[axis] = array->extents[old];
        view.strides.bytes[axis] = strides.bytes[old];
    }
    return array_return_view(L, view_finish(&view));
}

static int l_array_expand(lua_State *L)
{
    const Array *array = array_check_strided(L, 1);
    Shape shape;
    Error err;
    check_argument_count(L, 2, "a:expand { rows, columns }");
    shape_check(L, 2, -1, &shape);
    raise_unless(L, shape_count(&shape, array->dtype, &(size_t){ 0 }, &err), &err);
    if (!array_broadcasts_to(array, &shape))
        raise_message(L,
                      "cannot expand %s to the shape %s: broadcasting can only add leading axes, "
                      "and lengthen axes of length 1",
                      array_describe(array).text, shape_describe(shape.rank, shape.extents).text);
    View view;
    view_broadcast(&view, array, &shape);
    view.array.is_expanded = true;
    return array_return_view(L, &view.array);
}

/* A field that is a C array adds its axes after the array's own. */
static void append_field_axes(lua_State *L, View *view, const Field *field)
{
    Shape inner;
    Strides strides;
    view->array.dtype = shape_of_type(field->type, &inner);
    if (view->shape.rank + inner.rank > ARRAY_MAX_RANK)
        raise_message(L, "a view of the field '%s' would pass the rank limit of %d", field->name,
                      ARRAY_MAX_RANK);
    array_strides(
        &(Array){ .dtype = view->array.dtype, .rank = inner.rank, .extents = inner.extents },
        &strides);
    for (int axis = 0; axis < inner.rank; axis++) {
        view->shape.extents[view->shape.rank] = inner.extents[axis];
        view->strides.bytes[view->shape.rank++] = strides.bytes[axis];
    }
}

static int l_array_field(lua_State *L)
{
    const Array *array = array_check_strided(L, 1);
    check_argument_count(L, 2, "a:field(name)");
    const char *name = check_text(L, 2, "a field's name");
    if (!type_has_fields(array->dtype))
        raise_message(L, "%s has no fields: only structs, vectors and complex numbers have them",
                      array_describe(array).text);
    const Field *field = type_field(array->dtype, name);
    if (!field)
        raise_no_field(L, array->dtype);
    if (field->bit_count)
        raise_message(L, "'%s' is a bit field, which has no bytes of its own to view", name);
    View view;
    view_start(&view, array);
    append_field_axes(L, &view, field);
    view.array.offset += array->count ? field->offset : 0;
    if (!is_aligned(view_finish(&view)))
        raise_message(L, "cannot view the field '%s' of %s: it is not aligned to %zu bytes", name,
                      array_describe(array).text, view.array.dtype->align);
    return array_return_view(L, &view.array);
}

const luaL_Reg view_methods[] = {
    { "slice", l_array_slice },
    { "reshape", l_array_reshape },
    { "view", l_array_view },
    { "permute", l_array_permute },
    { "expand", l_array_expand },
    { "field", l_array_field },
    { 0 },
};
