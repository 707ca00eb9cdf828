/* Isolation lets a process survive a kernel's fault. It wraps a real backend.
 *
 * After a fault, CUDA allows no new context in that process. So the context lives in a child, the
 * worker, and the parent calls only cuInit and owns the memory. The worker maps that memory at
 * addresses that the parent chooses. When the worker fails, the call reports ERROR_DEVICE_RESET,
 * and the next one starts a new worker, which finds every array where it was. The CPU backend can
 * be isolated too, which lets machines without a GPU test all this. */
#pragma once

#include "backends/backend.h"

/* The program named by BackendOptions.worker must call isolate_worker_main when this is its only
 * argument. That function returns an exit code only if the worker cannot start. */
#define ISOLATE_WORKER_FLAG "--device-worker"

int isolate_worker_main(void);

/* These have no `enumerate`. The real backend's serves, since it creates no context. */
extern const Backend isolated_cuda_backend, isolated_cpu_backend;
