/* Loads a module: reads its declarations and gives its variables memory. Kernels are translated
 * when they are first asked for. */
#include "interpreter/debug_info.h"
#include "interpreter/machine.h"
#include "interpreter/passes/passes.h"
#include "interpreter/source.h"
#include "os/float_mode.h"

enum { VARIABLE_ALIGN = 256 };

static bool place_global(MachineCode *code, const PtxVariable *variable, Error *err)
{
    /* calloc, so that a large array takes no memory until it is used. */
    GlobalVariable *global = &code->globals[variable->index];
    global->host = calloc(1, variable->size + VARIABLE_ALIGN);
    if (!global->host)
        return FAIL(err, ERROR_DEVICE_MEMORY, "out of memory for the variable %s", variable->name);
    RangeRequest request = {
        .host = global->host + (-(uintptr_t)global->host % VARIABLE_ALIGN),
        .size = variable->size,
        .kind = variable->space == PTX_CONST ? RANGE_CONSTANT : RANGE_VARIABLE,
        .variable = variable,
    };
    if (variable->initial_size)
        memcpy(request.host, variable->initial, variable->initial_size);
    return machine_map_range(code->machine, &request, &global->address, err);
}

static bool place_globals(MachineCode *code, Error *err)
{
    uint64_t constant_size = 0;
    for (size_t i = 0; i < code->module.variables.count; i++) {
        const PtxVariable *variable = code->module.variables.items[i];
        if (variable->is_extern || (variable->space != PTX_GLOBAL && variable->space != PTX_CONST))
            continue;
        if (variable->space == PTX_CONST)
            constant_size = round_up(constant_size, variable->align) + variable->size;
        if (constant_size > MACHINE_MAX_CONSTANTS)
            return FAIL(err, ERROR_COMPILE, "the module has more than %d bytes of constant memory",
                        MACHINE_MAX_CONSTANTS);
        if (!place_global(code, variable, err))
            return false;
    }
    return true;
}

static bool relocate(MachineCode *code, const PtxVariable *variable, Error *err)
{
    for (size_t i = 0; i < variable->relocation_count; i++) {
        const PtxRelocation *relocation = &variable->relocations[i];
        PtxSymbol target = relocation->target;
        uint64_t address = target.function ? function_address(target.function->index)
                                           : code->globals[target.variable->index].address;
        void *place = machine_resolve(code->machine,
                                      code->globals[variable->index].address + relocation->offset,
                                      relocation->size);
        if (!address || !place)
            return FAIL(err, ERROR_COMPILE,
                        "%s is initialised with an address that the CPU device cannot provide",
                        variable->name);
        address = (address + relocation->addend) >> relocation->shift;
        memcpy(place, &address, relocation->size);
    }
    return true;
}

static bool load(MachineCode *code, const char *ptx, size_t size, Error *err)
{
    PtxModule *module = &code->module;
    code->source = malloc(size + 1);
    if (!code->source)
        return FAIL_NO_MEMORY(err);
    memcpy(code->source, ptx, size);
    if (!ptx_module_read(module, (Bytes){ code->source, size }, err))
        return false;
    if (module->address_size != 64)
        return FAIL(err, ERROR_COMPILE, "the PTX must have .address_size 64");
    code->globals = calloc(module->variables.count + 1, sizeof *code->globals);
    code->kernels = calloc(module->functions.count + 1, sizeof(MachineKernel *));
    code->is_toolkit_file = calloc(module->files.count + 1, sizeof(bool));
    if (!code->globals || !code->kernels || !code->is_toolkit_file)
        return FAIL_NO_MEMORY(err);
    for (size_t i = 0; i < module->files.count; i++)
        code->is_toolkit_file[i] = source_is_in_toolkit(module->files.items[i].path);
    if (!debug_info_read(code, err) || !place_globals(code, err))
        return false;
    for (size_t i = 0; i < module->variables.count; i++)
        if (!relocate(code, module->variables.items[i], err))
            return false;
    return true;
}

bool machine_load(Machine *machine, const char *ptx, size_t size, MachineCode **out, Error *err)
{
    MachineCode *code = calloc(1, sizeof *code);
    if (!code)
        return FAIL_NO_MEMORY(err);
    code->machine = machine;
    code->mode = machine->options.check ? CODE_CHECKED : CODE_PLAIN;
    OsFloatMode host_mode = os_float_mode_reset();
    bool ok = load(code, ptx, size, err);
    os_float_mode_restore(&host_mode);
    if (ok)
        *out = code;
    else
        machine_unload(code);
    return ok;
}

void machine_mark_built_in(MachineCode *code)
{
    if (code->mode == CODE_CHECKED)
        code->mode = CODE_BUILT_IN;
}

void machine_mark_observed(MachineCode *code)
{
    code->mode = CODE_OBSERVED;
}

void machine_unload(MachineCode *code)
{
    if (!code)
        return;
    for (size_t i = 0; code->kernels && i < code->module.functions.count; i++)
        kernel_destroy(code->kernels[i]);
    for (size_t i = 0; code->globals && i < code->module.variables.count; i++) {
        machine_unmap(code->machine, code->globals[i].address);
        free(code->globals[i].host);
    }
    free(code->is_toolkit_file);
    free(code->kernels);
    free(code->globals);
    debug_info_free(code);
    ptx_module_free(&code->module);
    free(code->source);
    free(code);
}

bool machine_find_global(MachineCode *code, const char *symbol, uint64_t *address, size_t *size,
                         Error *err)
{
    const PtxVariable *variable = ptx_find_symbol(&code->module, bytes_of(symbol)).variable;
    if (!variable || !code->globals[variable->index].address)
        return FAIL(err, ERROR_INVALID, "the module has no global variable %s", symbol);
    *address = code->globals[variable->index].address;
    *size = variable->size;
    return true;
}

bool machine_find_kernel(MachineCode *code, const char *symbol, MachineKernel **out,
                         MachineKernelInfo *info, Error *err)
{
    const PtxFunction *entry = ptx_find_symbol(&code->module, bytes_of(symbol)).function;
    if (!entry || !entry->is_entry || !entry->body.size)
        return FAIL(err, ERROR_INVALID, "the module has no kernel %s", symbol);
    MachineKernel **kernel = &code->kernels[entry->index];
    if (!*kernel)
        *kernel = kernel_build(code, entry, code->machine->foreground.arguments_address, err);
    if (!*kernel)
        return false;
    *out = *kernel;
    *info = (*kernel)->info;
    return true;
}
