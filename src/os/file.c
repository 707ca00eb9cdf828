#include "os/file.h"

#include "base/util.h"
#include "os/clock.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

static int64_t nanoseconds(struct timespec time)
{
    return (int64_t)((uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec);
}

OsFileStamp os_file_stamp(const char *path)
{
    struct stat info;
    if (stat(path, &info))
        return (OsFileStamp){ .kind = OS_MISSING };
    OsFileKind other = S_ISDIR(info.st_mode) ? OS_FOLDER : OS_DEVICE;
    return (OsFileStamp){ .kind = S_ISREG(info.st_mode) ? OS_FILE : other,
                          .inode = info.st_ino,
                          .size = (uint64_t)info.st_size,
                          .modified = nanoseconds(info.st_mtim),
                          .changed = nanoseconds(info.st_ctim) };
}

bool os_file_stamp_equal(OsFileStamp a, OsFileStamp b)
{
    return !memcmp(&a, &b, sizeof a);
}

int64_t os_wall_nanoseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return nanoseconds(now);
}

/* Gives 0 or an errno. The size that fstat tells is only a hint: pipes have none, and files grow.
 */
static int read_all(int file, size_t limit, bool must_own, char **data, size_t *size)
{
    struct stat info;
    if (fstat(file, &info))
        return errno;
    if (must_own && (!S_ISREG(info.st_mode) || info.st_uid != geteuid()))
        return EPERM;
    if (S_ISREG(info.st_mode) && (uint64_t)info.st_size > limit)
        return EFBIG;
    LIST(char) bytes = { 0 };
    size_t room = MAX((size_t)info.st_size, KIB) + 2;
    int cause = 0;
    for (ssize_t got = 1; got && !cause; room = bytes.count + 2) {
        if (!LIST_RESERVE(bytes, room)) {
            cause = ENOMEM;
            break;
        }
        got = read(file, bytes.items + bytes.count, bytes.capacity - bytes.count - 1);
        if (got < 0)
            cause = errno == EINTR ? 0 : errno;
        else if ((bytes.count += (size_t)got) > limit)
            cause = EFBIG;
    }
    if (cause) {
        LIST_FREE(bytes);
        return cause;
    }
    bytes.items[bytes.count] = '\0';
    *data = bytes.items;
    *size = bytes.count;
    return 0;
}

static bool read_file(const char *path, size_t limit, bool must_own, char **data, size_t *size,
                      Error *err)
{
    *data = NULL;
    int file = open(path, O_RDONLY | O_CLOEXEC | (must_own ? O_NONBLOCK : 0));
    int cause = file < 0 ? errno : read_all(file, limit, must_own, data, size);
    if (file >= 0)
        close(file);
    if (*data)
        return true;
    if (cause == ENOMEM)
        return FAIL_NO_MEMORY(err);
    if (cause == EFBIG)
        return FAIL(err, ERROR_INVALID, "%s is too large: the limit is %g MiB", path,
                    (double)limit / MIB);
    return FAIL(err, ERROR_SYSTEM, "cannot read %s: %s", path, strerror(cause));
}

bool os_file_read(const char *path, size_t limit, char **data, size_t *size, Error *err)
{
    return read_file(path, limit, false, data, size, err);
}

bool os_file_read_own(const char *path, size_t limit, char **data, size_t *size, Error *err)
{
    return read_file(path, limit, true, data, size, err);
}

/* Writing past the process's limit would end it with SIGXFSZ. */
static bool may_write(rlim_t size)
{
    struct rlimit limit;
    return getrlimit(RLIMIT_FSIZE, &limit) || size <= limit.rlim_cur;
}

static bool write_all(int file, const char *data, size_t size)
{
    if (!may_write(size)) {
        errno = EFBIG;
        return false;
    }
    for (size_t done = 0; done < size;) {
        ssize_t written = write(file, data + done, size - done);
        if (written < 0 && errno != EINTR)
            return false;
        done += (size_t)MAX(written, 0);
    }
    return true;
}

