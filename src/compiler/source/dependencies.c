#include "compiler/source/dependencies.h"

#include "base/hash.h"
#include "compiler/source/absent.h"
#include "compiler/source/request.h"

static bool exists(OsFileStamp stamp)
{
    return stamp.kind != OS_MISSING && stamp.kind != OS_FOLDER;
}

/* A file that changed within the current tick of the file system's clock can change again and keep
 * its stamp, so such a stamp is not trusted. Call this before reading the file. */
static OsFileStamp stamp_to_trust(OsFileStamp stamp)
{
    const int64_t second = 1000000000;
    int64_t tick = stamp.changed % second ? second / 50 : 2 * second;
    return stamp.changed < os_wall_nanoseconds() - tick ? stamp
                                                        : (OsFileStamp){ .kind = OS_MISSING };
}

/* Fills in every field of the dependency except its path. */
static bool read_file(Dependency *file, OsFileStamp stamp, char **contents, size_t *size,
                      Error *err)
{
    *contents = NULL;
    *file = (Dependency){ .path = file->path, .exists = exists(stamp) };
    if (!file->exists)
        return true;
    file->trusted = stamp_to_trust(stamp);
    if (stamp.kind != OS_FILE)
        return FAIL(err, ERROR_INVALID, "cannot read %s: it is not a regular file", file->path);
    if (!os_file_read(file->path, COMPILER_MAX_SOURCE, contents, size, err))
        return false;
    file->is_readable = true;
    file->hash = XXH3_64bits(*contents, *size);
    return true;
}

/* Does the same for a host's file. */
static bool read_host_file(HostFiles host, Dependency *file, char **contents, size_t *size,
                           Error *err)
{
    HostFile read;
    bool ok = host_files_read(host, file->path, COMPILER_MAX_SOURCE, &read, err);
    *contents = (char *)read.contents.data;
    *size = read.contents.size;
    *file = (Dependency){ .path = file->path,
                          .exists = !ok || read.exists,
                          .is_readable = *contents,
                          .hash = *contents ? XXH3_64bits(*contents, *size) : 0,
                          .version = ok ? read.version : 0 };
    return ok;
}

static bool read_any_file(HostFiles host, Dependency *file, char **contents, size_t *size,
                          Error *err)
{
    return host.open ? read_host_file(host, file, contents, size, err)
                     : read_file(file, os_file_stamp(file->path), contents, size, err);
}

static bool record(Dependencies *dependencies, Dependency file)
{
    Arena *arena = &dependencies->arena;
    Dependency copy = file;
    copy.path = arena_format(arena, "%s", file.path);
    if (file.real_path)
        copy.real_path = arena_format(arena, "%s", file.real_path);
    if (file.contents.data)
        copy.contents.data = arena_copy(arena, file.contents.data, file.contents.size);
    return copy.path && (copy.real_path || !file.real_path) &&
           (copy.contents.data || !file.contents.data) && LIST_PUSH(dependencies->files, copy);
}

/* Starts at *position and leaves it after the match, so paths that are asked for in the record's
 * own order are found at once. Returns NULL if the record lacks the path. */
static const Dependency *find(const Dependencies *dependencies, const char *path, size_t *position)
{
    size_t count = dependencies->files.count;
    for (size_t i = 0; i < count; i++) {
        const Dependency *file = &dependencies->files.items[(*position + i) % count];
        if (!strcmp(file->path, path)) {
            *position += i + 1;
            return file;
        }
    }
    return NULL;
}

static bool read_earlier(const Dependency *file, char **contents, size_t *size, Error *err)
{
    *contents = NULL;
    *size = file->contents.size;
    if (!file->is_readable)
        return !file->exists || FAIL(err, ERROR_SYSTEM, "cannot read %s", file->path);
    *contents = calloc(1, *size + 1);
    if (!*contents)
        return FAIL_NO_MEMORY(err);
    memcpy(*contents, file->contents.data, *size);
    return true;
}

