#include "core/graphics/opengl.h"

bool gl_register(Device *device, uint32_t id, bool is_texture, GlResource *out, Error *err)
{
    if (device->backend->type != DEVICE_GPU)
        return FAIL(err, ERROR_UNAVAILABLE, "sharing with OpenGL needs a GPU, and the device is %s",
                    device->label);
    if (!device->backend->opengl)
        return FAIL(err, ERROR_UNAVAILABLE,
                    "the GPU cannot share with OpenGL from a worker process; use --no-isolate");
    *out = (GlResource){ .device = device, .is_texture = is_texture };
    if (!queue_drain(device, err))
        return false;
    bool ok = device->backend->opengl->register_resource(device->backend_device, id, is_texture,
                                                         &out->object, err);
    if (device_checked(device, ok, err)) {
        device->submit_thread.is_disabled = true;
        return true;
    }
    error_prepend(
        err,
        "%u must name a %s of an OpenGL context that is current on this thread and runs on %s: ",
        id, is_texture ? "complete 2-D texture" : "buffer with storage", device->label);
    return false;
}

void gl_unregister(GlResource *resource)
{
    Error ignored;
    gl_unmap(resource, &ignored);
    if (device_is_ours(resource->device))
        resource->device->backend->opengl->unregister_resource(resource->device->backend_device,
                                                               resource->object);
}

bool gl_map(GlResource *resource, GlMapping *out, Error *err)
{
    Device *device = resource->device;
    if (resource->is_mapped)
        return FAIL(err, ERROR_INVALID, "the OpenGL resource is already mapped");
    if (!device_forbid_capture(device, "map an OpenGL resource", err))
        return false;
    *out = (GlMapping){ 0 };
    if (!queue_drain_from_now_on(device, err))
        return false;
    bool ok = device->backend->opengl->map(device->backend_device, resource->object,
                                           resource->is_texture, out, err);
    resource->is_mapped = device_checked(device, ok, err);
    return resource->is_mapped;
}

bool gl_plan_texture(const GlResource *resource, const GlMapping *mapping,
                     const TextureOptions *options, TexturePlan *out, Error *err)
{
    const TextureFormat *format = &mapping->format;
    Shape shape = { .rank = format->channels > 1 ? 3 : 2,
                    .extents = { format->extents[1], format->extents[0], format->channels } };
    TextureOptions adjusted = *options;
    adjusted.channels = format->channels;
    adjusted.writable = true;
    if (!texture_plan(resource->device, type_scalar(format->element), &shape, &adjusted, out, err))
        return false;
    out->borrowed_array = mapping->array;
    return true;
}

void gl_set_mapped_buffer(GlResource *resource, Buffer *buffer)
{
    resource->mapped_buffer = buffer_retain(buffer);
    /* This orders other streams after the default stream, which waits for OpenGL. */
    buffer->is_shared = true;
}

bool gl_unmap(GlResource *resource, Error *err)
{
    Device *device = resource->device;
    Buffer *buffer = resource->mapped_buffer;
    if (!resource->is_mapped)
        return true;
    bool ok = queue_drain_from_now_on(device, err) &&
              (!buffer || last_use_order(buffer_last_use(buffer), device->default_stream, err));
    if (buffer) {
        buffer->staleness = "it was OpenGL's, lent only while the function given to map ran";
        buffer_release(buffer);
    }
    resource->mapped_buffer = NULL;
    resource->is_mapped = false;
    if (!device_is_ours(device))
        return false;
    Error later;
    Error *unmap_error = ok ? err : &later;
    bool is_unmapped =
        device->backend->opengl->unmap(device->backend_device, resource->object, unmap_error);
    return device_checked(device, is_unmapped, unmap_error) && ok;
}
