/* gpu.compile, gpu.load, gpu.kernel, the module class, and gpu.tune's background compiles. */
#include "bindings/kernel/module.h"

#include "base/util.h"
#include "bindings/kernel/packs.h"
#include "bindings/support/arguments.h"
#include "bindings/support/array_box.h"
#include "bindings/support/collector.h"
#include "bindings/support/origin.h"
#include "bindings/values/dtype.h"
#include "core/code/reload.h"
#include "os/file.h"

#define MAX_IMAGE_SIZE GIB

enum { FROM_TEXT, FROM_FILE }; /* indices in both lists of bindings below */

static void release(void *box)
{
    module_release(((ModuleBox *)box)->module);
}

/* A module takes device memory that Lua cannot see, so step the collector as if Lua had allocated
 * that much. */
static void weigh_for_collector(lua_State *L)
{
    enum { KIB_PER_MODULE = 64 };
    if (lua_gc(L, LUA_GCISRUNNING, 0) == 1)
        lua_gc(L, LUA_GCSTEP, KIB_PER_MODULE);
}

ModuleBox *module_push_empty(lua_State *L)
{
    ModuleBox *box = object_new(L, state_of(L), CLASS_MODULE, sizeof *box, 1);
    lua_newtable(L);
    lua_setiuservalue(L, -2, 1);
    return box;
}

void module_adopt(lua_State *L, ModuleBox *box)
{
    handle_adopt(state_of(L), &box->handle, CLASS_MODULE);
    module_report_warnings(L, box->module);
    weigh_for_collector(L);
}

typedef enum {
    FOR_MODULE, /* gives a module, or with `wait = false` a job */
    FOR_KERNEL, /* always waits */
    FOR_TUNING, /* only starts; argument 3 may name the kernel that will be looked up later */
} Purpose;

static int push_module(lua_State *L, ModuleSource *source, Purpose purpose, bool wait)
{
    const CompileRequest *request = &source->request;
    if (source->label)
        source->label = lua_pushfstring(L, "module '%s'", source->label);
    else if (request->first_line > 1)
        source->label =
            lua_pushfstring(L, "the module at %s:%d", request->path, request->first_line);
    else
        source->label = lua_pushfstring(L, "module '%s'", request->path);

    if (!wait) {
        compile_job_push(L, source);
        return 1;
    }
    bool is_tuning = purpose == FOR_TUNING;
    const char *kernel = is_tuning && !lua_isnil(L, 3) ? check_text(L, 3, "kernel") : NULL;
    ModuleBox *box = module_push_empty(L);
    Error err;
    Runtime *runtime = check_runtime(L);
    raise_unless(L,
                 is_tuning ? module_start(runtime, source, kernel, &box->module, &err)
                           : module_create(runtime, source, &box->module, &err),
                 &err);
    module_adopt(L, box);
    return 1;
}

static Bytes check_source(lua_State *L, int index)
{
    Bytes source = check_bytes(L, index, "the source");
    if (source.size > COMPILER_MAX_SOURCE)
        raise_message(L, "the source has %zu bytes, past the limit of 64 MiB", source.size);
    return source;
}

static int compile_text(lua_State *L, Purpose purpose)
{
    lua_settop(L, 3);
    ModuleSource source = { .request = { .source = check_source(L, 1), .first_line = 1 } };
    bool wait = true;
    check_compile_options(L, 2, &source, purpose == FOR_MODULE ? &wait : NULL);
    source.request.path = source.label ? source.label : "source";
    origin_locate(L, &source.request);
    return push_module(L, &source, purpose, wait);
}

