/* A host's own file system, such as a game's archive, which takes the disk's place. Its paths are
 * the host's to interpret, so they are never made absolute. */
#pragma once

#include "base/arena.h"
#include "base/bytes.h"
#include "base/error.h"

/* What the host has said about one file. */
typedef struct {
    bool exists;
    uint64_t version; /* changes when the contents do; 0 if the host does not know */
    Bytes contents;   /* need not end with a NUL */
    void (*release)(void *user);
    void *user;
} HostFile;

/* All zeros means that there is no such file system, and the disk is used. */
typedef struct {
    /* Fills in *file, whose contents mean something only with `needs_contents`. A missing file is
     * no failure. The error gives only the cause. After success, host_file_release must follow. */
    bool (*open)(void *user, const char *path, bool needs_contents, HostFile *file, Error *err);
    void *user;
} HostFiles;

/* Tells the host that the contents are no longer needed. A zeroed HostFile is fine. */
void host_file_release(HostFile *file);

/* Returns what the host says without reading the file. If that fails, the file counts as existing,
 * with no version, so that reading it will report the cause. The result needs no release. */
HostFile host_files_look(HostFiles files, const char *path);

/* Copies a whole file, and adds a NUL that the size does not count. The caller frees
 * out->contents.data, which is NULL if the file is missing, and needs no release. A file of over
 * `limit` bytes is refused. The error names the file. */
bool host_files_read(HostFiles files, const char *path, size_t limit, HostFile *out, Error *err);

/* Joins the folder and the name, unless the name starts with "/". From the result it removes each
 * "." and "folder/..". Returns NULL when memory runs out. */
const char *path_join_simply(Arena *arena, Bytes folder, const char *name);
