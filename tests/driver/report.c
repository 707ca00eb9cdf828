/* What tests can observe: files in the folder GPULUA_SIM_DIR, which all processes of a run share.
 * They are always up to date, so they are complete even for a process that is killed. */
#include "simulator.h"

#include "os/ipc.h"

#include <fcntl.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <unistd.h>

enum { RECORD_COUNT = COUNT_LIVE + KIND_COUNT };

/* The file `counters` is an array of these. tests/support/simulator.lua reads it. */
typedef struct {
    char name[24];
    _Atomic uint64_t count;
} Record;

static Record private_records[RECORD_COUNT], *records = private_records;
static const char *folder;

static int open_file(const char *name, int flags)
{
    char path[4096];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    int descriptor = open(path, O_CREAT | O_CLOEXEC | flags, 0666);
    require(descriptor >= 0);
    return descriptor;
}

void report_open(void)
{
#define AS_NAME(id, name) name,
#define AS_LIVE_NAME(id, name) "live_" name,
    static const char *const names[] = { COUNTERS(AS_NAME) OBJECT_KINDS(AS_LIVE_NAME) };
    const char *setting = getenv("GPULUA_SIM_DIR");
    if (!setting)
        return;
    folder = duplicate(setting, strlen(setting) + 1);
    int descriptor = open_file("counters", O_RDWR);
    require(!ftruncate(descriptor, sizeof private_records));
    records = os_ipc_memory_map(descriptor, 0, sizeof private_records, 0);
    require(records);
    close(descriptor);
    for (size_t i = 0; i < RECORD_COUNT; i++)
        memcpy(records[i].name, names[i], strlen(names[i]));
}

uint64_t report_count(Counter counter, int change)
{
    return atomic_fetch_add(&records[counter].count, (uint64_t)change) + (uint64_t)change;
}

static void append_line(const char *file, const char *line)
{
    int descriptor = open_file(file, O_WRONLY | O_APPEND);
    dprintf(descriptor, "%s\n", line);
    close(descriptor);
}

void report_injected_failure(void)
{
    if (folder)
        append_line("injected", call_name());
}

CUresult misuse(CUresult result, const char *format, ...)
{
    char line[512];
    int length = snprintf(line, sizeof line, "%s: ", call_name());
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line + length, sizeof line - (size_t)length, format, arguments);
    va_end(arguments);
    fprintf(stderr, "simulated driver: misuse in %s\n", line);
    if (!folder || getenv("GPULUA_SIM_ABORT"))
        abort();
    append_line("misuse", line);
    return result;
}
