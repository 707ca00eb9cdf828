#include "compiler/stand_ins.h"

#include "base/embedded.h"
#include "compiler/buffer.h"

extern const EmbeddedFile stand_in_files[];

/* Names that another file serves. */
static const struct {
    const char *file;
    const char *names[48];
} aliases[] = {
    { "cassert", { "assert.h" } },
    { "cfloat", { "float.h" } },
    { "climits", { "limits.h" } },
    { "cmath", { "math.h" } },
    { "cstddef", { "stddef.h", "stdbool.h", "stdarg.h", "cstdarg", "initializer_list", "new" } },
    { "cstdint", { "stdint.h", "inttypes.h", "cinttypes" } },
    { "cstdio", { "stdio.h" } },
    { "cstdlib", { "stdlib.h" } },
    { "cstring", { "string.h", "memory.h" } },
    { "gpulua/host.h",
      { "cctype",
        "cerrno",
        "chrono",
        "ctime",
        "ctype.h",
        "errno.h",
        "exception",
        "filesystem",
        "fstream",
        "functional",
        "iomanip",
        "iostream",
        "iterator",
        "list",
        "malloc.h",
        "map",
        "memory",
        "mutex",
        "numeric",
        "omp.h",
        "random",
        "set",
        "sstream",
        "stdexcept",
        "string",
        "thread",
        "time.h",
        "sys/time.h",
        "sys/types.h",
        "unistd.h",
        "vector",
        "queue",
        "cuda_runtime.h",
        "unordered_map",
        "cuda_runtime_api.h",
        "device_launch_parameters.h",
        "device_functions.h",
        "cuda_profiler_api.h" } },
};

static const EmbeddedFile *find(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(aliases); i++)
        for (const char *const *alias = aliases[i].names; *alias; alias++)
            if (!strcmp(name, *alias))
                return embedded_find(stand_in_files, aliases[i].file);
    return embedded_find(stand_in_files, name);
}

bool stand_in_exists(const char *name)
{
    return find(name) != NULL;
}

static bool add(SourceHeader *headers, size_t *count, const char *name, const char *text)
{
    if (text)
        headers[(*count)++] = (SourceHeader){ name, bytes_of(text) };
    return text != NULL;
}

bool stand_ins_list(Arena *arena, const SourceHeader **headers, size_t *count)
{
    size_t room = COUNT_OF(aliases) * COUNT_OF(aliases[0].names);
    for (const EmbeddedFile *file = stand_in_files; file->name; file++)
        room++;
    SourceHeader *list = arena_alloc(arena, room, sizeof *list);
    *headers = list;
    *count = 0;

    bool ok = list != NULL;
    for (const EmbeddedFile *file = stand_in_files; ok && file->name; file++)
        ok = add(
            list, count, file->name,
            arena_format(arena, "#line 1 \"" BUILT_IN_MARK "/%s\"\n%s", file->name, file->text));
    for (size_t i = 0; i < COUNT_OF(aliases); i++)
        for (const char *const *alias = aliases[i].names; ok && *alias; alias++)
            ok = add(list, count, *alias, arena_format(arena, "#include <%s>\n", aliases[i].file));
    return ok;
}