bool dependencies_read(Dependencies *dependencies, const char *path, char **contents, size_t *size,
                       Error *err)
{
    const Dependency *earlier =
        dependencies->earlier ? find(dependencies->earlier, path, &dependencies->earlier_position)
                              : NULL;
    Dependency file = earlier ? *earlier : (Dependency){ .path = path };
    bool is_read = earlier ? read_earlier(earlier, contents, size, err)
                           : read_any_file(dependencies->host, &file, contents, size, err);
    char real_path[PATH_MAX];
    if (!earlier && *contents)
        file.contents = (Bytes){ *contents, *size };
    if (!earlier && file.exists && !dependencies->host.open)
        file.real_path = os_path_real(path, real_path);
    if (record(dependencies, file))
        return is_read;
    free(*contents);
    *contents = NULL;
    return FAIL_NO_MEMORY(err);
}

bool dependencies_add(Dependencies *dependencies, const char *path, Bytes contents,
                      uint64_t version, Error *err)
{
    char *absolute = dependencies->host.open ? strdup(path) : os_path_absolute(path);
    Dependency file = { .path = absolute,
                        .exists = true,
                        .is_readable = true,
                        .hash = XXH3_64bits(contents.data, contents.size),
                        .contents = contents.data ? contents : bytes_of(""),
                        .version = version };
    if (source_absent_path(contents))
        file = (Dependency){ .path = absolute };
    bool recorded = absolute && record(dependencies, file);
    free(absolute);
    return recorded || FAIL_NO_MEMORY(err);
}

/* Whether the file can be seen to be as it was, without reading it. */
static bool looks_unchanged(HostFiles host, const Dependency *file)
{
    if (host.open) {
        HostFile now = host_files_look(host, file->path);
        return file->exists == now.exists &&
               (!now.exists || (now.version && now.version == file->version));
    }
    OsFileStamp stamp = os_file_stamp(file->path);
    return file->exists == exists(stamp) &&
           (!file->exists || os_file_stamp_equal(stamp, file->trusted));
}

static bool has_changed(HostFiles host, Dependency *file)
{
    if (looks_unchanged(host, file))
        return false;
    Dependency now = { .path = file->path };
    char *contents;
    size_t size;
    Error ignored;
    read_any_file(host, &now, &contents, &size, &ignored);
    bool same = now.exists == file->exists && now.is_readable == file->is_readable &&
                now.hash == file->hash;
    free(contents);
    if (same) {
        file->trusted = now.trusted;
        file->version = now.version;
    }
    return !same;
}

bool dependencies_changed(Dependencies *dependencies)
{
    for (size_t i = 0; i < dependencies->files.count; i++)
        if (has_changed(dependencies->host, &dependencies->files.items[i]))
            return true;
    return false;
}

bool dependencies_changed_outside(Dependencies *dependencies, const Dependencies *others)
{
    size_t position = 0;
    for (size_t i = 0; i < dependencies->files.count; i++) {
        Dependency *file = &dependencies->files.items[i];
        if (!find(others, file->path, &position) && has_changed(dependencies->host, file))
            return true;
    }
    return false;
}

const char *dependencies_path(const Dependencies *dependencies, size_t index)
{
    return index < dependencies->files.count ? dependencies->files.items[index].path : NULL;
}

bool dependencies_merge(Dependencies *dependencies, const Dependencies *more)
{
    dependencies->host = more->host;
    for (size_t i = 0; i < more->files.count; i++)
        if (!record(dependencies, more->files.items[i]))
            return false;
    return true;
}

void dependencies_free(Dependencies *dependencies)
{
    LIST_FREE(dependencies->files);
    arena_free(&dependencies->arena);
}

void dependencies_destroy(Dependencies *dependencies)
{
    if (dependencies)
        dependencies_free(dependencies);
    free(dependencies);
}
