#include "core/order/buffer.h"

#include <utlist.h>

void buffer_unmap(Buffer *buffer)
{
    if (buffer->is_mapped)
        device_unmap(buffer->device, &buffer->region);
    buffer->is_mapped = false;
}

void buffer_drop(Resource *resource)
{
    Buffer *buffer = (Buffer *)resource;
    while (buffer->attachments) {
        Attachment *attachment = buffer->attachments;
        buffer->attachments = attachment->next;
        attachment->type->release(attachment);
    }
    if (!resource->last_use.others.count || !device_has_asynchronous_streams(buffer->device))
        buffer_unmap(buffer);
}

static void destroy_borrowed(Resource *resource)
{
    Buffer *buffer = (Buffer *)resource;
    buffer_unmap(buffer);
    if (buffer->owner.release)
        buffer->owner.release(buffer->owner.user);
    spares_give(&buffer->device->work->spare_buffers, buffer);
}

bool buffer_borrow(Device *device, Region region, ExternalOwner owner, Buffer **out, Error *err)
{
    static const ResourceType type = { buffer_drop, destroy_borrowed };
    if (!device_usable(device, err) || !deferred_keep_short(device, err))
        return false;
    Buffer *buffer = spares_take(&device->work->spare_buffers, sizeof *buffer);
    if (!buffer)
        return FAIL_NO_MEMORY(err);
    *buffer = (Buffer){
        .resource = { .type = &type, .references = 1, .is_destroyed_silently = !owner.release },
        .device = device,
        .region = region,
        .is_mapped = !region.address,
        .owner = owner
    };
    if (buffer->is_mapped && !device_map(device, &buffer->region, true, err)) {
        free(buffer);
        return false;
    }
    *out = buffer;
    return true;
}

void buffer_attach(Buffer *buffer, Attachment *attachment, const AttachmentType *type)
{
    attachment->type = type;
    LL_PREPEND(buffer->attachments, attachment);
}

void buffer_detach(Buffer *buffer, Attachment *attachment)
{
    LL_DELETE(buffer->attachments, attachment);
}

bool buffer_watches_writes(const Buffer *buffer)
{
    for (const Attachment *each = buffer->attachments; each; each = each->next)
        if (each->type->after_write)
            return true;
    return false;
}

bool buffer_report_write(Span written, Stream *stream, Error *err)
{
    for (Attachment *each = written.buffer->attachments; each; each = each->next)
        if (each->type->after_write && !each->type->after_write(each, written, stream, err))
            return false;
    return true;
}

void buffer_update_last_use(Buffer *buffer)
{
    for (Attachment *each = buffer->attachments; each; each = each->next)
        if (each->type->update_last_use)
            each->type->update_last_use(each);
}
