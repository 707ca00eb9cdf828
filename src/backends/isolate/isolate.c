/* The isolated backends, in the parent: opening a device, queries, commands and waits. */
#include "backends/isolate/isolate.h"

#include "backends/isolate/internal.h"
#include "os/host.h"
#include "os/ipc.h"

static bool open_isolated(const Backend *inner, int index, const BackendOptions *options,
                          BackendDevice **out, Error *err)
{
    IsolatedDevice *self = calloc(1, sizeof *self);
    if (!self)
        return FAIL_NO_MEMORY(err);
    OsHost host;
    os_describe_host(&host);
    self->inner = inner;
    self->index = index;
    self->options = *options;
    self->host_memory_room = host.memory_size;
    self->host_memory = os_ipc_memory_create(IPC_SPACE_SIZE);
    if (self->host_memory < 0) {
        error_set(err, ERROR_SYSTEM,
                  "cannot make shared memory for isolation, which needs "
                  "`ulimit -f` to be unlimited; use --no-isolate");
    } else if (inner->open(index, options, &self->inner_device, err)) {
        *out = (BackendDevice *)self;
        return true;
    }
    os_descriptor_close(self->host_memory);
    free(self);
    return false;
}

static void isolate_close(BackendDevice *device)
{
    IsolatedDevice *self = (IsolatedDevice *)device;
    connection_stop(&self->connection);
    self->inner->close(self->inner_device);
    os_descriptor_close(self->host_memory);
    free(self);
}

static bool translate_query(IsolatedDevice *self, Query *query, Error *err)
{
    switch (query->kind) {
    case QUERY_OCCUPANCY:
        return isolate_translate(self, &query->occupancy.function, err);
    case QUERY_ELAPSED:
        return isolate_translate(self, &query->elapsed.from, err) &&
               isolate_translate(self, &query->elapsed.to, err);
    case QUERY_TEXTURE:
        return isolate_translate(self, &query->texture.object, err);
    case QUERY_IMPORTED:
        return isolate_translate(self, &query->imported.object, err);
    default:
        return true;
    }
}

static bool isolate_query(BackendDevice *device, Query *query, Error *err)
{
    IsolatedDevice *self = (IsolatedDevice *)device;
    if (!query_needs_context(query->kind))
        return self->inner->query(self->inner_device, query, err);
    return translate_query(self, query, err) &&
           request_call(self, REQUEST_QUERY, query, sizeof *query, err);
}

static bool translate_command(IsolatedDevice *self, Command *command, Error *err)
{
    if (!isolate_translate(self, &command->stream, err))
        return false;
    switch (command->kind) {
    case COMMAND_LAUNCH:
        return isolate_translate(self, &command->launch.function, err);
    case COMMAND_TEXELS:
        return isolate_translate(self, &command->texels.texture, err);
    case COMMAND_RECORD:
    case COMMAND_WAIT:
        return isolate_translate(self, &command->event, err);
    default:
        return true;
    }
}

static bool is_transfer(const Command *command)
{
    return command->kind == COMMAND_UPLOAD || command->kind == COMMAND_DOWNLOAD;
}

/* The bytes travel in the ring. Large transfers never come this way: the core stages them. */
static bool send_transfer(IsolatedDevice *self, Command command, Error *err)
{
    char *host = command.transfer.host;
    uint64_t start = command.transfer.address, size = command.transfer.size;
    if (!translate_command(self, &command, err))
        return false;
    for (uint64_t done = 0; done < size; done += LARGEST_PAYLOAD) {
        command.transfer.address = start + done;
        command.transfer.size = MIN(size - done, LARGEST_PAYLOAD);
        SubmitRequest *request = request_reserve(
            self, REQUEST_SUBMIT, sizeof *request + sizeof command + command.transfer.size, err);
        if (!request)
            return false;
        request->count = 1;
        Command *copy = memcpy(request + 1, &command, sizeof command);
        if (command.kind == COMMAND_UPLOAD) {
            memcpy(copy + 1, host + done, command.transfer.size);
            connection_post(&self->connection);
        } else if (connection_call(&self->connection, err)) {
            memcpy(host + done, copy + 1, command.transfer.size);
        } else {
            return false;
        }
    }
    return true;
}

