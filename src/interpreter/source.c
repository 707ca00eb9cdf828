#include "interpreter/source.h"

#include "interpreter/debug_info.h"
#include "os/file.h"
#include "program/names.h"

#include <ctype.h>
#include <limits.h>
#include <stdio.h>

/* A toolkit can be installed anywhere, so it is recognised by a header that it always contains. */
bool source_is_in_toolkit(const char *path)
{
    static const char *const landmarks[] = { "cuda_fp16.h", "cuda/std/version", "curand_kernel.h" };
    /* Headers that are built into NVRTC, or into gpulua, are in no folder. */
    if (strstr(path, "__nv_nvrtc_builtin_header.h") || strstr(path, "<gpulua>"))
        return true;
    for (const char *end = path; (end = strchr(end, '/')) != NULL; end++) {
        for (size_t i = 0; i < COUNT_OF(landmarks); i++) {
            char landmark[PATH_MAX];
            snprintf(landmark, sizeof landmark, "%.*s/%s", (int)(end - path), path, landmarks[i]);
            if (os_file_stamp(landmark).kind == OS_FILE)
                return true;
        }
    }
    return false;
}

void source_append_site(Error *err, const MachineKernel *kernel, uint32_t site)
{
    Site at = kernel->sites.items[site];
    if (at.path)
        error_append(err, " at %s:%u", at.path, at.line);
    else if (at.ptx)
        error_append(err, " at PTX line %zu", ptx_line_of(&kernel->code->module, at.ptx));
}

/* A function's variable is mangled as _ZZ, the function, E, the name, and an optional suffix. */
Bytes source_static_name(const char *symbol)
{
    for (const char *end = symbol;
         symbol_is_function_static(symbol) && (end = strchr(end, 'E')) != NULL; end++) {
        char *name;
        size_t length = isdigit((unsigned char)end[1]) ? strtoul(end + 1, &name, 10) : 0;
        if (!length || strnlen(name, length) < length)
            continue;
        const char *rest = name + length;
        if (!*rest || (*rest == '_' && !rest[strspn(rest, "_0123456789")]))
            return (Bytes){ name, length };
    }
    return bytes_of("");
}

void source_append_name(Error *err, const char *symbol)
{
    Bytes own = source_static_name(symbol);
    if (own.size) {
        error_append(err, "'%.*s'", (int)own.size, own.data);
        return;
    }
    Arena arena = { 0 };
    const char *name = symbol_name(&arena, symbol);
    error_append(err, "'%s'", name ? name : symbol);
    arena_free(&arena);
}

bool source_is_depot(const PtxVariable *variable)
{
    return variable->space == PTX_LOCAL && starts_with(variable->name, "__local_depot");
}

const char *source_local_name(const MachineCode *code, LocalObject local)
{
    if (!source_is_depot(local.variable))
        return local.variable->space == PTX_LOCAL ? local.variable->name : NULL;
    DebugVariable found = debug_variable_in_depot(code, local.function, local.offset);
    return found.offset ? NULL : found.name;
}
