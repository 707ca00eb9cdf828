#include "os/library.h"

#include "os/file.h"

#include <dlfcn.h>
#include <link.h>
#include <string.h>

#define OPEN_FLAGS (RTLD_LAZY | RTLD_LOCAL)

bool os_library_load(const char *name, const OsEntryPoint *entries, size_t count, void *functions,
                     Error *err)
{
    void *library = dlopen(name, OPEN_FLAGS);
    if (!library)
        return FAIL(err, ERROR_UNAVAILABLE, "%s", dlerror());
    for (size_t i = 0; i < count; i++) {
        void *address = dlsym(library, entries[i].symbol);
        if (!address)
            return FAIL(err, ERROR_UNAVAILABLE, "%s has no function %s", name, entries[i].symbol);
        memcpy((char *)functions + entries[i].offset, &address, sizeof address);
    }
    return true;
}

const char *os_library_locate(const char *name)
{
    void *library = dlopen(name, OPEN_FLAGS);
    struct link_map *map;
    if (!library || dlinfo(library, RTLD_DI_LINKMAP, &map))
        return NULL;
    return map->l_name;
}

const char *os_library_own_path(char path[PATH_MAX])
{
    static const char landmark = 0;
    Dl_info info;
    struct link_map *map;
    if (!dladdr1(&landmark, &info, (void **)&map, RTLD_DL_LINKMAP))
        return NULL;
    /* The dynamic loader gives the main program an empty name. */
    return os_path_real(*map->l_name ? map->l_name : "/proc/self/exe", path);
}
