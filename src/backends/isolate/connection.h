/* The parent's end of the protocol, and the worker process at the other end. */
#pragma once

#include "backends/isolate/protocol.h"
#include "os/process.h"

/* A connection of all zeros is stopped. */
typedef struct {
    Mailbox *mailbox;
    OsProcess process;
    OsChannel channel;
    const volatile sig_atomic_t *interrupt;
    const uint64_t *closing_deadline;
    double time_limit;
    uint64_t written; /* the position of the end of the last reserved request */
    uint64_t served;  /* Mailbox.served, when it was last read */
} Connection;

/* Starts a worker, and gives it the descriptor `host_memory`, which stays the caller's. */
bool connection_start(Connection *connection, const BackendOptions *options, int host_memory,
                      Error *err);
/* Kills the worker, if there is one. */
void connection_stop(Connection *connection);

/* Below, ERROR_DEVICE_RESET means that the worker has gone and the connection has stopped. So does
 * ERROR_INTERRUPTED at the closing deadline, which keeps the core from starting another. */

/* Returns room in the ring for a request's payload, or NULL on failure. Fill it in, and then post
 * or call. After connection_call it holds the answer. */
void *connection_reserve(Connection *connection, RequestKind kind, size_t size, Error *err);
/* Lets the worker see the reserved requests, and does not wait. */
void connection_post(Connection *connection);
/* Posts the reserved requests and waits for them. Fails if any request has failed. */
bool connection_call(Connection *connection, Error *err);
/* Fails, once, if a request that nobody waited for has failed. */
bool connection_check(Connection *connection, Error *err);
