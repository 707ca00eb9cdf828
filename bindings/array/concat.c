/* gpu.concat. */
#include "bindings/array/array.h"
#include "bindings/support/arguments.h"
#include "types/promote.h"

enum { PARTS = 1, AXIS };

/* Pushes the list's array at a 0-based position. */
static const Array *push_part(lua_State *L, size_t position)
{
    lua_rawgeti(L, PARTS, (lua_Integer)position + 1);
    if (!object_test(L, state_of(L), -1, CLASS_ARRAY))
        raise_message(L, "gpu.concat takes a list of arrays, but item %zu is %s", position + 1,
                      describe_value(L, -1).text);
    return array_check_strided(L, -1);
}

static void check_joinable(lua_State *L, const Array *first, const Array *part, int axis)
{
    if (array_device(part) != array_device(first))
        raise_message(L, "the arrays are on different devices, %s and %s; a:to(device) moves one",
                      array_device(first)->label, array_device(part)->label);
    bool matches = part->rank == first->rank;
    for (int other = 0; matches && other < first->rank; other++)
        matches = other == axis || part->extents[other] == first->extents[other];
    if (!matches)
        raise_message(L, "cannot join %s and %s along axis %d: their shapes differ on another axis",
                      array_describe(first).text, array_describe(part).text, axis + 1);
    if (!type_equal(first->dtype, part->dtype) &&
        !(type_is_number(first->dtype) && type_is_number(part->dtype)))
        raise_message(L, "cannot join %s and %s: the dtypes differ, and are not both numbers",
                      array_describe(first).text, array_describe(part).text);
}

static const Array *push_result(lua_State *L, const Array *first, size_t count, int axis)
{
    Shape shape = array_shape(first);
    const Type *dtype = first->dtype;
    for (size_t i = 1; i < count; i++) {
        const Array *part = push_part(L, i);
        check_joinable(L, first, part, axis);
        if (__builtin_add_overflow(shape.extents[axis], part->extents[axis], &shape.extents[axis]))
            raise_message(L, "the joined array is too large: its length passes 2^63");
        if (!type_equal(dtype, part->dtype))
            dtype = type_promote(dtype, part->dtype);
        lua_pop(L, 1);
    }
    return array_push_new(L, dtype, &shape, (Placement){ array_device(first), MEMORY_DEVICE });
}

static void copy_part(lua_State *L, const Array *to, const Array *part)
{
    Operand operand = { .name = "x", .array = part };
    if (type_equal(to->dtype, part->dtype))
        array_copy_checked(L, to, part);
    else
        run_map(L, &FORMULA("x", &operand, 1), MAP_SATURATING, to);
}

static int l_concat(lua_State *L)
{
    check_argument_count(L, AXIS, "gpu.concat({ a, b }, axis)");
    size_t count = check_list(L, PARTS, "the list of arrays");
    if (!count)
        raise_message(L, "gpu.concat needs at least one array");
    lua_settop(L, AXIS);
    if (lua_isnil(L, AXIS)) {
        lua_pushinteger(L, 1);
        lua_replace(L, AXIS);
    }
    const Array *first = push_part(L, 0);
    int axis = check_axis_of(L, AXIS, first);
    const Array *out = push_result(L, first, count, axis);
    int64_t done = 0;
    for (size_t i = 0; i < count; i++) {
        const Array *part = push_part(L, i);
        View place;
        view_start(&place, out);
        if (!view_narrow(&place, axis, done + 1, done + part->extents[axis], 1))
            raise_message(L, "the list of arrays changed during gpu.concat");
        if (view_finish(&place)->count)
            copy_part(L, &place.array, part);
        done += part->extents[axis];
        lua_pop(L, 1);
    }
    return 1;
}

const luaL_Reg concat_functions[] = { { "concat", l_concat }, { 0 } };
