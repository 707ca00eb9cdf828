/* The case that runs script.lua, for test_host_options.lua and test_console.lua. The script opens
 * gpulua itself, through the global `host`. */
#include "cases.h"

#include <pthread.h>

/* The host's files are kept in a Lua state of their own, since read_file must not call the
 * script's. Its global `read` takes a path and needs_data, and returns whether the file exists, its
 * version, its data, an error, and a size to claim. */
static lua_State *archive;
static pthread_t script_thread;
static int unreleased;

static void release_copy(void *copy)
{
    unreleased--;
    free(copy);
}

static bool read_file(void *user, const char *path, gpulua_file *file)
{
    CHECK(user == &archive && pthread_equal(pthread_self(), script_thread));
    lua_settop(archive, 0);
    lua_getglobal(archive, "read");
    lua_pushstring(archive, path);
    lua_pushboolean(archive, file->needs_data);
    lua_call(archive, 2, 5);
    file->version = (uint64_t)lua_tointeger(archive, 2);
    const char *data = lua_tolstring(archive, 3, &file->size);
    file->error = lua_tostring(archive, 4);
    if (data) {
        /* With no NUL after it, so that a sanitizer sees a read past the end. */
        file->user = memcpy(malloc(file->size ? file->size : 1), data, file->size);
        file->data = file->user;
        file->release = release_copy;
        unreleased++;
    }
    if (lua_isnumber(archive, 5))
        file->size = (size_t)lua_tointeger(archive, 5);
    return lua_toboolean(archive, 1);
}

/* host.archive(code, argument) runs the code in the archive's state, and returns its result. Both
 * values are strings. */
static int l_archive(lua_State *L)
{
    size_t size;
    const char *argument = luaL_optlstring(L, 2, "", &size);
    lua_settop(archive, 0);
    CHECK(!luaL_loadstring(archive, luaL_checkstring(L, 1)));
    lua_pushlstring(archive, argument, size);
    lua_call(archive, 1, 1);
    lua_pushstring(L, lua_tostring(archive, -1));
    return 1;
}

/* Leaves the field on the stack. */
static int field(lua_State *L, const char *name)
{
    lua_getfield(L, 1, name);
    return lua_gettop(L);
}

static void log_to_stdout(void *user, const char *text)
{
    (void)user;
    puts(text);
}

/* host.open(options) -> the module, or nil and a message */
static int l_open(lua_State *L)
{
    const char *folders[] = { lua_tostring(L, field(L, "include_dir")), NULL };
    gpulua_options options = { .user = &archive, .include_dirs = folders };
    options.device = lua_tostring(L, field(L, "device"));
    options.stream = (void *)lua_tointeger(L, field(L, "stream"));
    options.cache_dir = lua_tostring(L, field(L, "cache_dir"));
    options.pack = lua_tolstring(L, field(L, "pack"), &options.pack_size);
    options.read_file = lua_toboolean(L, field(L, "read_file")) ? read_file : NULL;
    options.log = lua_toboolean(L, field(L, "log")) ? log_to_stdout : NULL;
    options.cuda_home = lua_tostring(L, field(L, "cuda_home"));
    options.helper = lua_tostring(L, field(L, "helper"));
    options.isolate = lua_toboolean(L, field(L, "isolate"));
    options.threads = (int)lua_tointeger(L, field(L, "threads"));
    options.time_limit = lua_tonumber(L, field(L, "time_limit"));
    if (gpulua_open(L, &options) == LUA_OK)
        return 1;
    lua_pushnil(L);
    lua_insert(L, -2);
    return 2;
}

static void push_status(lua_State *L, int status)
{
    lua_pushstring(L, status == LUA_OK ? "ok" : status == LUA_YIELD ? "unfinished" : "failed");
}

/* host.eval(text) -> output, status */
static int l_eval(lua_State *L)
{
    lua_settop(L, 1);
    push_status(L, gpulua_console_eval(L, lua_tostring(L, 1)));
    return lua_gettop(L) - 1;
}

/* host.complete(text) -> insertion, words, status; or a message and the status */
static int l_complete(lua_State *L)
{
    lua_settop(L, 1);
    push_status(L, gpulua_console_complete(L, lua_tostring(L, 1)));
    return lua_gettop(L) - 1;
}

/* host.to_array(value) -> whether it succeeded */
static int l_to_array(lua_State *L)
{
    gpulua_array array;
    lua_pushboolean(L, gpulua_to_array(L, 1, &array));
    return 1;
}

void test_script(void)
{
    static const luaL_Reg functions[] = {
        { "archive", l_archive },   { "open", l_open },         { "eval", l_eval },
        { "complete", l_complete }, { "to_array", l_to_array }, { 0 },
    };
    script_thread = pthread_self();
    archive = luaL_newstate();
    luaL_openlibs(archive);
    lua_State *L = luaL_newstate();
    luaL_openlibs(L);
    lua_newtable(L);
    luaL_setfuncs(L, functions, 0);
    lua_setglobal(L, "host");
    if (luaL_dofile(L, "script.lua"))
        fail_at(__FILE__, __LINE__, lua_tostring(L, -1));
    CHECK(!unreleased);
    lua_close(L);
    lua_close(archive);
}
