/* The boxes of textures and tensor maps. Their classes are in interop/, but encoding and decoding
 * need the structs too. */
#pragma once

#include "bindings/support/class.h"
#include "core/graphics/tensor_map.h"
#include "core/graphics/texture.h"

typedef struct {
    Handle handle;
    Texture *texture; /* the box owns a reference to its buffer */
    bool is_surface;  /* decides for a parameter of a PTX file, whose type does not say */
} TextureBox;

typedef struct {
    Handle handle;
    TensorMap map;
} TensorMapBox;

/* Pushes a new userdata for an existing texture. */
static inline TextureBox *texture_push(lua_State *L, Texture *texture)
{
    TextureBox *box = object_new(L, state_of(L), CLASS_TEXTURE, sizeof *box, 0);
    box->texture = texture;
    buffer_retain(texture->buffer);
    handle_adopt(state_of(L), &box->handle, CLASS_TEXTURE);
    return box;
}
