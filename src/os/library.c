#include "os/library.h"

#include <dlfcn.h>
#include <string.h>

void *os_library_open(const char *name, Error *err)
{
    void *library = dlopen(name, RTLD_LAZY | RTLD_LOCAL);
    if (!library)
        error_set(err, ERROR_UNAVAILABLE, "%s", dlerror());
    return library;
}

bool os_library_find(void *library, const char *name, void *entry)
{
    void *address = dlsym(library, name);
    memcpy(entry, &address, sizeof address);
    return address != NULL;
}
