/* Shared libraries that are loaded at run time. A library is never unloaded, because CUDA's
 * libraries do not survive that. Loading one again is cheap, and any thread may do it. */
#pragma once

#include "base/error.h"

#include <limits.h>
#include <stddef.h>

/* One row of a table that says which function of a library goes into which member of a struct. */
typedef struct {
    const char *symbol;
    size_t offset; /* of the function pointer in the struct */
} OsEntryPoint;

/* Opens the library `name`, a path or a file name to search for, and stores the address of each of
 * the `count` entry points in the struct `functions`. With a count of 0 it only opens the library.
 *
 * Fails with ERROR_UNAVAILABLE if the library cannot be opened or lacks an entry point; the message
 * names the library, and the missing entry point. `functions` may then be partly filled. */
bool os_library_load(const char *name, const OsEntryPoint *entries, size_t count, void *functions,
                     Error *err);

/* Opens the library `name` and returns the path of its file, or NULL if it cannot be opened. The
 * path stays valid for the life of the process. */
const char *os_library_locate(const char *name);

/* Writes the real path of the program or shared library that contains this code into `path`.
 * Returns `path`, or NULL if the system cannot tell. */
const char *os_library_own_path(char path[PATH_MAX]);
