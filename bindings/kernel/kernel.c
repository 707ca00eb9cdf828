/* The kernel class: a kernel's name, parameters, code and use of resources. */
#include "bindings/kernel/module.h"
#include "bindings/support/arguments.h"
#include "bindings/support/collector.h"
#include "bindings/values/dim3.h"
#include "core/code/launch.h"
#include "toolkit/disassembler.h"

#include <string.h>

static void release(void *box)
{
    kernel_release(&((KernelBox *)box)->kernel);
    LIST_FREE(((KernelBox *)box)->arrays);
}

void kernel_push(lua_State *L, int module_index, const char *name)
{
    Module *module = ((ModuleBox *)object_check(L, module_index, CLASS_MODULE))->module;
    KernelBox *box = object_new(L, state_of(L), CLASS_KERNEL, sizeof *box, 2);
    Error err;
    raise_unless(L,
                 name ? kernel_find(module, name, &box->kernel, &err)
                      : kernel_find_only(module, &box->kernel, &err),
                 &err);
    handle_adopt(state_of(L), &box->handle, CLASS_KERNEL);
    lua_pushvalue(L, module_index);
    lua_setiuservalue(L, -2, KERNEL_MODULE);

    lua_getiuservalue(L, module_index, 1);
    lua_pushvalue(L, -2);
    lua_setfield(L, -2, box->kernel.name);
    lua_pop(L, 1);
    module_report_warnings(L, module);
}

static Kernel *check_self(lua_State *L)
{
    return &((KernelBox *)object_check(L, 1, CLASS_KERNEL))->kernel;
}

/* Returns the kernel's code for the module's own device. */
static Function *check_function(lua_State *L)
{
    Kernel *kernel = check_self(L);
    Device *device;
    Function *function;
    Error err;
    raise_unless(L,
                 module_device(kernel->module, &device, &err) &&
                     kernel_resolve(kernel, device, &function, &err),
                 &err);
    return function;
}

static const FunctionInfo *check_loaded(lua_State *L)
{
    Error err;
    RAISE_UNLESS_RETRIED(L, &err, function_load(check_function(L), &err));
    return &check_function(L)->info;
}

/* Also loads the function, and finds its use of registers and local memory if it can. */
static const Function *check_measured(lua_State *L)
{
    check_loaded(L);
    Function *function = check_function(L);
    Error err;
    raise_unless(L, module_measure_function(check_self(L)->module, function, &err), &err);
    return function;
}

static int l_kernel_name(lua_State *L)
{
    Kernel *kernel = check_self(L);
    lua_pushstring(L, kernel_is_template(kernel) ? kernel->name : check_function(L)->kernel->name);
    return 1;
}

static int l_kernel_module(lua_State *L)
{
    check_self(L);
    lua_getiuservalue(L, 1, KERNEL_MODULE);
    return 1;
}

static int l_kernel_params(lua_State *L)
{
    const KernelInfo *kernel = check_function(L)->kernel;
    lua_newtable(L);
    for (size_t i = 0; i < kernel->parameter_count; i++) {
        lua_newtable(L);
        set_string_field(L, "name", kernel->parameters[i].name);
        set_string_field(L, "type", kernel->parameters[i].type->name);
        lua_rawseti(L, -2, (lua_Integer)i + 1);
    }
    return 1;
}

/* k.registers and k.local_bytes, which are nil if they cannot be known. */
static int l_kernel_figure(lua_State *L)
{
    const Function *function = check_measured(L);
    bool is_registers = !strcmp(lua_tostring(L, 2), "registers");
    if (function->figures == FIGURES_KNOWN)
        lua_pushinteger(L, is_registers ? function->info.registers : function->info.local_size);
    else
        lua_pushnil(L);
    return 1;
}

static int l_kernel_shared(lua_State *L)
{
    lua_pushinteger(L, check_loaded(L)->shared_size);
    return 1;
}

static int l_kernel_max_threads(lua_State *L)
{
    lua_pushinteger(L, check_measured(L)->info.max_threads);
    return 1;
}

