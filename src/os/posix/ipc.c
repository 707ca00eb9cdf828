#include "os/ipc.h"

#include "os/file.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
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

void *os_ipc_memory_map(int descriptor, uint64_t offset, size_t size, uint64_t address)
{
    void *wanted = (void *)address;
    void *pages = mmap(wanted, size, PROT_READ | PROT_WRITE,
                       MAP_SHARED | (address ? MAP_FIXED_NOREPLACE : 0), descriptor, (off_t)offset);
    return pages == MAP_FAILED ? NULL : pages;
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
