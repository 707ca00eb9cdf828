#include "os/limits.h"

#include "base/util.h"

#include <sys/resource.h>
#include <sys/statvfs.h>

static const struct {
    int resource;
    uint64_t unit;
    const char *description;
} limits[] = {
    { RLIMIT_AS, MIB, "MiB of virtual memory (ulimit -v)" },
    { RLIMIT_DATA, MIB, "MiB of memory for data (ulimit -d)" },
    { RLIMIT_CPU, 1, "s of CPU time (ulimit -t)" },
};

void os_limits_append(Error *err)
{
    for (size_t i = 0; i < COUNT_OF(limits); i++) {
        struct rlimit limit;
        if (!getrlimit(limits[i].resource, &limit) && limit.rlim_cur != RLIM_INFINITY)
            error_append(err, "\n  each process has a limit of %llu %s",
                         (unsigned long long)(limit.rlim_cur / limits[i].unit),
                         limits[i].description);
    }
}

uint64_t os_free_space(const char *folder)
{
    struct statvfs disk;
    return statvfs(folder, &disk) ? 0 : (uint64_t)disk.f_bavail * disk.f_frsize;
}
