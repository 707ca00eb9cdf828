/* Takes the driver's time off a script that launches in a tight loop.
 *
 * The driver needs several times as long for one launch as Lua does, but far less for each of many
 * that come together. So once launches come fast enough they go into a ring, and a second thread
 * passes them to the backend in runs. Every other backend call drains the ring first, which keeps
 * all work in order. */
#pragma once

#include "backends/backend.h"

/* To initialise it, set the backend and its device and leave the rest zero. The thread itself is
 * started by the first burst of launches. */
typedef struct {
    const Backend *backend;
    BackendDevice *backend_device;
    bool is_disabled; /* may be set at any time; launches are then refused */
    bool is_in_burst;
    unsigned sampled_launches; /* since sample_start */
    uint64_t sample_start;
    struct LaunchRing *ring;
} SubmitThread;

/* Returns whether the thread took a copy of the commands, which must all be launches. If it did
 * not, the caller has to submit them. */
bool submit_thread_offer(SubmitThread *thread, const Command *first, size_t count, size_t size);

/* Returns when the backend has been given every launch. Fails, once, if the backend refused any.
 * With a NULL `err` it never fails, and leaves that failure for the next caller. */
bool submit_thread_drain(SubmitThread *thread, Error *err);

/* Call this when the script waits for its work. Launches then go directly until the next burst. */
void submit_thread_end_burst(SubmitThread *thread);

/* Drain it first. In a forked child the thread does not exist, so `join` must be false. */
void submit_thread_destroy(SubmitThread *thread, bool join);
