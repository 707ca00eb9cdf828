/* Files, folders and paths. The caller frees every `char *` that these functions return or store.
 * A function that returns nothing ignores failures. */
#pragma once

#include "base/error.h"

#include <limits.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

typedef enum { OS_MISSING, OS_FILE, OS_FOLDER, OS_DEVICE } OsFileKind;

/* A file's stamp changes when the file does, unless the file changes twice within one tick of the
 * file system's clock. It has no padding, so it can be hashed and stored as bytes. */
typedef struct {
    uint64_t kind; /* an OsFileKind; the whole stamp is zero for a missing file */
    uint64_t inode, size;
    int64_t modified;
    int64_t changed; /* when its contents or metadata last changed; programs cannot set it */
} OsFileStamp;

OsFileStamp os_file_stamp(const char *path);
bool os_file_stamp_equal(OsFileStamp a, OsFileStamp b);
/* Returns the time since 1970, on the clock that stamps use. */
int64_t os_wall_nanoseconds(void);

/* Reads a whole file, and adds a NUL that *size does not count. A file of over `limit` bytes is
 * refused with ERROR_INVALID. */
bool os_file_read(const char *path, size_t limit, char **data, size_t *size, Error *err);
/* Does the same, but accepts only a regular file that this user owns. */
bool os_file_read_own(const char *path, size_t limit, char **data, size_t *size, Error *err);

/* Says, for a message, why something is not a regular file. */
static inline const char *os_file_why_irregular(bool is_folder)
{
    return is_folder ? "it is a folder" : "it is not a regular file";
}

/* A regular file that is read in parts. Errors give only the cause; the caller names the file. */
typedef struct {
    int descriptor;
    uint64_t size;
    const char *memory; /* if set, the reader was never opened, and reads these borrowed bytes */
} OsReader;

bool os_reader_open(OsReader *reader, const char *path, Error *err);
/* Reads all of the bytes, or fails. */
bool os_reader_read(const OsReader *reader, uint64_t offset, void *bytes, size_t size, Error *err);
void os_reader_close(OsReader *reader);

/* The new contents of a file, written in parts. They replace the file all at once. A process that
 * dies before then leaves nothing behind, where the file system allows that (posix/draft.c). */
typedef struct {
    int descriptor;
    uint64_t size;
    bool must_sync;
    const char *path; /* borrowed, for messages */
    char *target;
    char *temporary; /* NULL while the draft has no name */
} OsDraft;

/* Like writing in place, this follows links, keeps permissions and refuses a read-only file. The
 * old file stays until the draft is on the disk. After success, os_draft_close must follow. */
bool os_draft_open(OsDraft *draft, const char *path, Error *err);
/* Tells the file system the final size, which saves it work. It is optional. */
void os_draft_reserve(OsDraft *draft, uint64_t size);
bool os_draft_write(OsDraft *draft, const void *bytes, size_t size, Error *err);
/* Replaces bytes that have been written already. */
bool os_draft_overwrite(OsDraft *draft, uint64_t offset, const void *bytes, size_t size,
                        Error *err);
/* Frees the draft. If is_complete, it first replaces the file. Otherwise it returns false and
 * leaves `err` as it is, so that the result of a write can be passed straight in. */
bool os_draft_close(OsDraft *draft, bool is_complete, Error *err);

/* Replaces a file in one call. Readers see the old contents or the new, never a part, but a power
 * cut may lose both. If is_private, only this user may read the file. */
bool os_file_replace(const char *path, const void *data, size_t size, bool is_private, Error *err);

/* Sets the file's modification time to now. */
void os_file_touch(const char *path);
void os_file_remove(const char *path);

/* The size is in characters, and 0 if it is not known. */
typedef struct {
    bool is_terminal;
    size_t rows, columns;
    size_t height, width; /* in pixels */
} OsTerminal;

OsTerminal os_file_terminal(FILE *file);

/* A held file stays readable at `path`, even if it is removed, until it is released or this process
 * ends. Holding returns false if the file cannot be opened. */
typedef struct {
    int descriptor;
    char path[32];
} OsHeldFile;

bool os_file_hold(OsHeldFile *file, const char *path);
void os_file_release(OsHeldFile *file);

/* Returns whether this process may write a file so large. Going past its limit (ulimit -f) would
 * end it with SIGXFSZ. */
bool os_file_size_allowed(uint64_t size);

/* Makes whichever of the folder and its parents are missing, for this user alone. */
void os_folder_make(const char *path);
/* Returns the path of a folder, among the system's temporary files, that only this user may write
 * to. Returns NULL if it cannot be made, or if the size of this process's files is limited. */
char *os_folder_temporary(const char *name);

/* Calls `visit` for each path under `folder` that matches the shell pattern, in reverse order of
 * name, until a call returns false. The folder is taken literally, and is not a pattern. */
typedef bool OsPathVisitor(void *user, const char *path);
typedef enum { OS_MATCH_FINISHED, OS_MATCH_STOPPED, OS_MATCH_NO_MEMORY } OsMatch;
OsMatch os_path_match(const char *folder, const char *pattern, OsPathVisitor *visit, void *user);

/* The path need not exist. Returns NULL on failure, with errno ENOMEM if memory ran out. */
char *os_path_absolute(const char *path);
/* Writes the absolute path, with links resolved, into `real`, and returns `real`. Returns NULL if
 * the path does not exist. */
const char *os_path_real(const char *path, char real[PATH_MAX]);

/* The length of the path's folder part, the last separator included; 0 if it has none. */
size_t os_path_folder_length(const char *path);
bool os_path_is_absolute(const char *path);
/* The suffix includes its dot, and case is ignored. */
bool os_path_has_suffix(const char *path, const char *suffix);
