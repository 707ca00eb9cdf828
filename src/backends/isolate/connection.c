#include "backends/isolate/connection.h"

#include "backends/isolate/isolate.h"
#include "os/clock.h"
#include "os/ipc.h"
#include "os/pages.h"

#include <stdio.h>

#define POLL_MILLISECONDS 20
/* After Ctrl-C, a request has this long to finish before its worker is killed. If it does finish,
 * Lua handles the Ctrl-C and nothing is lost. One that is made after the closing deadline has as
 * long. */
#define GRACE_NANOSECONDS 150000000

static bool send_descriptors(const Connection *connection, int mailbox, int host_memory)
{
    const int descriptors[] = { mailbox, host_memory, fileno(stdout), fileno(stderr) };
    for (size_t i = 0; i < COUNT_OF(descriptors); i++)
        if (!os_channel_notify(connection->channel, descriptors[i]))
            return false;
    return true;
}

bool connection_start(Connection *connection, const BackendOptions *options, int host_memory,
                      Error *err)
{
    *connection = (Connection){ .interrupt = options->interrupt,
                                .closing_deadline = options->closing_deadline,
                                .time_limit = options->time_limit };
    OsChannel theirs;
    if (!os_channel_pair(&connection->channel, &theirs, err))
        return false;
    bool started =
        os_process_start(&connection->process, options->worker, ISOLATE_WORKER_FLAG, theirs, err);
    os_channel_close(theirs);
    if (!started) {
        os_channel_close(connection->channel);
        return false;
    }
    int descriptor = os_ipc_memory_create(sizeof(Mailbox));
    connection->mailbox = os_ipc_memory_map(descriptor, 0, sizeof(Mailbox), 0);
    bool ok = connection->mailbox && send_descriptors(connection, descriptor, host_memory);
    os_descriptor_close(descriptor);
    if (!ok)
        connection_stop(connection);
    return ok || FAIL(err, ERROR_SYSTEM, "cannot share memory with the device's worker process");
}

static void stop_worker(Connection *connection, char *cause, size_t size)
{
    os_process_kill(connection->process);
    os_process_reap(connection->process, cause, size);
    os_channel_close(connection->channel);
    if (connection->mailbox)
        os_pages_free(connection->mailbox, sizeof(Mailbox));
    *connection = (Connection){ 0 };
}

void connection_stop(Connection *connection)
{
    char cause[64];
    if (connection->process)
        stop_worker(connection, cause, sizeof cause);
}

static bool fail_dead(Connection *connection, Error *err)
{
    char cause[64];
    const Verdict *verdict = &connection->mailbox->verdict;
    if (verdict->has_fault) {
        error_set(err, ERROR_DEVICE_RESET, "%s", verdict->fault.message);
        connection_stop(connection);
        return false;
    }
    double passed_limit = verdict->has_expired ? connection->time_limit : 0;
    stop_worker(connection, cause, sizeof cause);
    if (passed_limit > 0)
        return FAIL(err, ERROR_DEVICE_RESET, "a kernel ran for longer than the time limit of %g s",
                    passed_limit);
    return FAIL(err, ERROR_DEVICE_RESET, "its worker process ended (%s)", cause);
}

static bool has_served(Connection *connection, uint64_t position)
{
    if (connection->served < position)
        connection->served = atomic_load(&connection->mailbox->served);
    return connection->served >= position;
}

/* Returns false if the worker has died. */
static bool sleep_once(Connection *connection, uint64_t position)
{
    atomic_store(&connection->mailbox->parent_sleeps, true);
    bool alive = has_served(connection, position) ||
                 os_channel_wait(&connection->channel, 1, POLL_MILLISECONDS) < 0 ||
                 os_channel_await(connection->channel, &(int){ -1 });
    atomic_store(&connection->mailbox->parent_sleeps, false);
    return alive;
}

