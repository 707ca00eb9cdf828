/* Enforces the time limit on a GPU, in the worker process.
 *
 * Only the end of its process stops a GPU's kernel. So each stream has a word of pinned memory,
 * which the GPU fills with a launch's number before that launch, and with 0 after it. A thread
 * watches those words, and ends the process if one keeps a number for too long. Time spent behind
 * the stream's other work, or waiting for an event or a semaphore, therefore does not count.
 *
 * The words cannot tell a kernel that runs from one that waits for other streams' kernels to leave
 * it room. So while n words are set, each launch may take n times the limit. */
#pragma once

#include "backends/backend.h"

#include <stdatomic.h>

typedef struct Watchdog Watchdog;

/* Why the watchdog ended the process. */
typedef struct {
    atomic_bool has_expired; /* a launch did not end within the limit */
    atomic_bool has_fault;   /* that was because a kernel had gone wrong, as `fault` says */
    Error fault;
} Verdict;

/* The watchdog lasts as long as the process. It fills in *verdict just before it ends that. */
bool watchdog_start(const Backend *backend, BackendDevice *device, double time_limit,
                    Verdict *verdict, Watchdog **out, Error *err);
/* As Backend.submit, with each launch timed. */
bool watchdog_submit(Watchdog *self, const Command *first, size_t count, Fault *fault, Error *err);
/* Call this when a stream is destroyed, so that another can have its word. */
void watchdog_forget_stream(Watchdog *self, BackendHandle stream);
