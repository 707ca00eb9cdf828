/* Natives with which gpulua's own Lua warns, and refuses an argument in the same words as the C
 * bindings and at the line of the user's script. */
#include "bindings/support/arguments.h"

#include <string.h>

/* native.raise(message) */
static int l_raise(lua_State *L)
{
    raise_message(L, "%s", luaL_checkstring(L, 1));
}

/* native.warn(text) */
static int l_warn(lua_State *L)
{
    send_warning(L, luaL_checkstring(L, 1));
    return 0;
}

/* native.expect(condition, what, kind, value) */
static int l_expect(lua_State *L)
{
    if (!lua_toboolean(L, 1))
        raise_must_be(L, 4, luaL_checkstring(L, 2), luaL_checkstring(L, 3));
    return 0;
}

/* native.check_callable(value, what) */
static int l_check_callable(lua_State *L)
{
    check_callable(L, 1, luaL_checkstring(L, 2));
    return 0;
}

/* native.check_options(options or nil, key...) */
static int l_check_options(lua_State *L)
{
    int count = lua_gettop(L) - 1;
    const char **keys = lua_newuserdatauv(L, ((size_t)count + 1) * sizeof *keys, 0);
    for (int i = 0; i < count; i++)
        keys[i] = luaL_checkstring(L, i + 2);
    keys[count] = NULL;
    check_options(L, 1, keys);
    return 0;
}

/* Pushes a standard library's table, and returns false if the state lacks it. gpulua's Lua reaches
 * the string library only through strings' methods, so that is where this looks for it. */
static bool push_library(lua_State *L, const char *name)
{
    if (strcmp(name, "string") != 0)
        return lua_getglobal(L, name) == LUA_TTABLE;
    lua_pushliteral(L, "");
    return luaL_getmetafield(L, -1, "__index") && lua_istable(L, -1);
}

/* native.check_standard_library(function_name, { "pcall", "math.floor"... }) */
static int l_check_standard_library(lua_State *L)
{
    for (lua_Integer i = 1; lua_rawgeti(L, 2, i) == LUA_TSTRING; i++, lua_settop(L, 2)) {
        const char *name = lua_tostring(L, -1), *dot = strchr(name, '.');
        const char *library = dot ? lua_pushlstring(L, name, (size_t)(dot - name)) : "base";
        bool is_there = dot ? push_library(L, library) && lua_getfield(L, -1, dot + 1) != LUA_TNIL
                            : lua_getglobal(L, name) != LUA_TNIL;
        if (!is_there)
            raise_message(L, "%s needs %s from Lua's %s library, which this state lacks",
                          luaL_checkstring(L, 1), name, library);
    }
    return 0;
}

const luaL_Reg check_natives[] = {
    { "raise", l_raise },
    { "warn", l_warn },
    { "expect", l_expect },
    { "check_callable", l_check_callable },
    { "check_options", l_check_options },
    { "check_standard_library", l_check_standard_library },
    { 0 },
};
