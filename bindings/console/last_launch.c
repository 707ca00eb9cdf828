/* Keeps the last launch, for the REPL's :check. */
#include "bindings/console/console.h"
#include "bindings/kernel/module.h"

/* Its address is the key in the registry of a list: the launcher and its arguments, with their
 * number at 0. */
static const char last_launch_key;

void console_remember_launch(lua_State *L)
{
    int count = lua_gettop(L);
    if (lua_rawgetp(L, LUA_REGISTRYINDEX, &last_launch_key) == LUA_TNIL) {
        lua_pop(L, 1);
        lua_newtable(L);
        lua_pushvalue(L, -1);
        lua_rawsetp(L, LUA_REGISTRYINDEX, &last_launch_key);
    }
    lua_rawgeti(L, -1, 0);
    for (lua_Integer i = lua_tointeger(L, -1); i > count; i--) {
        lua_pushnil(L);
        lua_rawseti(L, -3, i);
    }
    lua_pop(L, 1);
    for (int i = 1; i <= count; i++) {
        lua_pushvalue(L, i);
        lua_rawseti(L, -2, i);
    }
    lua_pushinteger(L, count);
    lua_rawseti(L, -2, 0);
    lua_pop(L, 1);
}

static int l_last_launch(lua_State *L)
{
    if (lua_rawgetp(L, LUA_REGISTRYINDEX, &last_launch_key) == LUA_TNIL)
        return 0;
    int list = lua_gettop(L);
    lua_rawgeti(L, list, 0);
    int count = (int)lua_tointeger(L, -1);
    luaL_checkstack(L, count, NULL);
    for (int i = 1; i <= count; i++)
        lua_rawgeti(L, list, i);
    return count;
}

static int l_remembered_call(lua_State *L)
{
    object_check(L, 1, CLASS_LAUNCHER);
    console_remember_launch(L);
    return l_launcher_call(L);
}

static int l_remember_launches(lua_State *L)
{
    State *state = state_of(L);
    lua_CFunction call = lua_toboolean(L, 1) ? l_remembered_call : l_launcher_call;
    lua_rawgeti(L, LUA_REGISTRYINDEX, state->classes[CLASS_LAUNCHER].reference);
    register_functions(L, state, (const luaL_Reg[]){ { "__call", call }, { 0 } });
    return 0;
}

const luaL_Reg last_launch_natives[] = {
    { "last_launch", l_last_launch },
    { "remember_launches", l_remember_launches },
    { 0 },
};
