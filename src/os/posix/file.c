#include "os/file.h"

#include "base/util.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <limits.h>
#include <stdio.h>
#include <strings.h>
#include <sys/ioctl.h>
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

/* Returns 0 or an errno. The size from fstat is only a hint: pipes have none, and files grow. */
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
        if (got < 0 && errno != EINTR)
            cause = errno;
        bytes.count += (size_t)MAX(got, 0);
        if (bytes.count > limit)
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

bool os_reader_open(OsReader *reader, const char *path, Error *err)
{
    /* Without O_NONBLOCK, opening a pipe would wait for a writer. */
    int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    struct stat info;
    if (file < 0 || fstat(file, &info)) {
        error_set(err, ERROR_SYSTEM, "%s", strerror(errno));
    } else if (!S_ISREG(info.st_mode)) {
        error_set(err, ERROR_SYSTEM, "%s", os_file_why_irregular(S_ISDIR(info.st_mode)));
    } else {
        *reader = (OsReader){ .descriptor = file, .size = (uint64_t)info.st_size };
        return true;
    }
    if (file >= 0)
        close(file);
    return false;
}

bool os_reader_read(const OsReader *reader, uint64_t offset, void *bytes, size_t size, Error *err)
{
    if (reader->memory && size) {
        if (offset > reader->size || size > reader->size - offset)
            return FAIL(err, ERROR_INVALID, "the file is truncated");
        memcpy(bytes, reader->memory + offset, size);
        return true;
    }
    for (size_t done = 0; done < size;) {
        ssize_t got =
            pread(reader->descriptor, (char *)bytes + done, size - done, (off_t)(offset + done));
        if (!got)
            return FAIL(err, ERROR_INVALID, "the file is truncated");
        if (got < 0 && errno != EINTR)
            return FAIL(err, ERROR_SYSTEM, "%s", strerror(errno));
        done += (size_t)MAX(got, 0);
    }
    return true;
}

void os_reader_close(OsReader *reader)
{
    if (!reader->memory)
        close(reader->descriptor);
}

bool os_file_size_allowed(uint64_t size)
{
    struct rlimit limit;
    return getrlimit(RLIMIT_FSIZE, &limit) || size <= limit.rlim_cur;
}

void os_file_touch(const char *path)
{
    utimensat(AT_FDCWD, path, NULL, 0);
}

void os_file_remove(const char *path)
{
    unlink(path);
}

OsTerminal os_file_terminal(FILE *file)
{
    struct winsize window = { 0 };
    bool is_terminal = !ioctl(fileno(file), TIOCGWINSZ, &window);
    return (OsTerminal){ is_terminal, window.ws_row, window.ws_col, window.ws_ypixel,
                         window.ws_xpixel };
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
    if (!os_file_size_allowed(RLIM_INFINITY) ||
        asprintf(&path, "%s/%s-%u", parent && *parent ? parent : "/tmp", name, geteuid()) < 0)
        return NULL;
    os_folder_make(path);
    if (is_private_folder(path))
        return path;
    free(path);
    return NULL;
}

static OsMatch match_entry(const char *folder, const char *name, const char *rest,
                           OsPathVisitor *visit, void *user)
{
    char path[PATH_MAX];
    struct stat info;
    if (snprintf(path, sizeof path, "%s/%s", folder, name) >= PATH_MAX || lstat(path, &info))
        return OS_MATCH_FINISHED;
    if (*rest)
        return os_path_match(path, rest + 1, visit, user);
    return visit(user, path) ? OS_MATCH_FINISHED : OS_MATCH_STOPPED;
}

/* glob would do this, but glibc's frees a block twice when it runs out of memory. */
OsMatch os_path_match(const char *folder, const char *pattern, OsPathVisitor *visit, void *user)
{
    char first[NAME_MAX + 1];
    const char *rest = strchrnul(pattern, '/');
    snprintf(first, sizeof first, "%.*s", (int)(rest - pattern), pattern);
    if (!strpbrk(first, "*?["))
        return match_entry(folder, first, rest, visit, user);

    struct dirent **entries;
    int count = scandir(*folder ? folder : "/", &entries, NULL, alphasort);
    if (count < 0)
        return errno == ENOMEM ? OS_MATCH_NO_MEMORY : OS_MATCH_FINISHED;
    OsMatch outcome = OS_MATCH_FINISHED;
    while (count--) {
        const char *name = entries[count]->d_name;
        if (outcome == OS_MATCH_FINISHED && !fnmatch(first, name, FNM_PERIOD))
            outcome = match_entry(folder, name, rest, visit, user);
        free(entries[count]);
    }
    free((void *)entries);
    return outcome;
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

const char *os_path_real(const char *path, char real[PATH_MAX])
{
    return realpath(path, real);
}

size_t os_path_folder_length(const char *path)
{
    const char *separator = strrchr(path, '/');
    return separator ? (size_t)(separator - path) + 1 : 0;
}

bool os_path_has_suffix(const char *path, const char *suffix)
{
    const char *dot = strrchr(path, '.');
    return dot && !strcasecmp(dot, suffix);
}

bool os_path_is_absolute(const char *path)
{
    return path[0] == '/';
}
