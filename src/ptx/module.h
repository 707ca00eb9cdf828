/* Reads the declarations of a PTX file. A function's body is only scanned for the symbols that it
 * names; body.h reads it in full. The module owns everything that is reachable from it. */
#pragma once

#include "base/arena.h"
#include "base/dim3.h"
#include "base/util.h"
#include "ptx/lexer.h"

/* X(id, spelling, bytes, kind). An opaque type is a 64-bit handle. */
#define PTX_TYPES(X)                 \
    X(PRED, "pred", 1, PREDICATE)    \
    X(B8, "b8", 1, BITS)             \
    X(B16, "b16", 2, BITS)           \
    X(B32, "b32", 4, BITS)           \
    X(B64, "b64", 8, BITS)           \
    X(B128, "b128", 16, BITS)        \
    X(U8, "u8", 1, UNSIGNED)         \
    X(U16, "u16", 2, UNSIGNED)       \
    X(U32, "u32", 4, UNSIGNED)       \
    X(U64, "u64", 8, UNSIGNED)       \
    X(S8, "s8", 1, SIGNED)           \
    X(S16, "s16", 2, SIGNED)         \
    X(S32, "s32", 4, SIGNED)         \
    X(S64, "s64", 8, SIGNED)         \
    X(F16, "f16", 2, FLOAT)          \
    X(F16X2, "f16x2", 4, FLOAT)      \
    X(BF16, "bf16", 2, FLOAT)        \
    X(BF16X2, "bf16x2", 4, FLOAT)    \
    X(TF32, "tf32", 4, FLOAT)        \
    X(F32, "f32", 4, FLOAT)          \
    X(F64, "f64", 8, FLOAT)          \
    X(TEXREF, "texref", 8, OPAQUE)   \
    X(SURFREF, "surfref", 8, OPAQUE) \
    X(SAMPLERREF, "samplerref", 8, OPAQUE)

#define AS_ENUM(id, spelling, bytes, kind) PTX_##id,
typedef enum { PTX_NO_TYPE, PTX_TYPES(AS_ENUM) PTX_TYPE_COUNT } PtxType;
#undef AS_ENUM

typedef enum { PTX_BITS, PTX_UNSIGNED, PTX_SIGNED, PTX_FLOAT, PTX_PREDICATE, PTX_OPAQUE } PtxKind;

/* Takes a name without its leading dot. Returns PTX_NO_TYPE if no type has that name. */
PtxType ptx_type_named(Bytes name);
unsigned ptx_type_size(PtxType type);
PtxKind ptx_type_kind(PtxType type);

typedef struct {
    PtxTokenKind kind; /* PTX_TOKEN_INTEGER, PTX_TOKEN_FLOAT32 or PTX_TOKEN_FLOAT64 */
    bool is_unsigned;
    uint64_t bits;
} PtxConstant;

PtxConstant ptx_float(double value);

/* Returns the bits that the constant has when it is used as an operand or initialiser of `type`. */
uint64_t ptx_constant_as(PtxConstant constant, PtxType type);

typedef enum {
    PTX_GENERIC, /* no state space was named */
    PTX_GLOBAL,
    PTX_CONST,
    PTX_SHARED,
    PTX_LOCAL,
    PTX_PARAM,
    PTX_REG,
} PtxSpace;

/* Takes a name without its leading dot. Returns PTX_GENERIC if no state space has that name. */
PtxSpace ptx_space_named(Bytes name);

typedef struct PtxFunction PtxFunction;
typedef struct PtxVariable PtxVariable;

/* A function or a variable. Both are NULL if there is no such symbol. */
typedef struct {
    const PtxFunction *function;
    const PtxVariable *variable;
} PtxSymbol;

/* Bytes of an initialiser that must be filled with a symbol's address, or a part of the address. */
typedef struct {
    uint64_t offset;
    unsigned size;
    unsigned shift; /* the address is shifted right by this many bits */
    PtxSymbol target;
    uint64_t addend;
    bool is_generic;
} PtxRelocation;

struct PtxVariable {
    const char *name;
    size_t index; /* in the list of the module, body or parameters that declares it */
    PtxSpace space;
    PtxType type;   /* of one scalar */
    unsigned width; /* 2, 4 or 8 for a vector, else 1 */
    bool is_extern, is_array;
    uint64_t size; /* 0 for an array of unknown length */
    uint32_t align;
    uint64_t offset; /* of a parameter, within the packed parameters */

    Bytes text; /* the defining statement; empty unless it is outside any function */

    const uint8_t *initial; /* the first initial_size bytes; the others are zero */
    size_t initial_size;
    const PtxRelocation *relocations;
    size_t relocation_count;
};

struct PtxFunction {
    const char *name;
    size_t index; /* in the module's list */
    bool is_entry;
    bool is_address_taken; /* if so, an indirect call may reach the function */
    const PtxVariable *parameters, *results;
    size_t parameter_count, result_count;
    uint64_t parameter_size; /* in bytes, with no padding after the last parameter */

    /* .maxntid, .reqntid and .reqnctapercluster; empty if absent. */
    Dim3 max_block, required_block, required_cluster;

    Bytes text; /* the whole definition, or else the declaration */
    Bytes body; /* from brace to brace; empty if it is only declared */

    const PtxSymbol *references; /* the module's symbols that the body names, once each */
    size_t reference_count;
};

typedef struct {
    uint64_t number;
    const char *path;
} PtxFile;

typedef struct {
    const char *name; /* ".debug_info" */
    Bytes text;       /* between the braces */
} PtxSection;

typedef struct {
    Bytes source;
    const char *target; /* "sm_90a" */
    unsigned address_size;

    /* In the order of their first declaration. */
    LIST(PtxFunction *) functions;
    LIST(PtxVariable *) variables;
    LIST(PtxFile) files;
    LIST(PtxSection) sections; /* a name may recur */

    struct PtxSymbolEntry *symbols;
    Arena arena;
} PtxModule;

/* Fills in `module`, which points into `source` and is freed with ptx_module_free. Bad PTX fails
 * with ERROR_COMPILE and its line number, and leaves nothing to free. */
bool ptx_module_read(PtxModule *module, Bytes source, Error *err);
void ptx_module_free(PtxModule *module);

PtxSymbol ptx_find_symbol(const PtxModule *module, Bytes name);
/* Returns the `.file` directive with this number, or NULL if there is none. */
const PtxFile *ptx_file_numbered(const PtxModule *module, uint64_t number);

/* Returns the number of the line of PTX that `position` points into. Takes linear time. */
size_t ptx_line_of(const PtxModule *module, const char *position);
