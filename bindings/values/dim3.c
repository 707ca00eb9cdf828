#include "bindings/values/dim3.h"

#include "bindings/support/arguments.h"
#include "bindings/support/class.h"
#include "bindings/values/shape.h"

#include <inttypes.h>

void dim3_push(lua_State *L, const State *state, Dim3 value)
{
    push_table(L, state, TABLE_DIM3S);
    lua_pushlstring(L, (const char *)&value, sizeof value);
    lua_pushvalue(L, -1);
    if (lua_rawget(L, -3) == LUA_TNIL) {
        lua_pop(L, 1);
        *(Dim3 *)object_new(L, state, CLASS_DIM3, sizeof value, 0) = value;
        lua_pushvalue(L, -2);
        lua_pushvalue(L, -2);
        lua_rawset(L, -5);
    }
    lua_replace(L, -3);
    lua_pop(L, 1);
}

static bool read_axis(lua_State *L, int index, int axis, Dim3 *out, Error *err)
{
    int64_t value;
    if (!to_integer(L, index, &value) || value < 0 || value > UINT32_MAX)
        return FAIL(err, ERROR_INVALID,
                    "dimension %c must be an integer from 0 to 4294967295, not %s", "xyz"[axis],
                    describe_value(L, index).text);
    uint32_t *axes[] = { &out->x, &out->y, &out->z };
    *axes[axis] = (uint32_t)value;
    return true;
}

static int axis_of_key(lua_State *L, int index)
{
    int64_t position;
    if (to_integer(L, index, &position))
        return position >= 1 && position <= 3 ? (int)position - 1 : -1;
    if (lua_type(L, index) != LUA_TSTRING || lua_rawlen(L, index) != 1)
        return -1;
    char letter = *lua_tostring(L, index);
    return letter >= 'x' && letter <= 'z' ? letter - 'x' : -1;
}

/* Changes only the dimensions that the table gives. */
static bool read_table(lua_State *L, const State *state, int index, Dim3 *out, Error *err)
{
    if (shape_is_marked(L, state, index) && lua_rawlen(L, index) > 1)
        return FAIL(err, ERROR_INVALID,
                    "an array's shape lists its axes in the reverse of a dim3's order; launch with "
                    "{ threads = a }, which gives the last axis to x");
    unsigned given = 0;
    index = lua_absindex(L, index);
    for (lua_pushnil(L); lua_next(L, index); lua_pop(L, 1)) {
        int axis = axis_of_key(L, -2);
        if (axis < 0)
            return FAIL(
                err, ERROR_INVALID,
                "a dim3 has x, y and z, or positions 1 to 3, but this table has %s as a key",
                describe_value(L, -2).text);
        if (given & 1U << axis)
            return FAIL(err, ERROR_INVALID, "dimension %c is given both by name and by position",
                        "xyz"[axis]);
        if (!read_axis(L, -1, axis, out, err))
            return false;
        given |= 1U << axis;
    }
    return true;
}

bool dim3_read(lua_State *L, const State *state, int index, Dim3 *out, Error *err)
{
    *out = (Dim3){ 1, 1, 1 };
    int type = lua_type(L, index);
    if (type == LUA_TNUMBER)
        return read_axis(L, index, 0, out, err);
    if (type == LUA_TTABLE)
        return read_table(L, state, index, out, err);
    const Dim3 *value = object_test(L, state, index, CLASS_DIM3);
    if (!value)
        return FAIL(err, ERROR_INVALID, "expected a dim3, a number or a table, got %s",
                    describe_value(L, index).text);
    *out = *value;
    return true;
}

Dim3 dim3_check(lua_State *L, int index, const char *what)
{
    Dim3 value;
    Error err;
    if (!dim3_read(L, state_of(L), index, &value, &err))
        raise_message(L, "%s: %s", what, err.message);
    return value;
}

void dim3_check_extent(lua_State *L, int index, const char *what, uint64_t extent[3])
{
    bool is_count = lua_type(L, index) == LUA_TNUMBER;
    Dim3 value = is_count ? (Dim3){ 1, 1, 1 } : dim3_check(L, index, what);
    extent[0] = is_count ? (uint64_t)check_integer(L, index, what, 0, INT64_MAX) : value.x;
    extent[1] = value.y;
    extent[2] = value.z;
}

/* Pushes a dim3 made of the arguments, of which there must be from `required` to `most`. */
static int push_from_numbers(lua_State *L, int required, int most, const char *usage)
{
    check_argument_count(L, most, usage);
    Dim3 value = { 1, 1, 1 };
    Error err;
    for (int axis = 0; axis < most; axis++)
        if ((axis < required || !lua_isnoneornil(L, axis + 1)) &&
            !read_axis(L, axis + 1, axis, &value, &err))
            raise_message(L, "dim3: %s", err.message);
    dim3_push(L, state_of(L), value);
    return 1;
}

static int l_dim3_call(lua_State *L)
{
    if (lua_gettop(L)) /* drop gpu.dim3 itself, unless __call was called by hand with nothing */
        lua_remove(L, 1);
    if (lua_gettop(L) != 1 || lua_isnil(L, 1))
        return push_from_numbers(L, lua_gettop(L) > 0, 3, "gpu.dim3(x, y, z)");
    dim3_push(L, state_of(L), dim3_check(L, 1, "dim3"));
    return 1;
}