static int l_kernel_ptx(lua_State *L)
{
    const Function *function = check_function(L);
    Bytes ptx = program_kernel_ptx(function->loaded->program, function->kernel);
    if (!ptx.size)
        raise_message(L, "kernel '%s' comes from a cubin, and has no PTX", function->kernel->name);
    lua_pushlstring(L, ptx.data, ptx.size);
    return 1;
}

static int l_kernel_sass(lua_State *L)
{
    check_argument_count(L, 1, "k:sass()");
    const Function *function = check_function(L);
    const Kernel *kernel = check_self(L);
    const Program *program;
    char *text;
    Error err;
    raise_unless(L,
                 module_native_program(kernel->module, function->loaded, &program, &err) &&
                     disassemble(program->cubin, function->kernel, &text, &err),
                 &err);
    push_and_free(L, text, strlen(text));
    return 1;
}

static int l_kernel_occupancy(lua_State *L)
{
    check_measured(L);
    Dim3 block = dim3_check(L, 2, "the block");
    int64_t shared = lua_isnoneornil(L, 3) ? 0 : check_integer(L, 3, "shared", 0, INT64_MAX);
    Occupancy occupancy;
    Error err;
    raise_unless(L, launch_occupancy(check_function(L), block, (uint64_t)shared, &occupancy, &err),
                 &err);
    lua_pushnumber(L, occupancy.fraction);
    lua_pushinteger(L, occupancy.blocks_per_multiprocessor);
    return 2;
}

static void refuse_launcher_method(lua_State *L)
{
    const char *key = lua_type(L, 2) == LUA_TSTRING ? lua_tostring(L, 2) : "";
    if (!strcmp(key, "check") || !strcmp(key, "analyze") || !strcmp(key, "trace"))
        raise_message(
            L, "kernel has no member '%s', but a launcher has, as in k { grid, block }:%s(...)",
            key, key);
}

/* A template that is indexed with its arguments, as in k["float, 256"], gives that instantiation.
 */
static int l_kernel_index(lua_State *L)
{
    refuse_launcher_method(L);
    KernelBox *box = object_test(L, state_of(L), 1, CLASS_KERNEL);
    bool is_template = box && box->handle.is_usable && kernel_is_template(&box->kernel);
    if (!is_template || strchr(box->kernel.name, '<') ||
        (lua_type(L, 2) != LUA_TSTRING && lua_type(L, 2) != LUA_TNUMBER))
        return l_member_index(L);
    if (member_push(L))
        return 1;
    lua_getiuservalue(L, 1, KERNEL_MODULE);
    const char *name = lua_pushfstring(L, "%s<%s>", box->kernel.name, lua_tostring(L, 2));
    lua_getfield(L, -2, name);
    return 1;
}

static int l_kernel_tostring(lua_State *L)
{
    Kernel *handle = check_self(L);
    if (kernel_is_template(handle)) {
        const TemplateInfo *template = module_find_template(handle->module, handle->name, 0);
        Writer text = { 0 };
        writer_format(&text, "kernel template %s%s", template->heading, template->signature);
        push_writer(L, &text);
        return 1;
    }
    const KernelInfo *kernel = check_function(L)->kernel;
    Writer text = { 0 };
    writer_add_text(&text, "kernel ");
    kernel_write_signature(&text, kernel);
    push_writer(L, &text);
    return 1;
}

static const luaL_Reg properties[] = {
    { "name", l_kernel_name },
    { "module", l_kernel_module },
    { "params", l_kernel_params },
    { "registers", l_kernel_figure },
    { "shared", l_kernel_shared },
    { "local_bytes", l_kernel_figure },
    { "max_threads", l_kernel_max_threads },
    { 0 },
};

const Class kernel_class = {
    .name = "kernel",
    .methods = (const luaL_Reg[]){ { "ptx", l_kernel_ptx },
                                   { "sass", l_kernel_sass },
                                   { "occupancy", l_kernel_occupancy },
                                   { 0 } },
    .properties = properties,
    .metamethods =
        (const luaL_Reg[]){ { "__call", l_kernel_call }, { "__index", l_kernel_index }, { 0 } },
    .tostring = l_kernel_tostring,
    .release = release,
    .can_free = true,
};
