/* The command's end of the protocol, and the worker process behind it. */
#ifndef GPULUA_BACKENDS_ISOLATE_LINK_H
#define GPULUA_BACKENDS_ISOLATE_LINK_H

#include "backends/isolate/protocol.h"
#include "os/process.h"

/* All zeros is stopped. */
typedef struct {
    Mailbox *mailbox;
    OsProcess process;
    OsChannel channel;
    const volatile sig_atomic_t *interrupt;
    uint64_t written; /* to the end of the request in hand */
    uint64_t served;  /* as last seen */
} Link;

bool link_start(Link *link, const BackendOptions *options, int host_memory, Error *err);
void link_stop(Link *link);

/* In these, ERROR_DEVICE_RESET means that the worker has gone, and the link has stopped. */

/* Room for a request's payload, or NULL. It can be read again after link_call. */
void *link_begin(Link *link, RequestKind kind, size_t size, Error *err);
void link_post(Link *link);
/* Posts the request and waits for it. */
bool link_call(Link *link, Error *err);
/* Takes the failure of a request that nobody waited for, if there has been one. */
bool link_check(Link *link, Error *err);

#endif
