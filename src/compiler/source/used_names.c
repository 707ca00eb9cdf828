#include "compiler/source/used_names.h"

#include "base/hash.h"
#include "compiler/source/patterns.h"
#include "compiler/source/scanner.h"
#include "program/names.h"

#include <stdio.h>

#define USED_FOLDER "used/"

static const char *const group_files[GROUP_HEADER_COUNT] = {
    "prelude", "maths", "host", "floats", "complex", "driver", "thrust", "torch",
};

typedef struct UsedName {
    UseSign sign;
    const char *name;
    bool is_dropped; /* the source declares it itself, or this libcu++ lacks it */
    UT_hash_handle hh;
} UsedName;

static const LibraryNames *row_of(const UsedNames *used, const UsedName *name)
{
    return name->is_dropped
               ? NULL
               : library_names_find(name->sign, bytes_of(name->name), used->uses_libcudacxx);
}

/* Returns the name's entry, which it adds if the name is new. Returns NULL if the name is not a
 * library's, or memory runs out. */
static UsedName *note(UsedNames *used, UseSign sign, Bytes name)
{
    char key[64] = { (char)sign };
    if (name.size >= sizeof key - 1)
        return NULL;
    memcpy(key + 1, name.data, name.size);
    UsedName *entry;
    HASH_FIND(hh, used->names, key, name.size + 1, entry);
    if (entry)
        return entry;
    /* The other words are remembered too, since that is quicker than searching the rows again. */
    HASH_FIND(hh, used->other_words, key, name.size + 1, entry);
    if (entry)
        return NULL;
    bool is_known = library_names_find(sign, name, false) != NULL;
    UsedName **table = is_known ? &used->names : &used->other_words;
    const char *kept = arena_copy(&used->arena, key, name.size + 1);
    entry = kept ? arena_alloc(&used->arena, 1, sizeof *entry) : NULL;
    if (entry) {
        *entry = (UsedName){ .sign = sign, .name = kept + 1 };
        HASH_ADD_KEYPTR(hh, *table, kept, name.size + 1, entry);
    }
    used->out_of_memory |= !entry || !HASH_ADDED(entry);
    return is_known && !used->out_of_memory ? entry : NULL;
}

static void drop(UsedNames *used, UseSign sign, Bytes name)
{
    UsedName *entry = note(used, sign, name);
    if (entry)
        entry->is_dropped = true;
}

static bool has_origin(const UsedNames *used, NameOrigin origin)
{
    for (const UsedName *name = used->names; name; name = name->hh.next) {
        const LibraryNames *row = row_of(used, name);
        if (row && row->origin == origin)
            return true;
    }
    return false;
}

/* block = "{" { ("struct" | "class") name ["<"] | name ("(" | "=") | tokens } "}"
 * Sources that were written for bare NVRTC declare parts of std themselves. A "<" shows that they
 * only specialise one. */
static void read_std_block(UsedNames *used, Scanner scanner)
{
    Bytes before = bytes_of("");
    for (long depth = 0; scanner.token.size; before = scanner.token, scanner_advance(&scanner)) {
        depth += scanner_at(&scanner, "{") - scanner_at(&scanner, "}");
        if (depth <= 0)
            return;
        if (depth > 1 || bytes_are(before, "::"))
            continue;
        bool is_class = bytes_are(before, "struct") || bytes_are(before, "class");
        if (is_class && scanner_next_is(&scanner, "<"))
            note(used, SIGN_STD, scanner.token);
        else if (is_class || scanner_next_is(&scanner, "(") || scanner_next_is(&scanner, "="))
            drop(used, SIGN_STD, scanner.token);
    }
}

/* use = ("std" | "thrust") "::" name | "namespace" ("std" | "thrust") (";" | block) */
static void read_namespace(UsedNames *used, Scanner scanner, Bytes before, bool is_trusted)
{
    bool is_std = scanner_at(&scanner, "std"), is_directive = bytes_are(before, "namespace");
    scanner_advance(&scanner);
    if (is_directive && scanner_at(&scanner, ";")) {
        *(is_std ? &used->opens_std : &used->opens_thrust) = true;
    } else if (!is_trusted) {
        used->uses_std = true;
    } else if (is_directive && is_std) {
        read_std_block(used, scanner);
    } else if (scanner_at(&scanner, "::")) {
        scanner_advance(&scanner);
        /* This directive is common in host code, and the shim has an empty std::chrono for it. */
        if (!(is_directive && scanner_at(&scanner, "chrono")))
            note(used, is_std ? SIGN_STD : SIGN_THRUST, scanner.token);
    }
}

