/* Lets the command survive a kernel's fault.
 *
 * After one, CUDA allows no new context in that process. So a worker process holds the context, and
 * this one owns the memory, which the worker maps at addresses chosen here. When the worker fails,
 * another takes its place and finds every array where it was. */
#ifndef GPULUA_BACKENDS_ISOLATE_ISOLATE_H
#define GPULUA_BACKENDS_ISOLATE_ISOLATE_H

#include "backends/backend.h"

/* BackendOptions.worker calls isolate_worker_main when this is its one argument. */
#define ISOLATE_WORKER_FLAG "--device-worker"

int isolate_worker_main(void);

/* They have no `enumerate`: the real backend's does not make a context. */
extern const Backend isolated_cuda_backend, isolated_cpu_backend;

#endif
