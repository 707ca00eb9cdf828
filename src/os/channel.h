/* A two-way connection to another thread or process. It carries either messages or notifications,
 * never both. A child process does not inherit a channel unless it is given one. */
#pragma once

#include "base/error.h"

#include <stddef.h>

typedef int OsChannel;

/* Creates both ends of a channel. The caller closes each of them. */
bool os_channel_pair(OsChannel *ours, OsChannel *theirs, Error *err);
void os_channel_close(OsChannel channel);

/* These two block, and return false if the other end has closed. The caller frees the received
 * *data. If there is no memory for it, receiving also returns false. */
bool os_channel_send(OsChannel channel, const void *data, size_t size);
bool os_channel_receive(OsChannel channel, char **data, size_t *size);

/* A notification wakes the other end, and passes it a file descriptor unless that is -1. Awaiting
 * blocks until one comes, and stores the descriptor only if there was one; the caller closes it.
 * Both return false if the other end has closed. */
bool os_channel_notify(OsChannel channel, int descriptor);
bool os_channel_await(OsChannel channel, int *descriptor);

enum { OS_CHANNEL_WAIT_MAX = 256 };

/* Waits until one of the channels can be read or has been closed, and returns its index. Returns -1
 * if the time runs out or a signal comes. */
int os_channel_wait(const OsChannel *channels, size_t count, int milliseconds);

/* Returns whether the other end closes within the time. It reads nothing from the channel. */
bool os_channel_closes(OsChannel channel, int milliseconds);