/* Takes a scanner at the operand of an #include. */
static void read_include(UsedNames *used, const CompileRequest *request, Scanner *scanner)
{
    if (!scanner_take_header_name(scanner)) {
        used->uses_toolkit = true;
        return;
    }
    Bytes name = { scanner->token.data + 1, scanner->token.size - 2 };
    bool is_users = false;
    for (size_t i = 0; !used->uses_toolkit && !is_users && i < request->header_count; i++)
        is_users = bytes_are(name, request->headers[i].name);
    used->has_library |= bytes_start_with(name, STD_SHIM_FOLDER "libraries/");
    used->uses_toolkit |= (!is_users && !bytes_start_with(name, STD_SHIM_FOLDER)) ||
                          bytes_start_with(name, STD_SHIM_FOLDER "cub/");
}

static void note_system_macro(UsedNames *used, Bytes name)
{
    if (!used->uses_system_macros)
        used->uses_system_macros = std_shim_defines("internal/system.h", name);
}

/* Whether a macro replaces this maths function. That must be left out if the source undefines it.
 */
static bool is_renamed(Bytes name)
{
    const LibraryNames *row = library_names_find(SIGN_WORD, name, false);
    return row && strstr(row->declaration, RENAMED_MARK);
}

/* Unless the text is trusted, its qualified names are left for errors to show. So are the names of
 * the CUDA runtime in macros and in headers, where most of them are the host's. */
static void read_text(UsedNames *used, const CompileRequest *request, const char *text,
                      bool is_trusted)
{
    Bytes before = bytes_of(""), before_that = before, directive = before;
    for (Scanner scanner = scanner_start(text); scanner.token.size; scanner_advance(&scanner)) {
        if (scanner.starts_line)
            directive = scanner.starts_directive ? scanner.token : bytes_of("");
        else if (bytes_are(directive, "#"))
            directive = scanner.token;
        bool is_in_cuda = bytes_are(before, "::") && bytes_are(before_that, "cuda");
        if (before.data == directive.data && bytes_are(directive, "include"))
            read_include(used, request, &scanner);
        else if (bytes_are(before, "undef") && is_renamed(scanner.token))
            drop(used, SIGN_WORD, scanner.token);
        else if (!is_in_cuda && (scanner_at(&scanner, "std") || scanner_at(&scanner, "thrust")))
            read_namespace(used, scanner, before, is_trusted);
        else if (scanner_at_identifier(&scanner))
            note(used, SIGN_WORD, scanner.token);
        /* A condition takes a missing macro for 0, so no error would show it. The macro may also
         * reach the condition from the body of another. */
        bool is_in_body = bytes_are(directive, "define") && before.data != directive.data;
        if (directive.size && scanner_at_identifier(&scanner) &&
            (is_in_body || patterns_match("if* elif*", directive)))
            note_system_macro(used, scanner.token);
        bool is_certain =
            directive.size ? !bytes_are(directive, "define") : text == request->source.data;
        used->uses_toolkit |= starts_with(scanner.token.data, "<<<") ||
                              (is_certain && bytes_start_with(scanner.token, "cuda"));
        before_that = before;
        before = scanner.token;
    }
}

/* Code that is written for NVRTC as well as for nvcc uses std where NVRTC does not look. */
static bool knows_nvrtc(Bytes text)
{
    return bytes_find(text, "__CUDACC_RTC__") != NULL;
}

void used_names_read(UsedNames *used, const CompileRequest *request, Bytes preamble,
                     const char *type_name)
{
    bool are_headers_trusted = true;
    for (size_t i = 0; are_headers_trusted && i < request->header_count; i++)
        are_headers_trusted = !knows_nvrtc(request->headers[i].text);
    for (size_t i = 0; i < request->header_count; i++)
        read_text(used, request, request->headers[i].text.data, are_headers_trusted);
    read_text(used, request, request->source.data, !knows_nvrtc(request->source));
    read_text(used, request, preamble.data, true);
    for (size_t i = 0; i < request->instantiation_count; i++)
        read_text(used, request, request->instantiations[i], true);
    if (type_name)
        read_text(used, request, type_name, true);
}

