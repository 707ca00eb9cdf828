#include "interpreter/source.h"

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
static bool append_function_variable(Error *err, const char *mangled)
{
    for (const char *end = mangled; (end = strchr(end, 'E')) != NULL; end++) {
        char *name;
        size_t length = isdigit((unsigned char)end[1]) ? strtoul(end + 1, &name, 10) : 0;
        if (!length || strnlen(name, length) < length)
            continue;
        const char *rest = name + length;
        if (!*rest || (*rest == '_' && !rest[strspn(rest, "_0123456789")])) {
            error_append(err, "'%.*s'", (int)length, name);
            return true;
        }
    }
    return false;
}

void source_append_name(Error *err, const char *symbol)
{
    if (symbol_is_function_static(symbol) && append_function_variable(err, symbol))
        return;
    Arena arena = { 0 };
    const char *name = symbol_name(&arena, symbol);
    error_append(err, "'%s'", name ? name : symbol);
    arena_free(&arena);
}

bool source_is_depot(const PtxVariable *variable)
{
    return variable->space == PTX_LOCAL && starts_with(variable->name, "__local_depot");
}

/* Reads the next byte of a section. Returns 0 if the next item is not a byte. */
static unsigned next_byte(PtxLexer *lexer)
{
    if (!ptx_accept(lexer, ".b8") && !ptx_accept(lexer, ","))
        return 0;
    unsigned byte = (uint8_t)lexer->token.value;
    ptx_advance(lexer);
    return byte;
}

/* In DWARF, a local variable's location is the depot's address plus a constant, and its name
 * follows. The lexer must be just past the depot's name. */
static bool read_name_at(PtxLexer *lexer, uint32_t wanted_offset, char *name, size_t capacity)
{
    enum { DW_OP_PLUS_UCONST = 0x23, MORE = 0x80 };
    if (next_byte(lexer) != DW_OP_PLUS_UCONST)
        return false;
    uint64_t offset = 0;
    for (unsigned shift = 0, byte = MORE; byte & MORE && shift < 32; shift += 7) {
        byte = next_byte(lexer);
        offset |= (uint64_t)(byte % MORE) << shift;
    }
    if (offset != wanted_offset)
        return false;
    size_t length = 0;
    unsigned byte = next_byte(lexer);
    for (; length + 1 < capacity && (isalnum((int)byte) || byte == '_'); byte = next_byte(lexer))
        name[length++] = (char)byte;
    name[length] = '\0';
    return length && !byte;
}

bool source_local_name(const PtxModule *module, LocalObject local, char *name, size_t capacity)
{
    if (!source_is_depot(local.variable))
        return local.variable->space == PTX_LOCAL &&
               snprintf(name, capacity, "%s", local.variable->name) > 0;
    for (size_t i = 0; i < module->sections.count; i++) {
        if (strcmp(module->sections.items[i].name, ".debug_info") != 0)
            continue;
        for (PtxLexer lexer = ptx_lexer(module->sections.items[i].text);
             lexer.token.kind != PTX_TOKEN_END;) {
            if (!ptx_accept(&lexer, local.variable->name))
                ptx_advance(&lexer);
            else if (read_name_at(&lexer, local.offset, name, capacity))
                return true;
        }
    }
    return false;
}
