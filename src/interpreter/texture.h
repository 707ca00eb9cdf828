/* Textures as the interpreter keeps them. */
#pragma once

#include "interpreter/interpreter.h"
#include "types/texture_format.h"

typedef struct {
    TextureFormat format;
    unsigned char *texels; /* row after row */
} MachineTexture;

/* The texture stays the caller's. To invalidate both handles, machine_unmap the texture one. */
bool machine_add_texture(Machine *machine, MachineTexture *texture, uint64_t handles[FACE_COUNT],
                         Error *err);
