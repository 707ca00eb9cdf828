/* embedding_host CASE runs one of the cases that cases.h lists. */
#include "cases.h"

#include <stdio.h>

#define SKIPPED 77

HostDevice host;

void fail_at(const char *file, int line, const char *what)
{
    fprintf(stderr, "%s:%d: %s\n", file, line, what);
    _Exit(EXIT_FAILURE);
}

void skip(const char *why)
{
    fputs(why, stderr);
    _Exit(SKIPPED);
}

void run_at(lua_State *L, const char *script, const char *file, int line)
{
    if (luaL_dostring(L, script))
        fail_at(file, line, lua_tostring(L, -1));
}

gpulua_options host_options(void)
{
    return (gpulua_options){ .device = host.context ? NULL : "cpu",
                             .context = host.context,
                             .stream = host.stream };
}

lua_State *open_state(const gpulua_options *options)
{
    lua_State *L = luaL_newstate();
    luaL_openlibs(L);
    gpulua_options usual = host_options();
    if (gpulua_open(L, options ? options : &usual) != LUA_OK)
        fail_at(__FILE__, __LINE__, lua_tostring(L, -1));
    lua_setglobal(L, "gpu");
    RUN(L,
        "add = gpu.kernel '__global__ void add(int *a, int n) { a[threadIdx.x] += n; }' { 1, 4 }");
    return L;
}

void count_call(void *counter)
{
    ++*(int *)counter;
}

int main(int count, char **words)
{
#define AS_ROW(name) { #name, test_##name },
    static const struct {
        const char *name;
        void (*run)(void);
    } cases[] = { CASES(AS_ROW) };
    for (size_t i = 0; count == 2 && i < sizeof cases / sizeof cases[0]; i++) {
        if (!strcmp(words[1], cases[i].name)) {
            host = host_device_open();
            cases[i].run();
            host_device_close(&host);
            return EXIT_SUCCESS;
        }
    }
    fail_at(__FILE__, __LINE__, "no such case");
}
