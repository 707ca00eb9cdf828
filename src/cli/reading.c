/* The replacements call Lua's own C function, which is upvalue 1, without adding a call frame. So
 * messages and tracebacks are as in plain Lua. */
#include "cli/reading.h"

#include "os/file.h"
#include "window/terminal/leave.h"

#define DEFAULT_INPUT "_IO_input" /* where the io library keeps that file, in the registry */

static bool is_keyboard(lua_State *L, int index)
{
    const luaL_Stream *file =
        terminal_window_is_up() ? luaL_testudata(L, index, LUA_FILEHANDLE) : NULL;
    return file && file->closef && os_file_terminal(file->f).is_terminal;
}

static int call_original(lua_State *L)
{
    return lua_tocfunction(L, lua_upvalueindex(1))(L);
}

static int l_file_read(lua_State *L)
{
    if (is_keyboard(L, 1))
        terminal_window_leave();
    return call_original(L);
}

static int l_read(lua_State *L)
{
    lua_getfield(L, LUA_REGISTRYINDEX, DEFAULT_INPUT);
    if (is_keyboard(L, -1))
        terminal_window_leave();
    lua_pop(L, 1);
    return call_original(L);
}

/* Upvalue 1 is Lua's own iterator. */
static int l_next_typed_line(lua_State *L)
{
    terminal_window_leave();
    lua_settop(L, 0);
    lua_pushvalue(L, lua_upvalueindex(1));
    lua_call(L, 0, LUA_MULTRET);
    return lua_gettop(L);
}

/* The first result is an iterator, whose first upvalue is its file. */
static int l_lines(lua_State *L)
{
    int count = call_original(L), iterator = lua_gettop(L) - count + 1;
    lua_getupvalue(L, iterator, 1);
    const luaL_Stream *file = lua_touserdata(L, -1);
    lua_pop(L, 1);
    if (os_file_terminal(file->f).is_terminal) {
        lua_pushvalue(L, iterator);
        lua_pushcclosure(L, l_next_typed_line, 1);
        lua_replace(L, iterator);
    }
    return count;
}

static void replace(lua_State *L, const char *name, lua_CFunction function)
{
    lua_getfield(L, -1, name);
    lua_pushcclosure(L, function, 1);
    lua_setfield(L, -2, name);
}

void reading_install(lua_State *L)
{
    lua_getglobal(L, "io");
    replace(L, "read", l_read);
    replace(L, "lines", l_lines);
    luaL_getmetatable(L, LUA_FILEHANDLE);
    lua_getfield(L, -1, "__index");
    replace(L, "read", l_file_read);
    replace(L, "lines", l_lines);
    lua_pop(L, 3);
}
