/* Shares an OpenGL buffer or texture with kernels. It is registered once, and then mapped for each
 * stretch of time in which kernels may use it and OpenGL may not. The OpenGL context that has the
 * object must be current on the calling thread. */
#pragma once

#include "core/graphics/texture.h"

typedef struct {
    Device *device;
    BackendHandle object;
    bool is_texture, is_mapped;
    Buffer *mapped_buffer; /* see gl_set_mapped_buffer; retained */
} GlResource;

/* `id` is OpenGL's name for the object. Fails unless the device is a GPU in this process. After
 * success the caller must call gl_unregister. */
bool gl_register(Device *device, uint32_t id, bool is_texture, GlResource *out, Error *err);
/* Unmaps the resource first, if it is mapped. */
void gl_unregister(GlResource *resource);

/* Gives the resource's memory, which stays OpenGL's and is valid until gl_unmap. */
bool gl_map(GlResource *resource, GlMapping *out, Error *err);
/* Plans a writable texture over a mapped OpenGL texture. */
bool gl_plan_texture(const GlResource *resource, const GlMapping *mapping,
                     const TextureOptions *options, TexturePlan *out, Error *err);
/* Records the buffer through which the script uses the mapping, and retains it until gl_unmap. */
void gl_set_mapped_buffer(GlResource *resource, Buffer *buffer);
/* Orders OpenGL's later work after all the work on the mapped buffer, and makes that buffer stale.
 * The resource counts as unmapped even on failure. Does nothing if it is not mapped. */
bool gl_unmap(GlResource *resource, Error *err);