static int compile_file(lua_State *L, Purpose purpose)
{
    lua_settop(L, 3);
    const char *given = check_text(L, 1, "the path");
    ModuleSource source = { .is_file = true,
                            .is_image = os_path_has_suffix(given, ".ptx") ||
                                        os_path_has_suffix(given, ".cubin") ||
                                        os_path_has_suffix(given, ".fatbin") };
    bool wait = true;
    check_compile_options(L, 2, &source, purpose == FOR_MODULE ? &wait : NULL);
    const char *path = origin_resolve(L, given);
    const RuntimeOptions *options = &check_runtime(L)->options;
    if (options->file_used) /* even if it cannot be read yet */
        options->file_used(options->backend.user, path);
    Error err;
    bool is_absent = !source.is_image && pack_push_stand_in(L, given, path);
    raise_unless(L,
                 is_absent || origin_read_source(
                                  L, path, source.is_image ? MAX_IMAGE_SIZE : COMPILER_MAX_SOURCE,
                                  &source.version, &err),
                 &err);
    source.request.source = check_bytes(L, -1, "the source");
    if (!is_absent && !source.is_image)
        pack_note_file(L, path, source.request.source);
    source.request.path = path;
    source.request.first_line = 1;
    source.request.folder = lua_pushlstring(L, path, os_path_folder_length(path));
    source.label = source.label ? source.label : given;
    return push_module(L, &source, purpose, wait);
}

/* gpu.compile and gpu.load. */
static int l_compile(lua_State *L)
{
    return binding_index(L) == FROM_FILE ? compile_file(L, FOR_MODULE)
                                         : compile_text(L, FOR_MODULE);
}

static int l_kernel(lua_State *L)
{
    compile_text(L, FOR_KERNEL);
    kernel_push(L, lua_gettop(L), NULL);
    return 1;
}

static Module *check_self(lua_State *L)
{
    return ((ModuleBox *)object_check(L, 1, CLASS_MODULE))->module;
}

static LoadedProgram *check_program(lua_State *L)
{
    LoadedProgram *loaded;
    Error err;
    raise_unless(L, module_whole_program(check_self(L), &loaded, &err), &err);
    return loaded;
}

bool kernel_push_known(lua_State *L)
{
    lua_getiuservalue(L, 1, 1);
    lua_pushvalue(L, 2);
    lua_rawget(L, -2);
    const KernelBox *known = lua_touserdata(L, -1);
    return known && known->handle.is_usable;
}

/* A kernel's name wins over a method's, and a method's over a template's. */
static int l_module_index(lua_State *L)
{
    const ModuleBox *box = object_test(L, state_of(L), 1, CLASS_MODULE);
    if (box && !box->handle.is_usable && member_push(L))
        return 1;
    Module *module = check_self(L);
    if (kernel_push_known(L))
        return 1;
    const char *name = check_text(L, 2, "a kernel's name");
    bool is_kernel;
    Error err;
    raise_unless(L, module_has_kernel(module, name, &is_kernel, &err), &err);
    if (is_kernel || !member_push(L))
        kernel_push(L, 1, name);
    return 1;
}

static int l_module_kernels(lua_State *L)
{
    const LoadedProgram *loaded = check_program(L);
    const Program *program = loaded->program;
    lua_createtable(L, (int)program->kernel_count, 0);
    for (size_t i = 0; i < program->kernel_count; i++) {
        Writer name = { 0 };
        kernel_write_name(&name, loaded, &program->kernels[i]);
        push_writer(L, &name);
        lua_rawseti(L, -2, (lua_Integer)i + 1);
    }
    return 1;
}

static int l_module_templates(lua_State *L)
{
    const Program *program = check_program(L)->program;
    lua_createtable(L, (int)program->template_count, 0);
    for (size_t i = 0; i < program->template_count; i++) {
        lua_pushstring(L, program->templates[i].heading);
        lua_rawseti(L, -2, (lua_Integer)i + 1);
    }
    return 1;
}

static int l_module_ptx(lua_State *L)
{
    Bytes ptx = check_program(L)->program->ptx;
    if (!ptx.size)
        raise_message(L, "%s is a cubin, and has no PTX", check_self(L)->source.label);
    lua_pushlstring(L, ptx.data, ptx.size);
    return 1;
}

static int l_module_cubin(lua_State *L)
{
    Module *module = check_self(L);
    const Program *program;
    Error err;
    raise_unless(L, module_native_program(module, check_program(L), &program, &err), &err);
    lua_pushlstring(L, program->cubin.data, program->cubin.size);
    return 1;
}

static int l_module_log(lua_State *L)
{
    lua_pushstring(L, check_self(L)->log);
    return 1;
}

