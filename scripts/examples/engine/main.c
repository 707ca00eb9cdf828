/* A small engine whose frame loop runs a Lua particle system on the engine's own buffer.
 *
 *   engine scripts/examples/engine/particles.lua [FRAMES]
 *
 * The script gets the buffer and returns a function of the time step, which ends the loop by
 * returning false. Edit particles.cu while it runs. If there is a file SCRIPT with ".pack" in place
 * of ".lua", the kernels come from that: see docs/shipping.md. */
#include "host_device.h"

#include <gpulua.h>
#include <lauxlib.h>
#include <lualib.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define PARTICLES 4096
#define FRAME_SECONDS (1.0 / 240)

typedef struct {
    float x, y, speed_x, speed_y;
} Particle;

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static void print_log(void *user, const char *text)
{
    (void)user;
    fprintf(stderr, "engine: %s\n", text);
}

/* Takes the place of a renderer. The script's work is on the engine's stream, so the copy follows
 * it with no further synchronisation. */
static double mean_height(const HostDevice *device, const void *buffer)
{
    static Particle particles[PARTICLES];
    host_device_copy(device, particles, buffer, sizeof particles);
    double sum = 0;
    for (int i = 0; i < PARTICLES; i++)
        sum += particles[i].y;
    return sum / PARTICLES;
}

/* Takes the place of an asset loader. Returns the bytes, which the caller frees, or NULL if the
 * script has no pack. */
static void *read_pack(const char *script, size_t *size)
{
    char path[4096];
    const char *dot = strrchr(script, '.');
    snprintf(path, sizeof path, "%.*s.pack", (int)(dot ? dot - script : 0), script);
    FILE *file = fopen(path, "rb");
    if (!file)
        return NULL;
    long end = fseek(file, 0, SEEK_END) ? -1 : ftell(file);
    void *bytes = end < 0 || fseek(file, 0, SEEK_SET) ? NULL : malloc((size_t)end + 1);
    *size = bytes ? fread(bytes, 1, (size_t)end, file) : 0;
    fclose(file);
    return bytes;
}

static int load_script(lua_State *L, const HostDevice *device, const char *path, void *buffer)
{
    gpulua_options options = { .device = device->context ? NULL : "cpu",
                               .context = device->context,
                               .stream = device->stream,
                               .log = print_log };
    void *pack = read_pack(path, &options.pack_size);
    options.pack = pack;
    int status = gpulua_open(L, &options);
    free(pack);
    if (status == LUA_OK)
        status = luaL_loadfile(L, path);
    if (status != LUA_OK)
        return status;
    gpulua_push_array(
        L, &(gpulua_array){ .data = buffer, .dtype = "float4", .rank = 1, .shape = { PARTICLES } });
    return lua_pcall(L, 1, 1, 0);
}

static int run_frames(lua_State *L, const HostDevice *device, const void *buffer, long frames)
{
    for (long frame = 1; frame <= frames; frame++) {
        double start = now();
        lua_pushvalue(L, -1);
        lua_pushnumber(L, FRAME_SECONDS);
        int status = lua_pcall(L, 1, 1, 0);
        if (status != LUA_OK)
            return status;
        double in_script = now() - start;
        if (lua_isboolean(L, -1) && !lua_toboolean(L, -1))
            frames = frame;
        lua_pop(L, 1);
        printf("frame %ld: mean height %.3f, %.1f us in the script\n", frame,
               mean_height(device, buffer), in_script * 1e6);
        while (now() - start < FRAME_SECONDS)
            continue;
    }
    return LUA_OK;
}

int main(int argc, char **argv)
{
    if (argc < 2) {
        fputs("usage: engine SCRIPT [FRAMES]\n", stderr);
        return EXIT_FAILURE;
    }
    HostDevice device = host_device_open();
    void *buffer = host_device_alloc(&device, PARTICLES * sizeof(Particle));
    lua_State *L = luaL_newstate();
    luaL_openlibs(L);
    int status = load_script(L, &device, argv[1], buffer);
    if (status == LUA_OK)
        status = run_frames(L, &device, buffer, argc > 2 ? strtol(argv[2], NULL, 10) : 2400);
    if (status != LUA_OK)
        print_log(NULL, lua_tostring(L, -1));
    lua_close(L);
    host_device_free(&device, buffer);
    host_device_close(&device);
    return status == LUA_OK ? EXIT_SUCCESS : EXIT_FAILURE;
}
