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

bool cpu_query(Port *port, Query *query, Error *err);

#endif
