/* gpu.wrap, a:copy_from and a:copy_to. */
#include "bindings/array/array.h"
#include "bindings/support/arguments.h"
#include "bindings/support/scope.h"
#include "bindings/values/shape.h"
#include "core/memory/transfer.h"

static uint64_t check_pointer(lua_State *L, int index)
{
    if (lua_islightuserdata(L, index))
        return (uintptr_t)lua_touserdata(L, index);
    int64_t pointer;
    if (!to_integer(L, index, &pointer) || pointer < 0)
        raise_type(L, index, "a pointer, as an integer or a light userdata");
    return (uint64_t)pointer;
}

static int l_wrap(lua_State *L)
{
    static const char *const keys[] = { "device", NULL };
    uint64_t pointer = check_pointer(L, 1);
    const Type *dtype = check_dtype_then_options(L, 3, "gpu.wrap(pointer, shape, dtype)");
    check_options(L, 4, keys);
    Shape shape;
    shape_check(L, 2, -1, &shape);
    array_push_borrowed(L, check_placement(L, 4).device, pointer, dtype, &shape,
                        (ExternalOwner){ 0 });
    return 1;
}

/* Reads the arguments (array, pointer [, size]). Returns the pointer, and makes `bytes` a view of
 * the array's first `size` bytes. */
static void *check_host_bytes(lua_State *L, Array *bytes)
{
    const Array *array = array_check(L, 1);
    uint64_t pointer = check_pointer(L, 2);
    size_t size = array_bytes(array);
    if (!lua_isnoneornil(L, 3))
        size = (size_t)check_integer(L, 3, "the number of bytes", 0, (int64_t)size);
    if (!pointer && size)
        raise_message(L, "the pointer is null");
    *bytes = (Array){ .buffer = array->buffer,
                      .offset = array->offset,
                      .dtype = type_scalar(TYPE_UINT8),
                      .count = size,
                      .is_expanded = array->is_expanded };
    lua_settop(L, 1);
    return (void *)pointer;
}

static int l_array_copy_from(lua_State *L)
{
    Array bytes;
    const char *host = check_host_bytes(L, &bytes);
    array_store_bytes(L, &bytes, (Bytes){ host, bytes.count });
    return 1;
}

static int l_array_copy_to(lua_State *L)
{
    Array bytes;
    void *host = check_host_bytes(L, &bytes);
    Error err;
    raise_unless(L,
                 transfer_read(array_span(&bytes), host,
                               check_current_stream(L, array_device(&bytes)), &err),
                 &err);
    return 1;
}

const luaL_Reg host_memory_functions[] = { { "wrap", l_wrap }, { 0 } };
const luaL_Reg host_memory_methods[] = { { "copy_from", l_array_copy_from },
                                         { "copy_to", l_array_copy_to },
                                         { 0 } };