static int l_module_global(lua_State *L)
{
    Module *module = check_self(L);
    const char *name = check_text(L, 2, "the variable's name");
    Shape shape;
    Array view;
    Error err;
    RAISE_UNLESS_RETRIED(L, &err, module_global(module, name, &shape, &view, &err));
    array_push_view(L, &view);
    return 1;
}

static int l_module_type(lua_State *L)
{
    Module *module = check_self(L);
    const char *name = check_text(L, 2, "the type's name");
    DtypeBox *box = object_new(L, state_of(L), CLASS_DTYPE, sizeof *box, 0);
    Error err;
    raise_unless(L, module_find_type(module, name, &box->type, &err), &err);
    handle_adopt(state_of(L), &box->handle, CLASS_DTYPE);
    dtype_push(L, box->type);
    return 1;
}

static int l_module_reload(lua_State *L)
{
    static const char *const keys[] = { "wait", "source", NULL };
    Module *module = check_self(L);
    check_options(L, 2, keys);
    bool wait = check_wait_option(L, 2), replaced;
    Error err;
    if (push_option(L, 2, "source"))
        raise_unless(L, module_give_source(module, check_source(L, -1), wait, &err), &err);
    else
        raise_unless(L, module_reconsider_source(module, &err), &err);
    if (module_reload(module, wait, &replaced, &err)) {
        module_report_warnings(L, module);
        lua_pushboolean(L, replaced);
        return 1;
    }
    raise_unless(L, err.kind == ERROR_COMPILE, &err);
    lua_pushnil(L);
    lua_pushstring(L, err.message);
    return 2;
}

static int l_module_tostring(lua_State *L)
{
    const char *label = check_self(L)->source.label;
    const LoadedProgram *loaded = check_program(L);
    Writer text = { 0 };
    writer_add_text(&text, starts_with(label, "the ") ? label + 4 : label);
    kernel_write_all(&text, loaded, " with ");
    push_writer(L, &text);
    return 1;
}

/* native.start_compile(source, options, kernel or nil) -> module; native.start_load takes a path */
static int l_start_compile(lua_State *L)
{
    return binding_index(L) == FROM_FILE ? compile_file(L, FOR_TUNING)
                                         : compile_text(L, FOR_TUNING);
}

/* native.finish_compile(module, kernel or nil) -> kernel, the compiler's warnings */
static int l_finish_compile(lua_State *L)
{
    const char *name = lua_tostring(L, 2);
    size_t kernel_count = check_program(L)->program->kernel_count;
    if (!name && kernel_count > 1) {
        Error err;
        error_set(&err, ERROR_INVALID, "say which kernel, with kernel = \"name\"");
        kernel_list_in_error(check_program(L), "; the source has ", &err);
        raise_error(L, &err);
    }
    check_self(L)->log_is_unseen = false;
    kernel_push(L, 1, name);
    return 1 + l_module_log(L);
}

/* native.free_module(module). Unlike module:free(), this does not wait for the compile to learn
 * whether a kernel is called `free`. */
static int l_free_module(lua_State *L)
{
    handle_release(state_of(L), object_check(L, 1, CLASS_MODULE));
    return 0;
}

const luaL_Reg module_natives[] = {
    [FROM_TEXT] = { "start_compile", l_start_compile },
    [FROM_FILE] = { "start_load", l_start_compile },
    { "finish_compile", l_finish_compile },
    { "free_module", l_free_module },
    { 0 },
};

static const luaL_Reg methods[] = {
    { "reload", l_module_reload },
    { "kernels", l_module_kernels },
    { "ptx", l_module_ptx },
    { "cubin", l_module_cubin },
    { "log", l_module_log },
    { "global", l_module_global },
    { "type", l_module_type },
    { "templates", l_module_templates },
    { 0 },
};

const Class module_class = {
    .name = "module",
    .methods = methods,
    .metamethods = (const luaL_Reg[]){ { "__index", l_module_index }, { 0 } },
    .tostring = l_module_tostring,
    .release = release,
    .can_free = true,
};

const luaL_Reg module_functions[] = { [FROM_TEXT] = { "compile", l_compile },
                                      [FROM_FILE] = { "load", l_compile },
                                      { "kernel", l_kernel },
                                      { 0 } };