/* Advances past the next occurrence of the words, and sets *name to the token after them. Returns
 * false if there is none. */
static bool next_error(const char **log, const char *words, Bytes *name)
{
    const char *found = strstr(*log, words);
    if (!found)
        return false;
    *log = found + strlen(words);
    *name = scanner_start(*log + (starts_with(*log, "std::") ? strlen("std::") : 0)).token;
    return true;
}

/* A macro that pastes a renamed function's name into a longer one, as Eigen's do to make
 * scalar_pow_op, pastes the mark too. If this missing name may be one, defines a macro that takes
 * the mark out again. */
static void note_pasted(UsedNames *used, Bytes missing)
{
    for (const UsedName *name = used->names; name; name = name->hh.next) {
        const char *part = bytes_find(missing, name->name);
        if (!part || bytes_are(missing, name->name) || !is_renamed(bytes_of(name->name)))
            continue;
        char line[512];
        int length =
            snprintf(line, sizeof line, "#define %.*s" RENAMED_MARK "%.*s %.*s\n",
                     (int)(part - missing.data), missing.data, (int)(bytes_end(missing) - part),
                     part, (int)missing.size, missing.data);
        if (length < (int)sizeof line && !bytes_find(writer_bytes(&used->pasted_names), line))
            writer_add_text(&used->pasted_names, line);
    }
    used->out_of_memory |= used->pasted_names.failed;
}

static void note_unqualified(UsedNames *used, Bytes name)
{
    note_pasted(used, name);
    note_system_macro(used, name);
    note(used, SIGN_ERROR, name);
    note(used, SIGN_WORD, name);
    if (used->opens_std)
        note(used, SIGN_STD, name);
    if (used->opens_thrust)
        note(used, SIGN_THRUST, name);
}

static void note_missing(UsedNames *used, const char *log)
{
    static const char *const unqualified[] = { "error: identifier \"",
                                               "instance of overloaded function \"" };
    Bytes name;
    for (size_t i = 0; i < COUNT_OF(unqualified); i++)
        for (const char *rest = log; next_error(&rest, unqualified[i], &name);)
            note_unqualified(used, name);
    for (const char *rest = log; next_error(&rest, "error: ", &name);)
        if (starts_with(bytes_end(name), " is not a template"))
            note_unqualified(used, name);
    for (const char *rest = log; next_error(&rest, "\"std\" has no member \"", &name);)
        note(used, SIGN_STD, name);
    for (const char *rest = log; next_error(&rest, "has no member \"", &name);)
        note_pasted(used, name);
    /* A specialisation of a template that nothing has declared. The source's line follows. */
    for (const char *rest = log; next_error(&rest, "of a primary template\n  struct", &name);)
        note(used, SIGN_STD, name);
    for (const char *rest = log; next_error(&rest, "\"thrust\" has no member \"", &name);)
        note(used, SIGN_THRUST, name);
}

/* Returns whether a generated header named anything that this release of libcu++ lacks. */
static bool drop_absent(UsedNames *used, const char *log)
{
    bool has_dropped = false;
    for (UsedName *name = used->names; name; name = name->hh.next) {
        char echo[128];
        snprintf(echo, sizeof echo, "::cuda::std::%s; }", name->name);
        const LibraryNames *row = row_of(used, name);
        if (row && row->origin == FROM_LIBCUDACXX && strstr(log, echo)) {
            name->is_dropped = true;
            has_dropped = true;
        }
    }
    return has_dropped;
}

bool used_names_revise(UsedNames *used, const char *log)
{
    unsigned count = HASH_COUNT(used->names);
    size_t pasted_size = used->pasted_names.bytes.count;
    bool had_system_macros = used->uses_system_macros;
    bool has_dropped = drop_absent(used, log);
    note_missing(used, log);
    if (has_dropped || used->pasted_names.bytes.count > pasted_size ||
        HASH_COUNT(used->names) > count || used->uses_system_macros != had_system_macros)
        return true;
    /* The shims of std::array and std::pair have only the commonest members. */
    bool may_need_more = has_origin(used, FROM_SHIMS_IF_ALONE);
    used->uses_libcudacxx |= may_need_more;
    return may_need_more;
}

