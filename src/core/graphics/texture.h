/* Textures and surfaces.
 *
 * Each texture is attached to a Buffer that has no bytes of its own, and lasts as long as that
 * buffer. So a texture is treated just as an array is: it is reference counted, ordered across
 * streams, and kept alive by stored handles and by unfinished work.
 *
 * A texture has two "faces", each with its own handle: the texture object and the surface object.
 */
#pragma once

#include "core/memory/array.h"
#include "core/memory/recovery.h"

/* The checked description of a texture, from texture_plan. */
typedef struct {
    TextureFormat format;
    const Type *dtype; /* the dtype and shape of the arrays that are copied in and out */
    Shape shape;
    void *borrowed_array; /* a CUarray to use, which stays its owner's; NULL to allocate one */
} TexturePlan;

typedef struct Texture {
    Attachment attachment;
    Buffer *buffer;
    Device *device;
    TexturePlan plan;
    BackendHandle object;
    uint64_t handles[FACE_COUNT];
    Array faces[FACE_COUNT]; /* the target of a PointerRef to each handle */
    Buffer *saved;           /* on an isolated device, the contents that the script last wrote */
    Recoverable recoverable;
} Texture;

/* What the script asked for. */
typedef struct {
    uint32_t channels; /* 0 to deduce it from the array's shape */
    FilterMode filter;
    AddressMode address[TEXTURE_MAX_RANK];
    uint32_t address_count; /* 0 to use address[0] on every axis */
    bool normalized, writable, fetched;
    bool has_as_float, as_float;
} TextureOptions;

/* Plans a texture for arrays of this dtype and shape. Fails, naming the rule or the device's limit,
 * if there can be no such texture. The plan does not retain the dtype. */
bool texture_plan(Device *device, const Type *dtype, const Shape *shape,
                  const TextureOptions *options, TexturePlan *out, Error *err);

/* Makes a texture with undefined contents. The caller must release (*out)->buffer. */
bool texture_create(Device *device, const TexturePlan *plan, Texture **out, Error *err);
/* Returns the texture that the buffer stands for, or NULL. */
Texture *texture_of(const Buffer *buffer);

/* These submit a copy of the whole texture, without waiting. The array must have the texture's
 * size, and the array and the stream must be on the texture's device. */
bool texture_write(Texture *texture, const Array *from, Stream *stream, Error *err);
bool texture_read(Texture *texture, const Array *to, Stream *stream, Error *err);
