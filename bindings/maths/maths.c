#include "bindings/maths/maths.h"

#include "bindings/support/arguments.h"
#include "bindings/support/collector.h"
#include "bindings/values/decode.h"
#include "bindings/values/dtype.h"

const Array *check_numeric(lua_State *L, int index)
{
    const Array *array = array_check(L, index);
    if (!type_is_scalar(array->dtype))
        raise_message(
            L, "this needs an array of numbers, not %s; a:view(dtype) shows a vector's numbers",
            array_describe(array).text);
    return array;
}

const Array *check_out(lua_State *L)
{
    if (!object_test(L, state_of(L), -1, CLASS_ARRAY))
        raise_message(L, "out must be an array, not %s", describe_value(L, -1).text);
    const Array *array = array_check(L, -1);
    if (array->buffer->is_read_only)
        raise_message(L, "out is read-only");
    return array;
}

void check_same_device(lua_State *L, const Array *a, const Array *b)
{
    if (array_device(a) != array_device(b))
        raise_message(L, "the arrays are on different devices, %s and %s; a:to(device) moves one",
                      array_device(a)->label, array_device(b)->label);
}

void check_alike(lua_State *L, const Array *a, const Array *b)
{
    check_same_device(L, a, b);
    if (!array_has_shape(a, b->rank, b->extents))
        raise_message(L, "the shapes differ: %s and %s", array_describe(a).text,
                      array_describe(b).text);
}

ScriptNumber to_script_number(lua_State *L, int index)
{
    if (lua_isboolean(L, index))
        return (ScriptNumber){ .kind = NUMBER_BOOLEAN,
                               .is_whole = true,
                               .integer = lua_toboolean(L, index) };
    ScriptNumber number = { .kind = NUMBER_AMBIGUOUS, .real = lua_tonumber(L, index) };
    if (COMPAT_HAS_INTEGERS)
        number.kind = lua_isinteger(L, index) ? NUMBER_INTEGER : NUMBER_FLOAT;
    number.is_whole = to_integer(L, index, &number.integer);
    return number;
}

Scalar run_reduce(lua_State *L, const Formula *formula, Reduction reduction, const Array *model)
{
    Maths maths = check_maths(L, array_device(model));
    Scalar result;
    Error err;
    RAISE_UNLESS_RETRIED(L, &err,
                         maths_reduce(&maths, formula, reduction, model->count, &result, &err));
    return result;
}

int push_reduced(lua_State *L, const Formula *formula, Reduction reduction, const Array *model)
{
    Scalar result = run_reduce(L, formula, reduction, model);
    decode_value(L, &(Snapshot){ .bytes = result.bytes }, result.type, 0);
    return 1;
}

const Array *array_push_converted(lua_State *L, const Array *array, const Type *dtype)
{
    const Array *out = array_push_like(L, array, dtype);
    Operand operand = { .name = "x", .array = array };
    if (type_equal(dtype, array->dtype))
        array_copy_checked(L, out, array);
    else if (type_is_scalar(dtype) && type_is_scalar(array->dtype))
        run_map(L, &FORMULA("x", &operand, 1), MAP_SATURATING, out);
    else
        raise_message(L, "cannot convert %s to %s; a:view(dtype) reinterprets its bytes",
                      array_describe(array).text, dtype->name);
    return out;
}

static int l_array_astype(lua_State *L)
{
    const Array *array = array_check(L, 1);
    array_push_converted(L, array, dtype_check(L, 2, NULL));
    return 1;
}

const luaL_Reg conversion_methods[] = { { "astype", l_array_astype }, { 0 } };
