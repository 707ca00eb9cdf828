/* Describes a source's kernels and globals with their C types and parameter names.
 *
 * These come from the DWARF in a second compile of the source, with -G and only as far as PTX.
 * Demangling the symbols would give nothing for extern "C" kernels. Compiling -G as far as a
 * cubin, for libdw to read, is slower, and ptxas refuses some valid sources. With -dopt=on the
 * types are lost. */
#pragma once

#include "compiler/reflect/dwarf.h"
#include "program/describe.h"
#include "toolkit/toolkit.h"

/* The result of that compile. It borrows everything that it points to. */
typedef struct {
    const PtxModule *module;
    const Dwarf *dwarf;
    const Toolkit *toolkit;
    const char *source_path; /* absolute, or NULL; it is the user's even in a toolkit folder */
    const char *const *instantiated; /* symbols that count as the user's, wherever declared */
    size_t instantiated_count;
} DebugInfo;

/* Returns the DWARF entry of a kernel or global that is the user's own, and NULL for any other
 * symbol. Headers such as CUB's bring in about a thousand globals that users must not see. */
Die *signatures_user_entry(const DebugInfo *info, const char *symbol);

/* Sets the program's kernels, globals and `prints`. The program then points to nothing in
 * `info`. Fails if memory runs out, or if a type nests too deeply. */
bool signatures_read(OwnedProgram *owned, const DebugInfo *info, Error *err);
