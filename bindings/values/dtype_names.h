/* The C interface spells a dtype as a name. A struct's name means nothing without its definition,
 * so a state keeps each such dtype whose name it has given to the host. */
#pragma once

#include "base/error.h"
#include "types/type.h"

/* The head of a list, which is NULL when it is empty. */
typedef struct DtypeName DtypeName;

/* Returns a name that lasts as long as the list, or NULL if memory runs out. */
const char *dtype_names_add(DtypeName **names, const Type *dtype);

/* Finds a built-in dtype or one that was added. Where several structs have one name, only the very
 * pointer that dtype_names_add returned tells them apart, and a copy of the text is refused. */
bool dtype_names_find(const DtypeName *names, const char *name, const Type **out, Error *err);

void dtype_names_free(DtypeName **names);
