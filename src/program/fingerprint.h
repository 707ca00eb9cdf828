/* Recognises functions and variables across an edit when their symbols cannot be trusted.
 *
 * The compiler numbers lambdas, unnamed types, and local types and static variables that share a
 * name, in the order of the source. Their symbols are "positional": after an edit, the same symbol
 * may belong to something else. They are compared by their code instead. */
#pragma once

#include "ptx/module.h"

/* Whether a part of a mangled symbol mentions a lambda, an unnamed type, or anything that is local
 * to a function. */
bool mangling_is_positional(const char *mangling);

static inline bool symbol_is_positional(const char *symbol)
{
    return starts_with(symbol, "_Z") && mangling_is_positional(symbol + strlen("_Z"));
}

typedef LIST(PtxSymbol) PtxSymbolList;

/* Hashes the code or initial value of `root`, and of everything that it reaches. Line numbers and
 * the names of the module's functions are left out, so edits elsewhere do not change the result.
 * `reached`, unless it is NULL, is an empty list that receives all that was hashed; the caller
 * frees it. Returns false when memory runs out. */
bool ptx_fingerprint(const PtxModule *module, PtxSymbol root, uint64_t *out,
                     PtxSymbolList *reached);
