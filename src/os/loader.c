#include "os/loader.h"

#include "os/library.h"

#include <dlfcn.h>
#include <link.h>
#include <stddef.h>

const char *os_loader_locate(const char *name)
{
    Error ignored;
    void *library = os_library_open(name, &ignored);
    struct link_map *map;
    return library && !dlinfo(library, RTLD_DI_LINKMAP, &map) ? map->l_name : NULL;
}
