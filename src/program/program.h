/* A Program is device code, with a description of its kernels and its global variables.
 *
 * The compiler makes programs from source, but a program needs no compiler: this folder also reads
 * them from PTX and cubin files, serialises them and rewrites their PTX. Code that makes a program
 * uses program/builder.h. Everything else sees only this header. */
#pragma once

#include "base/bytes.h"
#include "base/dim3.h"
#include "types/type.h"

typedef struct {
    const char *name; /* "#1", "#2" and so on, if the names are not known */
    const Type *type;
    size_t offset; /* within the kernel's argument bytes */
} Parameter;

/* Features that a kernel uses, itself or through the functions that it calls. */
enum {
    USES_DYNAMIC_SHARED = 1, /* an extern __shared__ array */
    USES_TEX1D = 2,
    USES_TEX1D_FETCH = 4,
    USES_FUNCTION_POINTERS = 8, /* it takes a function's address, or calls through a pointer */
    USES_STATIC_VARIABLES = 16, /* those of functions */
};

typedef struct {
    const char *name;   /* as users write it: "saxpy", "ns::blur", "reduce<float, 256>" */
    const char *symbol; /* its name in the code, which is mangled unless it is extern "C" */
    const Parameter *parameters;
    size_t parameter_count;
    size_t argument_size;
    unsigned uses;             /* USES_ flags */
    Dim3 required_block;       /* from .reqntid or __block_size__; zeros if any block will do */
    bool grid_counts_clusters; /* __block_size__ makes the grid a number of clusters, not blocks */
} KernelInfo;

typedef struct {
    const char *name;             /* "" if it has none */
    const char *default_argument; /* as C++; NULL if it has none */
    bool is_type, is_pack;
} TemplateParameter;

/* Says that the type of one of a kernel's arguments names a template parameter T. That type is
 * `T`, or if `is_nested` a template with T as its argument at `position`. Either may be followed by
 * some stars. All positions count from 0. */
typedef struct {
    size_t argument, parameter, position;
    unsigned pointer_depth;
    bool is_nested, is_mdspan;
} DeductionRule;

/* A kernel template. See templates.h. */
typedef struct {
    const char *name;      /* "ns::reduce" */
    const char *heading;   /* "ns::reduce<T, N>" */
    const char *signature; /* "(const T *in, T *out)" */
    size_t argument_count; /* in the signature, where a pack counts as one */
    const TemplateParameter *parameters;
    size_t parameter_count;
    const DeductionRule *rules;
    size_t rule_count;
    bool prefers_int64_t; /* to long long, which is another type, for an array of 64-bit integers */
} TemplateInfo;

typedef struct {
    const char *name; /* as users write it: "weights", "ns::table" */
    size_t owner;     /* if it is private to one input of a link, its number from 1; else 0 */
    const char *symbol;
    const Type *type;
    bool is_const;  /* declared const; __constant__ alone does not make it so */
    bool is_hidden; /* a function's static variable or a virtual table: scripts cannot name it */
    /* A hash of the initial value. An address in the value is hashed by what it points to, and a
     * missing initialiser is hashed as zeros. */
    uint64_t initial_hash;
    bool points_to_variables; /* the initial value holds the address of another global */
    bool points_to_code;      /* it holds the address of a function, virtual table or literal */
} GlobalInfo;

/* A finished program never changes, and owns everything that it points to. The cubin and the PTX
 * are each followed by a NUL, which their size does not count. */
typedef struct {
    Bytes cubin;            /* empty if only PTX was made */
    Bytes ptx;              /* empty if the program was read from a cubin file */
    const char *log;        /* the compiler's warnings; "" if there were none */
    bool prints;            /* some kernel may call printf */
    bool launches_kernels;  /* some kernel may use the device runtime */
    const char *needs_gpu;  /* why the PTX cannot run in place of the cubin; NULL if it can */
    const char *unresolved; /* why the program can serve only as a library; NULL if it can run */

    const KernelInfo *kernels; /* in source order; overloads share a name */
    size_t kernel_count;
    const TemplateInfo *templates; /* in source order, whether or not they are instantiated */
    size_t template_count;
    const char *const *instantiated; /* the symbol of each template instantiation requested */
    const GlobalInfo *globals;       /* the user's own, and not those of the toolkit's headers */
    size_t global_count;
} Program;

/* Reads a copy of the contents of a .ptx or .cubin file. Such a file gives the sizes of parameters
 * and globals, but not their C types. `path` is used only in errors. On failure *out is NULL. */
bool program_from_image(Bytes image, const char *path, Program **out, Error *err);

/* Accepts NULL. The program's types outlive it if they were retained. */
void program_destroy(Program *program);

/* Returns the part of program->ptx that defines the kernel; empty if there is none. */
Bytes program_kernel_ptx(const Program *program, const KernelInfo *kernel);

/* What each thread of a kernel needs, according to the assembler. */
typedef struct {
    uint32_t registers, local_size;
} KernelResources;

/* Returns false if the program has no cubin, or the cubin has no figures for the kernel. */
bool program_kernel_resources(const Program *program, const KernelInfo *kernel,
                              KernelResources *out);

/* Gives the device memory that the variables of some code take, including those that the compiler
 * added. Reads the cubin, or the PTX if the cubin is empty. */
bool code_variable_bytes(Bytes cubin, Bytes ptx, uint64_t *out, Error *err);
