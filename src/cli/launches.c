#include "cli/launches.h"

#include "bindings/console/console.h"
#include "bindings/examine/examine.h"
#include "core/order/work.h"

#include <stdio.h>

/* Their addresses are keys in the registry. The reports are a list of texts, and `analyzed` has
 * each kernel's position in it. */
static const char reports_key, analyzed_key;

/* The command has one Lua state. */
static struct {
    bool remembers, analyzes;
    LIST(double) threads; /* of the launch that each report describes */
} watched;

/* Which kernel a launch runs, and with how many threads. */
typedef struct {
    LaunchTaker taker; /* first, so that `identify` can find the rest */
    Device *device;
    Description name;
    double threads;
} LaunchIdentity;

static bool identify(LaunchTaker *taker, Module *module, Function *function,
                     const LaunchConfig *config, const LaunchArguments *arguments, Error *err)
{
    (void)arguments;
    LaunchIdentity *self = (LaunchIdentity *)taker;
    LaunchShape shape;
    if (!launch_plan(function, config, &shape, err))
        return false;
    snprintf(self->name.text, sizeof self->name.text, "%p %u %d %s", (void *)module,
             module->edition, module->source.request.first_line, function->kernel->symbol);
    self->device = function->loaded->device;
    self->threads = (double)dim3_total(shape.grid) * (double)dim3_total(shape.block);
    return true;
}

static int l_analysis_text(lua_State *L)
{
    l_launcher_analyze(L);
    luaL_tolstring(L, -1, NULL);
    return 1;
}

/* Returns the position of the kernel's report, counting from 0, and adds one if it has none. */
static size_t find_report(lua_State *L, const char *name)
{
    lua_rawgetp(L, LUA_REGISTRYINDEX, &analyzed_key);
    if (lua_getfield(L, -1, name) == LUA_TNIL) {
        if (!LIST_PUSH(watched.threads, 0))
            raise_message(L, "out of host memory");
        lua_pushinteger(L, (lua_Integer)watched.threads.count - 1);
        lua_copy(L, -1, -2);
        lua_setfield(L, -3, name);
    }
    size_t position = (size_t)lua_tointeger(L, -1);
    lua_pop(L, 2);
    return position;
}

/* A kernel's first launch may be a small trial, so one that is over twice as large replaces it. */
static void analyze_if_new(lua_State *L)
{
    int count = lua_gettop(L);
    LaunchIdentity launch = { .taker.take = identify };
    launcher_hand_over(L, &launch.taker);
    lua_settop(L, count);
    size_t position = find_report(L, launch.name.text);
    if (launch.threads <= 2 * watched.threads.items[position])
        return;
    /* A failed analysis is only reported, so a fault of earlier work must be raised before it. */
    Error err;
    raise_unless(L, device_sync(launch.device, &err), &err);
    watched.threads.items[position] = launch.threads;
    luaL_checkstack(L, count + LUA_MINSTACK, NULL);
    lua_rawgetp(L, LUA_REGISTRYINDEX, &reports_key);
    lua_pushvalue(L, lua_upvalueindex(1));
    lua_pushcclosure(L, l_analysis_text, 1);
    for (int i = 1; i <= count; i++)
        lua_pushvalue(L, i);
    if (lua_pcall(L, count, 1, 0) != LUA_OK) {
        const volatile sig_atomic_t *interrupt = launch.device->runtime->options.backend.interrupt;
        if (*interrupt)
            lua_error(L);
        lua_pushliteral(L, "no report: ");
        lua_insert(L, -2);
        lua_concat(L, 2);
    }
    lua_rawseti(L, -2, (lua_Integer)position + 1);
    lua_settop(L, count);
}

static int l_watched_call(lua_State *L)
{
    object_check(L, 1, CLASS_LAUNCHER);
    if (watched.remembers)
        console_remember_launch(L);
    if (watched.analyzes)
        analyze_if_new(L);
    return l_launcher_call(L);
}

void launches_watch(lua_State *L, const Options *options)
{
    static const char *const keys[] = { &reports_key, &analyzed_key };
    watched.remembers = options->interactive;
    watched.analyzes = options->analyze;
    if (!watched.remembers && !watched.analyzes)
        return;
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        lua_newtable(L);
        lua_rawsetp(L, LUA_REGISTRYINDEX, keys[i]);
    }
    State *state = state_find(L);
    lua_rawgeti(L, LUA_REGISTRYINDEX, state->classes[CLASS_LAUNCHER].reference);
    register_functions(L, state, (const luaL_Reg[]){ { "__call", l_watched_call }, { 0 } });
    lua_pop(L, 1);
}

void launches_report(lua_State *L)
{
    if (!watched.analyzes)
        return;
    watched.analyzes = false;
    fflush(stdout);
    if (!watched.threads.count)
        fputs("gpulua: analyze: the script launched no kernel of its own\n", stderr);
    for (size_t i = 0; i < watched.threads.count; i++) {
        lua_rawgetp(L, LUA_REGISTRYINDEX, &reports_key);
        if (lua_rawgeti(L, -1, (lua_Integer)i + 1) == LUA_TSTRING)
            fprintf(stderr, "%sgpulua: analyze: %s\n", i ? "\n" : "", lua_tostring(L, -1));
        lua_pop(L, 2);
    }
    LIST_FREE(watched.threads);
}
