/* Joins the PTX of several inputs into one module, for the devices that run PTX. */
#ifndef GPULUA_COMPILER_LINK_JOIN_H
#define GPULUA_COMPILER_LINK_JOIN_H

#include "compiler/link/symbols.h"

/* All zeros, but for the symbols, is empty. */
typedef struct {
    const Symbols *symbols;
    Writer text;
    size_t module_count;
    uint64_t file_count; /* the numbers that line info has used up */
} Join;

/* An input's own names that another input has too end in this, with the input's number. */
#define OWN_NAME_SUFFIX "__%zu"

void join_add(Join *join, const Input *input, const PtxModule *module);

/* Adds the module with those names changed, and nothing else: alone, it is ready for a linker. */
void join_add_renamed(Join *join, const Input *input, const PtxModule *module);

#endif
