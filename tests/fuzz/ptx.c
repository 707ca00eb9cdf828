/* A .ptx file: its declarations, its bodies, and its translation for the CPU device. */
#include "fuzz.h"

#include "compiler/link/symbols.h"
#include "interpreter/interpreter.h"
#include "ptx/body.h"

/* A module may well ask for gigabytes, which libFuzzer would take for a runaway allocation. */
static bool has_large_variable(const PtxModule *module)
{
    for (size_t i = 0; i < module->variables.count; i++)
        if (module->variables.items[i]->space == PTX_GLOBAL &&
            module->variables.items[i]->size > MIB)
            return true;
    return false;
}

static void read_bodies(const PtxModule *module, Error *err)
{
    for (size_t i = 0; i < module->functions.count; i++) {
        const PtxFunction *function = module->functions.items[i];
        PtxBody body;
        if (function->body.size && ptx_body_read(&body, module, function, err))
            ptx_body_free(&body);
    }
}

static void translate(const Program *program, bool check, Error *err)
{
    Machine *machine;
    require(machine_create(&(MachineOptions){ .check = check }, &machine, err),
            "a machine is created");
    MachineCode *code;
    if (machine_load(machine, program->ptx.data, program->ptx.size, &code, err)) {
        MachineKernel *kernel;
        MachineKernelInfo info;
        for (size_t i = 0; i < program->kernel_count; i++)
            machine_find_kernel(code, program->kernels[i].symbol, &kernel, &info, err);
        machine_unload(code);
    }
    machine_destroy(machine);
}

int LLVMFuzzerTestOneInput(const char *data, size_t size)
{
    Bytes image = { data, size };
    Program *program;
    Error err;
    if (is_cubin(image) || !program_from_image(image, "fuzz.ptx", &program, &err))
        return 0;
    PtxModule module;
    require(program_read_ptx(program, &module, &err), "PTX that was read once is read again");
    symbols_check_alone(&module, &err);
    read_bodies(&module, &err);
    if (!has_large_variable(&module))
        translate(program, size % 2, &err);
    ptx_module_free(&module);
    program_destroy(program);
    return 0;
}
