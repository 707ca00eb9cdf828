/* The REPL's Lua has a copy of the globals, so that a kernel called `select` or a variable called
 * `table` cannot break it. Its `require` loads only the REPL's own files. */
#include "bindings/console/console.h"

#include "bindings/open.h"
#include "bindings/support/embedded_chunk.h"

#define GLOBALS lua_upvalueindex(1)
#define LOADED lua_upvalueindex(2)
#define NATIVES lua_upvalueindex(3)
#define FRONTEND_MODULES lua_upvalueindex(4)

extern const EmbeddedFile console_sources[];
extern const luaL_Reg check_natives[];

static int l_require(lua_State *L)
{
    const char *name = luaL_checkstring(L, 1);
    if (lua_getfield(L, LOADED, name) != LUA_TNIL)
        return 1;
    const char *file = lua_pushfstring(L, "%s.lua", name);
    bool is_shared = embedded_find(console_sources, file);
    /* This avoids lua_setupvalue, which a host with a static Lua may not export. */
    embedded_chunk_push_after(L, COMPAT_IS_LUAJIT ? "" : "local _, _ENV = ...; ",
                              is_shared ? console_sources : lua_touserdata(L, FRONTEND_MODULES),
                              file);
#if COMPAT_IS_LUAJIT
    lua_pushvalue(L, GLOBALS);
    lua_setfenv(L, -2);
#endif
    lua_pushvalue(L, NATIVES);
    lua_pushvalue(L, GLOBALS);
    lua_call(L, 2, 1);
    lua_pushvalue(L, -1);
    lua_setfield(L, LOADED, name);
    return 1;
}

static void push_copy_of_globals(lua_State *L)
{
    lua_newtable(L);
#if COMPAT_IS_LUAJIT
    lua_pushvalue(L, LUA_GLOBALSINDEX);
#else
    lua_pushglobaltable(L);
#endif
    for (lua_pushnil(L); lua_next(L, -2);) {
        lua_pushvalue(L, -2);
        lua_insert(L, -2);
        lua_rawset(L, -5);
    }
    lua_pop(L, 1);
}

static void push_natives(lua_State *L)
{
    const luaL_Reg *const lists[] = { check_natives, file_natives, last_launch_natives,
                                      runtime_natives };
    lua_newtable(L);
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        register_functions(L, state_find(L), lists[i]);
    state_open(L, &(RuntimeOptions){ 0 });
    lua_setfield(L, -2, "gpu");
}

void console_create(lua_State *L, const EmbeddedFile *modules)
{
    push_natives(L);
    push_copy_of_globals(L);
    lua_pushvalue(L, -1);
    lua_newtable(L);
    lua_pushvalue(L, -4);
    lua_pushlightuserdata(L, (void *)modules);
    lua_pushcclosure(L, l_require, 4);
    lua_pushvalue(L, -1);
    lua_setfield(L, -3, "require");
    lua_remove(L, -2);
}
