/* `kernel { ... }` reads a launch configuration and returns a launcher. */
#include "bindings/kernel/module.h"
#include "bindings/support/arguments.h"
#include "bindings/support/array_box.h"
#include "bindings/values/dim3.h"

#include <inttypes.h>
#include <string.h>

/* The first four may be given by position. */
typedef enum {
    KEY_GRID,
    KEY_BLOCK,
    KEY_SHARED,
    KEY_STREAM,
    KEY_THREADS,
    KEY_COOPERATIVE,
    KEY_CLUSTER
} LaunchKey;
static const char *const keys[] = { "grid",    "block",       "shared",  "stream",
                                    "threads", "cooperative", "cluster", NULL };

enum { CONFIG = 2, STREAM }; /* stack slots */

static LaunchKey check_key(lua_State *L)
{
    int64_t position;
    if (to_integer(L, -2, &position) && position >= 1 && position <= KEY_STREAM + 1)
        return (LaunchKey)(position - 1);
    int key = find_name(L, -2, keys);
    if (key < 0)
        raise_unknown_option(L, -2, keys);
    return (LaunchKey)key;
}

static void read_threads(lua_State *L, uint64_t *threads)
{
    if (object_test(L, state_of(L), -1, CLASS_ARRAY)) {
        const Array *array = array_check_strided(L, -1);
        if (array->rank > 3)
            raise_message(
                L, "threads: a grid has three dimensions, and %s has more; use threads = a.size",
                array_describe(array).text);
        threads[0] = threads[1] = threads[2] = 1;
        for (int axis = 0; axis < array->rank; axis++)
            threads[axis] = (uint64_t)array->extents[array->rank - 1 - axis];
    } else {
        dim3_check_extent(L, -1, "threads", threads);
    }
}

/* The value is on top of the stack. */
static void read_entry(lua_State *L, LaunchKey key, Launcher *launcher)
{
    LaunchConfig *config = &launcher->config;
    switch (key) {
    case KEY_GRID:
        config->grid = dim3_check(L, -1, "grid");
        break;
    case KEY_BLOCK:
        config->block = dim3_check(L, -1, "block");
        config->has_block = true;
        break;
    case KEY_SHARED:
        config->shared = (uint64_t)check_integer(L, -1, "shared", 0, INT64_MAX);
        config->has_shared = true;
        break;
    case KEY_STREAM:
        if (!object_test(L, state_of(L), -1, CLASS_STREAM))
            raise_must_be(L, -1, "stream", "a stream");
        launcher->stream = object_check(L, -1, CLASS_STREAM);
        lua_copy(L, -1, STREAM);
        break;
    case KEY_THREADS:
        read_threads(L, config->threads);
        config->has_threads = true;
        break;
    case KEY_COOPERATIVE:
        config->cooperative = check_boolean(L, -1, "cooperative");
        break;
    case KEY_CLUSTER:
        config->cluster = dim3_check(L, -1, "cluster");
        if (dim3_is_empty(config->cluster))
            raise_message(L, "the cluster has no blocks");
        break;
    }
}

static void read_config(lua_State *L, Launcher *launcher)
{
    unsigned given = 0;
    for (lua_pushnil(L); lua_next(L, CONFIG); lua_pop(L, 1)) {
        LaunchKey key = check_key(L);
        if (given & 1U << key)
            raise_message(L, "%s is given both by name and by position", keys[key]);
        given |= 1U << key;
        read_entry(L, key, launcher);
    }
    bool has_grid = given & 1U << KEY_GRID;
    if (has_grid && launcher->config.has_threads)
        raise_message(L, "give a grid or threads, not both");
    if (!launcher->config.has_threads && !(has_grid && launcher->config.has_block))
        raise_message(L, "a launch needs a grid and a block, as in { 4, 256 }, or { threads = n }");
}

int l_kernel_call(lua_State *L)
{
    KernelBox *kernel = object_check(L, 1, CLASS_KERNEL);
    if (!lua_istable(L, CONFIG) || lua_gettop(L) > CONFIG)
        raise_message(L, "a kernel takes its configuration first: %s { grid, block } (arguments)",
                      kernel->kernel.name);
    lua_pushnil(L);
    Launcher wanted = { .kernel = kernel };
    read_config(L, &wanted);

    /* Reuse the last launcher, so that a loop with one configuration allocates nothing. */
    if (kernel->launcher && !memcmp(kernel->launcher, &wanted, sizeof wanted)) {
        lua_getiuservalue(L, 1, KERNEL_LAUNCHER);
        return 1;
    }
    Launcher *launcher = object_new(L, state_of(L), CLASS_LAUNCHER, sizeof *launcher, 2);
    *launcher = wanted;
    lua_pushvalue(L, 1);
    lua_setiuservalue(L, -2, 1);
    lua_pushvalue(L, STREAM);
    lua_setiuservalue(L, -2, 2);
    lua_pushvalue(L, -1);
    lua_setiuservalue(L, 1, KERNEL_LAUNCHER);
    kernel->launcher = launcher;
    return 1;
}

static int l_launcher_tostring(lua_State *L)
{
    const Launcher *launcher = object_check(L, 1, CLASS_LAUNCHER);
    const LaunchConfig *config = &launcher->config;
    Writer text = { 0 };
    writer_format(&text, "launcher of %s {", launcher->kernel->kernel.name);
    if (config->has_threads)
        writer_format(&text, " threads = {%" PRIu64 ", %" PRIu64 ", %" PRIu64 "}",
                      config->threads[0], config->threads[1], config->threads[2]);
    else
        writer_format(&text, " grid = {%u, %u, %u}", config->grid.x, config->grid.y,
                      config->grid.z);
    if (config->has_block)
        writer_format(&text, ", block = {%u, %u, %u}", config->block.x, config->block.y,
                      config->block.z);
    if (config->has_shared)
        writer_format(&text, ", shared = %" PRIu64, config->shared);
    writer_add_text(&text, " }; call it with the arguments");
    push_writer(L, &text);
    return 1;
}

const Class launcher_class = {
    .name = "launcher",
    .metamethods = (const luaL_Reg[]){ { "__call", l_launcher_call }, { 0 } },
    .tostring = l_launcher_tostring,
};
