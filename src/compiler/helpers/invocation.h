/* One run of NVRTC on a task. It adds gpulua's options, the shims, and the prelude. */
#pragma once

#include "compiler/helpers/task.h"
#include "compiler/nvrtc/pch.h"

typedef struct {
    Nvrtc nvrtc;
    const Task *task;
    TaskKind kind;
    bool makes_lto_ir;        /* instead of the PTX and the cubin */
    Precompiled *precompiled; /* may be NULL */
} Invocation;

/* Compiles the task's source followed by the epilogue. Results and errors are nvrtc_compile's. */
bool invocation_run(const Invocation *invocation, Bytes epilogue, OwnedProgram *owned, Error *err);
