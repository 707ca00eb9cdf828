#include "bindings/support/state.h"

const char state_key;

State *state_find(lua_State *L)
{
    lua_rawgetp(L, LUA_REGISTRYINDEX, &state_key);
    State *state = lua_touserdata(L, -1);
    lua_pop(L, 1);
    return state;
}

void register_with_upvalues(lua_State *L, State *state, const luaL_Reg *functions, int count)
{
    int table = lua_gettop(L) - count;
    for (int i = 0; functions && functions[i].name; i++) {
        lua_pushlightuserdata(L, state);
        lua_pushinteger(L, i);
        for (int extra = 1; extra <= count; extra++)
            lua_pushvalue(L, table + extra);
        lua_pushcclosure(L, functions[i].func, 2 + count);
        lua_setfield(L, table, functions[i].name);
    }
    lua_settop(L, table);
}

void register_functions(lua_State *L, State *state, const luaL_Reg *functions)
{
    register_with_upvalues(L, state, functions, 0);
}
