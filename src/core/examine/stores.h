/* Names what a traced thread stored in shared and global memory, as the kernel's source would. */
#pragma once

#include "core/examine/replica.h"

typedef struct {
    size_t step;
    const char *name; /* "tile[100]", "bodies[7].mass" */
    const Type *type;
    size_t value; /* the offset of its bytes in ThreadTrace.values */
} NamedStore;

typedef struct {
    LIST(NamedStore) list; /* in order; a vector's store may have several items */
    Arena names;
} NamedStores;

/* Fills in a zeroed *out, which the caller frees even after a failure. The replica owns the types.
 */
bool stores_name(Replica *replica, const ThreadTrace *trace, NamedStores *out, Error *err);
void named_stores_free(NamedStores *stores);
