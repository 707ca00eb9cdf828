/* gpu.import_memory, gpu.import_semaphore and the semaphore class. stream:wait and stream:signal
 * are in device/stream.c. */
#include "bindings/array/array.h"
#include "bindings/device/device.h"
#include "bindings/device/semaphore_box.h"
#include "bindings/support/arguments.h"

#include <limits.h>

/* Reads an integer that the table at index 1 must have. */
static int64_t check_required(lua_State *L, const char *usage, const char *key, int64_t least,
                              int64_t most)
{
    if (!push_option(L, 1, key))
        raise_message(L, "'%s' is missing; the call is %s", key, usage);
    return check_integer(L, -1, key, least, most);
}

static int check_handle(lua_State *L, const char *usage, const char *const *keys)
{
    check_argument_count(L, 1, usage);
    lua_settop(L, 1);
    check_options(L, 1, keys);
    return (int)check_required(L, usage, "handle", 0, INT_MAX);
}

static int l_import_memory(lua_State *L)
{
    static const char usage[] = "gpu.import_memory { handle = fd, bytes = size }";
    static const char *const keys[] = { "handle", "bytes", "dedicated", "device", NULL };
    int descriptor = check_handle(L, usage, keys);
    int64_t size = check_required(L, usage, "bytes", 1, INT64_MAX);
    bool is_dedicated = check_flag(L, 1, "dedicated");
    Device *device = check_placement(L, 1).device;

    Array array = {
        .dtype = type_scalar(TYPE_UINT8), .count = (size_t)size, .rank = 1, .extents = &size
    };
    ArrayBox *box = array_box_new(L, CLASS_ARRAY, array.rank);
    Error err;
    raise_unless(
        L, vulkan_import_memory(device, descriptor, array.count, is_dedicated, &array.buffer, &err),
        &err);
    array_box_fill(L, box, CLASS_ARRAY, &array);
    buffer_release(array.buffer);
    return 1;
}

static int l_import_semaphore(lua_State *L)
{
    static const char *const keys[] = { "handle", "device", NULL };
    int descriptor = check_handle(L, "gpu.import_semaphore { handle = fd }", keys);
    Device *device = check_placement(L, 1).device;
    SemaphoreBox *box = object_new(L, state_of(L), CLASS_SEMAPHORE, sizeof *box, 0);
    Error err;
    raise_unless(L, semaphore_import(device, descriptor, &box->semaphore, &err), &err);
    handle_adopt(state_of(L), &box->handle, CLASS_SEMAPHORE);
    return 1;
}

static void release(void *box)
{
    semaphore_release(&((SemaphoreBox *)box)->semaphore);
}

static int l_semaphore_device(lua_State *L)
{
    device_push(L, semaphore_check(L, 1)->buffer->device);
    return 1;
}

static int l_semaphore_tostring(lua_State *L)
{
    lua_pushfstring(L, "timeline semaphore on %s", semaphore_check(L, 1)->buffer->device->label);
    return 1;
}

const Class semaphore_class = {
    .name = "semaphore",
    .properties = (const luaL_Reg[]){ { "device", l_semaphore_device }, { 0 } },
    .tostring = l_semaphore_tostring,
    .release = release,
    .can_free = true,
};

const luaL_Reg vulkan_functions[] = { { "import_memory", l_import_memory },
                                      { "import_semaphore", l_import_semaphore },
                                      { 0 } };
