/* What the CPU backend's files share. */
#pragma once

#include "backends/backend.h"
#include "backends/cpu/import.h"
#include "backends/cpu/scheduler.h"
#include "interpreter/interpreter.h"
#include "interpreter/texture.h"
#include "os/host.h"

struct BackendDevice {
    BackendOptions options;
    Machine *machine;
    Scheduler *scheduler;
    OsHost host;
    uint64_t allocated; /* bytes */
    WorkHistory history;
    WorkSet default_stream;
};

/* Its texels are packed rows in the device's memory. */
typedef struct {
    MachineTexture texture;
    Region memory;
    uint64_t handles[FACE_COUNT];
} CpuTexture;

/* The Backend entries of these names. */
bool cpu_submit(BackendDevice *device, const Command *first, size_t count, Fault *fault,
                Error *err);
bool cpu_wait(BackendDevice *device, WaitKind kind, BackendHandle object, bool *done, Error *err);
bool cpu_query(BackendDevice *device, Query *query, Error *err);

/* Runs a command to its end. `background` is NULL on the host's thread. */
bool cpu_run_command(BackendDevice *device, const Command *command,
                     const MachineBackground *background, Fault *fault, Error *err);
