#include "bindings/maths/maths.h"

#include "bindings/support/arguments.h"
#include "bindings/support/collector.h"
#include "bindings/support/scope.h"
#include "bindings/values/dtype.h"
#include "bindings/values/encode.h"
#include "types/number.h"

const Array *check_lazy_numbers(lua_State *L, int index)
{
    const Array *array = array_check_lazy(L, index);
    if (!type_is_number(array->dtype))
        raise_message(
            L, "this needs an array of numbers, not %s; a:view(dtype) shows a vector's numbers",
            array_describe(array).text);
    return array;
}

const Array *check_numbers(lua_State *L, int index)
{
    check_lazy_numbers(L, index);
    return array_check_strided(L, index);
}

const Array *check_out(lua_State *L)
{
    if (!object_test(L, state_of(L), -1, CLASS_ARRAY))
        raise_message(L, "out must be an array, not %s", describe_value(L, -1).text);
    const Array *array = array_check_strided(L, -1);
    if (array_is_read_only(array))
        raise_message(L, "out is read-only%s",
                      array->is_expanded ? ": it is an expanded view" : "");
    return array;
}

static void check_device(lua_State *L, const Device *device, const Array *array)
{
    if (array_device(array) != device)
        raise_message(L, "the arrays are on different devices, %s and %s; a:to(device) moves one",
                      device->label, array_device(array)->label);
}

void check_same_device(lua_State *L, const Array *a, const Array *b)
{
    check_device(L, array_device(a), b);
}

void broadcast_add(lua_State *L, Broadcast *broadcast, const Array *array)
{
    Array *model = &broadcast->model;
    if (!model->buffer) {
        *model = *array;
        broadcast->device = array_device(array);
        return;
    }
    check_device(L, broadcast->device, array);
    if (array_has_shape(model, array->rank, array->extents))
        return;
    Shape *shape = &broadcast->shape;
    if (model->extents != shape->extents)
        *shape = array_shape(model);
    if (!shape_broadcast(shape, array))
        raise_message(L,
                      "the shapes differ, and do not broadcast: %s and %s. Counting from the last "
                      "axis, two extents must be equal, or one of them 1",
                      array_describe(model).text, array_describe(array).text);
    model->rank = shape->rank;
    model->extents = shape->extents;
    Error err;
    raise_unless(L, shape_count(shape, type_scalar(TYPE_COMPLEX128), &model->count, &err), &err);
}

static bool to_complex(lua_State *L, int index, ScriptNumber *out)
{
    const ArrayBox *element = object_test(L, state_of(L), index, CLASS_ELEMENT);
    const Type *type = type_scalar(TYPE_COMPLEX128);
    if (element && element->handle.is_usable && type_is_complex(element->array.dtype))
        type = element->array.dtype;
    else if (!push_option(L, index, "re") && !push_option(L, index, "im"))
        return false;
    else
        lua_pop(L, 1);
    unsigned char bytes[2 * sizeof(double)] = { 0 };
    Error err;
    Encoder encoder = { .L = L, .state = state_of(L), .err = &err, .bytes = bytes };
    raise_unless(L, encode_value(&encoder, index, type, 0), &err);
    *out = (ScriptNumber){ .kind = NUMBER_COMPLEX,
                           .real = float_load(type->element, bytes),
                           .imaginary = float_load(type->element, bytes + type->element->size) };
    return true;
}

bool to_script_number(lua_State *L, int index, ScriptNumber *out)
{
    int type = lua_type(L, index);
    if (type == LUA_TBOOLEAN) {
        bool value = lua_toboolean(L, index);
        *out = (ScriptNumber){
            .kind = NUMBER_BOOLEAN, .is_whole = true, .integer = value, .real = value
        };
        return true;
    }
    if (type != LUA_TNUMBER)
        return to_complex(L, lua_absindex(L, index), out);
    *out = (ScriptNumber){ .kind = NUMBER_AMBIGUOUS, .real = lua_tonumber(L, index) };
    if (COMPAT_HAS_INTEGERS)
        out->kind = lua_isinteger(L, index) ? NUMBER_INTEGER : NUMBER_FLOAT;
    out->is_whole = to_integer(L, index, &out->integer);
    return true;
}

void push_elementwise(lua_State *L, const Maths *maths, const Formula *formula, MapMode mode,
                      const Broadcast *result, const Type *dtype)
{
    const Array *model = &result->model;
    uint64_t fusion = scope_current(L, state_of(L))->fusion;
    Error err;
    /* A pack has only the fused kernels, so there even empty arrays are fused. */
    if (!fusion || (!model->count && !maths_uses_packs(maths)) || !lazy_suits(formula)) {
        Shape shape = array_shape(model);
        const Array *out =
            array_push_new(L, dtype, &shape, (Placement){ result->device, MEMORY_DEVICE });
        RAISE_UNLESS_RETRIED(L, &err, maths_map(maths, formula, mode, out, &err));
        return;
    }
    Array array = {
        .dtype = dtype, .count = model->count, .rank = model->rank, .extents = model->extents
    };
    ArrayBox *box = array_box_new(L, CLASS_ARRAY, array.rank);
    RAISE_UNLESS_RETRIED(L, &err, lazy_create(maths, fusion, formula, mode, &array, &err));
    array_box_fill(L, box, CLASS_ARRAY, &array);
    buffer_release(array.buffer);
    collector_pace(L, state_of(L));
}

static void check_convertible(lua_State *L, const Array *array, const Type *dtype)
{
    if (!type_is_number(dtype) || !type_is_number(array->dtype))
        raise_message(L, "cannot convert %s to %s; a:view(dtype) reinterprets its bytes",
                      array_describe(array).text, dtype->name);
    if (type_is_complex(array->dtype) && !type_is_complex(dtype) && dtype->kind != TYPE_BOOL)
        raise_message(L,
                      "converting %s to %s would lose the imaginary parts; a:field \"re\" and "
                      "gpu.abs(a) give real numbers",
                      array_describe(array).text, dtype->name);
}

const Array *array_push_converted(lua_State *L, const Array *array, const Type *dtype)
{
    const Array *out = array_push_like(L, array, dtype);
    if (type_equal(dtype, array->dtype)) {
        array_copy_checked(L, out, array);
    } else {
        check_convertible(L, array, dtype);
        run_map(L, &FORMULA("x", (&(Operand){ .name = "x", .array = array }), 1), MAP_SATURATING,
                out);
    }
    return out;
}

static int l_array_astype(lua_State *L)
{
    const Array *array = array_check_lazy(L, 1);
    const Type *dtype = dtype_check(L, 2, NULL);
    if (type_equal(dtype, array->dtype) && !array_is_lazy(array)) {
        array_push_converted(L, array, dtype);
        return 1;
    }
    check_convertible(L, array, dtype);
    Broadcast result = { .model = *array, .device = array_device(array) };
    Maths maths = check_maths(L, result.device);
    Operand operand = { .name = "x", .array = array };
    push_elementwise(L, &maths, &FORMULA("x", &operand, 1), MAP_SATURATING, &result,
                     type_as_dtype(dtype));
    return 1;
}

const luaL_Reg conversion_methods[] = { { "astype", l_array_astype }, { 0 } };
