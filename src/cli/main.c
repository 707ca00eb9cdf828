/* The gpulua command. */
#include "backends/isolate/isolate.h"
#include "bindings/console/console.h"
#include "bindings/support/embedded_chunk.h"
#include "cli/chunk.h"
#include "cli/environment.h"
#include "cli/interrupt.h"
#include "cli/profile.h"
#include "cli/repl/repl.h"
#include "cli/watch.h"
#include "core/devices/lifetime.h"
#include "os/pages.h"

extern const EmbeddedFile command_sources[];

/* Runs the chunk on the stack, or reports why loading it failed with this status. */
static bool run_loaded(lua_State *L, int status)
{
    return chunk_report(L, status == LUA_OK ? chunk_call(L, 0, 0) : status);
}

static bool run_text(lua_State *L, const char *text, const char *name)
{
    return run_loaded(L, console_load_text(L, text, strlen(text), name));
}

/* Runs the code of --devices or --info. Its errors are about the command line, so they get no
 * traceback. */
static bool run_embedded(lua_State *L, const char *name, const char *argument)
{
    embedded_chunk_push(L, command_sources, name);
    lua_pushstring(L, argument);
    return chunk_report(L, lua_pcall(L, 1, 0, 0));
}

static bool run_init(lua_State *L)
{
    const char *name = getenv("LUA_INIT_5_4") ? "=LUA_INIT_5_4" : "=LUA_INIT";
    const char *init = getenv(name + 1);
    return !init ||
           (init[0] == '@' ? run_loaded(L, chunk_load_file(L, init + 1)) : run_text(L, init, name));
}

/* The -l option, whose argument is "module" or "global=module". */
static bool require_into_global(lua_State *L, const char *argument)
{
    const char *equals = strchr(argument, '=');
    const char *global = lua_pushlstring(L, argument, strcspn(argument, "="));
    lua_getglobal(L, "require");
    lua_pushstring(L, equals ? equals + 1 : argument);
    bool ok = chunk_report(L, chunk_call(L, 1, 1));
    if (ok)
        lua_setglobal(L, global);
    lua_pop(L, 1);
    return ok;
}

static bool run_step(lua_State *L, CommandStep step)
{
    switch (step.kind) {
    case STEP_EXECUTE:
        return run_text(L, step.argument, "=(command line)");
    case STEP_REQUIRE:
        return require_into_global(L, step.argument);
    case STEP_DEVICES:
        return run_embedded(L, "devices.lua", NULL);
    case STEP_INFO:
        return run_embedded(L, "info.lua", step.argument);
    default:
        lua_warning(L, "@on", 0);
        return true;
    }
}

/* The script's arguments come from `arg`, which earlier code may have changed. */
static bool run_script(lua_State *L, const Options *options)
{
    int status = chunk_load_file(L, options->script_path);
    if (status != LUA_OK)
        return chunk_report(L, status);
    if (lua_getglobal(L, "arg") != LUA_TTABLE)
        luaL_error(L, "'arg' is not a table");
    int arg = lua_gettop(L), count = (int)luaL_len(L, arg);
    luaL_checkstack(L, count + 3, "too many arguments to script");
    for (int i = 1; i <= count; i++)
        lua_rawgeti(L, arg, i);
    lua_remove(L, arg);
    return chunk_report(L, chunk_call(L, count, 0));
}

static bool run(lua_State *L, const Options *options)
{
    environment_open(L, options);
    Runtime *runtime = state_find(L)->runtime;
    watch_await_turn(runtime);
    if (!environment_add_packs(L, options))
        return false;
    if (options->version || options->interactive) {
        puts("gpulua " GPULUA_VERSION " (" LUA_RELEASE ")");
        fflush(stdout);
    }

    /* A mistake in the device or the trace file is reported before any script runs. */
    Device *device;
    Error err;
    if ((options->device && !runtime_current_device(runtime, &device, &err)) ||
        (options->profile && !profile_start(runtime, options, &err)))
        return report_unless(false, &err);

    if (!options->ignore_environment && !run_init(L))
        return false;
    for (size_t i = 0; i < options->steps.count; i++)
        if (!run_step(L, options->steps.items[i]))
            return false;
    if (options->script && !run_script(L, options))
        return false;

    if (options->interactive)
        repl_run(L);
    return !options->runs_stdin || run_loaded(L, chunk_load_file(L, NULL));
}

static int l_run(lua_State *L)
{
    const Options *options = lua_touserdata(L, 1);
    lua_pop(L, 1);
    lua_pushboolean(L, run(L, options));
    return 1;
}

/* Lua's allocator. It asks for huge pages, because page faults are the main cost of filling a
 * large table or string. */
static void *allocate(void *user, void *block, size_t old_size, size_t size)
{
    (void)user, (void)old_size;
    if (!size) {
        free(block);
        return NULL;
    }
    block = block ? realloc(block, size) : malloc(size);
    if (block)
        os_pages_prefer_huge(block, size);
    return block;
}

static bool run_in_new_state(const Options *options)
{
    lua_State *L = lua_newstate(allocate, NULL);
    if (!L) {
        print_message("out of memory");
        return false;
    }
    lua_pushcfunction(L, l_run);
    lua_pushlightuserdata(L, (void *)options);
    bool ok = chunk_report(L, lua_pcall(L, 1, 1, 0)) && lua_toboolean(L, -1);
    if (!ok)
        interrupt_repeat();
    ok = environment_finish(L, ok);
    lua_close(L);
    return ok;
}

int main(int count, char **words)
{
    if (count == 2 && !strcmp(words[1], COMPILER_HELPER_FLAG))
        return compiler_helper_main();
    if (count == 2 && !strcmp(words[1], ISOLATE_WORKER_FLAG))
        return isolate_worker_main();

    os_keep_freed_memory();
    Options options;
    Error err;
    bool ok = options_parse(count, words, &options, &err);
    if (!ok)
        fprintf(stderr, "gpulua: %s\n%s", err.message, options_usage);
    else if (options.help)
        fputs(options_usage, stdout);
    else if (options.watch && !watch_start(options.script_path, options.device, &err))
        ok = report_unless(false, &err);
    else
        ok = run_in_new_state(&options);
    options_free(&options);
    return ok ? EXIT_SUCCESS : EXIT_FAILURE;
}
