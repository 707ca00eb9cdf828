/* scripted_host SCRIPT [ARGUMENT...]
 *
 * A host whose logic is a Lua script. gpulua is not open when the script starts. The script calls
 * the driver and the C interface through the global `host`, which host.lua extends. */
#include "formats/dlpack.h"
#include "host_device.h"

#include <dlfcn.h>
#include <gpulua.h>
#include <gpulua/dlpack.h>
#include <lauxlib.h>
#include <lualib.h>
#include <stdlib.h>

#define MAX_ARGUMENTS 6

/* host.call(name, ...) -> the driver's result, and what it wrote. An argument is an integer, or
 * "out" for a pointer to 64 bits that start at zero. */
static int l_call(lua_State *L)
{
    static HostDevice device;
    if (!device.driver && !(device.driver = dlopen("libcuda.so.1", RTLD_LAZY)))
        return luaL_error(L, "%s", dlerror());
    const char *name = luaL_checkstring(L, 1);
    int count = lua_gettop(L) - 1, outputs = 0;
    luaL_argcheck(L, count <= MAX_ARGUMENTS, MAX_ARGUMENTS + 2, "too many arguments");
    size_t arguments[MAX_ARGUMENTS] = { 0 }, written[MAX_ARGUMENTS] = { 0 };
    for (int i = 0; i < count; i++)
        arguments[i] = lua_type(L, i + 2) == LUA_TSTRING ? (size_t)&written[outputs++]
                                                         : (size_t)luaL_checkinteger(L, i + 2);
    lua_pushinteger(L, host_device_call(&device, name, arguments));
    for (int i = 0; i < outputs; i++)
        lua_pushinteger(L, (lua_Integer)written[i]);
    return 1 + outputs;
}

/* host.open(device, context, stream) -> the module */
static int l_open(lua_State *L)
{
    gpulua_options options = { .device = luaL_optstring(L, 1, NULL),
                               .context = (void *)luaL_optinteger(L, 2, 0),
                               .stream = (void *)luaL_optinteger(L, 3, 0),
                               .memory_limit = (size_t)luaL_optinteger(L, 4, 0) };
    return gpulua_open(L, &options) == LUA_OK ? 1 : lua_error(L);
}

/* host.to_array(a) -> its address, or nil */
static int l_to_array(lua_State *L)
{
    gpulua_array array = { 0 };
    if (!gpulua_to_array(L, 1, &array))
        return 0;
    lua_pushinteger(L, (lua_Integer)array.data);
    return 1;
}

/* host.export(a) -> a DLPack tensor */
static int l_export(lua_State *L)
{
    lua_pushlightuserdata(L, gpulua_to_dlpack(L, 1));
    return 1;
}

/* host.import(tensor [, device_type]) -> an array */
static int l_import(lua_State *L)
{
    DlpackTensor *tensor = lua_touserdata(L, 1);
    if (!lua_isnoneornil(L, 2)) {
        tensor->device_type = (int)luaL_checkinteger(L, 2);
        tensor->device_index = 0;
    }
    return gpulua_push_dlpack(L, tensor) == LUA_OK ? 1 : lua_error(L);
}

static DlpackTensor *outlasting_tensor;

/* host.delete(tensor [, after_closing]) */
static int l_delete(lua_State *L)
{
    DlpackTensor *tensor = lua_touserdata(L, 1);
    if (lua_toboolean(L, 2))
        outlasting_tensor = tensor;
    else
        tensor->deleter(tensor);
    return 0;
}

int main(int count, char **words)
{
    static const luaL_Reg functions[] = {
        { "call", l_call },
        { "open", l_open },
        { "to_array", l_to_array },
        { "export", l_export },
        { "import", l_import },
        { "delete", l_delete },
        { 0 },
    };
    lua_State *L = luaL_newstate();
    luaL_openlibs(L);
    luaL_newlib(L, functions);
    lua_setglobal(L, "host");
    lua_newtable(L);
    for (int i = 0; i < count; i++) {
        lua_pushstring(L, words[i]);
        lua_rawseti(L, -2, i - 1);
    }
    lua_setglobal(L, "arg");

    bool failed = luaL_dofile(L, words[1]);
    if (failed)
        fprintf(stderr, "%s\n", lua_tostring(L, -1));
    lua_close(L);
    if (outlasting_tensor)
        outlasting_tensor->deleter(outlasting_tensor);
    return failed ? EXIT_FAILURE : EXIT_SUCCESS;
}
