/* The inside of a Program, for the code that makes one.
 *
 * All that these functions allocate belongs to the program. Those that take no Error return NULL or
 * false when memory runs out. */
#pragma once

#include "program/program.h"
#include "ptx/module.h"

typedef struct {
    Program program; /* first, so that a pointer to either struct converts to the other */
    size_t instantiated_count;
    Bytes lto_ir; /* empty unless the program is an input for link-time optimisation */
    Arena arena;  /* holds everything but the types */
    TypeSet *types;
} OwnedProgram;

/* Makes a program with no code, kernels or globals. */
OwnedProgram *program_create(void);
/* Accepts NULL. */
void program_free(OwnedProgram *owned);

/* Appends the program to `out`, in the form that helpers' replies and the cache hold. */
void program_encode(Writer *out, const OwnedProgram *owned);
/* These keep a copy of the bytes. They also fail if the bytes are malformed. */
OwnedProgram *program_decode(Bytes bytes);
bool program_decode_into(OwnedProgram *empty, Bytes bytes);

/* Parses the program's PTX. The module points into the program. After success the caller frees it
 * with ptx_module_free. */
bool program_read_ptx(const Program *program, PtxModule *module, Error *err);

static inline PtxSymbol ptx_symbol_named(const PtxModule *module, const char *name)
{
    return ptx_find_symbol(module, bytes_of(name));
}

/* Makes a type for a value of which only the size is known: an integer of either sign if one has
 * that size and alignment, and otherwise raw bytes. */
const Type *program_untyped(OwnedProgram *owned, size_t size, size_t align);
/* Makes the type cudaSurfaceObject_t. */
const Type *program_surface(OwnedProgram *owned);
/* Makes an array type. Returns NULL if `element` is NULL. */
const Type *program_array(OwnedProgram *owned, const Type *element, size_t count);

/* Makes a name for a parameter whose own is not known: "#1" for index 0. */
const char *program_parameter_number(OwnedProgram *owned, size_t index);
/* Sets the global's symbol, name and is_hidden. */
bool program_name_global(OwnedProgram *owned, GlobalInfo *global, const char *symbol);

/* Starts a global's initial_hash. Trailing zeros are ignored, since code may leave them implied. */
uint64_t program_hash_initial_bytes(Bytes bytes);

/* An address that is stored within a global's initial value. */
typedef struct {
    uint64_t offset;    /* where in the value it is stored */
    const char *target; /* the symbol that it points into */
    uint64_t addend;    /* how far into the target it points */
    bool is_function;
    uint64_t target_size;
    Bytes target_bytes; /* the target's own initial value */
} InitialAddress;

/* Updates the global's initial_hash, points_to_variables and points_to_code. */
bool program_add_initial_address(OwnedProgram *owned, GlobalInfo *global, InitialAddress address);
