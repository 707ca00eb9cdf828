/* Plain names are demangled here, so that ordinary kernels need no C++ library. Templates are
 * left to the demangler in libstdc++, which is loaded on first use. */
#include "program/names.h"

#include "os/library.h"
#include "os/thread.h"

static char *(*cxa_demangle)(const char *symbol, char *buffer, size_t *size, int *status);

static void load_demangler(void)
{
    Error ignored;
    const OsEntryPoint entry_point = { "__cxa_demangle", 0 };
    os_library_load("libstdc++.so.6", &entry_point, 1, (void *)&cxa_demangle, &ignored);
}

/* Recognises the namespaces that the compiler generates for names with internal linkage. The
 * prefix alone is not enough, since a user's own name may start with it.
 * generated = ("_INTERNAL_" | "_GLOBAL__N__") (8 * hex digit | number) "_" ... | "_GLOBAL__N_1"
 * Older releases of nvcc write the number. */
static bool is_generated_namespace(const char *scope)
{
    enum { HASH_DIGITS = 8 };
    if (starts_with(scope, "(anonymous namespace)") || starts_with(scope, "_GLOBAL__N_1"))
        return true;
    const char *prefix = starts_with(scope, "_INTERNAL_") ? "_INTERNAL_" : "_GLOBAL__N__";
    if (!starts_with(scope, prefix))
        return false;
    const char *mark = scope + strlen(prefix);
    size_t length = strspn(mark, "0123456789abcdef");
    return length && mark[length] == '_' &&
           (length == HASH_DIGITS || length == strspn(mark, "0123456789"));
}

/* symbol = "_Z" (name | "N" { name } "E") ..., where name = ["L"] length identifier */
static bool read_plain_name(Writer *out, const char *symbol)
{
    const char *c = symbol + strlen("_Z");
    bool is_nested = *c == 'N';
    c += is_nested;
    do {
        c += *c == 'L';
        char *identifier;
        size_t length = isdigit((unsigned char)*c) ? strtoul(c, &identifier, 10) : 0;
        if (!length || strnlen(identifier, length) < length)
            return false;
        c = identifier + length;
        bool is_scope = is_nested && *c != 'E' && *c != 'I';
        if (!is_scope || !is_generated_namespace(identifier))
            writer_format(out, "%s%.*s", out->bytes.count ? "::" : "", (int)length, identifier);
    } while (is_nested && *c != 'E');
    return *c != 'I';
}

/* Removes generated namespaces, and the space in "> >". */
static void tidy(char *text)
{
    char *kept = text;
    for (const char *c = text; *c;) {
        bool starts_word = kept == text || !(isalnum((unsigned char)kept[-1]) || kept[-1] == '_');
        const char *scope_end =
            starts_word && is_generated_namespace(c) ? c + strcspn(c, ":<,") : NULL;
        if (scope_end && starts_with(scope_end, "::"))
            c = scope_end + strlen("::");
        else if (c[0] == ' ' && c[1] == '>')
            c++;
        else
            *kept++ = *c++;
    }
    *kept = '\0';
}

/* Returns text that the caller frees, or NULL if the symbol cannot be demangled. */
static char *demangle(const char *symbol)
{
    static OsOnce loading = OS_ONCE_INIT;
    if (!starts_with(symbol, "_Z"))
        return NULL;
    os_once(&loading, load_demangler);
    int status;
    char *text = cxa_demangle ? cxa_demangle(symbol, NULL, NULL, &status) : NULL;
    if (text)
        tidy(text);
    return text;
}

/* Returns where the final pair of parentheses opens, or the end of the text if there is none. */
static const char *parameter_list(const char *text)
{
    const char *end = text + strlen(text);
    int depth = 0;
    for (const char *c = end; c > text && end[-1] == ')';) {
        c--;
        depth += (*c == ')') - (*c == '(');
        if (!depth)
            return c;
    }
    return end;
}

char *remove_renamed_marks(char *text)
{
    char *kept = text ? strstr(text, RENAMED_MARK) : NULL;
    for (const char *c = kept; c;) {
        c += starts_with(c, RENAMED_MARK) ? strlen(RENAMED_MARK) : 0;
        *kept++ = *c;
        c = *c ? c + 1 : NULL;
    }
    return text;
}

const char *symbol_name(Arena *arena, const char *symbol)
{
    if (!starts_with(symbol, "_Z"))
        return remove_renamed_marks(arena_copy(arena, symbol, strlen(symbol)));
    Writer name = { 0 };
    if (!read_plain_name(&name, symbol)) {
        char *text = demangle(symbol);
        const char *start = text ? text : symbol;
        start += starts_with(start, "void ") ? strlen("void ") : 0;
        writer_free(&name);
        writer_add(&name, bytes_between(start, parameter_list(start)));
        free(text);
    }
    return remove_renamed_marks(writer_finish(&name, arena));
}

const char *symbol_parameters(Arena *arena, const char *symbol)
{
    char *text = demangle(symbol);
    const char *parameters = arena_format(arena, "%s", text ? parameter_list(text) : "");
    free(text);
    return parameters;
}

/* In a symbol, each identifier comes after its length. nvcc's name for the file is the
 * exception: an underscore separates it from its length. */
const char *symbol_lasting_part(Arena *arena, const char *symbol)
{
    const char *file = symbol_is_nvccs_static(symbol) ? symbol + strlen(NVCC_STATIC_PREFIX) : NULL;
    Writer kept = { 0 };
    for (const char *c = symbol, *next; *c; c = next) {
        char *identifier = (char *)c + 1;
        size_t length = isdigit((unsigned char)*c) ? strtoul(c, &identifier, 10) : 0;
        next = identifier + strnlen(identifier, length + (c == file));
        if (!length || (c != file && !is_generated_namespace(identifier)))
            writer_add(&kept, bytes_between(c, next));
    }
    return writer_finish(&kept, arena);
}
