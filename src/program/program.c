#include "program/program.h"

#include "program/cubin.h"
#include "program/describe.h"

static bool read_ptx_image(OwnedProgram *owned, Bytes ptx, Error *err)
{
    ptx = bytes_between(past_bom(ptx.data), bytes_end(ptx));
    /* A file written straight from nvrtcGetPTX ends with its NUL. */
    while (ptx.size && !bytes_end(ptx)[-1])
        ptx.size--;
    const char *problem = binary_explain(ptx);
    if (problem)
        return FAIL(err, ERROR_INVALID, "%s", problem);
    owned->program.ptx = ptx;

    PtxModule module;
    if (!ptx_module_read(&module, ptx, err))
        return false;
    bool ok = describe_module(owned, &module) || FAIL_NO_MEMORY(err);
    ptx_module_free(&module);
    return ok;
}

bool program_from_image(Bytes image, const char *path, Program **out, Error *err)
{
    *out = NULL;
    OwnedProgram *owned = program_create();
    image.data = owned ? arena_copy(&owned->arena, image.data, image.size) : NULL;
    if (!image.data) {
        program_free(owned);
        return FAIL_NO_MEMORY(err);
    }
    bool ok = is_cubin(image) ? cubin_read(owned, image, err) : read_ptx_image(owned, image, err);
    if (!ok) {
        error_prepend(err, "%s: ", path);
        program_free(owned);
        return false;
    }
    *out = &owned->program;
    return true;
}

bool code_variable_bytes(Bytes cubin, Bytes ptx, uint64_t *out, Error *err)
{
    *out = cubin.size ? cubin_variable_bytes(cubin) : 0;
    if (cubin.size)
        return true;
    PtxModule module;
    if (!ptx_module_read(&module, ptx, err))
        return false;
    for (size_t i = 0; i < module.variables.count; i++) {
        const PtxVariable *variable = module.variables.items[i];
        if (variable->space == PTX_GLOBAL || variable->space == PTX_CONST)
            *out += variable->size;
    }
    ptx_module_free(&module);
    return true;
}

Bytes program_kernel_ptx(const Program *program, const KernelInfo *kernel)
{
    PtxModule module;
    Error ignored;
    if (!program_read_ptx(program, &module, &ignored))
        return bytes_of("");
    const PtxFunction *entry = ptx_symbol_named(&module, kernel->symbol).function;
    Bytes text = entry ? entry->text : bytes_of("");
    ptx_module_free(&module);
    return text;
}
