/* The files that one run under --watch has used, and whether any of them has changed since.
 *
 * The watcher polls their paths, which notices any change on any file system, even a folder that is
 * replaced. It acts on such a change only after a whole tick without another, when the editor has
 * finished writing. Where the system reports that a file has been saved, it need not wait. */
#pragma once

#include "base/util.h"
#include "os/file.h"
#include "os/saves.h"

/* The message with which a run reports a file. */
typedef struct {
    OsFileStamp stamp;
    char path[PATH_MAX];
} UsedFile;

/* The owner sets `saves`, from os_saves_open, and zeroes the rest. */
typedef struct {
    OsChannel saves;
    LIST(struct WatchedFile) list;
} WatchedFiles;

/* Fails if memory runs out. */
bool watched_files_add(WatchedFiles *files, const UsedFile *file, Error *err);
void watched_files_clear(WatchedFiles *files);

/* These return the path of a changed file, which lasts until the files change, or NULL. Call the
 * first at each tick, and the second when `saves` can be read. A deleted file is announced on
 * standard error, and counts as changed only when it comes back. */
const char *watched_files_poll(WatchedFiles *files);
const char *watched_files_take_saves(WatchedFiles *files);
