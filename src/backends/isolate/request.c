/* Sends requests to the worker. When there is none, it starts one and gives it all the memory. */
#include "backends/isolate/internal.h"

#include "os/ipc.h"

bool request_attach(IsolatedDevice *self, const IpcSlab *slab, Error *err)
{
    int descriptor = -1;
    if (!slab->region.host && !self->inner->ipc_memory->export(slab->handle, &descriptor, err))
        return false;
    Region *request = request_reserve(self, REQUEST_ATTACH, sizeof *request, err);
    if (request) {
        *request = slab->region;
        if (descriptor >= 0)
            os_channel_notify(self->connection.channel, descriptor);
    }
    os_descriptor_close(descriptor);
    return request && connection_call(&self->connection, err);
}

bool request_alias(IsolatedDevice *self, const MappedArray *mapping, void *alias, Error *err)
{
    Region region = { mapping->region.address, alias, mapping->region.size };
    return request_call(self, REQUEST_ALIAS, &region, sizeof region, err);
}

static int compare_addresses(const MappedArray *a, const MappedArray *b)
{
    return COMPARE(a->region.address, b->region.address);
}

static bool restore_memory(IsolatedDevice *self, Error *err)
{
    for (const IpcSlab *slab = self->slabs; slab; slab = slab->next)
        if (!request_attach(self, slab, err))
            return false;
    HASH_SORT(self->mappings, compare_addresses);
    for (MappedArray *mapping = self->mappings; mapping; mapping = mapping->hh.next)
        if (!request_call(self, REQUEST_REMAP, &mapping->region, sizeof mapping->region, err) ||
            (mapping->alias && !request_alias(self, mapping, mapping->alias, err)))
            return false;
    return true;
}

static bool start_worker(IsolatedDevice *self, Error *err)
{
    OpenRequest request = { self->index,           self->inner->type,
                            self->options.check,   self->options.trap_nan,
                            self->options.threads, self->options.time_limit };
    self->generation++;
    if (connection_start(&self->connection, &self->options, self->host_memory, err) &&
        request_call(self, REQUEST_OPEN, &request, sizeof request, err) &&
        restore_memory(self, err))
        return true;
    connection_stop(&self->connection);
    return false;
}

void *request_reserve(IsolatedDevice *self, RequestKind kind, size_t size, Error *err)
{
    if (self->has_pending_error) {
        self->has_pending_error = false;
        *err = self->pending_error;
        return NULL;
    }
    bool ready = self->connection.mailbox ? connection_check(&self->connection, err)
                                          : start_worker(self, err);
    return ready ? connection_reserve(&self->connection, kind, size, err) : NULL;
}

bool request_call(IsolatedDevice *self, RequestKind kind, void *payload, size_t size, Error *err)
{
    void *room = request_reserve(self, kind, size, err);
    if (!room)
        return false;
    memcpy(room, payload, size);
    if (!connection_call(&self->connection, err))
        return false;
    memcpy(payload, room, size);
    return true;
}

void request_post(IsolatedDevice *self, RequestKind kind, const void *payload, size_t size)
{
    if (!self->connection.mailbox)
        return;
    void *room = connection_reserve(&self->connection, kind, size, &self->pending_error);
    if (room) {
        memcpy(room, payload, size);
        connection_post(&self->connection);
    } else {
        self->has_pending_error = true;
    }
}
