/* other_lua DIFFERENCE: calls each entry point from a Lua that gpulua was not built for.
 *
 * When it is built with Lua 5.4, it imitates another Lua by replacing three functions of the shared
 * library. DIFFERENCE is "integers", "floats" or "version". When it is built with another Lua, or
 * with REAL_LUA defined, it replaces nothing. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <dlfcn.h>
#include <gpulua/dlpack.h>
#include <lauxlib.h>
#include <stdio.h>
#include <string.h>

static const char *difference = "";
static int values[1], releases;

#if LUA_VERSION_NUM == 504 && !defined(REAL_LUA)
#define ORIGINAL(name) ((__typeof__(&(name)))dlsym(RTLD_NEXT, #name))

void lua_pushinteger(lua_State *L, lua_Integer n)
{
    ORIGINAL(lua_pushinteger)(L, strcmp(difference, "integers") ? n : (int32_t)n);
}

void lua_pushnumber(lua_State *L, lua_Number n)
{
    ORIGINAL(lua_pushnumber)(L, strcmp(difference, "floats") ? n : (float)n);
}

lua_Number lua_version(lua_State *L)
{
    return strcmp(difference, "version") ? ORIGINAL(lua_version)(L) : 505;
}
#endif

static void count_release(void *unused)
{
    (void)unused;
    releases++;
}

static int l_push_array(lua_State *L)
{
    gpulua_push_array(L, &(gpulua_array){ values, "int", 1, { 1 }, count_release, NULL });
    return 1;
}

static int l_push_dim3(lua_State *L)
{
    gpulua_push_dim3(L, (gpulua_dim3){ 1, 2, 3 });
    return 1;
}

static void report(lua_State *L, const char *entry, int status)
{
    printf("%s: %s\n", entry, status ? lua_tostring(L, -1) : "accepted");
    lua_settop(L, 0);
}

static void call_and_report(lua_State *L, const char *entry, lua_CFunction function)
{
    lua_pushcfunction(L, function);
    report(L, entry, lua_pcall(L, 0, 1, 0));
}

int main(int count, char **words)
{
    lua_State *L = luaL_newstate();
    difference = words[count - 1];
    call_and_report(L, "luaopen_gpulua", luaopen_gpulua);
    call_and_report(L, "push_array", l_push_array);
    call_and_report(L, "push_dim3", l_push_dim3);
    report(L, "open", gpulua_open(L, &(gpulua_options){ .device = "cpu" }));
    report(L, "push_dlpack", gpulua_push_dlpack(L, NULL));

    l_push_array(L);
    l_push_dim3(L);
    printf("outside a call: %s %s; ", luaL_typename(L, 1), luaL_typename(L, 2));
    lua_pushinteger(L, 4);
    bool is_array = gpulua_to_array(L, 3, &(gpulua_array){ 0 });
    bool is_dim3 = gpulua_to_dim3(L, 3, &(gpulua_dim3){ 0 });
    bool is_tensor = gpulua_to_dlpack(L, 3);
    printf("converted: %d %d %d; released: %d\n", is_array, is_dim3, is_tensor, releases);
    lua_close(L);
    return 0;
}
