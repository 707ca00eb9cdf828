/* The tensor map class. */
#include "core/graphics/tensor_map.h"

#include "bindings/support/arguments.h"
#include "bindings/support/array_box.h"
#include "bindings/values/shape.h"
#include "bindings/values/texture_box.h"

static void release(void *box)
{
    tensor_map_drop(&((TensorMapBox *)box)->map);
}

/* Accepts the swizzle's span in bytes, or CUDA's name for it. */
static uint32_t check_swizzle(lua_State *L, int index)
{
    static const char *const names[] = { "none", "32B", "64B", "128B", NULL };
    static const uint32_t spans[] = { 0, 32, 64, 128 };
    if (lua_type(L, index) != LUA_TNUMBER)
        return spans[check_choice(L, index, "swizzle", names)];
    for (size_t i = 0; i < COUNT_OF(spans); i++)
        if (lua_tonumber(L, index) == spans[i])
            return spans[i];
    raise_must_be(L, index, "swizzle", "0, 32, 64 or 128 bytes");
}

/* gpu.tensor_map(a, { box =, swizzle = }) */
static int l_tensor_map(lua_State *L)
{
    static const char *const keys[] = { "box", "swizzle", NULL };
    check_argument_count(L, 2, "gpu.tensor_map(a, options)");
    lua_settop(L, 2);
    const Array *array = array_check_strided(L, 1);
    check_options(L, 2, keys);
    if (!push_option(L, 2, "box"))
        raise_message(L, "a tensor map needs the shape of the box that one copy moves: "
                         "{ box = { rows, columns } }");
    Shape shape;
    shape_check(L, lua_gettop(L), -1, &shape);
    uint32_t swizzle = push_option(L, 2, "swizzle") ? check_swizzle(L, lua_gettop(L)) : 0;

    TensorMapBox *box = object_new(L, state_of(L), CLASS_TENSOR_MAP, sizeof *box, 0);
    Error err;
    raise_unless(L, tensor_map_init(&box->map, array, &shape, swizzle, &err), &err);
    handle_adopt(state_of(L), &box->handle, CLASS_TENSOR_MAP);
    return 1;
}

static int l_tensor_map_tostring(lua_State *L)
{
    const TensorMap *map = &((TensorMapBox *)object_check(L, 1, CLASS_TENSOR_MAP))->map;
    lua_pushfstring(L, "tensor map of %s on %s (box %s, swizzle %d)",
                    array_describe(&map->array).text, array_device(&map->array)->label,
                    shape_describe(map->box.rank, map->box.extents).text, (int)map->layout.swizzle);
    return 1;
}

const Class tensor_map_class = {
    .name = "tensor map",
    .tostring = l_tensor_map_tostring,
    .release = release,
    .can_free = true,
};

const luaL_Reg tensor_map_functions[] = { { "tensor_map", l_tensor_map }, { 0 } };
