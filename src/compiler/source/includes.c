#include "compiler/source/includes.h"

#include "base/hash.h"
#include "compiler/source/host_headers.h"
#include "compiler/source/std_shims.h"
#include "program/binary.h"

/* A path that has been looked at, or the name of one of the request's headers. */
typedef struct KnownPath {
    const SourceFile *file; /* NULL if nothing is there */
    UT_hash_handle hh;
} KnownPath;

static const KnownPath *find_known(const Includes *includes, const char *path)
{
    KnownPath *known;
    HASH_FIND(hh, includes->known, path, strlen(path), known);
    return known;
}

static bool add_known(Includes *includes, const char *path, const SourceFile *file, Error *err)
{
    if (find_known(includes, path))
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

static bool is_quotable(char c)
{
    return c != '"' && c != '\\' && (unsigned char)c >= ' ';
}

bool source_is_quotable(const char *text)
{
    while (is_quotable(*text))
        text++;
    return !*text;
}

const char *source_quotable(Arena *arena, const char *text)
{
    char *copy = arena_copy(arena, text, strlen(text));
    for (char *c = copy; c && *c; c++)
        if (!is_quotable(*c))
            *c = '_';
    return copy;
}

static bool check_text(const SourceFile *file, Error *err)
{
    Bytes text = file->text;
    if (text.size > COMPILER_MAX_SOURCE)
        return FAIL(err, ERROR_INVALID, "the source in %s is too large: the limit is %zu MiB",
                    file->path, COMPILER_MAX_SOURCE / MIB);
    const char *problem = binary_explain(text);
    if (!problem)
        return true;
    return FAIL(err, ERROR_COMPILE, "%s(%d): error: %s", file->path,
                line_at(file, text.data + strnlen(text.data, text.size)), problem);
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

/* Returns the list's copy of the file, or NULL when memory runs out. */
static const SourceFile *add_cleaned(Includes *includes, SourceFile file)
{
    SourceFile *kept = arena_alloc(includes->arena, 1, sizeof *kept);
    char *text = arena_copy(includes->arena, file.text.data, file.text.size);
    if (!kept || !text || !LIST_PUSH(includes->files, kept))
        return NULL;
    *kept = file;
    kept->position = includes->files.count - 1;
    kept->text = (Bytes){ text, clean_text(text, file.text.size) };
    return kept;
}

bool includes_add(Includes *includes, SourceFile file, Error *err)
{
    return check_text(&file, err) && (add_cleaned(includes, file) || FAIL_NO_MEMORY(err));
}

/* A bad header gets an #error as its text. If file.text.data is NULL, the file could not be read,
 * and `err` already says why. */
static bool add_header(Includes *includes, SourceFile file, const SourceFile **out, Error *err)
{
    if (!file.text.data || !check_text(&file, err)) {
        const char *place_end = err->kind == ERROR_COMPILE ? strstr(err->message, "error: ") : NULL;
        const char *cause = source_quotable(
            includes->arena, place_end ? place_end + strlen("error: ") : err->message);
        const char *refusal =
            cause ? arena_format(includes->arena, "#error \"%s\"\n", cause) : NULL;
        if (!refusal)
            return FAIL_NO_MEMORY(err);
        file.text = bytes_of(refusal);
    }
    *out = add_cleaned(includes, file);
    return *out || FAIL_NO_MEMORY(err);
}

/* An absolute path may lead through links on the disk, so its ".." are kept. Returns NULL when
 * memory runs out. */
static const char *simplified_path(Arena *arena, Bytes folder, const char *name)
{
    if (os_path_is_absolute(name))
        return name;
    return folder.size && os_path_is_absolute(folder.data)
               ? arena_format(arena, "%.*s%s", (int)folder.size, folder.data, name)
               : path_join_simply(arena, folder, name);
}

bool includes_add_given(Includes *includes, SourceFile file, Error *err)
{
    const char *key = simplified_path(includes->arena, bytes_of(""), file.name);
    const SourceFile *kept;
    if (!key)
        return FAIL_NO_MEMORY(err);
    return add_header(includes, file, &kept, err) && add_known(includes, key, kept, err);
}

/* The file must be the last that was read. */
static bool add_from_disk(Includes *includes, const char *path, Bytes text, const SourceFile **out,
                          Error *err)
{
    /* A file with two paths must stay one file, or #pragma once would fail. */
    const Dependencies *read = includes->dependencies;
    const char *real = read->files.items[read->files.count - 1].real_path;
    const KnownPath *known = real ? find_known(includes, real) : NULL;
    *out = known ? known->file : NULL;
    if (*out)
        return true;
    const char *name =
        source_is_quotable(path)
            ? path
            : arena_format(includes->arena, SNAPSHOT_FOLDER "%zu", includes->files.count);
    const char *folder = arena_copy(includes->arena, path, os_path_folder_length(path) - 1);
    if (!name || !folder)
        return FAIL_NO_MEMORY(err);
    return add_header(includes, (SourceFile){ name, path, folder, 1, false, text, 0 }, out, err) &&
           (!real || add_known(includes, real, *out, err));
}

static bool add_from_host(Includes *includes, const char *path, Bytes text, const SourceFile **out,
                          Error *err)
{
    const char *name = arena_format(includes->arena, SNAPSHOT_FOLDER "%zu", includes->files.count);
    const char *folder = arena_copy(includes->arena, path, os_path_folder_length(path));
    if (!name || !folder)
        return FAIL_NO_MEMORY(err);
    return add_header(includes, (SourceFile){ name, path, folder, 1, false, text, 0 }, out, err);
}

static bool look_in(Includes *includes, const char *folder, const char *name,
                    const SourceFile **out, Error *err)
{
    Arena *arena = includes->arena;
    bool is_hosts = includes->dependencies->host.open;
    const char *path = is_hosts ? path_join_simply(arena, bytes_of(folder ? folder : ""), name)
                       : os_path_is_absolute(name) ? name
                                                   : arena_format(arena, "%s/%s", folder, name);
    /* A host's relative path must not be taken for the name of one of the request's headers. */
    const char *key = path && is_hosts ? arena_format(arena, SNAPSHOT_FOLDER "%s", path) : path;
    if (!key)
        return FAIL_NO_MEMORY(err);
    const KnownPath *known = find_known(includes, key);
    *out = known ? known->file : NULL;
    if (known)
        return true;

    char *text;
    size_t size = 0;
    bool is_read = dependencies_read(includes->dependencies, path, &text, &size, err);
    if (!is_read && err->kind == ERROR_HOST_MEMORY)
        return false;
    bool is_missing = is_read && !text;
    bool ok = is_missing || (is_hosts ? add_from_host : add_from_disk)(
                                includes, path, (Bytes){ text, size }, out, err);
    free(text);
    return ok && add_known(includes, key, *out, err);
}

/* Whether a file of this name in an -I folder would be an installed host header, and not the
 * user's own. */
static bool is_installed(const HostLibrary *library, const char *folder, const char *name,
                         bool is_quoted)
{
    bool may_be_users = library->may_be_users || (is_quoted && !strchr(name, '/'));
    return !may_be_users || starts_with(folder, "/usr/include");
}

bool includes_find(Includes *includes, const SourceFile *from, Bytes spelling,
                   const SourceFile **out, Error *err)
{
    /* Among the request's headers, "b.h" in "lib/a.h" means "lib/b.h" before it means "b.h". */
    bool is_quoted = spelling.data[0] == '"';
    Bytes given_folder = { from->name,
                           is_quoted && from->is_given ? os_path_folder_length(from->name) : 0 };
    const char *name = arena_copy(includes->arena, spelling.data + 1, spelling.size - 2);
    const char *beside = name ? simplified_path(includes->arena, given_folder, name) : NULL;
    const char *at_top = name ? simplified_path(includes->arena, bytes_of(""), name) : NULL;
    if (!beside || !at_top)
        return FAIL_NO_MEMORY(err);
    const KnownPath *known = find_known(includes, beside);
    if (!known)
        known = find_known(includes, at_top);
    *out = known ? known->file : NULL;

    /* The system's <math.h> would not compile, so a shim comes before the -I folders. */
    if (*out || (!is_quoted && std_shim_file(bytes_of(name))))
        return true;
    if ((os_path_is_absolute(name) || (is_quoted && from->folder)) &&
        !look_in(includes, from->folder, name, out, err))
        return false;
    if (!*out && given_folder.size && from->folder &&
        !look_in(includes, from->folder, beside, out, err))
        return false;
    const HostLibrary *library = *out ? NULL : host_header_library(bytes_of(name));
    for (size_t i = 0; !*out && i < includes->folders.count; i++) {
        const char *folder = includes->folders.items[i];
        bool is_skipped = library && is_installed(library, folder, name, is_quoted);
        if (!is_skipped && !look_in(includes, folder, name, out, err))
            return false;
    }
    return true;
}

bool includes_must_hide(const Includes *includes, Bytes spelling)
{
    if (!includes->dependencies->host.open || !os_path_is_absolute(spelling.data + 1))
        return false;
    char real[PATH_MAX];
    const char *path = arena_copy(includes->arena, spelling.data + 1, spelling.size - 2);
    return !path || !os_path_real(path, real) || !toolkit_holds(includes->toolkit, real);
}

void includes_free(Includes *includes)
{
    HASH_CLEAR(hh, includes->known);
    LIST_FREE(includes->folders);
    LIST_FREE(includes->files);
}
