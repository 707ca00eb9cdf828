/* What a texture holds, and how kernels read it. The core, the backends and the interpreter share
 * this one description. */
#pragma once

#include "types/type.h"

enum { TEXTURE_MAX_RANK = 3, TEXTURE_MAX_CHANNELS = 4 };

/* These have the same values as CUDA's CUfilter_mode and CUaddress_mode. */
typedef enum { FILTER_POINT, FILTER_LINEAR } FilterMode;
typedef enum { ADDRESS_WRAP, ADDRESS_CLAMP, ADDRESS_MIRROR, ADDRESS_BORDER } AddressMode;

/* Axes are in a kernel's order, with x first. Axes beyond the rank have an extent of 1 and
 * ADDRESS_CLAMP. */
typedef struct {
    TypeKind element;
    uint32_t channels, rank;
    uint32_t extents[TEXTURE_MAX_RANK];
    AddressMode address[TEXTURE_MAX_RANK];
    FilterMode filter;
    bool normalized; /* coordinates run from 0 to 1 */
    bool as_float;   /* reads give floats: integers are scaled to 0..1, or to -1..1 */
    bool writable;   /* it has a surface object too */
    bool fetched;    /* it lies in linear memory, so only tex1Dfetch can read it */
} TextureFormat;

/* What a kernel is given: a cudaTextureObject_t, or a cudaSurfaceObject_t. */
typedef enum { FACE_TEXTURE, FACE_SURFACE, FACE_COUNT } TextureFace;

static inline size_t texel_size(const TextureFormat *format)
{
    return type_scalar(format->element)->size * format->channels;
}

static inline size_t texture_row_size(const TextureFormat *format)
{
    return texel_size(format) * format->extents[0];
}

static inline size_t texture_size(const TextureFormat *format)
{
    return texture_row_size(format) * format->extents[1] * format->extents[2];
}
