/* Reads the options of gpu.compile, gpu.load and gpu.kernel. */
#include "bindings/device/device.h"
#include "bindings/kernel/module.h"
#include "bindings/kernel/packs.h"
#include "bindings/support/arguments.h"
#include "bindings/support/origin.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

/* Moves the value on top of the stack to the end of the list. */
static void append(lua_State *L, int list)
{
    lua_rawseti(L, list, (lua_Integer)lua_rawlen(L, list) + 1);
}

/* Returns the length of the list on top of the stack. If a lone string or module is there, this
 * first pushes a list that holds it. */
static size_t push_as_list(lua_State *L, const char *what)
{
    if (lua_type(L, -1) == LUA_TSTRING || object_test(L, state_of(L), -1, CLASS_MODULE)) {
        lua_newtable(L);
        lua_pushvalue(L, -2);
        lua_rawseti(L, -2, 1);
    }
    return check_list(L, -1, what);
}

static void check_macro_name(lua_State *L, const char *name)
{
    size_t length = 0;
    while (isalnum((unsigned char)name[length]) || name[length] == '_')
        length++;
    bool has_parameters = name[length] == '(' && strcspn(name, ")=\r\n") == strlen(name) - 1;
    if (!length || isdigit((unsigned char)name[0]) || (name[length] && !has_parameters))
        raise_message(L, "defines: '%s' is not a macro name", name);
}

static const char *push_macro_value(lua_State *L, int index, const char *name)
{
    char digits[40];
    if (lua_isboolean(L, index))
        return lua_pushstring(L, lua_toboolean(L, index) ? "1" : "0");
    if (lua_isinteger(L, index)) {
        snprintf(digits, sizeof digits, "%lld", (long long)lua_tointeger(L, index));
        return lua_pushstring(L, digits);
    }
    if (lua_type(L, index) == LUA_TNUMBER && isfinite(lua_tonumber(L, index))) {
        snprintf(digits, sizeof digits, "%a", lua_tonumber(L, index));
        return luaL_gsub(L, digits, ",", "."); /* exact, and the same in every locale */
    }
    if (lua_type(L, index) != LUA_TSTRING)
        raise_message(L, "defines: %s must be a finite number, a string or a boolean, not %s", name,
                      describe_value(L, index).text);
    const char *text = check_text(L, index, "a define");
    if (strpbrk(text, "\r\n"))
        raise_message(L, "defines: the value of %s has a line break", name);
    return text;
}

static void add_defines(lua_State *L, int list)
{
    check_table(L, -1, "defines");
    int defines = lua_gettop(L);
    for (lua_pushnil(L); lua_next(L, defines); lua_settop(L, defines + 1)) {
        bool is_bare = lua_type(L, -2) == LUA_TNUMBER; /* { "DEBUG" } */
        const char *name = check_text(L, is_bare ? -1 : -2, "a macro's name");
        check_macro_name(L, name);
        lua_pushfstring(L, "-D%s=%s", name, is_bare ? "1" : push_macro_value(L, defines + 2, name));
        append(L, list);
    }
}

static void add_each(lua_State *L, int list, const char *what, bool are_folders)
{
    size_t count = push_as_list(L, what);
    int items = lua_gettop(L);
    for (size_t i = 1; i <= count; i++, lua_settop(L, items)) {
        lua_rawgeti(L, items, (lua_Integer)i);
        const char *item =
            check_text(L, -1, are_folders ? "an include folder" : "a compiler option");
        /* A host cannot be asked whether a folder exists, so both places are searched. */
        if (are_folders && origin_host_files(L).open) {
            const char *beside = origin_beside_script(L, item);
            lua_pushfstring(L, "-I%s", *beside ? beside : ".");
            append(L, list);
            lua_pushfstring(L, "-I%s", *item ? item : ".");
        } else if (are_folders) {
            lua_pushfstring(L, "-I%s", origin_resolve(L, item));
        }
        append(L, list);
    }
}

