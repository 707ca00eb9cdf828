#include "os/ipc.h"

#include "os/file.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

int os_ipc_memory_create(uint64_t size)
{
    int descriptor = os_file_size_allowed(size) ? memfd_create("gpulua", MFD_CLOEXEC) : -1;
    if (descriptor < 0 || !ftruncate(descriptor, (off_t)size))
        return descriptor;
    close(descriptor);
    return -1;
}

void os_descriptor_close(int descriptor)
{
    if (descriptor >= 0)
        close(descriptor);
}

bool os_descriptor_duplicate(int descriptor, int *out, Error *err)
{
    *out = fcntl(descriptor, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    if (*out >= 0)
        return true;
    if (errno == EBADF)
        return FAIL(err, ERROR_INVALID, "it is not an open file descriptor");
    return FAIL(err, ERROR_SYSTEM, "cannot duplicate the file descriptor: %s", strerror(errno));
}

void *os_ipc_memory_map(int descriptor, uint64_t offset, size_t size, uint64_t address)
{
    void *wanted = (void *)address;
    void *pages = mmap(wanted, size, PROT_READ | PROT_WRITE,
                       MAP_SHARED | (address ? MAP_FIXED_NOREPLACE : 0), descriptor, (off_t)offset);
    return pages == MAP_FAILED ? NULL : pages;
}

bool os_ipc_memory_map_whole(int descriptor, void **bytes, size_t *size, Error *err)
{
    struct stat file;
    if (fstat(descriptor, &file) || !S_ISREG(file.st_mode))
        return FAIL(err, ERROR_INVALID, "it is neither shared memory nor a regular file");
    if ((fcntl(descriptor, F_GETFL) & O_ACCMODE) != O_RDWR)
        return FAIL(err, ERROR_INVALID, "it is not open for both reading and writing");
    if (!file.st_size)
        return FAIL(err, ERROR_INVALID, "it has no bytes");
    *size = (size_t)file.st_size;
    *bytes = os_ipc_memory_map(descriptor, 0, *size, 0);
    return *bytes || FAIL(err, ERROR_SYSTEM, "it cannot be mapped: %s", strerror(errno));
}

void os_ipc_memory_discard(int descriptor, uint64_t offset, size_t size)
{
    fallocate(descriptor, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, (off_t)offset, (off_t)size);
}

void os_descriptor_install(int descriptor, int number)
{
    signal(SIGTTOU, SIG_IGN); /* this process writes to the terminal from the background */
    dup2(descriptor, number);
    close(descriptor);
}