/* Translating a handle may send requests of its own, so every handle is translated once before the
 * ring is reserved. The second time cannot fail. The CPU device reports a fault on its default
 * stream at once, so for that device this waits for the answer. */
static bool send_commands(IsolatedDevice *self, const Command *first, size_t count, size_t size,
                          Fault *fault, Error *err)
{
    const Command *command = first;
    for (size_t i = 0; i < count; i++, command = command_next(command)) {
        Command scratch = *command;
        if (!translate_command(self, &scratch, err))
            return false;
    }
    SubmitRequest *request = request_reserve(self, REQUEST_SUBMIT, sizeof *request + size, err);
    if (!request)
        return false;
    *request = (SubmitRequest){ .count = count };
    Command *copy = memcpy(request + 1, first, size);
    for (size_t i = 0; i < count; i++, copy = (Command *)command_next(copy))
        translate_command(self, copy, err);
    if (self->inner->is_asynchronous) {
        connection_post(&self->connection);
        return true;
    }
    bool ok = connection_call(&self->connection, err);
    if (!ok && err->kind == ERROR_FAULT)
        *fault = request->fault;
    return ok;
}

static bool isolate_submit(BackendDevice *device, const Command *first, size_t count, Fault *fault,
                           Error *err)
{
    IsolatedDevice *self = (IsolatedDevice *)device;
    while (count) {
        /* A transfer goes alone. Other commands go together, up to about the largest payload. */
        const Command *end = command_next(first);
        size_t run = 1, size = command_size(first);
        for (; run < count && size < LARGEST_PAYLOAD && !is_transfer(first) && !is_transfer(end);
             run++) {
            size += command_size(end);
            end = command_next(end);
        }
        if (is_transfer(first) ? !send_transfer(self, *first, err)
                               : !send_commands(self, first, run, size, fault, err))
            return false;
        first = end;
        count -= run;
    }
    return true;
}

static bool isolate_wait(BackendDevice *device, WaitKind kind, BackendHandle object, bool *done,
                         Error *err)
{
    IsolatedDevice *self = (IsolatedDevice *)device;
    WaitRequest request = { kind, object, .blocks = !done, .done = true };
    bool is_idle = !self->connection.mailbox && !self->has_pending_error;
    if (!is_idle && !(isolate_translate(self, &request.object, err) &&
                      request_call(self, REQUEST_WAIT, &request, sizeof request, err)))
        return false;
    if (done)
        *done = request.done;
    return true;
}

static void isolate_stop(BackendDevice *device)
{
    connection_stop(&((IsolatedDevice *)device)->connection);
}

static bool open_cuda(int index, const BackendOptions *options, BackendDevice **out, Error *err)
{
    return open_isolated(&cuda_backend, index, options, out, err);
}

static bool open_cpu(int index, const BackendOptions *options, BackendDevice **out, Error *err)
{
    return open_isolated(&cpu_backend, index, options, out, err);
}

#define COMMON_ENTRIES                                                                \
    .is_isolated = true, .close = isolate_close, .alloc = isolate_alloc,              \
    .release = isolate_release, .create = isolate_create, .destroy = isolate_destroy, \
    .lookup = isolate_lookup, .query = isolate_query, .submit = isolate_submit,       \
    .wait = isolate_wait, .stop = isolate_stop

const Backend isolated_cuda_backend = { CUDA_TRAITS, .open = open_cuda, COMMON_ENTRIES };
const Backend isolated_cpu_backend = { CPU_TRAITS,
                                       .open = open_cpu,
                                       .map = isolate_map,
                                       .alias = isolate_alias,
                                       .unmap = isolate_unmap,
                                       COMMON_ENTRIES };
