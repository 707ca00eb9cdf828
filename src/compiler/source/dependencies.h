/* The files that a compile read, and the paths at which it found no file, since a new file there
 * would shadow a header. Reloading asks this record whether to compile again, and a
 * later compile of the same code reads its files from here. */
#pragma once

#include "base/host_files.h"
#include "os/file.h"

typedef struct {
    const char *path;
    bool exists, is_readable;
    uint64_t hash;         /* of the contents */
    Bytes contents;        /* it has data only if the file is readable */
    const char *real_path; /* with no links in it; NULL unless the file was read from the disk */
    /* While the file has this stamp it need not be read again. OS_MISSING if there is none yet. */
    OsFileStamp trusted;
    uint64_t version; /* the same for a host's file; 0 if there is none */
} Dependency;

/* All zeros is an empty record of the disk. */
typedef struct Dependencies {
    HostFiles host; /* where the files are */
    /* If set, a path that this has is read from there, as it was then. Borrowed while reading. */
    const struct Dependencies *earlier;
    size_t earlier_position; /* where the next search of `earlier` starts */
    LIST(Dependency) files;
    Arena arena;
} Dependencies;

/* Reads a file and records it. The caller frees *contents, which is NULL if there is no such file.
 * A file that exists but cannot be read is an error, and is still recorded. */
bool dependencies_read(Dependencies *dependencies, const char *path, char **contents, size_t *size,
                       Error *err);
/* Records a file that the caller has already read. `version` is the host's, or 0. The stand-in for
 * an absent file (absent.h) records it as missing. */
bool dependencies_add(Dependencies *dependencies, const char *path, Bytes contents,
                      uint64_t version, Error *err);
/* Adds all of `more`, and takes on its file system. Returns false when memory runs out. */
bool dependencies_merge(Dependencies *dependencies, const Dependencies *more);

/* Whether any file has appeared, gone or changed its contents. Usually costs one stat per path. */
bool dependencies_changed(Dependencies *dependencies);
/* The same, but leaves out the paths that `others` has. */
bool dependencies_changed_outside(Dependencies *dependencies, const Dependencies *others);
/* Returns one path, which may be that of a missing file; NULL past the last. */
const char *dependencies_path(const Dependencies *dependencies, size_t index);

/* Frees the contents. */
void dependencies_free(Dependencies *dependencies);
/* Frees the contents and the malloc'd record itself. Accepts NULL. */
void dependencies_destroy(Dependencies *dependencies);
