/* A program, as loaded on one device. Loading waits for the first use, so that code can be
 * compiled and looked at without a context. */
#ifndef GPULUA_CORE_BUILD_H
#define GPULUA_CORE_BUILD_H

#include "core/buffer.h"
#include "core/name_index.h"

typedef struct Build Build;

typedef struct {
    Build *build;
    const KernelInfo *kernel;
    const char *name; /* interned; set with `info` by function_load */
    FunctionInfo info;
    struct {
        uint32_t threads, shared, blocks;
    } residency; /* as last asked, since asking waits for the launches on their way */
} Function;

struct Build {
    Retired retired; /* first, so that its callback can find the build */
    size_t references;
    Device *device;
    Program *program;
    Program *native; /* see module_native_program */
    NameIndex kernel_names, global_names;
    Buffer **views; /* for each global, the module's view of it; NULL until the script asks */
    Object code;
    Function functions[]; /* one for each of the program's kernels */
};

/* Takes the program over, even on failure. */
bool build_create(Device *device, Program *program, Build **out, Error *err);
void build_release(Build *build);

bool function_load(Function *function, Error *err);

static inline Buffer **build_view(const Build *build, const GlobalInfo *global)
{
    return &build->views[global - build->program->globals];
}

/* A new buffer over the variable, which keeps the build alive. */
bool build_open_variable(Build *build, const GlobalInfo *global, Buffer **out, Error *err);

#endif
