/* What the CPU backend's files share. */
#pragma once

#include "backends/backend.h"
#include "backends/cpu/import.h"
#include "backends/cpu/streams.h"
#include "interpreter/interpreter.h"
#include "interpreter/texture.h"
#include "os/host.h"

struct BackendDevice {
    Machine *machine;
    OsHost host;
    uint64_t allocated; /* bytes */
    bool is_checking;
    WorkHistory history;
    WorkSet default_stream; /* any other stream's handle points to its WorkSet */
};

typedef struct {
    uint64_t nanoseconds; /* when it was last recorded */
    WorkSet earlier_work;
} CpuEvent;

/* Its texels are packed rows in the device's memory. */
typedef struct {
    MachineTexture texture;
    Region memory;
    uint64_t handles[FACE_COUNT];
} CpuTexture;

bool cpu_query(BackendDevice *device, Query *query, Error *err);
