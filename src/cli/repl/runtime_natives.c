/* The runtime, the compiler and the manual, for the REPL's Lua. */
#include "bindings/kernel/module.h"
#include "bindings/support/origin.h"
#include "cli/chunk.h"
#include "cli/repl/natives.h"
#include "cli/repl/scan_cuda.h"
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
    if (chunk_load_text(L, text, size, luaL_checkstring(L, 2)) == LUA_OK)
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
    ModuleBox *box = object_new(L, state_of(L), CLASS_MODULE, sizeof *box, 1);
    lua_newtable(L);
    lua_setiuservalue(L, -2, 1);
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

/* Returns the warnings rather than printing them, since the REPL has shown most of them before. */
static int l_compile(lua_State *L)
{
    Bytes source;
    source.data = luaL_checklstring(L, 1, &source.size);
    lua_settop(L, 2);
    Module *module = usable_module(L, 2);
    Error err;
    if (module)
        raise_unless(L, module_redefine(module, source, &err), &err);
    else
        module = push_new_module(L, source);
    module->log_is_unseen = false;
    lua_pushstring(L, module->log);
    return 2;
}

/* Reads any program that is already loaded, whereas mod:kernels() would compile one for the current
 * device. */
static int l_kernel_names(lua_State *L)
{
    const Module *module = usable_module(L, 1);
    lua_newtable(L);
    if (!module || !module->programs.count)
        return 1;
    const Program *program = module->programs.items[0]->program;
    for (size_t i = 0; i < program->kernel_count; i++) {
        lua_pushstring(L, program->kernels[i].name);
        lua_rawseti(L, -2, (lua_Integer)i + 1);
    }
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
    { "kernel_names", l_kernel_names },
    { "class_of", l_class_of },
    { "classes", l_classes },
    { "descriptions", l_descriptions },
    { 0 },
};
