/* The device class, gpu.platforms and gpu.sync. */
#include "bindings/device/device.h"

#include "bindings/support/arguments.h"
#include "bindings/support/array_box.h"
#include "core/devices/lifetime.h"
#include "core/devices/platform.h"
#include "core/devices/specifier.h"
#include "core/memory/allocation.h"
#include "core/order/work.h"

#include <string.h>

void device_push(lua_State *L, Device *device)
{
    State *state = state_of(L);
    push_table(L, state, TABLE_DEVICES);
    if (lua_rawgetp(L, -1, device) == LUA_TNIL) {
        lua_pop(L, 1);
        *(Device **)object_new(L, state, CLASS_DEVICE, sizeof(Device *), 0) = device;
        lua_pushvalue(L, -1);
        lua_rawsetp(L, -3, device);
    }
    lua_remove(L, -2);
}

Device *device_test(lua_State *L, int index)
{
    Device **box = object_test(L, state_of(L), index, CLASS_DEVICE);
    check_runtime(L);
    return box ? *box : NULL;
}

Device *device_current(lua_State *L)
{
    Device *device;
    Error err;
    raise_unless(L, runtime_current_device(check_runtime(L), &device, &err), &err);
    return device;
}

static Device *check_self(lua_State *L)
{
    return *(Device **)object_check(L, 1, CLASS_DEVICE);
}

static int l_platforms(lua_State *L)
{
    lua_newtable(L);
    for (PlatformId id = 0; id < PLATFORM_COUNT; id++) {
        Platform *platform;
        Error err;
        raise_unless(L, runtime_platform(check_runtime(L), id, &platform, &err), &err);
        bool available = platform->summary.device_count > 0;
        lua_newtable(L);
        set_string_field(L, "name", platform->backend->name);
        lua_pushboolean(L, available);
        lua_setfield(L, -2, "available");
        set_string_field(L, available ? "version" : "reason",
                         available ? platform->summary.version : platform->reason);
        lua_rawseti(L, -2, id + 1);
    }
    return 1;
}

static int l_sync(lua_State *L)
{
    flush_lazy_arrays(L);
    Error err;
    raise_unless(L, runtime_sync(check_runtime(L), &err), &err);
    return 0;
}

static int l_device_sync(lua_State *L)
{
    flush_lazy_arrays(L);
    Error err;
    raise_unless(L, device_sync(check_self(L), &err), &err);
    return 0;
}

static int l_device_memory(lua_State *L)
{
    MemoryUsage usage;
    Error err;
    raise_unless(L, device_memory(check_self(L), &usage, &err), &err);
    lua_newtable(L);
    set_integer_field(L, "free", usage.free);
    set_integer_field(L, "total", usage.total);
    set_integer_field(L, "used", usage.used);
    set_integer_field(L, "cached", usage.cached);
    return 1;
}

static int l_device_query(lua_State *L)
{
    Device *device = check_self(L);
    size_t index;
    const char *key = check_text(L, 2, "the key");
    bool is_attribute =
        !info_find(&device_info, key, &index) && info_find(&device_attributes, key, &index);
    return info_push_answer(L, device, is_attribute ? &device_attributes : &device_info, 2);
}

static int l_device_version(lua_State *L)
{
    const char *version = check_self(L)->platform->summary.version;
    char *dot;
    lua_pushinteger(L, strtol(version + strcspn(version, "0123456789"), &dot, 10));
    lua_pushinteger(L, strtol(dot + 1, NULL, 10));
    return 2;
}

static int l_device_name(lua_State *L)
{
    lua_pushstring(L, check_self(L)->identity.name);
    return 1;
}

static int l_device_index(lua_State *L)
{
    lua_pushinteger(L, check_self(L)->index);
    return 1;
}

static int l_device_platform(lua_State *L)
{
    lua_pushstring(L, check_self(L)->backend->name);
    return 1;
}

static int l_device_type(lua_State *L)
{
    lua_pushstring(L, device_type_name(check_self(L)));
    return 1;
}

static int l_device_info(lua_State *L)
{
    info_push(L, check_self(L), &device_info);
    return 1;
}

static int l_device_attributes(lua_State *L)
{
    info_push(L, check_self(L), &device_attributes);
    return 1;
}

static int l_device_tostring(lua_State *L)
{
    const Device *device = check_self(L);
    lua_pushfstring(L, "%s (%s)", device->label, device->identity.name);
    return 1;
}

static const luaL_Reg methods[] = {
    { "sync", l_device_sync },
    { "memory", l_device_memory },
    { "query", l_device_query },
    { "version", l_device_version },
    { 0 },
};

static const luaL_Reg properties[] = {
    { "name", l_device_name },
    { "index", l_device_index },
    { "platform", l_device_platform },
    { "type", l_device_type },
    { "info", l_device_info },
    { "attributes", l_device_attributes },
    { 0 },
};

const Class device_class = {
    .name = "device",
    .methods = methods,
    .properties = properties,
    .tostring = l_device_tostring,
};

const luaL_Reg device_functions[] = { { "platforms", l_platforms }, { "sync", l_sync }, { 0 } };
