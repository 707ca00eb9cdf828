#include "core/build.h"

#include <string.h>

static void free_build(Build *build)
{
    program_destroy(build->program);
    if (build->native)
        program_destroy(build->native);
    LIST_FREE(build->kernel_names);
    LIST_FREE(build->global_names);
    free((void *)build->views);
    free(build);
}

static void destroy(Retired *retired)
{
    Build *build = (Build *)retired;
    device_destroy_object(build->device, OBJECT_CODE, build->code);
    free_build(build);
}

bool build_create(Device *device, Program *program, Build **out, Error *err)
{
    Build *build = calloc(1, sizeof *build + program->kernel_count * sizeof(Function));
    if (!build) {
        program_destroy(program);
        return FAIL_NO_MEMORY(err);
    }
    build->program = program;
    build->views = (Buffer **)calloc(program->global_count + 1, sizeof(Buffer *));
    if (!build->views || !name_index_of_kernels(&build->kernel_names, program) ||
        !name_index_of_globals(&build->global_names, program)) {
        free_build(build);
        return FAIL_NO_MEMORY(err);
    }
    build->retired.destroy = destroy;
    build->references = 1;
    build->device = device;
    for (size_t i = 0; i < program->kernel_count; i++)
        build->functions[i] = (Function){ .build = build, .kernel = &program->kernels[i] };
    *out = build;
    return true;
}

void build_release(Build *build)
{
    if (!--build->references)
        retire(build->device, &build->retired);
}

/* The driver would say only that it has no kernel image, or that the PTX is invalid. An "a" after
 * the number ties code to that architecture, and an "f" to its family. */
static bool check_target(const Device *device, Bytes ptx, Error *err)
{
    static const char directive[] = "\n.target sm_";
    const char *target = ptx.size && device->backend->is_gpu ? strstr(ptx.data, directive) : NULL;
    if (!target)
        return true;
    char *suffix;
    unsigned long wanted = strtoul(target + strlen(directive), &suffix, 10);
    unsigned major = device->limits.major, minor = device->limits.minor, own = 10 * major + minor;
    bool is_specific = *suffix == 'a' || *suffix == 'f';
    if (*suffix == 'a' ? wanted == own : wanted <= own && (!is_specific || wanted / 10 == major))
        return true;
    return FAIL(err, ERROR_UNAVAILABLE,
                "the code was compiled for arch sm_%lu%.*s, which %s (%s, compute capability "
                "%u.%u) cannot run",
                wanted, is_specific, suffix, device->label, device->identity.name, major, minor);
}

static bool load(Build *build, Error *err)
{
    if (build->code)
        return true;
    const Program *program = build->program;
    if (program->unresolved)
        return FAIL(err, ERROR_INVALID, "this code has yet to be linked: %s", program->unresolved);
    if (program->needs_gpu && !build->device->backend->is_gpu)
        return FAIL(err, ERROR_UNAVAILABLE, "%s, which needs a GPU: the CPU device runs only PTX",
                    program->needs_gpu);
    ObjectRecipe recipe = { .kind = OBJECT_CODE,
                            .code = { .cubin = program->cubin.size ? program->cubin.data : NULL,
                                      .ptx = program->ptx.size ? program->ptx.data : NULL,
                                      .cubin_size = program->cubin.size,
                                      .ptx_size = program->ptx.size,
                                      .prints = program->prints,
                                      .launches_kernels = program->launches_kernels } };
    return check_target(build->device, program->ptx, err) &&
           retired_keep_short(build->device, err) &&
           device_create_object(build->device, &recipe, &build->code, err);
}

bool function_load(Function *function, Error *err)
{
    if (function->name)
        return true;
    Build *build = function->build;
    const KernelInfo *kernel = function->kernel;
    if (kernel->argument_size > MAX_ARGUMENT_BYTES)
        return FAIL(err, ERROR_INVALID,
                    "kernel '%s' has %zu bytes of parameters; CUDA's limit is %d", kernel->name,
                    kernel->argument_size, MAX_ARGUMENT_BYTES);
    if (!load(build, err))
        return false;
    const char *name = runtime_intern(build->device->runtime, kernel->name);
    uint32_t *offsets = calloc(kernel->parameter_count + 1, sizeof *offsets);
    for (size_t i = 0; offsets && i < kernel->parameter_count; i++)
        offsets[i] = (uint32_t)kernel->parameters[i].offset;

    Symbol symbol = { .code = build->code,
                      .name = kernel->symbol,
                      .offsets = offsets,
                      .parameter_count = kernel->parameter_count };
    bool ok =
        ((name && offsets) || FAIL_NO_MEMORY(err)) && device_lookup(build->device, &symbol, err);
    free(offsets);
    if (ok) {
        function->name = name;
        function->info = symbol.function;
    } else if (err->kind != ERROR_DEVICE_LOST && err->kind != ERROR_DEVICE_RESET) {
        error_prepend(err, "kernel '%s': ", kernel->name);
    }
    return ok;
}

static void return_variable(void *build)
{
    build_release(build);
}

bool build_open_variable(Build *build, const GlobalInfo *global, Buffer **out, Error *err)
{
    if (!load(build, err))
        return false;
    Symbol symbol = { .code = build->code, .name = global->symbol };
    if (!device_lookup(build->device, &symbol, err) ||
        !buffer_borrow(build->device, symbol.variable, (Lender){ return_variable, build }, out,
                       err))
        return false;
    build->references++;
    (*out)->origin.code = build->code;
    (*out)->origin.symbol = global->symbol;
    /* Any launch of this code so far may have touched it. */
    if (uses_copy(buffer_uses(*out), &build->retired.uses, err))
        return true;
    buffer_release(*out);
    return false;
}
