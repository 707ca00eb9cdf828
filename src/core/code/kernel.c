#include "core/code/kernel.h"

#include "core/code/imports.h"

static void write_with_parameters(Writer *out, const KernelInfo *kernel, bool with_names)
{
    writer_format(out, "%s(", kernel->name);
    for (size_t i = 0; i < kernel->parameter_count; i++) {
        const Parameter *parameter = &kernel->parameters[i];
        const char *type = parameter->type->name;
        writer_format(out, "%s%s", i ? ", " : "", type);
        if (with_names)
            writer_format(out, "%s%s", type[0] && type[strlen(type) - 1] == '*' ? "" : " ",
                          parameter->name);
    }
    writer_add_text(out, ")");
}

void kernel_write_signature(Writer *out, const KernelInfo *kernel)
{
    write_with_parameters(out, kernel, true);
}

static bool has_spelling(const KernelInfo *kernel, const char *wanted)
{
    Writer spelling = { 0 };
    write_with_parameters(&spelling, kernel, false);
    bool matches = !spelling.failed && names_match(wanted, writer_text(&spelling));
    writer_free(&spelling);
    return matches;
}

/* Returns how many kernels the name could mean, and gives the index of one. The name may include
 * parameter types. */
static size_t count_matches(const LoadedProgram *loaded, const char *name, size_t *index)
{
    const NameKey *key;
    size_t count = name_index_find(&loaded->kernel_names, name, &key);
    *index = count ? key->position : 0;
    if (count || !strchr(name, '('))
        return count;
    for (size_t i = 0; i < loaded->program->kernel_count; i++) {
        if (has_spelling(&loaded->program->kernels[i], name)) {
            *index = i;
            count++;
        }
    }
    return count;
}

void kernel_write_name(Writer *out, const LoadedProgram *loaded, const KernelInfo *kernel)
{
    size_t index;
    if (count_matches(loaded, kernel->name, &index) > 1)
        write_with_parameters(out, kernel, false);
    else
        writer_add_text(out, kernel->name);
}

void kernel_write_all(Writer *out, const LoadedProgram *loaded, const char *lead)
{
    enum { MOST_LISTED = 64 };
    const Program *program = loaded->program;
    for (size_t i = 0; i < MIN(program->kernel_count, MOST_LISTED); i++) {
        writer_add_text(out, i ? ", " : lead);
        kernel_write_name(out, loaded, &program->kernels[i]);
    }
    if (program->kernel_count > MOST_LISTED)
        writer_format(out, " and %zu more", program->kernel_count - MOST_LISTED);
}

bool kernel_list_in_error(const LoadedProgram *loaded, const char *lead, Error *err)
{
    Writer names = { 0 };
    kernel_write_all(&names, loaded, lead);
    error_append(err, "%s", writer_text(&names));
    writer_free(&names);
    if (!loaded->program->kernel_count)
        error_append(err, "; it has none. A kernel is a __global__ function, and a template needs "
                          "its arguments, as in mod[\"name<float>\"]");
    return false;
}

static bool find_index(const Module *module, const LoadedProgram *loaded, const char *name,
                       size_t *index, Error *err)
{
    size_t count = count_matches(loaded, name, index);
    if (count == 1)
        return true;
    error_set(err, ERROR_INVALID,
              count ? "%s overloads kernel '%s', so give the parameter types too"
                    : "%s has no kernel '%s'",
              module->source.label, name);
    return kernel_list_in_error(loaded, "; it has ", err);
}

bool module_has_kernel(Module *module, const char *name, bool *has, Error *err)
{
    LoadedProgram *loaded;
    size_t index;
    if (!module_main_program(module, &loaded, err))
        return false;
    *has = count_matches(loaded, name, &index) > 0;
    return true;
}

bool kernel_find(Module *module, const char *name, Kernel *out, Error *err)
{
    LoadedProgram *loaded;
    const char *unit;
    size_t index;
    if (!module_main_program(module, &loaded, err))
        return false;
    bool is_instantiation =
        strchr(name, '<') && !module->source.is_image && !count_matches(loaded, name, &index);
    if (is_instantiation ? !module_instantiate(module, name, &unit, &index, err)
                         : !find_index(module, loaded, name, &index, err)) {
        if (err->kind == ERROR_COMPILE)
            error_prepend(err, "%s has no kernel '%s', and instantiating it failed:\n",
                          module->source.label, name);
        return false;
    }
    name = runtime_intern(module->runtime, name);
    if (!name)
        return FAIL_NO_MEMORY(err);
    *out = (Kernel){ module_retain(module), name, .is_instantiation = is_instantiation };
    return true;
}

