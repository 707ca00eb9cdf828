/* A compiled program on one device, with the state of its kernels and variables there.
 *
 * The code is sent to the device only on first use, so that it can be compiled and inspected
 * without a CUDA context. A LoadedProgram is a counted resource: it lasts until its last reference
 * has gone and the device has finished its launches. */
#pragma once

#include "compiler/compiler.h"
#include "core/order/buffer.h"
#include "program/name_index.h"
#include "program/rewrite.h"

typedef struct LoadedProgram LoadedProgram;

/* One kernel of a loaded program, which owns it. See function_load in kernel.h. */
typedef struct {
    LoadedProgram *loaded;
    const KernelInfo *kernel;
    const char *name; /* interned; NULL until function_load has set it and `info` */
    FunctionInfo info;
    bool is_replaced; /* by a patch */
    /* Whether the register count and local size in `info` come from the assembler. On the CPU
     * device they start as the interpreter's own estimates; see module_measure_function. */
    enum { FIGURES_NOT_SOUGHT, FIGURES_KNOWN, FIGURES_UNAVAILABLE } figures;
    /* How many blocks of the last size asked about can be resident at once. The answer is cached
     * because asking the device waits for queued launches. */
    struct {
        uint32_t threads, shared, blocks;
    } residency;
} Function;

/* A __device__ or __constant__ variable, or a function's static one, on one device. */
typedef struct {
    LoadedProgram *home;      /* the program that has its storage, and owns this struct */
    const GlobalInfo *global; /* its description in the home's program */
    uint64_t initial_hash;    /* of the initial value that it was last given */
    /* The later program that gave it that value, if the value may point to that program's string
     * literals; else NULL. Retained. */
    LoadedProgram *initialiser;
    uint64_t identity;   /* see identity.c */
    Buffer *view;        /* the buffer through which the script reaches it; NULL until needed */
    uint64_t read_count; /* how many of the view's uses cannot have changed a __constant__ */
    bool is_disabled;    /* it is a virtual table that only stale objects point to */
    /* These two are meaningful only during a reload. */
    bool is_kept, must_reset;
} Variable;

/* A program's own copy of a __constant__ variable that it imports. */
typedef struct {
    Buffer *buffer;       /* NULL until the variable is first copied */
    uint64_t write_count; /* how often the variable had been written when it was copied */
    bool is_current;      /* an unchanged write count means that the copy is up to date */
} ConstantCopy;

/* How a program uses variables whose storage is in another program (see imports.c). */
typedef struct {
    /* For each of the program's globals, the variable that it imports, whose home is retained, or
     * NULL if it uses its own. The array itself is NULL until the imports have been chosen. */
    Variable **variables;
    Rewritten rewritten;
    CompileJob *assembly; /* makes `assembled` from the rewritten PTX, for a GPU */
    Program *assembled;   /* NULL if the device is given the rewritten PTX itself */
    ConstantCopy *copies; /* one for each of rewritten.copied_constants */
    bool is_connected;    /* the code's table of addresses has been filled in */
    unsigned reset_count; /* the device's, when the table was filled in */
} Imports;

struct LoadedProgram {
    Resource resource;
    Device *device;
    Program *program;
    const char *unit; /* which of the module's units it is; see module.h */
    unsigned edition; /* of the source that it was compiled from; see Module */
    bool is_patch;    /* see patches.c; its unit is the main one */
    Bytes source;    /* owned; set only if it is a patch, or a main program that has been patched */
    Program *native; /* NULL until module_native_program needs it */
    NameIndex kernel_names, global_names;
    Variable *variables; /* one for each of the program's globals, even those that it imports */
    Imports imports;
    BackendHandle code;   /* NULL until loaded_program_load */
    size_t charged_bytes; /* what its variables count toward the memory limit */
    bool is_built_in;     /* as in ModuleSource */
    bool has_run;
    Function functions[]; /* one for each of the program's kernels */
};

/* Gives the caller one reference. Takes ownership of `program`, even on failure. */
bool loaded_program_create(Device *device, Program *program, LoadedProgram **out, Error *err);
void loaded_program_release(LoadedProgram *loaded);

static inline LoadedProgram *loaded_program_retain(LoadedProgram *loaded)
{
    loaded->resource.references++;
    return loaded;
}

/* Sends the code to the device, unless that has been done. It cannot run before imports_connect. */
bool loaded_program_load(LoadedProgram *loaded, Error *err);
/* Finds the memory of a variable. The code must have been loaded. */
bool loaded_program_locate(LoadedProgram *loaded, const char *symbol, Region *out, Error *err);

/* Sets the identity of each of the program's variables. `source` is the CUDA source that the
 * program was compiled from, or "" for a PTX or cubin file. */
bool identify_variables(LoadedProgram *loaded, const char *source, Error *err);

/* Frees imports.variables, and releases their homes. */
void loaded_program_drop_imports(LoadedProgram *loaded);
/* Frees imports.copies, and releases their buffers. */
void loaded_program_drop_copies(LoadedProgram *loaded);

/* Makes the program ready to use: loads it and the programs that it imports from, and fills in its
 * table of addresses. Does nothing if that has been done since the device was last reset. */
bool imports_connect(LoadedProgram *loaded, Error *err);

/* Connects the program, renews its copies of __constant__ variables, and adds those copies to
 * `buffers`, without retaining them. */
bool imports_prepare_launch(LoadedProgram *loaded, BufferList *buffers, Error *err);
