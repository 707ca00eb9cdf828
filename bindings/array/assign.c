/* Copies between arrays, and assignments that broadcast. Either side may have strides. */
#include "bindings/array/array.h"
#include "bindings/support/collector.h"
#include "bindings/support/scope.h"
#include "bindings/values/encode.h"
#include "core/memory/array_write.h"
#include "maths/copy.h"

_Noreturn void raise_read_only(lua_State *L, const Array *array)
{
    Error err;
    array_require_writable(array, &err);
    raise_error(L, &err);
}

void array_free_temporary(lua_State *L, int index)
{
    handle_release(state_of(L), lua_touserdata(L, index));
    lua_remove(L, index);
}

static const Array *push_copy_on(lua_State *L, const Array *array, Device *device)
{
    Shape shape = array_shape(array);
    luaL_checkstack(L, LUA_MINSTACK, NULL);
    const Array *copy =
        array_push_new(L, array->dtype, &shape, (Placement){ device, MEMORY_DEVICE });
    array_copy_checked(L, copy, array);
    return copy;
}

const Array *array_push_copy(lua_State *L, const Array *array)
{
    return push_copy_on(L, array, array_device(array));
}

void array_bake_copy(lua_State *L, const Array *array)
{
    Device *device = array_device(array);
    if (!compiler_packs(device->runtime->compiler)->bake_path)
        return;
    Maths maths = check_maths(L, device);
    Error err;
    raise_unless(L, maths_bake_assign(&maths, array, &err), &err);
}

const Array *array_check_contiguous_copy(lua_State *L, int index)
{
    const Array *array = array_check_strided(L, index);
    array_bake_copy(L, array);
    if (!array->strides)
        return array;
    index = lua_absindex(L, index);
    array = array_push_copy(L, array);
    lua_replace(L, index);
    return array;
}

/* Returns the device on which the source needs a contiguous copy first, or NULL if it needs none.
 * Only contiguous arrays can pass between devices. */
static Device *find_staging_device(const Array *to, const Array *from)
{
    if (array_device(to) != array_device(from))
        return array_device(from->strides ? from : to);
    return type_has_pointers(to->dtype) && arrays_may_overlap(to, from) ? array_device(to) : NULL;
}

/* The caller has checked the dtypes, the shapes, and that `to` is writable. */
static void assign(lua_State *L, const Array *to, const Array *from, const Array *mask)
{
    Error err;
    if (!to->strides && !from->strides && !mask && to->count == from->count &&
        !array_is_lazy(from)) {
        array_bake_copy(L, from);
        Stream *stream = check_current_stream(L, array_device(to));
        RAISE_UNLESS_RETRIED(L, &err, array_copy(to, from, stream, &err));
        return;
    }
    Device *staging = find_staging_device(to, from);
    if (staging) {
        assign(L, to, push_copy_on(L, from, staging), mask);
        array_free_temporary(L, -1);
        return;
    }
    Maths maths = check_maths(L, array_device(to));
    Assignment assignment = { .to = to, .from = from, .mask = mask };
    RAISE_UNLESS_RETRIED(L, &err, maths_assign(&maths, &assignment, &err));
}

void array_check_copyable(lua_State *L, const Array *to, const Array *from)
{
    array_check_writable(L, to);
    if (!type_equal(to->dtype, from->dtype))
        raise_message(L, "cannot copy %s into %s: the dtypes differ; convert with astype",
                      array_describe(from).text, array_describe(to).text);
}

/* One of the two has at most one axis, and such an array can take any shape of its size. */
static void copy_reshaped(lua_State *L, const Array *to, const Array *from)
{
    View view;
    Shape shape = array_shape(from->rank <= 1 ? to : from);
    if (from->rank <= 1)
        assign(L, to, view_reshape(&view, from, &shape), NULL);
    else
        assign(L, view_reshape(&view, to, &shape), from, NULL);
}

void array_copy_checked(lua_State *L, const Array *to, const Array *from)
{
    array_check_copyable(L, to, from);
    bool one_is_flat = to->rank <= 1 || from->rank <= 1;
    if (one_is_flat ? to->count != from->count : !array_has_shape(to, from->rank, from->extents))
        raise_message(L, "cannot copy %s into %s: the shapes differ", array_describe(from).text,
                      array_describe(to).text);
    if ((to->strides || from->strides) && to->rank != from->rank)
        copy_reshaped(L, to, from);
    else
        assign(L, to, from, NULL);
}

Array array_without_leading_ones(const Array *array, int rank)
{
    Array rest = *array;
    for (; rest.rank > rank && rest.extents[0] == 1; rest.rank--) {
        rest.extents++;
        if (rest.strides)
            rest.strides++;
    }
    return rest;
}

void array_assign(lua_State *L, const Array *to, const Array *from, const Array *mask)
{
    array_check_copyable(L, to, from);
    Shape shape = array_shape(to);
    Array source = array_without_leading_ones(from, to->rank);
    if (!array_broadcasts_to(&source, &shape))
        raise_message(L, "cannot assign %s to %s: the shapes do not broadcast",
                      array_describe(from).text, array_describe(to).text);
    assign(L, to, &source, mask);
}

const Array *array_check_source(lua_State *L, const Array *to, int index)
{
    const Array *from = array_check_lazy(L, index);
    bool is_ready = !array_is_lazy(from) || (array_device(from) == array_device(to) &&
                                             array_has_shape(to, from->rank, from->extents));
    return is_ready ? from : array_check_strided(L, index);
}

const Array *array_check_assigned(lua_State *L, const Array *to, int index)
{
    if (object_test(L, state_of(L), index, CLASS_ARRAY))
        return array_check_source(L, to, index);
    Shape shape;
    Error err;
    if (!lua_istable(L, index))
        return NULL;
    bool is_list = infer_shape(L, state_of(L), index, to->dtype, &shape, &err);
    if (!type_is_scalar(to->dtype) && (!is_list || !lua_rawlen(L, index)))
        return NULL;
    raise_unless(L, is_list, &err);
    const Array *array =
        array_push_new(L, to->dtype, &shape, (Placement){ array_device(to), MEMORY_DEVICE });
    array_store_nested(L, array, index, false);
    return array;
}