/* The CPU device stops by itself when told of Ctrl-C. A GPU's kernel ends only with its process. */
static bool await_served(Connection *connection, uint64_t position, Error *err)
{
    if (has_served(connection, position))
        return true;
    uint64_t interrupted_at = 0;
    for (uint64_t start = os_nanoseconds(); !has_served(connection, position);) {
        uint64_t now = os_nanoseconds();
        if (!interrupted_at && connection->interrupt && *connection->interrupt) {
            interrupted_at = now;
            connection->mailbox->interrupt = 1;
        }
        if (interrupted_at && now - interrupted_at > GRACE_NANOSECONDS) {
            connection_stop(connection);
            return FAIL(err, ERROR_DEVICE_RESET, "interrupted");
        }
        uint64_t deadline = *connection->closing_deadline;
        if (deadline && now > MAX(deadline, start + GRACE_NANOSECONDS)) {
            connection_stop(connection);
            return FAIL(err, ERROR_INTERRUPTED, "the worker was stopped as the device closed");
        }
        if (!spin_once(now - start) && !sleep_once(connection, position))
            return fail_dead(connection, err);
    }
    connection->mailbox->interrupt = 0;
    return true;
}

/* If Ctrl-C stops a kernel during the wait, the error belongs to this call. Left for a later call,
 * it would come on top of the error that Lua itself raises for the same Ctrl-C. */
static bool await_room(Connection *connection, uint64_t end, Error *err)
{
    if (end <= RING_SIZE || has_served(connection, end - RING_SIZE))
        return true;
    if (!await_served(connection, end - RING_SIZE, err))
        return false;
    if (!connection->interrupt || !*connection->interrupt)
        return true;
    /* connection_check may wait for every reserved request, and a skip may still be unposted. */
    connection_post(connection);
    return connection_check(connection, err);
}

static Request *reserve_span(Connection *connection, RequestKind kind, size_t size, Error *err)
{
    uint64_t end = connection->written + request_span(size);
    if (!await_room(connection, end, err))
        return NULL;
    Request *request = (Request *)(connection->mailbox->ring + connection->written % RING_SIZE);
    *request = (Request){ kind, (uint32_t)size };
    connection->written = end;
    return request;
}

void *connection_reserve(Connection *connection, RequestKind kind, size_t size, Error *err)
{
    size_t left = RING_SIZE - connection->written % RING_SIZE;
    if (request_span(size) > left &&
        !reserve_span(connection, REQUEST_SKIP, left - sizeof(Request), err))
        return NULL;
    Request *request = reserve_span(connection, kind, size, err);
    return request ? request + 1 : NULL;
}

void connection_post(Connection *connection)
{
    atomic_store(&connection->mailbox->posted, connection->written);
    if (atomic_load(&connection->mailbox->worker_sleeps) &&
        atomic_exchange(&connection->mailbox->worker_sleeps, false))
        os_channel_notify(connection->channel, -1);
}

static bool take_failure(Connection *connection, bool is_awaited, Error *err)
{
    Mailbox *mailbox = connection->mailbox;
    *err = mailbox->failure;
    if (err->kind == ERROR_DEVICE_LOST) {
        connection_stop(connection);
        err->kind = ERROR_DEVICE_RESET;
        return false;
    }
    if (!is_awaited || mailbox->failed_request != connection->written)
        error_belongs_to_earlier_work(err);
    if (await_served(connection, connection->written, err))
        atomic_store(&mailbox->has_failed, false);
    return false;
}

bool connection_check(Connection *connection, Error *err)
{
    return !atomic_load(&connection->mailbox->has_failed) || take_failure(connection, false, err);
}

bool connection_call(Connection *connection, Error *err)
{
    fflush(stdout); /* the worker may be about to print */
    connection_post(connection);
    return await_served(connection, connection->written, err) &&
           (!atomic_load(&connection->mailbox->has_failed) || take_failure(connection, true, err));
}
