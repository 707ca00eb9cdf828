/* gpulua.h's functions, with good input and bad. */
#include "cases.h"

#include <stdio.h>

void test_arrays(void)
{
    lua_State *L = open_state(NULL);
    int values[4] = { 1, 2, 3, 4 }, releases = 0;
    void *memory = host_device_alloc(&host, sizeof values);
    host_device_copy(&host, memory, values, sizeof values);
    gpulua_push_array(L, &(gpulua_array){ memory, "int", 2, { 2, 2 }, count_call, &releases });
    lua_setglobal(L, "a");
    RUN(L, "assert(tostring(a) == 'int32[2, 2] {{1, 2}, {3, 4}}') add(a, 10) a[2][2] = 7 row = "
           "a[1] a = nil");
    host_device_copy(&host, values, memory, sizeof values);
    CHECK(values[0] == 11 && values[3] == 7);

    host_device_copy(&host, memory, &(int){ 99 }, sizeof(int));
    RUN(L, "collectgarbage() gpu.sync() assert(row[1] == 99)");
    CHECK(releases == 0);
    RUN(L, "row = nil collectgarbage() gpu.sync()");
    CHECK(releases == 1);

    gpulua_array seen;
    RUN(L, "local b = gpu.zeros(4, 'int') b[2] = 1 gpu.stream():run(add, b, 5) return b");
    CHECK(gpulua_to_array(L, -1, &seen) && !strcmp(seen.dtype, "int32") && seen.rank == 1 &&
          seen.shape[0] == 4);
    host_device_copy(&host, values, seen.data, sizeof values);
    CHECK(values[0] == 5 && values[1] == 6);
    RUN(L, "local freed = gpu.zeros(1) freed:free() return freed, {}");
    CHECK(!gpulua_to_array(L, -1, &seen) && !gpulua_to_array(L, -2, &seen) &&
          !gpulua_to_array(L, 9, &seen));

    gpulua_push_array(L, &(gpulua_array){ memory, "int", 1, { 4 }, count_call, &releases });
    lua_close(L);
    CHECK(releases == 2);
    host_device_free(&host, memory);
}

void test_dim3(void)
{
    lua_State *L = open_state(NULL);
    gpulua_push_dim3(L, (gpulua_dim3){ 2, 3, 4 });
    lua_setglobal(L, "d");
    RUN(L, "assert(rawequal(d, gpu.dim3(2, 3, 4))) return d, { 7, 8 }, -1");
    gpulua_dim3 d;
    CHECK(gpulua_to_dim3(L, 1, &d) && d.x == 2 && d.z == 4);
    CHECK(gpulua_to_dim3(L, -2, &d) && d.y == 8 && d.z == 1);
    CHECK(!gpulua_to_dim3(L, 3, &d) && !gpulua_to_dim3(L, 4, &d) && lua_gettop(L) == 3);
    lua_close(L);
}

static void append_log(void *log, const char *text)
{
    size_t used = strlen(log);
    snprintf((char *)log + used, 4096 - used, "%s", text);
}

void test_options(void)
{
    char log[4096] = "";
    gpulua_options options = host_options();
    options.memory_limit = 8 << 20;
    options.cache_dir = "cache";
    options.include_dirs = (const char *[]){ "headers", NULL };
    options.log = append_log;
    options.user = log;
    lua_State *L = open_state(&options);
    RUN(L,
        "assert(require 'gpulua' == gpu) assert(io.popen('ls cache'):read())"
        "gpu.compile '#include <from_host.h>\\n__global__ void f() { int unused; }'"
        "for _ = 1, 100 do gpu.zeros(2 ^ 19) end "
        "local ok, message = pcall(gpu.zeros, 2 ^ 21 + 1) assert(not ok and message:find 'memory "
        "limit')"
        "for _ = 1, 20 do gpu.texture(gpu.zeros { 512, 512 }) end "
        "ok, message = pcall(gpu.texture, gpu.zeros { 1100, 1100 }) assert(not ok and message:find "
        "'memory limit')"
        "gpu.use 'cpu' gpu.kernel '__global__ void f() { printf(\"hello %d\", 42); }' { 1, 1 } ()");
    CHECK(strstr(log, "unused") && strstr(log, "hello 42"));
    CHECK(gpulua_open(L, &options) == LUA_ERRRUN && strstr(lua_tostring(L, -1), "already open"));
    CHECK(gpulua_open(L, NULL) == LUA_OK && lua_istable(L, -1));
    lua_close(L);

    L = luaL_newstate();
    luaL_openlibs(L);
    CHECK(gpulua_open(L, &(gpulua_options){ .device = "cuda:99" }) == LUA_ERRRUN &&
          lua_gettop(L) == 1 && strstr(lua_tostring(L, 1), "99"));
    CHECK(gpulua_open(L, &(gpulua_options){ .device = "cpu" }) == LUA_OK);
    lua_close(L);
}

static int l_push(lua_State *L)
{
    gpulua_push_array(L, lua_touserdata(L, 1));
    return 1;
}

static void check_refused(lua_State *L, gpulua_array array, const char *cause)
{
    int releases = 0;
    array.release = count_call;
    array.user = &releases;
    lua_pushcfunction(L, l_push);
    lua_pushlightuserdata(L, &array);
    CHECK(lua_pcall(L, 1, 1, 0) == LUA_ERRRUN);
    if (!strstr(lua_tostring(L, -1), cause))
        fail_at(cause, __LINE__, lua_tostring(L, -1));
    gpulua_push_array(L, &array); /* outside any protected call */
    CHECK(lua_isnil(L, -1) && releases == 2);
    lua_settop(L, 0);
}

void test_bad_input(void)
{
    lua_State *L = open_state(NULL);
    char *memory = host_device_alloc(&host, 64);
    check_refused(L, (gpulua_array){ .data = NULL, .dtype = "int", .rank = 1, .shape = { 4 } },
                  "null");
    check_refused(L,
                  (gpulua_array){ .data = memory + 2, .dtype = "int", .rank = 1, .shape = { 4 } },
                  "misaligned");
    check_refused(L, (gpulua_array){ .data = memory, .dtype = "quad", .rank = 1, .shape = { 4 } },
                  "unknown dtype");
    check_refused(L, (gpulua_array){ .data = memory, .dtype = NULL }, "dtype is null");
    check_refused(L, (gpulua_array){ .data = memory, .dtype = "int", .rank = 33 }, "rank");
    check_refused(L, (gpulua_array){ .data = memory, .dtype = "int", .rank = 1, .shape = { -1 } },
                  "negative");
    check_refused(
        L,
        (gpulua_array){
            .data = memory, .dtype = "int", .rank = 2, .shape = { 1LL << 40, 1LL << 40 } },
        "too large");
    if (host.context) {
        check_refused(L, (gpulua_array){ .data = &host, .dtype = "int", .rank = 1, .shape = { 1 } },
                      "not memory of cuda:0");
        check_refused(
            L, (gpulua_array){ .data = memory, .dtype = "int", .rank = 1, .shape = { 1 << 28 } },
            "allocation ends");
    }
    lua_close(L);
    host_device_free(&host, memory);
}
