#include "os/host.h"

#include "base/util.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <sys/statvfs.h>
#include <time.h>
#include <unistd.h>

/* Copies what follows the key, and any colon, on the first line that starts with the key. */
static void read_field(const char *path, const char *key, char *value, size_t size)
{
    value[0] = '\0';
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return;
    char text[4 * KIB]; /* every field that is asked for lies near the start */
    ssize_t length = read(file, text, sizeof text - 1);
    close(file);
    text[MAX(length, 0)] = '\0';
    for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
        if (starts_with(line, key)) {
            snprintf(value, size, "%s", line + strlen(key) + strspn(line + strlen(key), " \t:"));
            return;
        }
    }
}

static uint64_t read_number(const char *path, const char *key)
{
    char text[32];
    read_field(path, key, text, sizeof text);
    return strtoull(text, NULL, 10);
}

static uint64_t configured(int name)
{
    long value = sysconf(name);
    return value > 0 ? (uint64_t)value : 0;
}

static uint64_t memory_size(void)
{
    uint64_t physical = configured(_SC_PHYS_PAGES) * configured(_SC_PAGESIZE);
    uint64_t container = read_number("/sys/fs/cgroup/memory.max", "");
    return container ? MIN(container, physical) : physical;
}

static uint32_t vector_bytes(void)
{
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx2"))
        return 32;
#endif
    return 16;
}

void os_describe_host(OsHost *host)
{
    struct timespec resolution = { 0 };
    clock_getres(CLOCK_MONOTONIC, &resolution);
    uint64_t kilohertz = read_number("/sys/devices/system/cpu/cpu0/cpufreq/cpuinfo_max_freq", "");
    uint64_t level3 = configured(_SC_LEVEL3_CACHE_SIZE);
    *host = (OsHost){
        .megahertz =
            (uint32_t)(kilohertz ? kilohertz / 1000 : read_number("/proc/cpuinfo", "cpu MHz")),
        .vector_bytes = vector_bytes(),
        .cache_line = (uint32_t)configured(_SC_LEVEL1_DCACHE_LINESIZE),
        .timer_nanoseconds = (uint32_t)resolution.tv_nsec,
        .cache_size = level3 ? level3 : configured(_SC_LEVEL2_CACHE_SIZE),
        .memory_size = memory_size(),
    };
    read_field("/proc/cpuinfo", "model name", host->model, sizeof host->model);
    read_field("/proc/cpuinfo", "vendor_id", host->vendor, sizeof host->vendor);
}

uint64_t os_available_memory(void)
{
    uint64_t available = read_number("/proc/meminfo", "MemAvailable") * KIB, total = memory_size();
    return MIN(available, total);
}

uint64_t os_random_bits(void)
{
    uint64_t bits = 0;
    TEMP_FAILURE_RETRY(getrandom(&bits, sizeof bits, 0));
    return bits;
}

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
