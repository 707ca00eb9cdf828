/* A Vulkan host with no window. A script's kernel writes its vertex buffer, and reads the picture
 * that it draws, with no copy through the host. At the end it checks every pixel.
 *
 *   vulkan_host [--validate] [--isolate GPULUA_COMMAND] scripts/examples/vulkan/tiles.lua [FRAMES]
 *
 * --validate turns on Vulkan's validation layers, and --isolate runs kernels in a worker process.
 *
 * On a GPU, a timeline semaphore makes the script and Vulkan take turns, and the host waits only
 * for the last frame. On the CPU device, which shares memory with lavapipe, the host waits for each
 * of them in turn. */
#include "renderer.h"

#include <getopt.h>
#include <gpulua.h>
#include <lauxlib.h>
#include <lualib.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* The timeline's values. Frames count from 1, and it starts at DRAWN(0). */
#define WRITTEN(frame) (DRAWN(frame) - 1)
#define DRAWN(frame) (2 * (frame))

static void print_log(void *user, const char *text)
{
    (void)user;
    fprintf(stderr, "vulkan_host: %s\n", text);
}

static void set_integer(lua_State *L, const char *key, lua_Integer value)
{
    lua_pushinteger(L, value);
    lua_setfield(L, -2, key);
}

/* Runs the script, which leaves its function for each frame on the stack. */
static bool load_script(lua_State *L, const char *path, const Device *device, const Buffer *shared)
{
    if (luaL_loadfile(L, path) != LUA_OK)
        return false;
    int memory = buffer_export(device, shared);
    int semaphore = device->exports_timeline ? timeline_export(device) : -1;
    lua_newtable(L);
    set_integer(L, "memory", memory);
    set_integer(L, "bytes", (lua_Integer)shared->allocation_size);
    set_integer(L, "picture_offset", PICTURE_OFFSET);
    set_integer(L, "columns", COLUMNS);
    set_integer(L, "rows", ROWS);
    set_integer(L, "tile_pixels", TILE_PIXELS);
    if (semaphore >= 0)
        set_integer(L, "semaphore", semaphore);
    bool ok = lua_pcall(L, 1, 1, 0) == LUA_OK;
    /* The descriptors are still the host's, whether or not the script imported them. */
    close(memory);
    if (semaphore >= 0)
        close(semaphore);
    return ok;
}

static bool run_frames(lua_State *L, const Device *device, const Renderer *renderer, long frames)
{
    for (long frame = 1; frame <= frames; frame++) {
        if (!device->exports_timeline)
            timeline_wait(device, DRAWN(frame - 1));
        lua_pushvalue(L, -1);
        lua_pushinteger(L, frame);
        lua_pushinteger(L, DRAWN(frame - 1));
        lua_pushinteger(L, WRITTEN(frame));
        if (lua_pcall(L, 3, 0, 0) != LUA_OK)
            return false;
        if (!device->exports_timeline)
            timeline_signal(device, WRITTEN(frame));
        renderer_submit(device, renderer, WRITTEN(frame), DRAWN(frame));
    }
    timeline_wait(device, DRAWN(frames));
    return true;
}

/* After the first frame, each one moves the tiles a column to the right, and adds 1 to their blue.
 */
static Pixel expected_pixel(int x, int y, long frames)
{
    long moves = frames - 1, first_column = (x / TILE_PIXELS + COLUMNS - moves % COLUMNS) % COLUMNS;
    return (Pixel){ (uint8_t)(16 * first_column), (uint8_t)(20 * (y / TILE_PIXELS)), (uint8_t)moves,
                    255 };
}

static bool check_picture(const Device *device, const Buffer *screenshot, long frames)
{
    void *mapped;
    CHECK(vkMapMemory(device->handle, screenshot->memory, 0, VK_WHOLE_SIZE, 0, &mapped));
    const Pixel *pixels = mapped;
    int right = 0;
    for (int i = 0; i < WIDTH * HEIGHT; i++) {
        Pixel expected = expected_pixel(i % WIDTH, i / WIDTH, frames);
        right += !memcmp(&pixels[i], &expected, sizeof expected);
    }
    vkUnmapMemory(device->handle, screenshot->memory);
    printf("%d of %d pixels are right after %ld frames on %s\n", right, WIDTH * HEIGHT, frames,
           device->name);
    return right == WIDTH * HEIGHT;
}

typedef struct {
    const char *script, *helper;
    long frames;
    bool validate;
} Arguments;

static bool parse_arguments(int argc, char **argv, Arguments *out)
{
    static const struct option known[] = { { "validate", no_argument, NULL, 'v' },
                                           { "isolate", required_argument, NULL, 'i' },
                                           { 0 } };
    *out = (Arguments){ 0 };
    for (int option; (option = getopt_long(argc, argv, "", known, NULL)) != -1;) {
        if (option == 'v')
            out->validate = true;
        else if (option == 'i')
            out->helper = optarg;
        else
            return false;
    }
    out->script = argv[optind];
    out->frames = optind + 1 < argc ? strtol(argv[optind + 1], NULL, 10) : 100;
    return out->script && out->frames > 0;
}

int main(int argc, char **argv)
{
    Arguments arguments;
    if (!parse_arguments(argc, argv, &arguments)) {
        fputs("usage: vulkan_host [--validate] [--isolate GPULUA_COMMAND] SCRIPT [FRAMES]\n",
              stderr);
        return EXIT_FAILURE;
    }

    lua_State *L = luaL_newstate();
    luaL_openlibs(L);
    gpulua_options options = { .device = getenv("GPULUA_DEVICE"),
                               .log = print_log,
                               .helper = arguments.helper,
                               .isolate = arguments.helper != NULL };
    if (gpulua_open(L, &options) != LUA_OK ||
        luaL_dostring(L, "local device = require 'gpulua'.device() "
                         "return device.type == 'gpu' and device.info.uuid")) {
        print_log(NULL, lua_tostring(L, -1));
        lua_close(L);
        return EXIT_FAILURE;
    }

    Device device = device_open(lua_tostring(L, -1), arguments.validate);
    Renderer renderer = renderer_create(&device);
    bool has_run = load_script(L, arguments.script, &device, &renderer.shared) &&
                   run_frames(L, &device, &renderer, arguments.frames);
    if (!has_run)
        print_log(NULL, luaL_tolstring(L, -1, NULL));
    bool is_right = has_run && check_picture(&device, &renderer.screenshot, arguments.frames);
    lua_close(L);
    renderer_destroy(&device, &renderer);
    device_close(&device);
    return is_right ? EXIT_SUCCESS : EXIT_FAILURE;
}
