#include "os/shared.h"

#include "os/file.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

int os_shared_create(uint64_t size)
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

void *os_shared_map(int descriptor, uint64_t offset, size_t size, uint64_t address)
{
    void *wanted = (void *)address;
    void *pages = mmap(wanted, size, PROT_READ | PROT_WRITE,
                       MAP_SHARED | (address ? MAP_FIXED_NOREPLACE : 0), descriptor, (off_t)offset);
    return pages == MAP_FAILED ? NULL : pages;
}

void os_shared_discard(int descriptor, uint64_t offset, size_t size)
{
    fallocate(descriptor, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, (off_t)offset, (off_t)size);
}

typedef struct {
    char byte;
    struct iovec data;
    union {
        struct cmsghdr header;
        char bytes[CMSG_SPACE(sizeof(int))];
    } control;
} Bell;

static struct msghdr message_for(Bell *bell)
{
    memset(bell, 0, sizeof *bell);
    bell->data = (struct iovec){ &bell->byte, 1 };
    return (struct msghdr){ .msg_iov = &bell->data,
                            .msg_iovlen = 1,
                            .msg_control = &bell->control,
                            .msg_controllen = sizeof bell->control };
}

bool os_channel_ring(OsChannel channel, int descriptor)
{
    Bell bell;
    struct msghdr message = message_for(&bell);
    if (descriptor < 0) {
        message.msg_controllen = 0;
    } else {
        struct cmsghdr *header = &bell.control.header;
        header->cmsg_len = CMSG_LEN(sizeof descriptor);
        header->cmsg_level = SOL_SOCKET;
        header->cmsg_type = SCM_RIGHTS;
        memcpy(CMSG_DATA(header), &descriptor, sizeof descriptor);
    }
    ssize_t sent;
    while ((sent = sendmsg(channel, &message, MSG_NOSIGNAL)) < 0 && errno == EINTR)
        continue;
    return sent == 1;
}

bool os_channel_hear(OsChannel channel, int *descriptor)
{
    Bell bell;
    struct msghdr message = message_for(&bell);
    ssize_t got;
    while ((got = recvmsg(channel, &message, MSG_CMSG_CLOEXEC)) < 0 && errno == EINTR)
        continue;
    if (got == 1 && CMSG_FIRSTHDR(&message))
        memcpy(descriptor, CMSG_DATA(&bell.control.header), sizeof *descriptor);
    return got == 1;
}

void os_descriptor_install(int descriptor, int number)
{
    signal(SIGTTOU, SIG_IGN); /* the terminal's foreground is the parent's process group */
    dup2(descriptor, number);
    close(descriptor);
}
