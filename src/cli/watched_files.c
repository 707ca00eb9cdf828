#include "cli/watched_files.h"

typedef struct WatchedFile {
    UsedFile used;
    OsFileStamp latest; /* at the latest tick */
    OsSavedFile identity;
} WatchedFile;

bool watched_files_add(WatchedFiles *files, const UsedFile *file, Error *err)
{
    for (size_t i = 0; i < files->list.count; i++) {
        UsedFile *known = &files->list.items[i].used;
        if (!strcmp(known->path, file->path)) {
            /* Keep the stamp of the first use, unless the script has created the file since. */
            if (known->stamp.kind == OS_MISSING)
                known->stamp = file->stamp;
            return true;
        }
    }
    WatchedFile added = { *file, file->stamp, { .folder = -1 } };
    if (file->stamp.kind != OS_MISSING) /* if it is, the script may be about to create it */
        added.identity = os_saves_watch(files->saves, file->path);
    return LIST_PUSH(files->list, added) || FAIL_NO_MEMORY(err);
}

void watched_files_clear(WatchedFiles *files)
{
    LIST_FREE(files->list);
}

static bool have_settled(WatchedFiles *files)
{
    bool are_same = true;
    for (size_t i = 0; i < files->list.count; i++) {
        WatchedFile *file = &files->list.items[i];
        OsFileStamp now = os_file_stamp(file->used.path);
        are_same &= os_file_stamp_equal(now, file->latest);
        file->latest = now;
    }
    return are_same;
}

const char *watched_files_poll(WatchedFiles *files)
{
    if (!have_settled(files))
        return NULL;
    for (size_t i = 0; i < files->list.count; i++) {
        WatchedFile *file = &files->list.items[i];
        if (os_file_stamp_equal(file->used.stamp, file->latest))
            continue;
        if (file->latest.kind != OS_MISSING)
            return file->used.path;
        fprintf(stderr, "gpulua: %s no longer exists; waiting for it to come back\n",
                file->used.path);
        file->used.stamp = file->latest;
    }
    return NULL;
}

typedef struct {
    const WatchedFiles *files;
    const char *changed;
} SaveSearch;

/* An empty file is left to the poll, because some editors empty a file in a step of its own. */
static void consider_save(void *user, const OsSavedFile *saved)
{
    SaveSearch *search = user;
    for (size_t i = 0; i < search->files->list.count; i++) {
        const WatchedFile *file = &search->files->list.items[i];
        if (file->identity.folder != saved->folder || strcmp(file->identity.name, saved->name) != 0)
            continue;
        OsFileStamp now = os_file_stamp(file->used.path);
        if (now.size && !os_file_stamp_equal(now, file->used.stamp))
            search->changed = file->used.path;
    }
}

const char *watched_files_take_saves(WatchedFiles *files)
{
    SaveSearch search = { .files = files };
    os_saves_take(files->saves, consider_save, &search);
    return search.changed;
}
