/* The symbol table of a link: which input defines each name, and which inputs use it.
 *
 * Checking the symbols ourselves gives the same errors on every device. It is also necessary,
 * because nvJitLink only prints a message about a duplicate, and carries on. */
#pragma once

#include "compiler/link/task.h"
#include "program/cubin.h"
#include "ptx/module.h"

/* A zeroed table is empty. It borrows the names and the inputs, which must lie in one array. */
typedef struct {
    struct LinkSymbol *table;
    Arena arena;
} Symbols;

/* These add an input's symbols. They fail with ERROR_COMPILE for a second definition of a name, and
 * for a declaration whose size differs from the definition's. */
bool symbols_add_ptx(Symbols *symbols, const Input *input, const PtxModule *module, Error *err);
bool symbols_add_cubin(Symbols *symbols, const Input *input, Bytes cubin, Error *err);
void symbols_free(Symbols *symbols);

/* Fails with ERROR_COMPILE if a name is used, and neither an input nor CUDA defines it. */
bool symbols_check_resolved(const Symbols *symbols, Error *err);
/* Makes the same check of one module that is linked with nothing. */
bool symbols_check_alone(const PtxModule *module, Error *err);

/* The device runtime is the library through which kernels launch kernels. Returns an input that
 * calls it, or NULL. Sets *is_missing if there is one, and no input provides the library. */
const Input *symbols_runtime_user(const Symbols *symbols, bool *is_missing);

/* Whether `user` imports anything that `definer` defines. */
bool symbols_connect(const Symbols *symbols, const Input *user, const Input *definer);

/* How a name stands in one input of the link. */
typedef struct {
    bool exists;            /* in any input */
    bool is_local;          /* to this input, as a static variable is */
    bool is_clashing_local; /* it is local, and another input has the same name */
    bool is_overridden;     /* this input's definition is weak, and the link uses another's */
    bool is_known_before;   /* an earlier input declares or defines it, other than as a local */
    Linkage linkage;        /* of the definition that the inputs share; LINKAGE_IMPORTED if none */
} SymbolStatus;

SymbolStatus symbols_status(const Symbols *symbols, const Input *input, const char *name);

/* If a log from NVIDIA's tools reports an unresolved or duplicate symbol, sets `err` to our own
 * message for that and returns true. Otherwise leaves `err` alone. */
bool symbols_explain_log(const char *log, Error *err);
