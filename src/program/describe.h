/* Describes the kernels and globals of PTX from the PTX alone, which gives sizes but neither C
 * types nor the names of parameters. The compiler adds those afterwards, from debug information.
 *
 * The descriptions belong to the program, and do not point into the module. These functions fail,
 * by returning false, only when memory runs out. */
#pragma once

#include "program/builder.h"

/* Sets the program's kernels, globals and `prints`. */
bool describe_module(OwnedProgram *owned, const PtxModule *module);

/* These two fill in a zeroed description. */
bool describe_kernel(OwnedProgram *owned, const PtxModule *module, const PtxFunction *function,
                     KernelInfo *kernel);
bool describe_global(OwnedProgram *owned, const PtxVariable *variable, GlobalInfo *global);

/* Gives the surface type to each parameter that the kernel's own body uses as a surface. In PTX
 * a surface is a 64-bit number like any other, so only its use identifies it. */
bool describe_surfaces(OwnedProgram *owned, const PtxModule *module, const PtxFunction *kernel,
                       KernelInfo *described);

/* Works out the USES_ flags of a kernel. */
bool describe_uses(const PtxModule *module, const PtxFunction *kernel, unsigned *out);

/* Whether a function pointer may point to it. A kernel's address serves only to launch it. */
static inline bool function_is_pointed_to(const PtxFunction *function)
{
    return function->is_address_taken && !function->is_entry;
}

/* Whether a function pointer may point to the function, or its body calls through a pointer. */
bool function_involves_pointers(const PtxFunction *function);

static inline bool function_is_kernel(const PtxFunction *function)
{
    return function->is_entry && function->body.size;
}

/* Whether the module defines the variable, with bytes in global or constant memory. */
static inline bool variable_is_in_device_memory(const PtxVariable *variable)
{
    return (variable->space == PTX_GLOBAL || variable->space == PTX_CONST) && variable->size &&
           !variable->is_extern && ptx_type_kind(variable->type) != PTX_OPAQUE;
}

static inline bool module_prints(const PtxModule *module)
{
    return ptx_symbol_named(module, "vprintf").function != NULL;
}
