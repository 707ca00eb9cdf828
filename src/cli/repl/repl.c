/* The REPL's Lua has a copy of the globals, so that a kernel called `select` or a variable called
 * `table` cannot break it. Its `require` loads only the REPL's own files. */
#include "cli/repl/repl.h"

#include "cli/chunk.h"
#include "cli/interrupt.h"
#include "cli/launches.h"
#include "cli/repl/natives.h"

#define GLOBALS lua_upvalueindex(1)
#define LOADED lua_upvalueindex(2)
#define NATIVES lua_upvalueindex(3)

extern const EmbeddedFile repl_sources[];

static const char require_key;

static int l_require(lua_State *L)
{
    const char *name = luaL_checkstring(L, 1);
    if (lua_getfield(L, LOADED, name) != LUA_TNIL)
        return 1;
    chunk_push_embedded(L, repl_sources, lua_pushfstring(L, "%s.lua", name));
    lua_pushvalue(L, GLOBALS);
    lua_setupvalue(L, -2, 1);
    lua_pushvalue(L, NATIVES);
    lua_call(L, 1, 1);
    lua_pushvalue(L, -1);
    lua_setfield(L, LOADED, name);
    return 1;
}

static void push_copy_of_globals(lua_State *L)
{
    lua_newtable(L);
    lua_pushglobaltable(L);
    for (lua_pushnil(L); lua_next(L, -2);) {
        lua_pushvalue(L, -2);
        lua_insert(L, -2);
        lua_rawset(L, -5);
    }
    lua_pop(L, 1);
}

static void push_module(lua_State *L, const char *name)
{
    lua_rawgetp(L, LUA_REGISTRYINDEX, &require_key);
    lua_pushstring(L, name);
    lua_call(L, 1, 1);
}

static int l_open_cuda(lua_State *L)
{
    push_module(L, "cuda");
    lua_getfield(L, -1, "define_text");
    return 1;
}

void repl_preload(lua_State *L)
{
    push_copy_of_globals(L);
    lua_pushvalue(L, -1);
    lua_newtable(L);
    lua_newtable(L);
    register_functions(L, state_find(L), editor_natives);
    register_functions(L, state_find(L), file_natives);
    register_functions(L, state_find(L), runtime_natives);
    register_functions(L, state_find(L), launch_natives);
    lua_pushcclosure(L, l_require, 3);
    lua_pushvalue(L, -1);
    lua_rawsetp(L, LUA_REGISTRYINDEX, &require_key);
    lua_setfield(L, -2, "require");

    lua_getfield(L, LUA_REGISTRYINDEX, LUA_PRELOAD_TABLE);
    lua_pushcfunction(L, l_open_cuda);
    lua_setfield(L, -2, "gpulua.cuda");
    lua_pop(L, 2);
}

void repl_run(lua_State *L)
{
    interrupt_begin(L, INTERRUPT_UNTIL_CLEARED);
    push_module(L, "loop");
    int status = lua_pcall(L, 0, 0, 0);
    interrupt_end();
    editor_close();
    if (status != LUA_OK)
        lua_error(L);
}
