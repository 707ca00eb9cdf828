/* Converts DWARF entries into Types. */
#pragma once

#include "compiler/reflect/dwarf.h"

/* Converts the entry, and every type that it refers to; a NULL entry is void. The types belong
 * to the set. They are remembered in the entries, so every call for one Dwarf must pass the same
 * set. Fails if memory runs out, or if the type nests more than TYPE_MAX_DEPTH deep. */
bool dwarf_type(TypeSet *set, Die *die, const Type **out, Error *err);

/* If the entry is one of CUDA's own structs, such as __half or float4, returns the built-in type
 * for it. Otherwise returns NULL. */
const Type *dwarf_builtin(const Die *die);