static bool calls_for_toolkit(const UsedNames *used, const LibraryNames *row)
{
    if (row->group == GROUP_RUNTIME || row->group == GROUP_THRUST)
        return true;
    bool has_toolkit_header = *row->headers && !starts_with(row->headers, STD_SHIM_FOLDER);
    return has_toolkit_header && (row->sign != SIGN_WORD || used->has_library);
}

void used_names_settle(UsedNames *used)
{
    used->uses_libcudacxx |= has_origin(used, FROM_LIBCUDACXX);
    for (const UsedName *name = used->names; name; name = name->hh.next) {
        const LibraryNames *row = row_of(used, name);
        used->uses_std |= !row || row->group == GROUP_PRELUDE || row->group == GROUP_TORCH;
        used->uses_maths |= row && row->group == GROUP_MATHS;
        used->uses_int64 |= row && row->group == GROUP_INT64;
        used->uses_promotions |= row && row->group == GROUP_PROMOTIONS;
        used->uses_fast_integers |= row && row->group == GROUP_FAST_INTEGERS;
        used->uses_toolkit |= row && calls_for_toolkit(used, row);
    }
    used->uses_toolkit |= used->uses_libcudacxx;
    used->uses_std |= used->uses_toolkit || used->opens_std;
    /* Beside the toolkit's headers they cost little, and a precompiled header outlasts more edits.
     */
    used->uses_promotions |= used->uses_toolkit;
}

/* With `shims`, writes the includes of the row's shims, and otherwise those of the toolkit's
 * headers. Each is written once, so that few edits change the text and spoil a precompiled header.
 */
static void write_includes(Writer *out, const LibraryNames *row, bool shims)
{
    for (const char *rest = row->headers; *rest; rest += *rest == ' ') {
        int length = (int)strcspn(rest, " ");
        char lines[256];
        snprintf(lines, sizeof lines, "#if __has_include(<%.*s>)\n#include <%.*s>\n#endif\n",
                 length, rest, length, rest);
        if (starts_with(rest, STD_SHIM_FOLDER) == shims && !bytes_find(writer_bytes(out), lines))
            writer_add_text(out, lines);
        rest += length;
    }
}

static void write_declaration(Writer *out, const LibraryNames *row, const char *name)
{
    for (const char *c = row->declaration; *c; c++)
        writer_add(out, *c == '@' ? bytes_of(name) : (Bytes){ c, 1 });
    writer_add_text(out, *row->declaration ? "\n" : "");
}

/* A using-declaration takes only the overloads that precede it, so the includes come first. */
static const char *write_group(const UsedNames *used, NameGroup group, Arena *arena)
{
    Writer text = { 0 }, shims = { 0 }, declarations = { 0 };
    writer_format(&text, "#pragma once\n#line 1 \"" BUILT_IN_MARK "/" USED_FOLDER "%s\"\n",
                  group_files[group]);
    for (const UsedName *name = used->names; name; name = name->hh.next) {
        const LibraryNames *row = row_of(used, name);
        if (!row || row->group != group)
            continue;
        write_includes(&text, row, false);
        write_includes(&shims, row, true);
        write_declaration(&declarations, row, name->name);
    }
    writer_add_text(&text, "#undef __GPULUA_INSIDE_LIBCUDACXX\n");
    writer_add(&text, writer_bytes(&shims));
    writer_add(&text, writer_bytes(&declarations));
    if (group == GROUP_MATHS)
        writer_add(&text, writer_bytes(&used->pasted_names));
    text.failed |= shims.failed || declarations.failed;
    writer_free(&shims);
    writer_free(&declarations);
    return writer_finish(&text, arena);
}

bool used_names_list(const UsedNames *used, SourceHeaders *list, Arena *arena)
{
    for (NameGroup group = 0; group < GROUP_HEADER_COUNT; group++) {
        const char *name =
            arena_format(arena, STD_SHIM_FOLDER USED_FOLDER "%s", group_files[group]);
        const char *text = write_group(used, group, arena);
        if (!name || !text || !LIST_PUSH(*list, (SourceHeader){ name, bytes_of(text) }))
            return false;
    }
    return !used->out_of_memory;
}

void used_names_free(UsedNames *used)
{
    HASH_CLEAR(hh, used->names);
    HASH_CLEAR(hh, used->other_words);
    writer_free(&used->pasted_names);
    arena_free(&used->arena);
}
