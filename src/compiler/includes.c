#include "compiler/includes.h"

#include "base/hash.h"
#include "compiler/snapshot.h"
#include "compiler/stand_ins.h"

/* A path that has been looked at, or the name of one of the request's headers. */
typedef struct KnownPath {
    const SourceFile *file; /* NULL if nothing is there */
    UT_hash_handle hh;
} KnownPath;

static const KnownPath *recall(const Includes *includes, const char *path)
{
    KnownPath *known;
    HASH_FIND(hh, includes->known, path, strlen(path), known);
    return known;
}

static bool remember(Includes *includes, const char *path, const SourceFile *file, Error *err)
{
    if (recall(includes, path))
        return true;
    KnownPath *known = arena_alloc(includes->arena, 1, sizeof *known);
    const char *key = arena_copy(includes->arena, path, strlen(path));
    if (!known || !key)
        return FAIL_NO_MEMORY(err);
    known->file = file;
    HASH_ADD_KEYPTR(hh, includes->known, key, strlen(key), known);
    return HASH_ADDED(known) || FAIL_NO_MEMORY(err);
}

static int line_at(const SourceFile *file, const char *position)
{
    int line = file->first_line;
    for (const char *c = file->text.data; c < position; c++)
        line += *c == '\n';
    return line;
}

int source_last_line(const SourceFile *file)
{
    const char *end = bytes_end(file->text);
    while (end > file->text.data && end[-1] == '\n')
        end--;
    return line_at(file, end);
}

static bool check_text(const SourceFile *file, Error *err)
{
    Bytes text = file->text;
    if (text.size > COMPILER_MAX_SOURCE)
        return FAIL(err, ERROR_INVALID, "the source in %s is too large: the limit is %zu MiB",
                    file->path, COMPILER_MAX_SOURCE / MIB);
    const char *nul = text.size ? memchr(text.data, '\0', text.size) : NULL;
    return !nul ||
           FAIL(err, ERROR_COMPILE,
                "%s(%d): error: the source has a NUL byte; if it is UTF-16, save it as UTF-8",
                file->path, line_at(file, nul));
}

static size_t clean_text(char *text, size_t size)
{
    size_t kept = 0;
    for (size_t i = (size_t)(past_bom(text) - text); i < size; i++) {
        if (text[i] != '\r')
            text[kept++] = text[i];
        else if (text[i + 1] != '\n')
            text[kept++] = '\n';
    }
    text[kept] = '\0';
    return kept;
}

bool includes_add(Includes *includes, SourceFile file, Error *err)
{
    if (!check_text(&file, err))
        return false;
    SourceFile *kept = arena_alloc(includes->arena, 1, sizeof *kept);
    char *text = arena_copy(includes->arena, file.text.data, file.text.size);
    if (!kept || !text || !LIST_PUSH(includes->files, kept))
        return FAIL_NO_MEMORY(err);
    *kept = file;
    kept->text = (Bytes){ text, clean_text(text, file.text.size) };
    return !file.is_given || remember(includes, file.name, kept, err);
}

static bool add_from_disk(Includes *includes, const char *path, Bytes text, const SourceFile **out,
                          Error *err)
{
    size_t index = includes->files.count;
    SourceFile file = {
        .name = arena_format(includes->arena, SNAPSHOT_FOLDER "%zu", index),
        .path = path,
        .folder = arena_copy(includes->arena, path, os_path_folder_length(path) - 1),
        .first_line = 1,
        .text = text,
    };
    if (!file.name || !file.folder)
        return FAIL_NO_MEMORY(err);
    if (!includes_add(includes, file, err))
        return false;
    *out = includes->files.items[index];
    return true;
}

/* A file with two paths must stay one file, or #pragma once would fail. */
static bool adopt(Includes *includes, const char *path, Bytes text, const SourceFile **out,
                  Error *err)
{
    char *real = os_path_real(path);
    const KnownPath *known = real ? recall(includes, real) : NULL;
    *out = known ? known->file : NULL;
    bool ok = *out || (add_from_disk(includes, path, text, out, err) &&
                       (!real || remember(includes, real, *out, err)));
    free(real);
    return ok;
}

static bool look_in(Includes *includes, const char *folder, const char *name,
                    const SourceFile **out, Error *err)
{
    const char *path =
        os_path_is_absolute(name) ? name : arena_format(includes->arena, "%s/%s", folder, name);
    if (!path)
        return FAIL_NO_MEMORY(err);
    const KnownPath *known = recall(includes, path);
    *out = known ? known->file : NULL;
    if (known)
        return true;

    char *text;
    size_t size;
    if (!dependencies_read(includes->dependencies, path, &text, &size, err))
        return false;
    bool ok = !text || adopt(includes, path, (Bytes){ text, size }, out, err);
    free(text);
    return ok && remember(includes, path, *out, err);
}

/* Among the request's headers, "b.h" in "lib/a.h" means "lib/b.h" before it means "b.h". */
static bool find_given(Includes *includes, const SourceFile *from, const char *name,
                       const SourceFile **out, Error *err)
{
    int prefix = from->is_given ? (int)os_path_folder_length(from->name) : 0;
    const char *sibling = arena_format(includes->arena, "%.*s%s", prefix, from->name, name);
    if (!sibling)
        return FAIL_NO_MEMORY(err);
    const KnownPath *known = recall(includes, sibling);
    if (!known)
        known = recall(includes, name);
    *out = known ? known->file : NULL;
    return true;
}

bool includes_find(Includes *includes, const SourceFile *from, Bytes spelling,
                   const SourceFile **out, Error *err)
{
    const char *name = arena_copy(includes->arena, spelling.data + 1, spelling.size - 2);
    if (!name)
        return FAIL_NO_MEMORY(err);
    if (!find_given(includes, from, name, out, err))
        return false;

    /* A system's own <math.h> would not compile, so -I does not put it before the stand-in. */
    bool is_quoted = spelling.data[0] == '"';
    if (*out || (!is_quoted && stand_in_file(bytes_of(name))))
        return true;
    if ((os_path_is_absolute(name) || (is_quoted && from->folder)) &&
        !look_in(includes, from->folder, name, out, err))
        return false;
    for (size_t i = 0; !*out && i < includes->folders.count; i++)
        if (!look_in(includes, includes->folders.items[i], name, out, err))
            return false;
    return true;
}

void includes_free(Includes *includes)
{
    HASH_CLEAR(hh, includes->known);
    LIST_FREE(includes->folders);
    LIST_FREE(includes->files);
}
