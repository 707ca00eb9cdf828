#include "core/code/loaded_program.h"

#include "core/memory/device_memory.h"
#include "core/memory/pool.h"

#include <inttypes.h>

/* Variables that total less than this do not count toward the memory limit, so that a module with
 * only string literals and virtual tables costs nothing. */
#define LEAST_CHARGED_BYTES (64 * KIB)

void loaded_program_drop_imports(LoadedProgram *loaded)
{
    Variable **variables = loaded->imports.variables;
    for (size_t i = 0; variables && i < loaded->program->global_count; i++)
        if (variables[i])
            loaded_program_release(variables[i]->home);
    free((void *)variables);
    loaded->imports.variables = NULL;
}

void loaded_program_drop_copies(LoadedProgram *loaded)
{
    Imports *imports = &loaded->imports;
    for (size_t i = 0; imports->copies && i < imports->rewritten.copied_constants.count; i++)
        if (imports->copies[i].buffer)
            buffer_release(imports->copies[i].buffer);
    free(imports->copies);
    imports->copies = NULL;
}

static void free_host_memory(LoadedProgram *loaded)
{
    loaded_program_drop_imports(loaded);
    rewritten_free(&loaded->imports.rewritten);
    program_destroy(loaded->imports.assembled);
    program_destroy(loaded->program);
    program_destroy(loaded->native);
    LIST_FREE(loaded->kernel_names);
    LIST_FREE(loaded->global_names);
    free((char *)loaded->source.data);
    free(loaded->variables);
    free(loaded);
}

static void refund(LoadedProgram *loaded)
{
    Pool *pool = device_pool(loaded->device, MEMORY_DEVICE);
    pool_refund(pool, loaded->charged_bytes);
    pool->live -= loaded->charged_bytes;
    loaded->charged_bytes = 0;
}

static void drop(Resource *resource)
{
    LoadedProgram *loaded = (LoadedProgram *)resource;
    compile_job_cancel(loaded->imports.assembly);
    loaded_program_drop_copies(loaded);
}

static void destroy(Resource *resource)
{
    LoadedProgram *loaded = (LoadedProgram *)resource;
    device_destroy_object(loaded->device, OBJECT_CODE, loaded->code);
    refund(loaded);
    free_host_memory(loaded);
}

bool loaded_program_create(Device *device, Program *program, LoadedProgram **out, Error *err)
{
    LoadedProgram *loaded = calloc(1, sizeof *loaded + program->kernel_count * sizeof(Function));
    if (!loaded) {
        program_destroy(program);
        return FAIL_NO_MEMORY(err);
    }
    loaded->program = program;
    loaded->variables = calloc(program->global_count + 1, sizeof(Variable));
    if (!loaded->variables ||
        !name_index_build(program, &loaded->kernel_names, &loaded->global_names)) {
        free_host_memory(loaded);
        return FAIL_NO_MEMORY(err);
    }
    static const ResourceType type = { drop, destroy };
    loaded->resource = (Resource){ .type = &type, .references = 1 };
    loaded->device = device;
    for (size_t i = 0; i < program->kernel_count; i++)
        loaded->functions[i] = (Function){ .loaded = loaded, .kernel = &program->kernels[i] };
    for (size_t i = 0; i < program->global_count; i++)
        loaded->variables[i] = (Variable){ .home = loaded,
                                           .global = &program->globals[i],
                                           .initial_hash = program->globals[i].initial_hash };
    *out = loaded;
    return true;
}

void loaded_program_release(LoadedProgram *loaded)
{
    resource_release(loaded->device, &loaded->resource);
}

/* Refuses code for an architecture that the device cannot run. The driver would say only that it
 * has no kernel image, or that the PTX is invalid. An "a" after the architecture's number ties the
 * code to that architecture, and an "f" to its family. */
static bool check_target(const Device *device, Bytes ptx, Error *err)
{
    static const char directive[] = "\n.target sm_";
    const char *target =
        ptx.size && device->backend->runs_machine_code ? strstr(ptx.data, directive) : NULL;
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

/* Counts the variables of the code toward the memory limit. */
static bool charge(LoadedProgram *loaded, Bytes cubin, Bytes ptx, Error *err)
{
    Device *device = loaded->device;
    uint64_t size = 0;
    if (device->runtime->options.memory_limit && !code_variable_bytes(cubin, ptx, &size, err))
        return false;
    if (size < LEAST_CHARGED_BYTES)
        return true;
    if (!pool_charge(device_pool(device, MEMORY_DEVICE), size, err)) {
        error_prepend(err, "out of memory on %s for the module's %" PRIu64 " bytes of variables: ",
                      device->label, size);
        return false;
    }
    device_pool(device, MEMORY_DEVICE)->live += size;
    loaded->charged_bytes = size;
    return true;
}

bool loaded_program_load(LoadedProgram *loaded, Error *err)
{
    if (loaded->code)
        return true;
    Device *device = loaded->device;
    const Program *program = loaded->program;
    if (program->unresolved)
        return FAIL(err, ERROR_INVALID, "this code has yet to be linked: %s", program->unresolved);
    if (program->needs_gpu && !device->backend->runs_machine_code)
        return FAIL(err, ERROR_UNAVAILABLE, "%s, which needs a GPU: the CPU device runs only PTX",
                    program->needs_gpu);
    Bytes cubin = program->cubin, ptx = program->ptx;
    if (loaded->imports.rewritten.ptx.size) {
        ptx = loaded->imports.rewritten.ptx;
        cubin = loaded->imports.assembled ? loaded->imports.assembled->cubin : bytes_of("");
    }
    ObjectRecipe recipe = { .kind = OBJECT_CODE,
                            .code = { .cubin = cubin.size ? cubin.data : NULL,
                                      .ptx = ptx.size ? ptx.data : NULL,
                                      .cubin_size = cubin.size,
                                      .ptx_size = ptx.size,
                                      .prints = program->prints,
                                      .is_built_in = loaded->is_built_in,
                                      .launches_kernels = program->launches_kernels } };
    if (!check_target(device, ptx, err) || !deferred_keep_short(device, err) ||
        !charge(loaded, cubin, ptx, err))
        return false;
    if (device_create_object(device, &recipe, &loaded->code, err))
        return true;
    refund(loaded);
    return false;
}

bool loaded_program_locate(LoadedProgram *loaded, const char *symbol, Region *out, Error *err)
{
    Symbol variable = { .code = loaded->code, .name = symbol };
    if (!device_lookup(loaded->device, &variable, err))
        return false;
    *out = variable.variable;
    return true;
}
