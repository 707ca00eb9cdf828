#include "os/channel.h"

#include "base/util.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

/* In a process that started with a standard stream closed, printing would write to the channel. */
static int above_standard_streams(int descriptor)
{
    if (descriptor > STDERR_FILENO)
        return descriptor;
    int moved = fcntl(descriptor, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    close(descriptor);
    return moved;
}

bool os_channel_pair(OsChannel *ours, OsChannel *theirs, Error *err)
{
    int ends[2];
    if (!socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends)) {
        *ours = above_standard_streams(ends[0]);
        *theirs = above_standard_streams(ends[1]);
        if (*ours >= 0 && *theirs >= 0)
            return true;
        if (*ours >= 0 || *theirs >= 0)
            close(MAX(*ours, *theirs));
    }
    return FAIL(err, ERROR_SYSTEM, "cannot make a socket pair: %s", strerror(errno));
}

void os_channel_close(OsChannel channel)
{
    close(channel);
}

static bool send_all(OsChannel channel, const void *data, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t sent = send(channel, (const char *)data + done, size - done, MSG_NOSIGNAL);
        if (sent < 0 && errno != EINTR)
            return false;
        done += (size_t)MAX(sent, 0);
    }
    return true;
}

static bool receive_all(OsChannel channel, void *data, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t got = recv(channel, (char *)data + done, size - done, 0);
        if (!got || (got < 0 && errno != EINTR))
            return false;
        done += (size_t)MAX(got, 0);
    }
    return true;
}

bool os_channel_send(OsChannel channel, const void *data, size_t size)
{
    return send_all(channel, &size, sizeof size) && send_all(channel, data, size);
}

bool os_channel_receive(OsChannel channel, char **data, size_t *size)
{
    *data = receive_all(channel, size, sizeof *size) ? malloc(MAX(*size, 1)) : NULL;
    if (*data && receive_all(channel, *data, *size))
        return true;
    free(*data);
    *data = NULL;
    return false;
}

/* A message of one byte, with room for one descriptor. */
typedef struct {
    char byte;
    struct iovec data;
    union {
        struct cmsghdr header;
        char bytes[CMSG_SPACE(sizeof(int))];
    } control;
} Notification;

static struct msghdr message_for(Notification *notification)
{
    memset(notification, 0, sizeof *notification);
    notification->data = (struct iovec){ &notification->byte, 1 };
    return (struct msghdr){ .msg_iov = &notification->data,
                            .msg_iovlen = 1,
                            .msg_control = &notification->control,
                            .msg_controllen = sizeof notification->control };
}

bool os_channel_notify(OsChannel channel, int descriptor)
{
    Notification notification;
    struct msghdr message = message_for(&notification);
    if (descriptor < 0) {
        message.msg_controllen = 0;
    } else {
        struct cmsghdr *header = &notification.control.header;
        header->cmsg_len = CMSG_LEN(sizeof descriptor);
        header->cmsg_level = SOL_SOCKET;
        header->cmsg_type = SCM_RIGHTS;
        memcpy(CMSG_DATA(header), &descriptor, sizeof descriptor);
    }
    return TEMP_FAILURE_RETRY(sendmsg(channel, &message, MSG_NOSIGNAL)) == 1;
}

bool os_channel_await(OsChannel channel, int *descriptor)
{
    Notification notification;
    struct msghdr message = message_for(&notification);
    if (TEMP_FAILURE_RETRY(recvmsg(channel, &message, MSG_CMSG_CLOEXEC)) != 1)
        return false;
    if (CMSG_FIRSTHDR(&message))
        memcpy(descriptor, CMSG_DATA(&notification.control.header), sizeof *descriptor);
    return true;
}

int os_channel_wait(const OsChannel *channels, size_t count, int milliseconds)
{
    struct pollfd watched[OS_CHANNEL_WAIT_MAX];
    for (size_t i = 0; i < count; i++)
        watched[i] = (struct pollfd){ .fd = channels[i], .events = POLLIN };
    if (poll(watched, count, milliseconds) > 0)
        for (size_t i = 0; i < count; i++)
            if (watched[i].revents)
                return (int)i;
    return -1;
}

bool os_channel_closes(OsChannel channel, int milliseconds)
{
    struct pollfd watched = { .fd = channel, .events = POLLRDHUP };
    return poll(&watched, 1, milliseconds) > 0;
}
