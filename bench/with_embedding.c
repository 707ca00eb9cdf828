/* The C interface, from a host with a context and a stream of its own. */
#include "host_device.h"

#include <gpulua.h>
#include <lauxlib.h>
#include <lualib.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { REPEATS = 5, CALLS = 20000, LENGTH = 256 };

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static void check(lua_State *L, int status)
{
    if (status != LUA_OK) {
        fprintf(stderr, "%s\n", lua_tostring(L, -1));
        exit(EXIT_FAILURE);
    }
}

static lua_State *open_state(const gpulua_options *options, const char *kernels)
{
    lua_State *L = luaL_newstate();
    luaL_openlibs(L);
    check(L, gpulua_open(L, options));
    lua_setglobal(L, "gpu");
    lua_pushstring(L, kernels);
    lua_setglobal(L, "kernels");
    return L;
}

static void time_launches(const char *job, lua_State *L)
{
    check(L, luaL_dostring(
                 L, "local saxpy, x, y = gpu.load(kernels).saxpy, gpu.full(256, 1), gpu.empty(256) "
                    "return function(count) y:fill(0) "
                    "for i = 1, count do saxpy { 1, 256 } (256, i % 2, x, y) end assert(y[1] == "
                    "count / 2) end"));
    for (int repeat = 0; repeat < REPEATS; repeat++) {
        lua_pushvalue(L, -1);
        lua_pushinteger(L, CALLS);
        double start = now();
        check(L, lua_pcall(L, 1, 0, 0));
        printf("%s\t%g\n", job, (now() - start) / CALLS);
    }
}

static void time_arrays(lua_State *L, void *memory)
{
    gpulua_array given = { .data = memory, .dtype = "float32", .rank = 1, .shape = { LENGTH } },
                 seen = { 0 };
    for (int repeat = 0; repeat < REPEATS; repeat++) {
        double start = now();
        for (int i = 0; i < CALLS; i++) {
            lua_settop(L, 0);
            gpulua_push_array(L, &given);
        }
        double middle = now();
        for (int i = 0; i < CALLS; i++)
            gpulua_to_array(L, 1, &seen);
        printf("push_array\t%g\nto_array\t%g\n", (middle - start) / CALLS,
               (now() - middle) / CALLS);
        check(L, seen.data != memory);
    }
}

int main(int count, char **words)
{
    const char *kernels = count > 1 ? words[1] : "";
    HostDevice host = host_device_open();
    lua_State *L = open_state(&(gpulua_options){ .device = "gpu" }, kernels);
    time_launches("embedded_launch", L);
    lua_close(L);

    L = open_state(&(gpulua_options){ .context = host.context, .stream = host.stream }, kernels);
    void *memory = host_device_alloc(&host, LENGTH * sizeof(float));
    time_launches("hosted_launch", L);
    time_arrays(L, memory);
    lua_close(L);
    host_device_free(&host, memory);
    host_device_close(&host);
    return EXIT_SUCCESS;
}
