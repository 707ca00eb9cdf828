#include "cli/repl.h"

#include "cli/chunk.h"
#include "cli/environment.h"

#include <string.h>

static bool push_line(lua_State *L, bool is_first)
{
    lua_getglobal(L, is_first ? "_PROMPT" : "_PROMPT2");
    fputs(lua_isstring(L, -1) ? lua_tostring(L, -1) : is_first ? "> " : ">> ", stdout);
    fflush(stdout);
    lua_pop(L, 1);

    luaL_Buffer line;
    luaL_buffinit(L, &line);
    int c;
    while ((c = getchar()) != EOF && c != '\n')
        luaL_addchar(&line, (char)c);
    luaL_pushresult(&line);
    return c != EOF || lua_rawlen(L, -1);
}

/* Compiles the text at index 1, as an expression if it is one. */
static int load_entry(lua_State *L)
{
    lua_pushliteral(L, "return ");
    lua_pushvalue(L, 1);
    lua_concat(L, 2);
    if (luaL_loadbuffer(L, lua_tostring(L, -1), lua_rawlen(L, -1), "=stdin") == LUA_OK)
        return LUA_OK;
    return chunk_load_text(L, lua_tostring(L, 1), lua_rawlen(L, 1), "=stdin");
}

static bool is_unfinished(lua_State *L, int status)
{
    static const char mark[] = "<eof>";
    size_t length = lua_rawlen(L, -1);
    return status == LUA_ERRSYNTAX && length >= strlen(mark) &&
           !strcmp(lua_tostring(L, -1) + length - strlen(mark), mark);
}

static int read_entry(lua_State *L)
{
    int status;
    while (is_unfinished(L, status = load_entry(L))) {
        if (!push_line(L, false)) {
            lua_pop(L, 1);
            break;
        }
        lua_pushvalue(L, 1);
        lua_pushliteral(L, "\n");
        lua_pushvalue(L, -3);
        lua_concat(L, 3);
        lua_replace(L, 1);
        lua_settop(L, 1);
    }
    lua_replace(L, 1);
    lua_settop(L, 1);
    return status;
}

static int print_results(lua_State *L)
{
    if (!lua_gettop(L))
        return LUA_OK;
    luaL_checkstack(L, LUA_MINSTACK, "too many results to print");
    lua_getglobal(L, "print");
    lua_insert(L, 1);
    return chunk_call(L, lua_gettop(L) - 1, 0);
}

void repl_run(lua_State *L)
{
    for (lua_settop(L, 0); push_line(L, true); lua_settop(L, 0)) {
        int status = read_entry(L);
        if (status == LUA_OK)
            status = chunk_call(L, 0, LUA_MULTRET);
        chunk_report(L, status == LUA_OK ? print_results(L) : status);
        environment_finish(L);
    }
    fputs("\n", stdout);
}