bool os_file_replace(const char *path, const void *data, size_t size, bool is_private, Error *err)
{
    char *draft;
    if (asprintf(&draft, "%s.%x-%llx.tmp", path, (unsigned)gettid(),
                 (unsigned long long)os_nanoseconds()) < 0)
        return FAIL_NO_MEMORY(err);
    int file = open(draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, is_private ? 0600 : 0666);
    bool written = file >= 0 && write_all(file, data, size);
    bool replaced = file >= 0 && !close(file) && written && !rename(draft, path);
    if (!replaced) {
        error_set(err, ERROR_SYSTEM, "cannot write %s: %s", path, strerror(errno));
        if (file >= 0)
            unlink(draft);
    }
    free(draft);
    return replaced;
}

void os_file_touch(const char *path)
{
    utimensat(AT_FDCWD, path, NULL, 0);
}

void os_file_remove(const char *path)
{
    unlink(path);
}

bool os_file_hold(OsHeldFile *file, const char *path)
{
    file->descriptor = open(path, O_RDONLY | O_CLOEXEC);
    snprintf(file->path, sizeof file->path, "/proc/self/fd/%d", file->descriptor);
    return file->descriptor >= 0;
}

void os_file_release(OsHeldFile *file)
{
    close(file->descriptor);
}

void os_folder_make(const char *path)
{
    char prefix[PATH_MAX];
    for (size_t i = 0; path[i] && i + 1 < sizeof prefix; i++) {
        prefix[i] = path[i];
        prefix[i + 1] = '\0';
        if (path[i + 1] == '/' || !path[i + 1])
            mkdir(prefix, 0700);
    }
}

static bool is_private_folder(const char *path)
{
    struct stat info;
    return !lstat(path, &info) && S_ISDIR(info.st_mode) && info.st_uid == geteuid() &&
           !(info.st_mode & (S_IWGRP | S_IWOTH));
}

char *os_folder_temporary(const char *name)
{
    const char *parent = getenv("TMPDIR");
    char *path;
    if (!may_write(RLIM_INFINITY) ||
        asprintf(&path, "%s/%s-%u", parent && *parent ? parent : "/tmp", name, geteuid()) < 0)
        return NULL;
    os_folder_make(path);
    if (is_private_folder(path))
        return path;
    free(path);
    return NULL;
}

bool os_path_match(const char *folder, const char *pattern, OsPathVisitor *visit, void *user)
{
    char escaped[2 * PATH_MAX];
    size_t length = 0;
    for (const char *c = folder; *c && length + 2 < sizeof escaped; c++) {
        if (strchr("*?[\\", *c))
            escaped[length++] = '\\';
        escaped[length++] = *c;
    }
    snprintf(escaped + length, sizeof escaped - length, "/%s", pattern);

    glob_t matches;
    if (glob(escaped, 0, NULL, &matches))
        return true;
    bool going = true;
    for (size_t i = matches.gl_pathc; going && i > 0; i--)
        going = visit(user, matches.gl_pathv[i - 1]);
    globfree(&matches);
    return going;
}

char *os_path_absolute(const char *path)
{
    if (os_path_is_absolute(path))
        return strdup(path);
    char folder[PATH_MAX], *absolute;
    if (!getcwd(folder, sizeof folder))
        return NULL;
    if (!*path || !strcmp(path, "."))
        return strdup(folder);
    return asprintf(&absolute, "%s/%s", folder, path) < 0 ? NULL : absolute;
}

char *os_path_real(const char *path)
{
    return realpath(path, NULL);
}

size_t os_path_folder_length(const char *path)
{
    const char *separator = strrchr(path, '/');
    return separator ? (size_t)(separator - path) + 1 : 0;
}

bool os_path_is_absolute(const char *path)
{
    return path[0] == '/';
}
