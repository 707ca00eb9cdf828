#include "cli/repl/repl.h"

#include "cli/interrupt.h"
#include "cli/repl/natives.h"
#include "os/file.h"
#include "window/terminal/leave.h"

extern const EmbeddedFile repl_sources[];

static const char require_key;

static int l_terminal(lua_State *L)
{
    const luaL_Stream *file = luaL_checkudata(L, 1, LUA_FILEHANDLE);
    OsTerminal terminal = file->closef ? os_file_terminal(file->f) : (OsTerminal){ 0 };
    lua_pushboolean(L, terminal.is_terminal);
    lua_pushinteger(L, (lua_Integer)terminal.columns);
    return 2;
}

static int l_leave_window(lua_State *L)
{
    (void)L;
    terminal_window_leave();
    return 0;
}

static const luaL_Reg terminal_natives[] = { { "terminal", l_terminal },
                                             { "leave_window", l_leave_window },
                                             { 0 } };

static void push_module(lua_State *L, const char *name)
{
    lua_rawgetp(L, LUA_REGISTRYINDEX, &require_key);
    lua_pushstring(L, name);
    lua_call(L, 1, 1);
}

static int l_open_cuda(lua_State *L)
{
    push_module(L, "terminal");
    push_module(L, "cuda");
    lua_getfield(L, -1, "define_text");
    return 1;
}

void repl_preload(lua_State *L)
{
    console_create(L, repl_sources);
    lua_rawsetp(L, LUA_REGISTRYINDEX, &require_key);
    register_functions(L, state_find(L), editor_natives);
    register_functions(L, state_find(L), terminal_natives);

    lua_getfield(L, LUA_REGISTRYINDEX, LUA_PRELOAD_TABLE);
    lua_pushcfunction(L, l_open_cuda);
    lua_setfield(L, -2, "gpulua.cuda");
    lua_pop(L, 2);
}

void repl_run(lua_State *L)
{
    terminal_window_leave(); /* the line editor takes the terminal's modes as it finds them */
    interrupt_begin(L, INTERRUPT_UNTIL_CLEARED);
    push_module(L, "loop");
    int status = lua_pcall(L, 0, 0, 0);
    interrupt_end();
    editor_close();
    if (status != LUA_OK)
        lua_error(L);
}
