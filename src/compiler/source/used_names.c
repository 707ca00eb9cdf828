#include "compiler/source/used_names.h"

#include "base/hash.h"
#include "compiler/source/scanner.h"

#include <stdio.h>

#define USED_FOLDER "used/"

static const char *const group_files[GROUP_COUNT] = { "prelude", "host", "floats", "thrust" };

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
    if (entry || !library_names_find(sign, name, false))
        return entry;
    const char *kept = arena_copy(&used->arena, key, name.size + 1);
    entry = kept ? arena_alloc(&used->arena, 1, sizeof *entry) : NULL;
    if (entry) {
        *entry = (UsedName){ .sign = sign, .name = kept + 1 };
        HASH_ADD_KEYPTR(hh, used->names, kept, name.size + 1, entry);
    }
    used->out_of_memory |= !entry || !HASH_ADDED(entry);
    return used->out_of_memory ? NULL : entry;
}

static void drop(UsedNames *used, Bytes name)
{
    UsedName *entry = note(used, SIGN_STD, name);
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
            drop(used, scanner.token);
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
        return;
    } else if (is_directive && is_std) {
        read_std_block(used, scanner);
    } else if (scanner_at(&scanner, "::")) {
        scanner_advance(&scanner);
        /* This directive is common in host code, and the shim has an empty std::chrono for it. */
        if (!(is_directive && scanner_at(&scanner, "chrono")))
            note(used, is_std ? SIGN_STD : SIGN_THRUST, scanner.token);
    }
}

/* Unless the text is trusted, its qualified names are left for errors to show. */
static void read_text(UsedNames *used, const char *text, bool is_trusted)
{
    bool may_have_floats = strstr(text, "alf") || strstr(text, "loat16") || strstr(text, "fp8");
    if (!may_have_floats && !strstr(text, "std") && !strstr(text, "thrust"))
        return;
    Bytes before = bytes_of(""), before_that = before;
    for (Scanner scanner = scanner_start(text); scanner.token.size; scanner_advance(&scanner)) {
        bool is_in_cuda = bytes_are(before, "::") && bytes_are(before_that, "cuda");
        if (!is_in_cuda && (scanner_at(&scanner, "std") || scanner_at(&scanner, "thrust")))
            read_namespace(used, scanner, before, is_trusted);
        else if (may_have_floats && scanner.token.size >= strlen("half"))
            note(used, SIGN_WORD, scanner.token);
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
        read_text(used, request->headers[i].text.data, are_headers_trusted);
    read_text(used, request->source.data, !knows_nvrtc(request->source));
    read_text(used, preamble.data, true);
    for (size_t i = 0; i < request->instantiation_count; i++)
        read_text(used, request->instantiations[i], true);
    if (type_name)
        read_text(used, type_name, true);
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

static void note_unqualified(UsedNames *used, Bytes name)
{
    note(used, SIGN_ERROR, name);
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
    bool has_dropped = drop_absent(used, log);
    note_missing(used, log);
    if (has_dropped || HASH_COUNT(used->names) > count)
        return true;
    /* The shims of std::array and std::pair have only the commonest members. */
    bool may_need_more = has_origin(used, FROM_SHIMS_IF_ALONE);
    used->uses_libcudacxx |= may_need_more;
    return may_need_more;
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
    text.failed |= shims.failed || declarations.failed;
    writer_free(&shims);
    writer_free(&declarations);
    return writer_finish(&text, arena);
}

bool used_names_list(UsedNames *used, SourceHeaders *list, Arena *arena)
{
    used->uses_libcudacxx |= has_origin(used, FROM_LIBCUDACXX);
    for (NameGroup group = 0; group < GROUP_COUNT; group++) {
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
    arena_free(&used->arena);
}
