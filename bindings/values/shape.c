#include "bindings/values/shape.h"

#include "bindings/support/arguments.h"

void shape_push(lua_State *L, const Array *array)
{
    lua_createtable(L, array->rank, 0);
    for (int i = 0; i < array->rank; i++) {
        lua_pushinteger(L, array->extents[i]);
        lua_rawseti(L, -2, i + 1);
    }
    push_table(L, state_of(L), TABLE_SHAPE_METATABLE);
    lua_setmetatable(L, -2);
}

bool shape_is_marked(lua_State *L, const State *state, int index)
{
    if (!lua_getmetatable(L, index))
        return false;
    push_table(L, state, TABLE_SHAPE_METATABLE);
    bool marked = lua_rawequal(L, -1, -2);
    lua_pop(L, 2);
    return marked;
}

static void infer_extent(lua_State *L, int64_t elements, Shape *shape)
{
    int open_axis = -1;
    int64_t rest = elements;
    for (int i = 0; i < shape->rank; i++) {
        if (shape->extents[i] >= 0)
            rest = shape->extents[i] ? rest / shape->extents[i] : 0;
        else if (open_axis >= 0)
            raise_message(L, "only one extent of a shape can be -1");
        else
            open_axis = i;
    }
    if (open_axis >= 0)
        shape->extents[open_axis] = rest;
}

static void check_extents(lua_State *L, int index, int64_t least, Shape *out)
{
    if (lua_type(L, index) == LUA_TNUMBER) {
        out->rank = 1;
        out->extents[0] = check_integer(L, index, "the length", least, INT64_MAX);
    } else if (lua_istable(L, index)) {
        size_t rank = check_list(L, index, "the shape");
        if (rank > ARRAY_MAX_RANK)
            raise_message(L, "the shape has %zu dimensions, past the rank limit of %d", rank,
                          ARRAY_MAX_RANK);
        for (out->rank = 0; out->rank < (int)rank; out->rank++) {
            lua_rawgeti(L, index, out->rank + 1);
            out->extents[out->rank] =
                check_integer(L, -1, "each extent of a shape", least, INT64_MAX);
            lua_pop(L, 1);
        }
    } else {
        raise_message(L, "a shape is a length or a list of extents, not %s",
                      describe_value(L, index).text);
    }
}

void shape_check(lua_State *L, int index, int64_t elements, Shape *out)
{
    check_extents(L, index, elements >= 0 ? -1 : 0, out);
    if (elements >= 0)
        infer_extent(L, elements, out);
}

static int l_shape_tostring(lua_State *L)
{
    Shape shape;
    check_extents(L, 1, INT64_MIN, &shape); /* strides print as a shape does, and can be negative */
    lua_pushstring(L, shape_describe(shape.rank, shape.extents).text);
    return 1;
}

const luaL_Reg shape_metamethods[] = { { "__tostring", l_shape_tostring }, { 0 } };
