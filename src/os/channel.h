/* A two-way stream of messages to another thread or process. Child processes do not inherit one
 * unless it is handed to them. */
#ifndef GPULUA_OS_CHANNEL_H
#define GPULUA_OS_CHANNEL_H

#include "base/error.h"

#include <stddef.h>

typedef int OsChannel;

bool os_channel_pair(OsChannel *ours, OsChannel *theirs, Error *err);
void os_channel_close(OsChannel channel);

/* These two block, and are false once the other end has gone. The message that is received is
 * malloc'd; running out of memory for it is also false. */
bool os_channel_send(OsChannel channel, const void *data, size_t size);
bool os_channel_receive(OsChannel channel, char **data, size_t *size);

enum { OS_CHANNEL_WAIT_MAX = 256 };

/* The index of a channel that has a message or has been closed; -1 after the time or a signal. */
int os_channel_wait(const OsChannel *channels, size_t count, int milliseconds);

/* Whether the other end closes within the time. It leaves messages alone. */
bool os_channel_closes(OsChannel channel, int milliseconds);

#endif
