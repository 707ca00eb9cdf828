/* The boxes of modules, kernels and launchers, and what their files share. Failures raise. */
#pragma once

#include "bindings/support/arguments.h"
#include "bindings/support/scope.h"
#include "core/code/kernel.h"
#include "core/code/launch.h"

/* A module's user value is a table of the kernels that have been looked up, by name. */
typedef struct {
    Handle handle;
    Module *module;
} ModuleBox;

enum { KERNEL_MODULE = 1, KERNEL_LAUNCHER }; /* a kernel's user values */

typedef struct {
    Handle handle;
    Kernel kernel;
    const struct Launcher *launcher; /* the latest, to reuse for an equal configuration */
    ArrayArguments arrays;           /* scratch space for a template's launches */
} KernelBox;

/* A kernel with a launch configuration; it never changes. Its user values keep the kernel and the
 * stream alive. */
typedef struct Launcher {
    LaunchConfig config;
    KernelBox *kernel;
    const StreamBox *stream; /* NULL for the current stream */
} Launcher;

/* Passes any warnings that the script has not yet seen to the host's log and to Lua's `warn`. */
static inline void module_report_warnings(lua_State *L, Module *module)
{
    if (!module->log_is_unseen)
        return;
    module->log_is_unseen = false;
    const RuntimeOptions *options = &module->runtime->options;
    if (options->warning)
        options->warning(options->backend.user, module->log);
    send_warning(L, module->log);
}

/* kernel.c: pushes the module's kernel of that name; for NULL, its only kernel. */
void kernel_push(lua_State *L, int module_index, const char *name);

/* module.c: for a module and a name as arguments 1 and 2, pushes the kernel if it has been looked
 * up before. If it returns false, it may have pushed other values. */
bool kernel_push_known(lua_State *L);

/* launch.c: gives the kernel that a launch with these arguments runs, which for a template is an
 * instantiation. Runs no Lua code and never raises. */
bool kernel_for_arguments(lua_State *L, KernelBox *box, int first, int count, Kernel **out,
                          Error *err);

/* The two calls of `kernel { grid, block } (arguments)`, in launcher.c and launch.c. */
int l_kernel_call(lua_State *L);
int l_launcher_call(lua_State *L);

/* Receives a launch with its arguments packed. It must run no Lua code, and never raise. */
typedef struct LaunchTaker {
    bool (*take)(struct LaunchTaker *self, Module *module, Function *function,
                 const LaunchConfig *config, const LaunchArguments *arguments, Error *err);
} LaunchTaker;

/* launch.c: does all that l_launcher_call does, but gives the launch to `taker`, not to a device.
 */
void launcher_hand_over(lua_State *L, LaunchTaker *taker);

/* compile_options.c: fills in `source` from the option table at `index`. The strings and lists that
 * `source` then points to are left on the Lua stack. If `wait` is NULL, that option is refused. */
void check_compile_options(lua_State *L, int index, ModuleSource *source, bool *wait);

/* Reads the option `wait`, which is true if absent. It may leave the value on the stack. */
static inline bool check_wait_option(lua_State *L, int index)
{
    return !push_option(L, index, "wait") || check_boolean(L, -1, "wait");
}

/* module.c: pushes a module's box that is still empty. */
ModuleBox *module_push_empty(lua_State *L);
/* module.c: call this once the box has its module. It reports the compiler's warnings. */
void module_adopt(lua_State *L, ModuleBox *box);

/* compile_job.c: starts compiling in the background, and pushes the job. */
void compile_job_push(lua_State *L, const ModuleSource *source);
