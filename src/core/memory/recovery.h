/* What happens to memory when isolation replaces a device's worker process after a fault.
 *
 * Arrays survive, because the parent process owns their memory. Module variables and textures live
 * in the worker, so each keeps a copy from which it is made again. They may then have other
 * addresses, and the stored pointers to them are rewritten. */
#pragma once

#include "core/order/buffer.h"

/* Part of whatever must be made again. Its owner fills in the first three members. */
typedef struct Recoverable {
    Buffer *buffer;
    const char *description; /* "A texture", to start a sentence */
    /* Makes the object again, updates the buffer, and restores the contents with recovery_send. */
    bool (*restore)(struct Recoverable *self, Error *err);
    struct Recoverable *prev, *next;
} Recoverable;

void recovery_register(Recoverable *recoverable);
void recovery_unregister(Recoverable *recoverable);

/* Runs a command on the default stream, and waits for it. It goes past the queue, because recovery
 * happens in the middle of whichever call found the worker gone. */
bool recovery_send(Device *device, Command command, Error *err);

/* Restores everything that is registered. What fails goes stale, and is added to the message. */
void recovery_run(Device *device, Error *err);