/* Also compares SourceHeaders, whose first member is their name. */
static int compare_text(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

/* Defines and headers are sorted, because the order of a table's keys varies from run to run, and
 * would change the cache key. */
static void read_compiler_options(lua_State *L, int index, CompileRequest *request)
{
    lua_newtable(L);
    int list = lua_gettop(L);
    if (push_option(L, index, "defines"))
        add_defines(L, list);
    size_t define_count = lua_rawlen(L, list);
    if (push_option(L, index, "include"))
        add_each(L, list, "include", true);
    if (push_option(L, index, "options"))
        add_each(L, list, "options", false);
    lua_settop(L, list);

    request->option_count = lua_rawlen(L, list);
    const char **options = lua_newuserdatauv(L, request->option_count * sizeof *options, 0);
    for (size_t i = 0; i < request->option_count; i++, lua_pop(L, 1)) {
        lua_rawgeti(L, list, (lua_Integer)i + 1);
        options[i] = lua_tostring(L, -1);
    }
    qsort((void *)options, define_count, sizeof *options, compare_text);
    request->options = options;
}

static void read_headers(lua_State *L, CompileRequest *request)
{
    check_table(L, -1, "headers");
    int table = lua_gettop(L);
    size_t count = 0;
    for (lua_pushnil(L); lua_next(L, table); lua_pop(L, 1))
        count++;
    SourceHeader *headers = lua_newuserdatauv(L, count * sizeof *headers, 0);
    for (lua_pushnil(L); request->header_count < count && lua_next(L, table); lua_pop(L, 1))
        headers[request->header_count++] = (SourceHeader){ check_text(L, -2, "a header's name"),
                                                           check_bytes(L, -1, "a header's text") };
    qsort(headers, request->header_count, sizeof *headers, compare_text);
    request->headers = headers;
}

static Library check_library(lua_State *L, int paths)
{
    if (object_test(L, state_of(L), -1, CLASS_MODULE))
        return (Library){ .module = ((ModuleBox *)object_check(L, -1, CLASS_MODULE))->module };
    if (lua_type(L, -1) != LUA_TSTRING)
        raise_message(L, "link takes modules and paths, not %s", describe_value(L, -1).text);
    const char *given = check_text(L, -1, "a path to link");
    if (strpbrk(given, "{\n"))
        raise_message(L, "link takes modules and paths; give a source's text to gpu.compile first");
    const char *path = pack_resolve_link(L, given);
    append(L, paths);
    return (Library){ .path = path };
}

static void read_libraries(lua_State *L, ModuleSource *source)
{
    size_t count = push_as_list(L, "link");
    int items = lua_gettop(L);
    Library *libraries = lua_newuserdatauv(L, count * sizeof *libraries, 0);
    lua_newtable(L);
    int paths = lua_gettop(L);
    for (size_t i = 0; i < count; i++, lua_settop(L, paths)) {
        lua_rawgeti(L, items, (lua_Integer)i + 1);
        libraries[i] = check_library(L, paths);
    }
    source->libraries = libraries;
    source->library_count = count;
}

void check_compile_options(lua_State *L, int index, ModuleSource *source, bool *wait)
{
    static const char *const keys[] = { "wait", "defines", "include", "headers", "options",
                                        "arch", "name",    "device",  "link",    NULL };
    check_options(L, index, wait ? keys : keys + 1);
    if (wait)
        *wait = check_wait_option(L, index);
    luaL_checkstack(L, 2 * LUA_MINSTACK, NULL);
    if (push_option(L, index, "device"))
        source->device = device_check_specified(L, -1);
    if (push_option(L, index, "arch"))
        source->request.arch = check_text(L, -1, "arch");
    if (push_option(L, index, "name"))
        source->label = check_text(L, -1, "name");
    read_compiler_options(L, index, &source->request);
    if (push_option(L, index, "headers"))
        read_headers(L, &source->request);
    if (push_option(L, index, "link"))
        read_libraries(L, source);
}
