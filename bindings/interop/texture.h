/* What the OpenGL bindings need of the texture class. */
#pragma once

#include "bindings/values/texture_box.h"

/* Reads a table of gpu.texture's options, or nil for the defaults. Raises if one is wrong. */
TextureOptions check_texture_options(lua_State *L, int index);

/* Creates a texture and pushes it, or raises. Its contents are undefined, unless the plan names
 * existing memory. */
Texture *texture_push_new(lua_State *L, Device *device, const TexturePlan *plan);
