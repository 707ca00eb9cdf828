/* Textures as the interpreter keeps them, and the arithmetic of a GPU's texture unit. */
#ifndef GPULUA_INTERPRETER_TEXTURE_H
#define GPULUA_INTERPRETER_TEXTURE_H

#include "interpreter/interpreter.h"
#include "types/texture_format.h"

typedef struct {
    TextureFormat format;
    unsigned char *texels; /* row after row */
} MachineTexture;

/* The texture stays the caller's. machine_unmap of its first handle makes both invalid. */
bool machine_add_texture(Machine *machine, MachineTexture *texture, uint64_t handles[FACE_COUNT],
                         Error *err);
/* NULL unless it is a live handle of that face. */
const MachineTexture *machine_find_texture(const Machine *machine, uint64_t handle,
                                           TextureFace face);

/* Floats if the format says so, and else integers. Channels that the texture lacks are 0. */
typedef union {
    float floats[TEXTURE_MAX_CHANNELS];
    uint32_t words[TEXTURE_MAX_CHANNELS];
} Texel;

/* Unfiltered, and 0 outside the texture. */
Texel texture_fetch(const MachineTexture *texture, const int64_t place[TEXTURE_MAX_RANK]);
Texel texture_sample(const MachineTexture *texture, const float *coordinates);
/* One channel of the four texels that linear filtering would blend in two dimensions. */
Texel texture_gather(const MachineTexture *texture, const float *coordinates, unsigned channel);

#endif
