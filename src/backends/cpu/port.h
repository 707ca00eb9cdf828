/* What the CPU backend's files share. */
#ifndef GPULUA_BACKENDS_CPU_PORT_H
#define GPULUA_BACKENDS_CPU_PORT_H

#include "backends/backend.h"
#include "interpreter/interpreter.h"
#include "os/host.h"

struct Port {
    Machine *machine;
    OsHost host;
    uint64_t allocated;
};

typedef struct {
    uint64_t nanoseconds;
} CpuEvent;

/* query.c */
bool cpu_query(Port *port, Query *query, Error *err);

/* texture.c */
typedef struct CpuTexture CpuTexture;
bool cpu_texture_create(Port *port, const TextureFormat *format, Object *out, Error *err);
void cpu_texture_destroy(Port *port, CpuTexture *self);
void cpu_texture_handles(const CpuTexture *self, uint64_t handles[FACE_COUNT]);
void cpu_texture_copy(Port *port, const Command *command);

#endif
