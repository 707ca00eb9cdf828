/* Lua's headers. Include them only through here, where differences between Luas belong. */
#ifndef GPULUA_BINDINGS_COMPAT_H
#define GPULUA_BINDINGS_COMPAT_H

#include <lauxlib.h>
#include <lua.h>

#include <stdbool.h>

static inline bool compat_in_finaliser(lua_State *L)
{
    return lua_gc(L, LUA_GCISRUNNING, 0) < 0;
}

#endif
