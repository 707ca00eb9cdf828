#include "core/code/kernel.h"

#include "core/code/reload.h"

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
    size_t count = program->kernel_count + program->template_count;
    for (size_t i = 0; i < MIN(count, MOST_LISTED); i++) {
        writer_add_text(out, i ? ", " : lead);
        if (i < program->kernel_count)
            kernel_write_name(out, loaded, &program->kernels[i]);
        else
            writer_add_text(out, program->templates[i - program->kernel_count].heading);
    }
    if (count > MOST_LISTED)
        writer_format(out, " and %zu more", count - MOST_LISTED);
}

bool kernel_list_in_error(const LoadedProgram *loaded, const char *lead, Error *err)
{
    Writer names = { 0 };
    kernel_write_all(&names, loaded, lead);
    error_append(err, "%s", writer_text(&names));
    writer_free(&names);
    if (!loaded->program->kernel_count && !loaded->program->template_count)
        error_append(err, "; it has none. A kernel is a __global__ function");
    return false;
}

/* Returns how many kernels of the main unit and its patches the name could mean on the device, and
 * gives one of them. */
static size_t find_in_main_unit(const Module *module, const Device *device, const char *name,
                                Function **out)
{
    for (size_t i = module->programs.count; i--;) {
        LoadedProgram *loaded = module->programs.items[i];
        size_t index;
        size_t count = loaded->unit == MAIN_UNIT && loaded->device == device
                           ? count_matches(loaded, name, &index)
                           : 0;
        if (count) {
            *out = &loaded->functions[index];
            return (*out)->is_replaced ? 0 : count;
        }
    }
    return 0;
}

static bool fail_to_find(Module *module, Device *device, const char *name, size_t count, Error *err)
{
    LoadedProgram *loaded;
    if ((module->is_patched && !module_whole_program(module, &loaded, err)) ||
        !module_program(module, MAIN_UNIT, device, &loaded, err))
        return false;
    error_set(err, ERROR_INVALID,
              count ? "%s overloads kernel '%s', so give the parameter types too"
                    : "%s has no kernel '%s'",
              module->source.label, name);
    return kernel_list_in_error(loaded, "; it has ", err);
}

static bool find_instantiation(Module *module, Device *device, const char *name, Function **out,
                               Error *err)
{
    LoadedProgram *loaded;
    const char *unit;
    size_t position, index;
    if (!module_instantiate(module, name, &unit, &position, err) ||
        !module_program(module, unit, device, &loaded, err)) {
        if (err->kind == ERROR_COMPILE)
            error_prepend(err, "%s has no kernel '%s', and instantiating it failed:\n",
                          module->source.label, name);
        return false;
    }
    if (!count_matches(loaded, loaded->program->instantiated[position], &index))
        return fail_to_find(module, device, name, 0, err);
    *out = &loaded->functions[index];
    return true;
}

static bool find_function(Module *module, Device *device, const char *name, Function **out,
                          Error *err)
{
    LoadedProgram *main;
    if (!module_program(module, MAIN_UNIT, device, &main, err))
        return false;
    size_t count = find_in_main_unit(module, device, name, out);
    if (!count && strchr(name, '<') && !module->source.is_image)
        return find_instantiation(module, device, name, out, err);
    return count == 1 || fail_to_find(module, device, name, count, err);
}

bool module_has_kernel(Module *module, const char *name, bool *has, Error *err)
{
    LoadedProgram *loaded;
    Function *function;
    if (!module_main_program(module, &loaded, err))
        return false;
    *has = find_in_main_unit(module, loaded->device, name, &function) > 0;
    return true;
}

/* Starts the handle afresh for the module's present code. */
static void renew(Kernel *kernel)
{
    const Module *module = kernel->module;
    Function *function;
    kernel_forget_choices(kernel);
    kernel->last = NULL;
    kernel->generation = module->generation;
    kernel->is_template =
        module_find_template(module, kernel->name, 0) &&
        !find_in_main_unit(module, module->programs.items[0]->device, kernel->name, &function);
}

bool kernel_is_template(Kernel *kernel)
{
    if (kernel->generation != kernel->module->generation)
        renew(kernel);
    return kernel->is_template;
}

bool kernel_find(Module *module, const char *name, Kernel *out, Error *err)
{
    LoadedProgram *loaded;
    Function *function;
    if (!module_main_program(module, &loaded, err))
        return false;
    Kernel kernel = { .module = module, .name = name };
    renew(&kernel);
    if (!kernel.is_template && !find_function(module, loaded->device, name, &function, err))
        return false;
    kernel.name = runtime_intern(module->runtime, name);
    if (!kernel.name)
        return FAIL_NO_MEMORY(err);
    module_retain(module);
    *out = kernel;
    return true;
}

bool kernel_find_only(Module *module, Kernel *out, Error *err)
{
    LoadedProgram *loaded;
    if (!module_whole_program(module, &loaded, err))
        return false;
    const Program *program = loaded->program;
    if (program->kernel_count == 1)
        return kernel_find(module, program->kernels[0].name, out, err);
    if (!program->kernel_count && program->template_count == 1)
        return kernel_find(module, program->templates[0].name, out, err);
    error_set(err, ERROR_INVALID,
              "gpu.kernel needs a source with exactly one kernel (gpu.compile takes any number)");
    return kernel_list_in_error(loaded, "; it has ", err);
}

void kernel_release(Kernel *kernel)
{
    kernel_forget_choices(kernel);
    module_release(kernel->module);
}

/* Finding the function may compile the module again, so the handle is renewed afterwards. */
static bool resolve_anew(Kernel *kernel, Device *device, Function **out, Error *err)
{
    Kernel *instantiation;
    if (kernel_is_template(kernel))
        return kernel_deduce(kernel, &(ArrayArguments){ 0 }, 0, &instantiation, err) &&
               kernel_resolve(instantiation, device, out, err);
    if (!find_function(kernel->module, device, kernel->name, out, err))
        return false;
    renew(kernel);
    kernel->last = *out;
    return true;
}

bool kernel_resolve(Kernel *kernel, Device *device, Function **out, Error *err)
{
    *out = kernel_last_function(kernel);
    return (*out && (*out)->loaded->device == device) || resolve_anew(kernel, device, out, err);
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
