#include "cli/environment.h"

#include "bindings/open.h"
#include "bindings/support/raise.h"
#include "cli/chunk.h"
#include "cli/interrupt.h"
#include "cli/launches.h"
#include "cli/loaders.h"
#include "cli/profile.h"
#include "cli/reading.h"
#include "cli/repl/repl.h"
#include "cli/watch.h"
#include "core/devices/lifetime.h"

#include <lualib.h>

#define THIS_PROGRAM "/proc/self/exe"

/* Lua's warnings are off at first, but gpulua's own, such as the compiler's, are shown until the
 * script turns warnings off. */
typedef struct {
    enum { SHOW_OURS, SHOW_ALL, SHOW_NONE } mode;
    bool is_continued, is_shown;
} Warnings;

static void show_warning(void *user, const char *text, int continues)
{
    Warnings *warnings = user;
    if (!warnings->is_continued && !continues && text[0] == '@') {
        if (!strcmp(text, "@on") || !strcmp(text, "@off"))
            warnings->mode = strcmp(text, "@on") ? SHOW_NONE : SHOW_ALL;
        return;
    }
    if (!warnings->is_continued) {
        bool is_ours = starts_with(text, WARNING_PREFIX);
        warnings->is_shown = warnings->mode == SHOW_ALL || (warnings->mode == SHOW_OURS && is_ours);
        if (warnings->is_shown && !is_ours)
            fputs("Lua warning: ", stderr);
    }
    if (warnings->is_shown)
        fprintf(stderr, "%s%s", text, continues ? "" : "\n");
    warnings->is_continued = continues;
}

static void show_notice(void *user, const char *text)
{
    (void)user;
    print_message(text);
}

bool environment_add_packs(lua_State *L, const Options *options)
{
    Packs *packs = compiler_packs(state_find(L)->runtime->compiler);
    Error err;
    bool ok = packs_set_main_script(packs, options->script_path, &err) &&
              (!options->bake || packs_start_baking(packs, options->bake, options->archs, &err));
    for (size_t i = 0; ok && i < options->packs.count; i++)
        ok = packs_add_file(packs, options->packs.items[i], &err);
    return report_unless(ok, &err);
}

bool environment_finish(lua_State *L, bool has_succeeded)
{
    const State *state = state_find(L);
    if (!state || !state->runtime)
        return has_succeeded;
    Error err;
    bool ok = report_unless(runtime_finish(state->runtime, &err), &err);
    interrupt_clear();
    launches_report(L);
    ok = report_unless(profile_finish(state->runtime, &err), &err) && ok;
    Packs *packs = compiler_packs(state->runtime->compiler);
    return ok && has_succeeded && report_unless(packs_finish_baking(packs, &err), &err);
}

static int l_exit(lua_State *L)
{
    lua_settop(L, 2);
    bool says_success = lua_isboolean(L, 1) ? lua_toboolean(L, 1) : luaL_optinteger(L, 1, 0) == 0;
    if (!environment_finish(L, says_success) && says_success) {
        lua_pushboolean(L, false);
        lua_replace(L, 1);
    }
    return lua_tocfunction(L, lua_upvalueindex(1))(L);
}

static void wrap_exit(lua_State *L)
{
    lua_getglobal(L, "os");
    lua_getfield(L, -1, "exit");
    lua_pushcclosure(L, l_exit, 1);
    lua_setfield(L, -2, "exit");
    lua_pop(L, 1);
}

static void set_arg(lua_State *L, const Options *options)
{
    lua_newtable(L);
    for (int i = 0; i < options->count; i++) {
        lua_pushstring(L, options->words[i]);
        lua_rawseti(L, -2, i - options->script);
    }
    lua_setglobal(L, "arg");
}

static void on_file_used(void *user, const char *path)
{
    (void)user;
    watch_file(path);
}

static void open_module(lua_State *L, const Options *options)
{
    RuntimeOptions runtime = {
        .device = options->device,
        .backend = { .owns_process = true,
                     .check = options->check || options->trap_nan,
                     .trap_nan = options->trap_nan,
                     .interrupt = &interrupt_requested,
                     .worker = options->isolate ? THIS_PROGRAM : NULL },
        .compiler = { .no_cache = options->no_cache,
                      .helper = THIS_PROGRAM,
                      .interrupt = &interrupt_requested },
        .compile_options = options->compile_options.items,
        .compile_option_count = options->compile_options.count,
        .notice = show_notice,
        .file_used = options->watch ? on_file_used : NULL,
    };
    lua_getfield(L, LUA_REGISTRYINDEX, LUA_LOADED_TABLE);
    state_open(L, &runtime);
    state_find(L)->before_raise = interrupt_note_error;
    lua_pushvalue(L, -1);
    lua_setglobal(L, "gpu");
    lua_setfield(L, -2, "gpulua");
    lua_pop(L, 1);
}

void environment_open(lua_State *L, const Options *options)
{
    static Warnings warnings;
    lua_setwarnf(L, show_warning, &warnings);
    if (options->ignore_environment) {
        lua_pushboolean(L, true);
        lua_setfield(L, LUA_REGISTRYINDEX, "LUA_NOENV");
    }
    luaL_openlibs(L);
    open_module(L, options);
    wrap_exit(L);
    reading_install(L);
    launches_watch(L, options);
    repl_preload(L);
    set_arg(L, options);
    interrupt_follow_coroutines(L);
    loaders_install(L, options->script_path);
    lua_gc(L, LUA_GCGEN, 0, 0);
}
