/* The array class: its properties and copies. */
#include "bindings/array/array.h"

#include "bindings/device/device.h"
#include "bindings/values/dtype.h"
#include "bindings/values/shape.h"
#include "core/memory/external_memory.h"

static int l_array_shape(lua_State *L)
{
    shape_push(L, array_check_lazy(L, 1));
    return 1;
}

static int l_array_dtype(lua_State *L)
{
    dtype_push(L, array_check_lazy(L, 1)->dtype);
    return 1;
}

static int l_array_size(lua_State *L)
{
    lua_pushinteger(L, (lua_Integer)array_check_lazy(L, 1)->count);
    return 1;
}

static int l_array_bytes(lua_State *L)
{
    lua_pushinteger(L, (lua_Integer)array_bytes(array_check_lazy(L, 1)));
    return 1;
}

static int l_array_device(lua_State *L)
{
    device_push(L, array_device(array_check_lazy(L, 1)));
    return 1;
}

static int l_array_memory(lua_State *L)
{
    lua_pushstring(L, array_check_lazy(L, 1)->buffer->kind == MEMORY_PINNED ? "pinned" : "device");
    return 1;
}

static int l_array_strides(lua_State *L)
{
    const Array *array = array_check_lazy(L, 1);
    Strides strides;
    array_strides(array, &strides);
    shape_push(L, &(Array){ .rank = array->rank, .extents = strides.bytes });
    return 1;
}

static int l_array_contiguous(lua_State *L)
{
    lua_pushboolean(L, !array_check_lazy(L, 1)->strides);
    return 1;
}

static int l_array_pointer(lua_State *L)
{
    const Array *array = array_check_strided(L, 1);
    Error err;
    raise_unless(L, array_require_contiguous(array, "a.pointer", &err), &err);
    raise_unless(L, external_memory_share(array, &err), &err);
    lua_pushinteger(L, (lua_Integer)array_host_pointer(array));
    return 1;
}

static int l_array_string(lua_State *L)
{
    array_push_bytes(L, array_check_strided(L, 1));
    return 1;
}

static int l_array_copy(lua_State *L)
{
    array_store_any(L, array_check_strided(L, 1), 2);
    lua_settop(L, 1);
    return 1;
}

static int l_array_fill(lua_State *L)
{
    lua_settop(L, 2);
    array_store_everywhere(L, array_check_strided(L, 1), 2, false);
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
    const Array *array = array_check_strided(L, 1);
    return push_copy(L, array, (Placement){ array_device(array), array->buffer->kind });
}

static int l_array_to(lua_State *L)
{
    if (lua_isnoneornil(L, 2))
        raise_type(L, 2, "a device specifier");
    Device *device = device_check_specified(L, 2);
    return push_copy(L, array_check_strided(L, 1), (Placement){ device, MEMORY_DEVICE });
}

static const luaL_Reg methods[] = {
    { "table", l_array_table },
    { "string", l_array_string },
    { "copy", l_array_copy },
    { "fill", l_array_fill },
    { "clone", l_array_clone },
    { "to", l_array_to },
    { 0 },
};

static const luaL_Reg properties[] = {
    { "shape", l_array_shape },
    { "dtype", l_array_dtype },
    { "size", l_array_size },
    { "bytes", l_array_bytes },
    { "device", l_array_device },
    { "memory", l_array_memory },
    { "pointer", l_array_pointer },
    { "strides", l_array_strides },
    { "contiguous", l_array_contiguous },
    { 0 },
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
