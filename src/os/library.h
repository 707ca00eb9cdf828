/* Shared libraries loaded at run time. They are never unloaded: CUDA's do not survive it. */
#ifndef GPULUA_OS_LIBRARY_H
#define GPULUA_OS_LIBRARY_H

#include "base/error.h"

/* NULL, with the loader's words in err, if it cannot be loaded. */
void *os_library_open(const char *name, Error *err);

/* Stores the function's address, or NULL, in the function pointer at `entry`. */
bool os_library_find(void *library, const char *name, void *entry);

#endif
