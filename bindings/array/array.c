/* The array class: its properties, views and copies. */
#include "bindings/array/array.h"

#include "bindings/device/device.h"
#include "bindings/support/arguments.h"
#include "bindings/values/dtype.h"
#include "bindings/values/shape.h"
#include "core/memory/external_memory.h"

#include <inttypes.h>

static int l_array_shape(lua_State *L)
{
    shape_push(L, array_check(L, 1));
    return 1;
}

static int l_array_dtype(lua_State *L)
{
    dtype_push(L, array_check(L, 1)->dtype);
    return 1;
}

static int l_array_size(lua_State *L)
{
    lua_pushinteger(L, (lua_Integer)array_check(L, 1)->count);
    return 1;
}

static int l_array_bytes(lua_State *L)
{
    lua_pushinteger(L, (lua_Integer)array_bytes(array_check(L, 1)));
    return 1;
}

static int l_array_device(lua_State *L)
{
    device_push(L, array_device(array_check(L, 1)));
    return 1;
}

static int l_array_memory(lua_State *L)
{
    lua_pushstring(L, array_check(L, 1)->buffer->kind == MEMORY_PINNED ? "pinned" : "device");
    return 1;
}

static int l_array_pointer(lua_State *L)
{
    const Array *array = array_check(L, 1);
    Error err;
    raise_unless(L, external_memory_share(array, &err), &err);
    lua_pushinteger(L, (lua_Integer)array_host_pointer(array));
    return 1;
}

static int push_reshaped(lua_State *L, Array view, const Shape *shape)
{
    Error err;
    raise_unless(L, shape_count(shape, view.dtype, &view.count, &err), &err);
    view.rank = shape->rank;
    view.extents = shape->extents;
    array_box_fill(L, array_box_new(L, CLASS_ARRAY, view.rank), CLASS_ARRAY, &view);
    views_note_new(L, false);
    return 1;
}

/* Negative positions count from the end, as in string.sub, but one that is out of range raises. */
static int l_array_slice(lua_State *L)
{
    Array view = *array_check(L, 1);
    Shape shape = array_shape(&view);
    if (!view.rank)
        raise_message(L, "an array of no dimensions cannot be sliced");
    int64_t length = shape.extents[0];
    int64_t first = check_integer(L, 2, "the first index", INT64_MIN, INT64_MAX);
    int64_t last = lua_isnoneornil(L, 3)
                       ? length
                       : check_integer(L, 3, "the last index", INT64_MIN, INT64_MAX);
    int64_t from = first < 0 ? length + first + 1 : first, to = last < 0 ? length + last + 1 : last;
    if (from < 1 || to > length || to < from - 1)
        raise_message(L,
                      "the slice from %" PRId64 " to %" PRId64
                      " is out of range for %s, whose indices are 1-based",
                      first, last, array_describe(&view).text);
    if (length)
        view.offset += (size_t)(from - 1) * (array_bytes(&view) / (size_t)length);
    shape.extents[0] = to - from + 1;
    return push_reshaped(L, view, &shape);
}

static int l_array_reshape(lua_State *L)
{
    const Array *array = array_check(L, 1);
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
    return push_reshaped(L, *array, &shape);
}

/* The last axis grows or shrinks to cover the same bytes. */
static int l_array_view(lua_State *L)
{
    const Array *array = array_check(L, 1);
    Array view = *array;
    view.dtype = dtype_check(L, 2, NULL);
    Shape shape = array_shape(array);
    if (!shape.rank && view.dtype->size != array->dtype->size)
        shape.extents[shape.rank++] = 1;
    if (shape.rank) {
        size_t row = (size_t)shape.extents[shape.rank - 1] * array->dtype->size;
        if (row % view.dtype->size)
            raise_message(
                L, "cannot view %s as %s: the %zu bytes of its last axis are no multiple of %zu",
                array_describe(array).text, view.dtype->name, row, view.dtype->size);
        shape.extents[shape.rank - 1] = (int64_t)(row / view.dtype->size);
    }
    if (view.dtype->align && array_address(array) % view.dtype->align)
        raise_message(L, "cannot view %s as %s: it is not aligned to %zu bytes",
                      array_describe(array).text, view.dtype->name, view.dtype->align);
    return push_reshaped(L, view, &shape);
}

static int l_array_string(lua_State *L)
{
    array_push_bytes(L, array_check(L, 1));
    return 1;
}

static int l_array_copy(lua_State *L)
{
    array_store_any(L, array_check(L, 1), 2);
    lua_settop(L, 1);
    return 1;
}

static int l_array_fill(lua_State *L)
{
    lua_settop(L, 2);
    array_store_everywhere(L, array_check(L, 1), 2, false);
    lua_settop(L, 1);
    return 1;
}

static int push_copy(lua_State *L, const Array *array, Placement placement)
{
    Shape shape = array_shape(array);
    array_copy_checked(L, array_push_new(L, array->dtype, &shape, placement), array);
    return 1;
}

static int l_array_clone(lua_State *L)
{
    const Array *array = array_check(L, 1);
    return push_copy(L, array, (Placement){ array_device(array), array->buffer->kind });
}

static int l_array_to(lua_State *L)
{
    if (lua_isnoneornil(L, 2))
        raise_type(L, 2, "a device specifier");
    Device *device = device_check_specified(L, 2);
    return push_copy(L, array_check(L, 1), (Placement){ device, MEMORY_DEVICE });
}

static const luaL_Reg methods[] = {
    { "slice", l_array_slice },   { "reshape", l_array_reshape },
    { "view", l_array_view },     { "table", l_array_table },
    { "string", l_array_string }, { "copy", l_array_copy },
    { "fill", l_array_fill },     { "clone", l_array_clone },
    { "to", l_array_to },         { 0 },
};

static const luaL_Reg properties[] = {
    { "shape", l_array_shape },     { "dtype", l_array_dtype },
    { "size", l_array_size },       { "bytes", l_array_bytes },
    { "device", l_array_device },   { "memory", l_array_memory },
    { "pointer", l_array_pointer }, { 0 },
};

static const luaL_Reg metamethods[] = {
    { "__index", l_array_index },
    { "__newindex", l_array_newindex },
    { "__len", l_array_length },
    { "__pairs", l_array_pairs },
    { 0 },
};

const Class array_class = {
    .name = "array",
    .methods = methods,
    .properties = properties,
    .metamethods = metamethods,
    .tostring = l_array_tostring,
    .release = array_release,
    .can_free = true,
};
