/* Hosts that differ from the usual one: a newer header, fewer libraries, a small stack. */
#include "cases.h"

#include <pthread.h>
#include <stdio.h>

typedef struct {
    gpulua_options known;
    uint64_t added;
} NewerOptions;

typedef struct {
    gpulua_array known;
    uint64_t added;
} NewerArray;

static int l_push_newer(lua_State *L)
{
    gpulua_push_array_sized(L, lua_touserdata(L, 1), sizeof(NewerArray));
    return 1;
}

void test_newer_host(void)
{
    lua_State *L = luaL_newstate();
    NewerOptions options = { { .device = "cpu" }, 1ULL << 63 };
    CHECK(gpulua_open_sized(L, &options.known, sizeof options) == LUA_ERRRUN);
    CHECK(strstr(lua_tostring(L, -1), "a member of gpulua_options that this library lacks"));
    options.added = 0;
    CHECK(gpulua_open_sized(L, &options.known, sizeof options) == LUA_OK);

    int values[2] = { 0 }, releases = 0;
    NewerArray array = { { values, "int", 1, { 2 }, count_call, &releases }, 1 };
    lua_pushcfunction(L, l_push_newer);
    lua_pushlightuserdata(L, &array);
    CHECK(lua_pcall(L, 1, 1, 0) == LUA_ERRRUN && releases == 1);
    CHECK(strstr(lua_tostring(L, -1), "a member of gpulua_array that this library lacks"));
    array.added = 0;
    gpulua_push_array_sized(L, &array.known, sizeof array);
    array.added = 7;
    CHECK(gpulua_to_array_sized(L, -1, &array.known, sizeof array));
    CHECK(array.known.data == values && array.added == 0);
    lua_close(L);
}

static void push_as_global(lua_State *L, const gpulua_array *array, const char *name)
{
    gpulua_push_array(L, array);
    lua_setglobal(L, name);
}

void test_struct_round_trip(void)
{
    lua_State *L = open_state(NULL);
    RUN(L,
        "function body(fields, value) "
        "return gpu.array({ value }, gpu.compile('struct Body {' .. fields .. '};'):type 'Body') "
        "end first = body('int id; double mass;', { id = 3, mass = 0.5 }) return first");
    gpulua_array first, second;
    CHECK(gpulua_to_array(L, -1, &first) && !strcmp(first.dtype, "Body"));
    gpulua_array by_text = first;
    by_text.dtype = "Body";
    push_as_global(L, &by_text, "a");
    RUN(L, "assert(a.dtype == first.dtype and a[1].mass == 0.5)");

    RUN(L, "second = body('float mass;', { mass = 2 }) return second");
    CHECK(gpulua_to_array(L, -1, &second));
    push_as_global(L, &first, "a");
    push_as_global(L, &second, "b");
    RUN(L, "assert(a[1].id == 3 and a[1].mass == 0.5 and b[1].mass == 2)");
    gpulua_push_array(L, &by_text); /* ambiguous: two structs are named Body */
    CHECK(lua_isnil(L, -1));
    lua_close(L);
}

static void check_error(lua_State *L, const char *script, const char *cause)
{
    CHECK(luaL_dostring(L, script));
    if (!strstr(lua_tostring(L, -1), cause))
        fail_at(cause, __LINE__, lua_tostring(L, -1));
}

void test_missing_libraries(void)
{
    lua_State *L = luaL_newstate();
    gpulua_options options = host_options();
    CHECK(gpulua_open(L, &options) == LUA_OK);
    lua_setglobal(L, "gpu");
    RUN(L,
        "local a = gpu.zeros(1) gpu.kernel '__global__ void k(float *a) { *a = 3; }' { 1, 1 } (a)"
        "gpu.stream():record():await() return (a + a)[1]");
    CHECK(lua_tonumber(L, -1) == 6);
    check_error(L, "gpu.batch(gpu.sync)", "gpu.batch needs pcall and error from Lua's base");
    check_error(L, "gpu.section('a', gpu.sync)", "gpu.section needs pcall");
    check_error(L, "gpu.stream():run(gpu.sync)", "stream:run needs pcall");
    check_error(L, "gpu.bench(gpu.sync)", "gpu.bench needs assert from Lua's base library");
    lua_close(L);

    static const char *const removals[][2] = {
        { "math = nil", "Lua's math library" },
        { "table.sort = nil", "table.sort" },
        { "getmetatable('').__index = nil", "Lua's string library" },
        { "setmetatable = nil", "setmetatable" },
    };
    for (size_t i = 0; i < sizeof removals / sizeof removals[0]; i++) {
        L = open_state(NULL);
        RUN(L, removals[i][0]);
        check_error(L, "gpu.bench(gpu.sync)", removals[i][1]);
        check_error(L, "gpu.tune {}", removals[i][1]);
        lua_close(L);
    }

    /* gpu.bench and gpu.tune work with only the libraries that their errors ask for. */
    L = open_state(NULL);
    RUN(L, "local function keep(library, names) for name in pairs(library) do "
           "if not names:find('%f[%w]' .. name .. '%f[%W]') then library[name] = nil end end end "
           "keep(math, 'ceil floor huge max min') keep(table, 'concat sort') "
           "keep(string, 'find format match rep') "
           "keep(_G, 'gpu math table assert error ipairs pairs pcall setmetatable tostring type') "
           "local ranking = gpu.tune { source = '__global__ void k() {}', params = { N = { 1 } }, "
           "run = function(k) k { 1, 1 } () end } "
           "return tostring(ranking) .. tostring(gpu.bench(gpu.sync))");
    lua_close(L);
}

static void *do_a_little_of_everything(void *unused)
{
    lua_State *L = open_state(NULL);
    RUN(L, "local a = gpu.zeros({ 2, 2 }, 'int') gpu.batch(add, a, 2) "
           "assert((a + a):sum() == 16) a:save 'a.npy' assert(gpu.read('a.npy')[2][2] == 2) "
           "gpu.zeros { 2, 2 }:save 'a.png' assert(gpu.read('a.png')[1][1] == 0) "
           "assert(not pcall(gpu.compile, 'oops')) assert(not pcall(add, 'oops', 1))");
    lua_close(L);
    return unused;
}

/* The size is the one that docs/embedding.md promises. */
void test_small_stack(void)
{
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
    skip("a sanitizer makes frames larger");
#endif
    pthread_attr_t attributes;
    pthread_t thread;
    CHECK(!pthread_attr_init(&attributes) && !pthread_attr_setstacksize(&attributes, 256 << 10));
    CHECK(!pthread_create(&thread, &attributes, do_a_little_of_everything, NULL));
    CHECK(!pthread_join(thread, NULL));
    pthread_attr_destroy(&attributes);
}
