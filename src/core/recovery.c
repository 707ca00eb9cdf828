#include "core/recovery.h"

#include "core/fault.h"
#include "core/holds.h"
#include "core/texture.h"

#include <string.h>

#define LOST_IN_FAULT "it was lost in a fault"

bool recovery_protect(Buffer *variable, Error *err)
{
    Device *device = variable->device;
    size_t size = variable->region.size;
    if (!device->backend->is_isolated)
        return true;
    if (!variable->backup) {
        if (!LIST_RESERVE(device->variables, device->variables.count + 1))
            return FAIL_NO_MEMORY(err);
        if (!buffer_create(device, MEMORY_DEVICE, size, &variable->backup, err))
            return false;
        device->variables.items[device->variables.count++] = variable;
    }
    return transfer_copy((Span){ variable->backup, 0, size }, (Span){ variable, 0, size },
                         device->default_stream, err);
}

void recovery_forget(Buffer *variable)
{
    BufferList *variables = &variable->device->variables;
    for (size_t i = 0; i < variables->count; i++)
        if (variables->items[i] == variable)
            variables->items[i] = variables->items[--variables->count];
    buffer_release(variable->backup);
    variable->backup = NULL;
}

static bool send(Device *device, Command command, Error *err)
{
    return device->backend->submit(device->port, &command, 1, &(Fault){ 0 }, err) &&
           device->backend->wait(device->port, WAIT_DEVICE, NULL, NULL, err);
}

static bool restore(Buffer *variable, Error *err)
{
    Device *device = variable->device;
    Symbol symbol = { .code = variable->origin.code, .name = variable->origin.symbol };
    if (!device->backend->lookup(device->port, &symbol, err))
        return false;
    variable->region = symbol.variable;
    return send(device,
                (Command){ .kind = COMMAND_COPY,
                           .copy = { variable->region.address, variable->backup->region.address,
                                     variable->region.size } },
                err);
}

static bool repoint(Span slot, const Array *target, void *err)
{
    uint64_t address = link_value(target);
    Command command = { .kind = COMMAND_UPLOAD,
                        .transfer = { slot.buffer->region.address + slot.offset, slot.size,
                                      &address } };
    return send(slot.buffer->device, command, err);
}

/* Asking for its handles has the new worker make it. */
static bool restore_texture(Texture *texture, Error *err)
{
    Device *device = texture->device;
    Query query = { .kind = QUERY_TEXTURE, .texture.object = texture->object };
    if (!device->backend->query(device->port, &query, err))
        return false;
    memcpy(texture->handles, query.texture.handles, sizeof texture->handles);
    if (!texture->saved) /* it is still being made */
        return true;
    Command write = { .kind = COMMAND_TEXELS,
                      .texels = { texture->object, texture->saved->region.address, true } };
    return send(device, write, err) && holds_visit(texture->buffer, repoint, err);
}

static void restore_textures(Device *device, Error *err)
{
    Error cause;
    for (Texture *texture = device->textures; texture; texture = texture->next) {
        if (!texture->buffer->staleness && !restore_texture(texture, &cause)) {
            texture->buffer->staleness = LOST_IN_FAULT;
            error_append(err, "\n  A texture could not be restored (%s).", cause.message);
        }
    }
}

void recovery_run(Device *device, Error *err)
{
    fault_explain_reset(device, err);
    for (Stream *stream = device->streams; stream; stream = stream->next)
        stream_reached(stream, stream->submitted);
    device->has_sought_blas = false;

    Error cause;
    bool ok = true;
    for (size_t i = 0; ok && i < device->variables.count; i++)
        ok = device->variables.items[i]->staleness || restore(device->variables.items[i], &cause);
    for (size_t i = 0; ok && i < device->variables.count; i++)
        ok = holds_visit(device->variables.items[i], repoint, &cause);
    restore_textures(device, err);
    if (ok)
        return;
    for (size_t i = 0; i < device->variables.count; i++)
        device->variables.items[i]->staleness = LOST_IN_FAULT;
    error_append(err,
                 "\n  The module globals could not be restored (%s); compile their modules again.",
                 cause.message);
}
