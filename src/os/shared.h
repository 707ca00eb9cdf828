/* Memory and descriptors that two processes share. A descriptor of -1 is none. */
#ifndef GPULUA_OS_SHARED_H
#define GPULUA_OS_SHARED_H

#include "os/channel.h"

#include <stdint.h>

/* Nameless, and sparse: only what is touched takes memory. */
int os_shared_create(uint64_t size);
void os_descriptor_close(int descriptor);

/* At exactly `address` unless that is 0. NULL on failure; os_pages_free undoes it. */
void *os_shared_map(int descriptor, uint64_t offset, size_t size, uint64_t address);
/* Gives the pages back to the system. */
void os_shared_discard(int descriptor, uint64_t offset, size_t size);

/* One byte, to wake the other end, with a descriptor if there is one. Both are false once that end
 * has gone. Hearing blocks, and leaves *descriptor alone if none came. */
bool os_channel_ring(OsChannel channel, int descriptor);
bool os_channel_hear(OsChannel channel, int *descriptor);

/* Makes the descriptor this process's standard stream of that number, and closes it. */
void os_descriptor_install(int descriptor, int number);

#endif
