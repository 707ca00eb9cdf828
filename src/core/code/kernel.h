/* A Kernel is a handle to a name in a module, which stays valid across reloads. Resolving it for a
 * device gives a Function, which is that kernel in one loaded program. The name may be a
 * template's, and then each launch deduces an instantiation. */
#pragma once

#include "core/code/module.h"
#include "program/templates.h"

#define REGISTERS_PER_BLOCK 65536 /* on every GPU that the CPU device imitates */

typedef struct {
    Module *module;   /* retained */
    const char *name; /* interned */

    /* The rest is valid only while `generation` is the module's. */
    unsigned generation;
    bool is_template;
    Function *last;         /* what it last resolved to; NULL for a template */
    struct Choice *choices; /* see deduce.c */
} Kernel;

/* Sets *has if one or more kernels of the main unit have the name. Instantiates no template. */
bool module_has_kernel(Module *module, const char *name, bool *has, Error *err);

/* Finds a kernel by its name, which may have template arguments or parameter types, and compiles it
 * if it is a new instantiation. Finds a template if there is no such kernel. After success the
 * caller must call kernel_release. */
bool kernel_find(Module *module, const char *name, Kernel *out, Error *err);
/* The same, for the kernel of a module that must have exactly one, or else exactly one template. */
bool kernel_find_only(Module *module, Kernel *out, Error *err);
void kernel_release(Kernel *kernel);

/* Whether the name, in the module's present code, is that of a template that needs deduction. */
bool kernel_is_template(Kernel *kernel);
/* Gives the instantiation for a launch with these arrays among its arguments, and compiles it if it
 * is new. Call it only just after kernel_is_template has returned true. *out belongs to the
 * template's handle, and lasts until the next call with that handle. */
bool kernel_deduce(Kernel *kernel, const ArrayArguments *arrays, size_t argument_count,
                   Kernel **out, Error *err);
void kernel_forget_choices(Kernel *kernel);
/* Returns NULL unless the name needs deduction. The count chooses among overloads. */
const TemplateInfo *module_find_template(const Module *module, const char *name,
                                         size_t argument_count);

/* Gives the kernel's function on the device, compiling it if need be, but not loading it. The
 * function is valid until the module's generation changes. A template takes its default arguments.
 */
bool kernel_resolve(Kernel *kernel, Device *device, Function **out, Error *err);

/* Returns what kernel_resolve last gave, or NULL if that is no longer valid. */
static inline Function *kernel_last_function(const Kernel *kernel)
{
    return kernel->generation == kernel->module->generation ? kernel->last : NULL;
}

/* Loads the function's program and fills in function->info, unless that has been done. */
bool function_load(Function *function, Error *err);
/* Settles function->figures for a loaded function. On the CPU device this may compile a cubin. */
bool module_measure_function(Module *module, Function *function, Error *err);

/* Writes "scale(int n, float *x)". */
void kernel_write_signature(Writer *out, const KernelInfo *kernel);
/* Writes the name that finds the kernel, which has its parameter types if it is overloaded. */
void kernel_write_name(Writer *out, const LoadedProgram *loaded, const KernelInfo *kernel);
/* Writes `lead` and a list of the program's kernels and templates; or nothing if it has none. */
void kernel_write_all(Writer *out, const LoadedProgram *loaded, const char *lead);
/* Appends that list to the error's message, or advice if it is empty. Returns false. */
bool kernel_list_in_error(const LoadedProgram *loaded, const char *lead, Error *err);
