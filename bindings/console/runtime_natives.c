/* The runtime, the compiler and the manual, for the REPL's Lua. */
#include "bindings/console/console.h"
#include "bindings/console/scan_cuda.h"
#include "bindings/kernel/module.h"
#include "bindings/support/arguments.h"
#include "bindings/support/origin.h"
#include "core/code/reload.h"
#include "core/devices/lifetime.h"
#include "os/clock.h"

extern const EmbeddedFile meta_sources[];

static int l_warm_up(lua_State *L)
{
    runtime_warm_up(check_runtime(L));
    return 0;
}

static int l_finish(lua_State *L)
{
    Error err;
    raise_unless(L, runtime_finish(check_runtime(L), &err), &err);
    return 0;
}

static int l_clock(lua_State *L)
{
    lua_pushnumber(L, (lua_Number)os_nanoseconds() / 1e9);
    return 1;
}

static int l_load_lua(lua_State *L)
{
    size_t size;
    const char *text = luaL_checklstring(L, 1, &size);
    if (console_load_text(L, text, size, luaL_checkstring(L, 2)) == LUA_OK)
        return 1;
    lua_pushnil(L);
    lua_insert(L, -2);
    return 2;
}

static Module *push_new_module(lua_State *L, Bytes text)
{
    ModuleSource source = {
        .request = { .path = "stdin", .first_line = 1 },
        .label = "module 'stdin'",
    };
    origin_locate(L, &source.request); /* with no source yet, this sets only the folder */
    source.request.source = text;
    ModuleBox *box = module_push_empty(L);
    Error err;
    raise_unless(L, module_create(check_runtime(L), &source, &box->module, &err), &err);
    handle_adopt(state_of(L), &box->handle, CLASS_MODULE);
    return box->module;
}

static Module *usable_module(lua_State *L, int index)
{
    const ModuleBox *box = object_test(L, state_of(L), index, CLASS_MODULE);
    return box && box->handle.is_usable ? box->module : NULL;
}

/* The string stays on the stack. It has no data if the field is nil. */
static Bytes get_source(lua_State *L, int table, const char *key)
{
    Bytes source = { 0 };
    lua_getfield(L, table, key);
    source.data = lua_tolstring(L, -1, &source.size);
    return source;
}

/* What the result points to is kept alive by the table and the stack. */
static Redefinition check_redefinition(lua_State *L, int table)
{
    Redefinition out = { .keeps_instantiations = check_flag(L, table, "keeps_instantiations") };
    out.source = get_source(L, table, "source");
    out.template_source = get_source(L, table, "template_source");
    out.patch = get_source(L, table, "patch");
    lua_getfield(L, table, "resets");
    out.resets.count = lua_rawlen(L, -1);
    out.resets.items = (const char **)lua_newuserdatauv(L, out.resets.count * sizeof(char *), 0);
    for (size_t i = 0; i < out.resets.count; i++) {
        lua_rawgeti(L, -2, (lua_Integer)i + 1);
        out.resets.items[i] = lua_tostring(L, -1);
        lua_pop(L, 1);
    }
    return out;
}

/* Appends the names of the program's kernels and templates to the list on top of the stack. */
static void append_names(lua_State *L, const Program *program)
{
    for (size_t i = 0; i < program->kernel_count + program->template_count; i++) {
        lua_pushstring(L, i < program->kernel_count
                              ? program->kernels[i].name
                              : program->templates[i - program->kernel_count].name);
        lua_rawseti(L, -2, (lua_Integer)lua_rawlen(L, -2) + 1);
    }
}

/* Pushes the warnings and the names of the latest compile. The warnings are not printed, since the
 * REPL has shown most of them before. */
static void push_results(lua_State *L, Module *module)
{
    module->log_is_unseen = false;
    lua_pushstring(L, module->log);
    lua_newtable(L);
    append_names(L, module->programs.items[module->programs.count - 1]->program);
}

static int l_compile(lua_State *L)
{
    Redefinition redefinition = check_redefinition(L, 2);
    Module *module = usable_module(L, 1);
    Error err;
    if (module) {
        raise_unless(L, module_redefine(module, &redefinition, &err), &err);
        lua_pushvalue(L, 1);
    } else {
        module = push_new_module(L, redefinition.source);
    }
    push_results(L, module);
    return 3;
}

static int l_patch(lua_State *L)
{
    Redefinition redefinition = check_redefinition(L, 2);
    Module *module = usable_module(L, 1);
    bool is_patched = false;
    Error err;
    bool ok = !module || module_patch(module, &redefinition, &is_patched, &err);
    raise_unless(L, ok || err.kind == ERROR_COMPILE, &err);
    lua_pushstring(L, !ok ? "failed" : is_patched ? "patched" : "unsuitable");
    if (!ok || !is_patched)
        return 1;
    push_results(L, module);
    return 3;
}

static int l_kernel(lua_State *L)
{
    lua_settop(L, 2);
    if (!kernel_push_known(L))
        kernel_push(L, 1, luaL_checkstring(L, 2));
    return 1;
}

/* Reads the programs that are already loaded, whereas mod:kernels() may compile one. */
static int l_kernel_names(lua_State *L)
{
    const Module *module = usable_module(L, 1);
    lua_newtable(L);
    for (size_t i = 0; module && i < module->programs.count; i++)
        if (module->programs.items[i]->unit == MAIN_UNIT)
            append_names(L, module->programs.items[i]->program);
    return 1;
}

#define AS_NAME(id, name) #name,
static const char *const class_names[] = { CLASSES(AS_NAME) };

static int l_class_of(lua_State *L)
{
    ClassId id = 0;
    while (id < CLASS_COUNT && !object_test(L, state_of(L), 1, id))
        id++;
    lua_pushstring(L, id < CLASS_COUNT ? class_names[id] : NULL);
    return 1;
}

static int l_classes(lua_State *L)
{
    lua_newtable(L);
    for (ClassId id = 0; id < CLASS_COUNT; id++) {
        class_push_members(L, state_of(L), id);
        lua_setfield(L, -2, class_names[id]);
    }
    return 1;
}

static int l_descriptions(lua_State *L)
{
    lua_newtable(L);
    for (const EmbeddedFile *file = meta_sources; file->name; file++) {
        lua_pushlstring(L, file->text, file->size);
        lua_rawseti(L, -2, file - meta_sources + 1);
    }
    return 1;
}

const luaL_Reg runtime_natives[] = {
    { "warm_up", l_warm_up },
    { "finish", l_finish },
    { "clock", l_clock },
    { "load_lua", l_load_lua },
    { "scan_cuda", l_scan_cuda },
    { "compile", l_compile },
    { "patch", l_patch },
    { "kernel", l_kernel },
    { "kernel_names", l_kernel_names },
    { "class_of", l_class_of },
    { "classes", l_classes },
    { "descriptions", l_descriptions },
    { 0 },
};
