/* Replaces a file all at once, through a draft in its folder.
 *
 * A draft has no name while it is written (O_TMPFILE), so the system removes it however the process
 * ends. It needs a name only for the instant between a link and the rename over an old file, and
 * from the start on file systems such as NFS. That name is TARGET.gpulua-0.tmp, or the next number
 * if another writer has it. A writer holds a lock on its draft, so a draft that is not locked has
 * been abandoned, and the next writer that wants its name removes it. */
#include "base/util.h"
#include "os/file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#define DESCRIPTORS "/proc/self/fd"

static bool fail_to_write(const char *path, int cause, Error *err)
{
    if (cause == ENOMEM)
        return FAIL_NO_MEMORY(err);
    return FAIL(err, ERROR_SYSTEM, "cannot write %s: %s", path, strerror(cause));
}

static bool is_named(int descriptor, const char *name)
{
    struct stat opened, named;
    return !fstat(descriptor, &opened) && !lstat(name, &named) && opened.st_dev == named.st_dev &&
           opened.st_ino == named.st_ino;
}

static void remove_if_abandoned(const char *name)
{
    int descriptor = open(name, O_WRONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    if (descriptor < 0)
        return;
    if (!flock(descriptor, LOCK_EX | LOCK_NB) && is_named(descriptor, name))
        unlink(name);
    close(descriptor);
}

/* This and the next two functions return 0 or an errno, which is EEXIST if the name is taken. */
static int link_unnamed(const OsDraft *draft, const char *name)
{
    char source[sizeof DESCRIPTORS + 16];
    snprintf(source, sizeof source, DESCRIPTORS "/%d", draft->descriptor);
    return linkat(AT_FDCWD, source, AT_FDCWD, name, AT_SYMLINK_FOLLOW) ? errno : 0;
}

static int create_named(OsDraft *draft, const char *name, mode_t mode)
{
    int descriptor = open(name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    if (descriptor < 0)
        return errno;
    /* Until it is locked, another writer may take the new file for an abandoned one. */
    bool is_locked_by_other = flock(descriptor, LOCK_EX | LOCK_NB) && errno == EWOULDBLOCK;
    if (is_locked_by_other || !is_named(descriptor, name)) {
        close(descriptor);
        return EEXIST;
    }
    draft->descriptor = descriptor;
    return 0;
}

/* Gives the draft the first temporary name that is free, and creates it if it is not open yet. */
static int take_temporary_name(OsDraft *draft, mode_t mode)
{
    enum { LONGEST_STEM = NAME_MAX - 32, MOST_WRITERS = 10000 };
    int stem = (int)os_path_folder_length(draft->target) + LONGEST_STEM, cause = EEXIST;
    for (int number = 0; cause == EEXIST && number < MOST_WRITERS; number++) {
        char *name;
        if (asprintf(&name, "%.*s.gpulua-%d.tmp", stem, draft->target, number) < 0)
            return ENOMEM;
        remove_if_abandoned(name);
        cause = draft->descriptor < 0 ? create_named(draft, name, mode) : link_unnamed(draft, name);
        if (cause)
            free(name);
        else
            draft->temporary = name;
    }
    return cause;
}

/* Returns -1 if the file system has no unnamed files, or if one could not be linked later. */
static int open_unnamed(const char *target, mode_t mode)
{
    char folder[PATH_MAX];
    snprintf(folder, sizeof folder, "%.*s.", (int)os_path_folder_length(target), target);
    int descriptor =
        access(DESCRIPTORS, F_OK) ? -1 : open(folder, O_WRONLY | O_TMPFILE | O_CLOEXEC, mode);
    if (descriptor >= 0)
        flock(descriptor, LOCK_EX | LOCK_NB);
    return descriptor;
}

/* The draft lies beside its target, since a link or a rename cannot leave the file system. */
static bool create_draft(OsDraft *draft, const char *path, const char *target, mode_t mode,
                         Error *err)
{
    *draft = (OsDraft){ .path = path, .target = strdup(target) };
    if (!draft->target)
        return FAIL_NO_MEMORY(err);
    draft->descriptor = open_unnamed(target, mode);
    int cause = draft->descriptor < 0 ? take_temporary_name(draft, mode) : 0;
    if (!cause)
        return true;
    free(draft->target);
    return fail_to_write(path, cause, err);
}

/* Returns 0 or an errno. Unlike realpath, it follows a link to a file that does not exist yet. */
static int follow_links(const char *path, char target[PATH_MAX])
{
    enum { MOST_LINKS = 40 };
    char link[PATH_MAX];
    size_t folder = 0;
    for (int hops = 0; hops <= MOST_LINKS; hops++) {
        if (folder + strlen(path) >= PATH_MAX)
            return ENAMETOOLONG;
        memcpy(target + folder, path, strlen(path) + 1);
        ssize_t length = readlink(target, link, sizeof link - 1);
        if (length < 0)
            return 0;
        link[length] = '\0';
        path = link;
        folder = os_path_is_absolute(link) ? 0 : os_path_folder_length(target);
    }
    return ELOOP;
}

bool os_draft_open(OsDraft *draft, const char *path, Error *err)
{
    char target[PATH_MAX];
    int cause = follow_links(path, target);
    if (cause)
        return fail_to_write(path, cause, err);
    struct stat old;
    if (stat(target, &old))
        return create_draft(draft, path, target, 0666, err);
    if (!S_ISREG(old.st_mode))
        return FAIL(err, ERROR_SYSTEM, "cannot write %s: %s", path,
                    os_file_why_irregular(S_ISDIR(old.st_mode)));
    /* A rename needs only the folder's permission, so the file's own is checked here. */
    if (faccessat(AT_FDCWD, target, W_OK, AT_EACCESS))
        return fail_to_write(path, errno, err);
    if (!create_draft(draft, path, target, 0600, err))
        return false;
    draft->must_sync = old.st_size > 0;
    /* Only root may give a file away. Where the group changes, the new one gains no rights. */
    bool same_group = !fchown(draft->descriptor, old.st_uid, old.st_gid) ||
                      !fchown(draft->descriptor, (uid_t)-1, old.st_gid);
    mode_t kept = same_group ? 0777 : 0707 | (old.st_mode & S_IRWXO) << 3;
    fchmod(draft->descriptor, old.st_mode & kept);
    return true;
}

void os_draft_reserve(OsDraft *draft, uint64_t size)
{
    if (size >= MIB && os_file_size_allowed(size))
        fallocate(draft->descriptor, FALLOC_FL_KEEP_SIZE, 0, (off_t)size);
}

static bool write_all(OsDraft *draft, const void *bytes, size_t size, Error *err)
{
    for (size_t done = 0; done < size;) {
        ssize_t written = write(draft->descriptor, (const char *)bytes + done, size - done);
        if (written < 0 && errno != EINTR)
            return fail_to_write(draft->path, errno, err);
        done += (size_t)MAX(written, 0);
    }
    return true;
}

bool os_draft_write(OsDraft *draft, const void *bytes, size_t size, Error *err)
{
    draft->size += size;
    if (!os_file_size_allowed(draft->size))
        return fail_to_write(draft->path, EFBIG, err);
    return write_all(draft, bytes, size, err);
}

static bool seek(OsDraft *draft, uint64_t offset, Error *err)
{
    return lseek(draft->descriptor, (off_t)offset, SEEK_SET) >= 0 ||
           fail_to_write(draft->path, errno, err);
}

bool os_draft_overwrite(OsDraft *draft, uint64_t offset, const void *bytes, size_t size, Error *err)
{
    return seek(draft, offset, err) && write_all(draft, bytes, size, err) &&
           seek(draft, draft->size, err);
}

/* Returns 0 or an errno. */
static int put_in_place(OsDraft *draft)
{
    /* EINVAL means that the file system cannot sync. */
    if (draft->must_sync && TEMP_FAILURE_RETRY(fsync(draft->descriptor)) && errno != EINVAL)
        return errno;
    /* NFS reports a failed write on a close. Closing a duplicate keeps the lock. */
    int duplicate = fcntl(draft->descriptor, F_DUPFD_CLOEXEC, 0);
    if (duplicate < 0 || close(duplicate))
        return errno;
    if (!draft->temporary) {
        int cause = link_unnamed(draft, draft->target);
        if (cause != EEXIST)
            return cause;
        cause = take_temporary_name(draft, 0);
        if (cause)
            return cause;
    }
    return rename(draft->temporary, draft->target) ? errno : 0;
}

bool os_draft_close(OsDraft *draft, bool is_complete, Error *err)
{
    bool is_in_place = false;
    if (is_complete) {
        int cause = put_in_place(draft);
        is_in_place = !cause || fail_to_write(draft->path, cause, err);
    }
    if (!is_in_place && draft->temporary)
        unlink(draft->temporary);
    close(draft->descriptor);
    free(draft->target);
    free(draft->temporary);
    return is_in_place;
}

bool os_file_replace(const char *path, const void *data, size_t size, bool is_private, Error *err)
{
    OsDraft draft;
    return create_draft(&draft, path, path, is_private ? 0600 : 0666, err) &&
           os_draft_close(&draft, os_draft_write(&draft, data, size, err), err);
}
