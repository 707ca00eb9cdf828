#include "cli/repl/libedit.h"

#include "os/library.h"

Libedit libedit;

static bool find(void *library, const char *name, void *entry, Error *err)
{
    return os_library_find(library, name, entry) ||
           FAIL(err, ERROR_UNAVAILABLE, "libedit has no %s", name);
}

/* The first name is Debian's, and the second everyone else's. */
bool libedit_load(Error *err)
{
    void *library = os_library_open("libedit.so.2", err);
    if (!library)
        library = os_library_open("libedit.so.0", err);
#define AND_FIND(name) &&find(library, #name, (void *)&libedit.name, err)
    return library LIBEDIT_FUNCTIONS(AND_FIND);
}
