#include "core/graphics/texture.h"

#include "core/memory/allocation.h"
#include "core/memory/device_memory.h"
#include "core/memory/transfer.h"

/* How many bytes the texture counts toward the memory limit. */
static size_t charged_size(const TexturePlan *plan)
{
    return plan->borrowed_array ? 0 : texture_size(&plan->format);
}

static void destroy(void *user)
{
    Texture *texture = user;
    device_destroy_object(texture->device, OBJECT_TEXTURE, texture->object);
    pool_refund(device_pool(texture->device, MEMORY_DEVICE), charged_size(&texture->plan));
    type_release(texture->plan.dtype);
    free(texture);
}

static bool read_handles(Texture *texture, Error *err)
{
    Query query = { .kind = QUERY_TEXTURE, .texture.object = texture->object };
    if (!device_query(texture->device, &query, err))
        return false;
    memcpy(texture->handles, query.texture.handles, sizeof texture->handles);
    return true;
}

/* Restores a texture after an isolated device has been reset. Asking for its handles makes the new
 * worker process create it. */
static bool restore(Recoverable *recoverable, Error *err)
{
    Texture *texture = texture_of(recoverable->buffer);
    if (!read_handles(texture, err))
        return false;
    if (!texture->saved) /* texture_create has not finished */
        return true;
    Command write = { .kind = COMMAND_TEXELS,
                      .texels = { texture->object, texture->saved->region.address, true } };
    return recovery_send(texture->device, write, err);
}

static void on_buffer_dropped(Attachment *attachment)
{
    Texture *texture = (Texture *)attachment;
    Device *device = texture->device;
    recovery_unregister(&texture->recoverable);
    device_pool(device, MEMORY_DEVICE)->live -= charged_size(&texture->plan);
    device->runtime->live_bytes -= charged_size(&texture->plan);
    if (texture->saved)
        buffer_release(texture->saved);
}

static const AttachmentType texture_type = { .release = on_buffer_dropped };

Texture *texture_of(const Buffer *buffer)
{
    return buffer_attachment(buffer, &texture_type);
}

static void attach_to_buffer(Texture *texture)
{
    Device *device = texture->device;
    Buffer *buffer = texture->buffer;
    buffer_attach(buffer, &texture->attachment, &texture_type);
    buffer->handles = texture->handles;
    for (TextureFace face = 0; face < FACE_COUNT; face++)
        texture->faces[face] = (Array){ .buffer = buffer,
                                        .offset = face,
                                        .dtype = texture->plan.dtype,
                                        .extents = texture->plan.shape.extents };
    device_pool(device, MEMORY_DEVICE)->live += charged_size(&texture->plan);
    device->runtime->live_bytes += charged_size(&texture->plan);
    texture->recoverable =
        (Recoverable){ .buffer = buffer, .description = "A texture", .restore = restore };
    recovery_register(&texture->recoverable);
}

static bool explain_shortage(const Device *device, const TexturePlan *plan, Error *err)
{
    if (err->kind == ERROR_DEVICE_MEMORY)
        error_prepend(err, "out of memory on %s for a texture of %zu bytes: ", device->label,
                      charged_size(plan));
    return false;
}

bool texture_create(Device *device, const TexturePlan *plan, Texture **out, Error *err)
{
    Texture *texture = malloc(sizeof *texture);
    if (!texture)
        return FAIL_NO_MEMORY(err);
    if (!pool_charge(device_pool(device, MEMORY_DEVICE), charged_size(plan), err)) {
        free(texture);
        return explain_shortage(device, plan, err);
    }
    *texture = (Texture){ .device = device, .plan = *plan };
    type_retain(plan->dtype);
    ObjectRecipe recipe = { .kind = OBJECT_TEXTURE,
                            .texture = { plan->format, plan->borrowed_array } };
    if (!device_create_object(device, &recipe, &texture->object, err) ||
        !read_handles(texture, err) ||
        !buffer_borrow(device, (Region){ .address = texture->handles[FACE_TEXTURE] },
                       (ExternalOwner){ destroy, texture }, &texture->buffer, err)) {
        destroy(texture);
        return explain_shortage(device, plan, err);
    }
    attach_to_buffer(texture);
    if (device->backend->is_isolated &&
        !buffer_create(device, MEMORY_DEVICE, texture_size(&plan->format), &texture->saved, err)) {
        buffer_release(texture->buffer);
        return false;
    }
    *out = texture;
    return true;
}

static bool copy(Texture *texture, const Array *array, bool is_write, Stream *stream, Error *err)
{
    Buffer *buffers[] = { texture->buffer, array->buffer };
    Work work = { .command = { .kind = COMMAND_TEXELS,
                               .texels = { texture->object, array_address(array), is_write } },
                  .buffers = buffers,
                  .buffer_count = COUNT_OF(buffers) };
    return work_submit(stream, &work, err);
}

bool texture_write(Texture *texture, const Array *from, Stream *stream, Error *err)
{
    Span saved = { texture->saved, 0, array_bytes(from) };
    return (!saved.buffer || transfer_copy(saved, array_span(from), stream, err)) &&
           copy(texture, from, true, stream, err);
}

bool texture_read(Texture *texture, const Array *to, Stream *stream, Error *err)
{
    return copy(texture, to, false, stream, err);
}