static int l_dim3_from_x(lua_State *L)
{
    return push_from_numbers(L, 1, 1, "gpu.dim3.x(x)");
}

static int l_dim3_from_xy(lua_State *L)
{
    return push_from_numbers(L, 2, 2, "gpu.dim3.xy(x, y)");
}

static int l_dim3_new(lua_State *L)
{
    return push_from_numbers(L, 0, 3, "gpu.dim3.new(x, y, z)");
}

static int l_grid(lua_State *L)
{
    uint64_t extent[3];
    dim3_check_extent(L, 1, "the extent", extent);
    Dim3 block = dim3_check(L, 2, "the block");
    if (dim3_is_empty(block))
        raise_message(L, "the block (%u, %u, %u) has no threads", block.x, block.y, block.z);
    uint64_t x = divide_up(extent[0], block.x);
    if (x > UINT32_MAX)
        raise_message(L, "the grid would have %" PRIu64 " blocks in x, past a dim3's 4294967295",
                      x);
    dim3_push(L, state_of(L),
              (Dim3){ (uint32_t)x, (uint32_t)divide_up(extent[1], block.y),
                      (uint32_t)divide_up(extent[2], block.z) });
    return 1;
}

static Dim3 check_self(lua_State *L)
{
    const Dim3 *value = object_test(L, state_of(L), 1, CLASS_DIM3);
    if (!value)
        raise_type(L, 1, "a dim3");
    return *value;
}

static int l_dim3_axis(lua_State *L)
{
    Dim3 value = check_self(L);
    int axis = axis_of_key(L, 2);
    lua_pushinteger(L, axis == 0 ? value.x : axis == 1 ? value.y : value.z);
    return 1;
}

static int l_dim3_unpack(lua_State *L)
{
    Dim3 value = check_self(L);
    lua_pushinteger(L, value.x);
    lua_pushinteger(L, value.y);
    lua_pushinteger(L, value.z);
    return 3;
}

static int l_dim3_total(lua_State *L)
{
    Dim3 value = check_self(L);
    uint64_t total = dim3_total(value);
    if (total > INT64_MAX)
        raise_message(L, "the total of dim3(%u, %u, %u) overflows: it is past 2^63-1", value.x,
                      value.y, value.z);
    lua_pushinteger(L, (lua_Integer)total);
    return 1;
}

static int l_dim3_with(lua_State *L)
{
    static const char *const keys[] = { "x", "y", "z", NULL };
    Dim3 value = check_self(L);
    Error err;
    check_table(L, 2, "the changes");
    check_options(L, 2, keys);
    raise_unless(L, read_table(L, state_of(L), 2, &value, &err), &err);
    dim3_push(L, state_of(L), value);
    return 1;
}

/* Comparing addresses is not enough: a dim3 that only a finaliser can reach has left the weak
 * table, so a second userdata may have been made for the same value. */
static int l_dim3_equal(lua_State *L)
{
    const Dim3 *a = object_test(L, state_of(L), 1, CLASS_DIM3),
               *b = object_test(L, state_of(L), 2, CLASS_DIM3);
    lua_pushboolean(L, a && b && dim3_equal(*a, *b));
    return 1;
}

static int l_dim3_tostring(lua_State *L)
{
    Dim3 value = check_self(L);
    char text[48];
    snprintf(text, sizeof text, "dim3(%u, %u, %u)", value.x, value.y, value.z);
    lua_pushstring(L, text);
    return 1;
}

static int l_dim3_refuse_write(lua_State *L)
{
    raise_message(L, "a dim3 is immutable; d:with { x = 2 } gives a changed copy");
}

const Class dim3_class = {
    .name = "dim3",
    .methods = (const luaL_Reg[]){ { "total", l_dim3_total },
                                   { "unpack", l_dim3_unpack },
                                   { "with", l_dim3_with },
                                   { 0 } },
    .properties =
        (const luaL_Reg[]){
            { "x", l_dim3_axis }, { "y", l_dim3_axis }, { "z", l_dim3_axis }, { 0 } },
    .metamethods = (const luaL_Reg[]){ { "__eq", l_dim3_equal },
                                       { "__newindex", l_dim3_refuse_write },
                                       { 0 } },
    .tostring = l_dim3_tostring,
};

void dim3_open(lua_State *L, State *state)
{
    static const luaL_Reg constructors[] = {
        { "x", l_dim3_from_x }, { "xy", l_dim3_from_xy }, { "new", l_dim3_new }, { 0 }
    };
    static const luaL_Reg metamethods[] = { { "__call", l_dim3_call }, { 0 } };
    register_functions(L, state, (const luaL_Reg[]){ { "grid", l_grid }, { 0 } });
    lua_newtable(L);
    register_functions(L, state, constructors);
    lua_newtable(L);
    register_functions(L, state, metamethods);
    lua_setmetatable(L, -2);
    lua_setfield(L, -2, "dim3");
}
