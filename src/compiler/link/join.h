/* Joins the PTX of several inputs into one module, for the devices that run PTX. */
#pragma once

#include "compiler/link/symbols.h"

/* Set `symbols`, which must cover every input, and zero the rest. The caller frees `text`, and
 * tests it for failure. */
typedef struct {
    const Symbols *symbols;
    Writer text;
    size_t module_count;
    uint64_t file_count; /* how many .file numbers the modules so far have used */
} Join;

/* A local name that clashes with another input's gets this suffix, with its input's number. */
#define OWN_NAME_SUFFIX "__%zu"

/* Appends one input's module. Call it for the inputs in their order. */
void join_add(Join *join, const Input *input, const PtxModule *module);

/* Returns the module with its clashing names changed, and nothing else, for nvJitLink to link with
 * the other inputs. The text is in the arena; its data is NULL when memory runs out. */
Bytes join_rename(const Symbols *symbols, const Input *input, const PtxModule *module,
                  Arena *arena);
