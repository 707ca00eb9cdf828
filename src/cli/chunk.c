#include "cli/chunk.h"

#include "bindings/console/console.h"
#include "bindings/support/origin.h"
#include "cli/interrupt.h"
#include "cli/watch.h"
#include "os/file.h"
#include "window/terminal/leave.h"

void print_message(const char *text)
{
    fflush(stdout);
    fprintf(stderr, "gpulua: %s\n", text);
}

bool report_unless(bool ok, const Error *err)
{
    if (!ok)
        print_message(err->message);
    return ok;
}

bool chunk_report(lua_State *L, int status)
{
    if (status == LUA_OK)
        return true;
    terminal_window_leave(); /* it leaves too few rows for a traceback */
    print_message(lua_isstring(L, -1) ? lua_tostring(L, -1) : "(error message not a string)");
    lua_pop(L, 1);
    return false;
}

static int l_add_traceback(lua_State *L)
{
    const char *message = lua_tostring(L, 1);
    if (!message && luaL_callmeta(L, 1, "__tostring") && lua_type(L, -1) == LUA_TSTRING)
        return 1;
    luaL_traceback(
        L, L,
        message ? message : lua_pushfstring(L, "(error object is a %s value)", luaL_typename(L, 1)),
        1);
    return 1;
}

int chunk_call(lua_State *L, int argument_count, int result_count)
{
    int handler = lua_gettop(L) - argument_count;
    lua_pushcfunction(L, l_add_traceback);
    lua_insert(L, handler);
    if (!watch_is_on()) /* under --watch, Ctrl-C ends the whole command */
        interrupt_begin(L, INTERRUPT_ONCE);
    int status = lua_pcall(L, argument_count, result_count, handler);
    interrupt_end();
    lua_remove(L, handler);
    return status;
}

/* Reads the first two bytes and puts them back. */
static bool starts_like_utf16(FILE *file)
{
    int first = getc(file);
    /* After a line break, a terminal may have nothing more to give yet. */
    int second = first == EOF || first == '\n' ? EOF : getc(file);
    ungetc(second, file);
    ungetc(first, file);
    bool has_mark = (first == 0xFF && second == 0xFE) || (first == 0xFE && second == 0xFF);
    return has_mark || (second != EOF && (!first || !second));
}

bool chunk_check_encoding(lua_State *L, const char *path)
{
    /* A named pipe is not checked, because Lua would never see the bytes that are read here. */
    FILE *file = path && os_file_stamp(path).kind == OS_FILE ? fopen(path, "rbe") : NULL;
    bool is_utf16 = path ? file && starts_like_utf16(file) : starts_like_utf16(stdin);
    if (file)
        fclose(file);
    if (!is_utf16)
        return true;
    lua_pushfstring(L, "%s is UTF-16 or binary data, which Lua cannot read; save it as UTF-8",
                    path ? path : "standard input");
    return false;
}

int chunk_load_file(lua_State *L, const char *path)
{
    if (!chunk_check_encoding(L, path))
        return LUA_ERRSYNTAX;
    int status = luaL_loadfile(L, path);
    Error ignored;
    if (status == LUA_ERRSYNTAX && path &&
        origin_read(L, path, 2 * COMPILER_MAX_SOURCE, &ignored)) {
        lua_insert(L, -2);
        console_add_syntax_hint(L, lua_tostring(L, -2));
        lua_remove(L, -2);
    }
    return status;
}
