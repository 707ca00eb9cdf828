#include "cli/loaders.h"

#include "base/util.h"
#include "bindings/support/origin.h"
#include "cli/chunk.h"
#include "cli/watch.h"
#include "os/file.h"

#define ORIGINAL lua_upvalueindex(1)

/* Watches the file in argument 1. Returns false and pushes a message if it cannot be Lua source. */
static bool prepare_to_load(lua_State *L)
{
    const char *path = luaL_optstring(L, 1, NULL);
    if (path)
        watch_file(path);
    return chunk_check_encoding(L, path);
}

/* The original runs in this same call, so tracebacks and yields are as they are in plain Lua. */
static int l_dofile(lua_State *L)
{
    return prepare_to_load(L) ? lua_tocfunction(L, ORIGINAL)(L) : lua_error(L);
}

static int l_loadfile(lua_State *L)
{
    if (prepare_to_load(L))
        return lua_tocfunction(L, ORIGINAL)(L);
    lua_pushnil(L);
    lua_insert(L, -2);
    return 2;
}

/* package.searchpath lists the places that it tried as "no file 'PATH'", one on each line. */
static void watch_places_tried(lua_State *L, const char *list)
{
    static const char opening[] = "no file '";
    while ((list = strstr(list, opening))) {
        list += strlen(opening);
        size_t quoted_length = strcspn(list, "\n");
        watch_file(lua_pushlstring(L, list, quoted_length ? quoted_length - 1 : 0));
        lua_pop(L, 1);
    }
}

/* Ends a searcher that has found the module's file. */
static int load_module(lua_State *L, const char *path)
{
    if (chunk_load_file(L, path) != LUA_OK)
        return luaL_error(L, "error loading module '%s' from file '%s':\n\t%s", lua_tostring(L, 1),
                          path, lua_tostring(L, -1));
    lua_pushstring(L, path);
    return 2;
}

/* Replaces Lua's searcher of package.path. The upvalues are `package` and package.searchpath. */
static int l_search_path(lua_State *L)
{
    lua_pushvalue(L, lua_upvalueindex(2));
    lua_pushvalue(L, 1);
    lua_getfield(L, lua_upvalueindex(1), "path");
    if (!lua_isstring(L, -1))
        return luaL_error(L, "'package.path' must be a string");
    lua_call(L, 2, 2);
    const char *path = lua_tostring(L, -2);
    if (!path) {
        watch_places_tried(L, lua_tostring(L, -1));
        return 1;
    }
    watch_file(path);
    return load_module(L, path);
}

/* Pushes and returns the path of the module's file in a folder, or returns NULL. The folder is
 * empty or ends with a slash. */
static const char *find_module(lua_State *L, const char *folder, const char *name)
{
    static const char *const endings[] = { ".lua", LUA_DIRSEP "init.lua" };
    for (size_t i = 0; i < COUNT_OF(endings); i++) {
        const char *path = lua_pushfstring(L, "%s%s%s", folder, name, endings[i]);
        watch_file(path);
        if (os_file_stamp(path).kind == OS_FILE)
            return path;
    }
    return NULL;
}

/* The script's folder has a searcher of its own, because package.path cannot name a folder that
 * contains ';' or '?'. */
static int l_search_script_folder(lua_State *L)
{
    const char *folder = lua_tostring(L, lua_upvalueindex(1));
    const char *name = luaL_gsub(L, luaL_checkstring(L, 1), ".", LUA_DIRSEP);
    const char *path = find_module(L, folder, name);
    if (!path) {
        lua_pushfstring(L, "no file '%s%s.lua'", folder, name);
        return 1;
    }
    const char *in_current_folder = find_module(L, "", name);
    if (in_current_folder)
        lookup_check_unambiguous(L, in_current_folder, path);
    return load_module(L, path);
}

void loaders_install(lua_State *L, const char *script)
{
    enum { PATH_SEARCHER = 2 }; /* its position, just after the searcher of package.preload */
    lua_getglobal(L, "dofile");
    lua_pushcclosure(L, l_dofile, 1);
    lua_setglobal(L, "dofile");
    lua_getglobal(L, "loadfile");
    lua_pushcclosure(L, l_loadfile, 1);
    lua_setglobal(L, "loadfile");

    lua_getglobal(L, "package");
    lua_getfield(L, -1, "searchers");
    lua_pushvalue(L, -2);
    lua_getfield(L, -1, "searchpath");
    lua_pushcclosure(L, l_search_path, 2);
    lua_rawseti(L, -2, PATH_SEARCHER);
    if (script) {
        for (lua_Integer i = (lua_Integer)lua_rawlen(L, -1); i >= PATH_SEARCHER; i--) {
            lua_rawgeti(L, -1, i);
            lua_rawseti(L, -2, i + 1);
        }
        lua_pushlstring(L, script, os_path_folder_length(script));
        lua_pushcclosure(L, l_search_script_folder, 1);
        lua_rawseti(L, -2, PATH_SEARCHER);
    }
    lua_pop(L, 2);
}