bool kernel_find_only(Module *module, Kernel *out, Error *err)
{
    LoadedProgram *loaded;
    if (!module_main_program(module, &loaded, err))
        return false;
    const Program *program = loaded->program;
    if (program->kernel_count == 1)
        return kernel_find(module, program->kernels[0].name, out, err);
    error_set(err, ERROR_INVALID,
              "gpu.kernel needs a source with exactly one kernel (gpu.compile takes any number)");
    return kernel_list_in_error(loaded, "; it has ", err);
}

void kernel_release(Kernel *kernel)
{
    module_release(kernel->module);
}

bool kernel_resolve(Kernel *kernel, Device *device, Function **out, Error *err)
{
    Function *last = kernel_last_function(kernel);
    if (!last || last->loaded->device != device) {
        Module *module = kernel->module;
        LoadedProgram *loaded;
        const char *unit = MAIN_UNIT, *name = kernel->name;
        size_t position = 0, index;
        kernel->last = NULL;
        if ((kernel->is_instantiation &&
             !module_instantiate(module, name, &unit, &position, err)) ||
            !module_program(module, unit, device, &loaded, err))
            return false;
        if (kernel->is_instantiation)
            name = loaded->program->instantiated[position];
        if (!find_index(module, loaded, name, &index, err))
            return false;
        kernel->last = &loaded->functions[index];
        kernel->generation = module->generation;
    }
    *out = kernel->last;
    return true;
}

/* Replaces the interpreter's estimates with the figures in the program's cubin, if it has them. */
static void take_figures(Function *function, const Program *program)
{
    /* A thread gets registers eight at a time, and a block gets them for four warps at a time. */
    enum { REGISTER_GRANULE = 8, THREAD_GRANULE = 128 };
    KernelResources resources;
    function->figures = FIGURES_UNAVAILABLE;
    if (!program_kernel_resources(program, function->kernel, &resources))
        return;
    FunctionInfo *info = &function->info;
    size_t threads = REGISTERS_PER_BLOCK / round_up(resources.registers, REGISTER_GRANULE);
    info->max_threads = (uint32_t)MIN(info->max_threads, threads / THREAD_GRANULE * THREAD_GRANULE);
    info->registers = resources.registers;
    info->local_size = resources.local_size;
    function->figures = FIGURES_KNOWN;
}

bool function_load(Function *function, Error *err)
{
    if (function->name)
        return true;
    LoadedProgram *loaded = function->loaded;
    const KernelInfo *kernel = function->kernel;
    if (kernel->argument_size > MAX_ARGUMENT_BYTES)
        return FAIL(err, ERROR_INVALID,
                    "kernel '%s' has %zu bytes of parameters; CUDA's limit is %d", kernel->name,
                    kernel->argument_size, MAX_ARGUMENT_BYTES);
    if (!imports_connect(loaded, err))
        return false;
    const char *name = runtime_intern(loaded->device->runtime, kernel->name);
    uint32_t *offsets = calloc(kernel->parameter_count + 1, sizeof *offsets);
    for (size_t i = 0; offsets && i < kernel->parameter_count; i++)
        offsets[i] = (uint32_t)kernel->parameters[i].offset;

    Symbol symbol = { .code = loaded->code,
                      .name = kernel->symbol,
                      .offsets = offsets,
                      .parameter_count = kernel->parameter_count };
    bool ok =
        ((name && offsets) || FAIL_NO_MEMORY(err)) && device_lookup(loaded->device, &symbol, err);
    free(offsets);
    if (ok) {
        function->name = name;
        function->info = symbol.function;
        function->info.required_block = kernel->required_block;
        if (loaded->device->backend->runs_machine_code)
            function->figures = FIGURES_KNOWN;
        else if (loaded->program->cubin.size && !loaded->device->is_checking)
            take_figures(function, loaded->program);
    } else if (err->kind != ERROR_DEVICE_LOST && err->kind != ERROR_DEVICE_RESET) {
        error_prepend(err, "kernel '%s': ", kernel->name);
    }
    return ok;
}

/* ERROR_COMPILE is no failure here: the CPU device runs some PTX that the assembler refuses. */
bool module_measure_function(Module *module, Function *function, Error *err)
{
    const Program *program;
    if (function->figures != FIGURES_NOT_SOUGHT)
        return true;
    if (module_native_program(module, function->loaded, &program, err))
        take_figures(function, program);
    else if (err->kind == ERROR_UNAVAILABLE || err->kind == ERROR_COMPILE)
        function->figures = FIGURES_UNAVAILABLE;
    return function->figures != FIGURES_NOT_SOUGHT;
}
