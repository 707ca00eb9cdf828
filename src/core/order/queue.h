/* A device's commands on their way to the backend.
 *
 * Work that a script has asked for can wait in four places. Each drains into the next:
 *
 *   1. the element cache holds small writes (memory/element_cache.h);
 *   2. this queue holds the launches of a gpu.batch;
 *   3. the submit thread's ring holds the launches of a tight loop (gate/submit_thread.h);
 *   4. the backend's streams hold what the device has yet to run.
 *
 * Anything that must come after such work drains the earlier places first. */
#pragma once

#include "base/spares.h"
#include "base/util.h"
#include "core/gate/device.h"

#define QUEUE_MAX_BATCH 128

struct Buffer;

/* A device's state in this layer. All zeros is its initial value. */
typedef struct DeviceWork {
    /* The queue. */
    LIST(unsigned char) commands;
    size_t command_count;
    bool has_batch;            /* some of the commands were accepted by an earlier call */
    uint64_t busy_nanoseconds; /* spent in the backend while the runtime had observers */
    /* Set while the element cache has something to drain, and called to drain it. */
    bool (*flush_element_cache)(Device *device, Error *err);

    /* See stream.h. */
    struct Stream *streams; /* the default one too */
    size_t streams_after_sweep, streams_since_sweep;

    /* See resource.h. */
    struct {
        struct Resource *oldest;
        size_t count, bytes;
        size_t count_after_poll;
    } deferred;

    /* The buffers that lazy arrays have yet to read (maths/lazy.h). While there are any,
     * `before_write` is set, and is called before a buffer may change; NULL stands for any. */
    struct LazyInput *lazy_inputs;
    bool (*before_write)(Device *device, const struct Buffer *buffer, Error *err);

    struct Capture *captures; /* see capture.h */
    Spares spare_buffers;
} DeviceWork;

/* Fails if the device is not usable. Otherwise drains the element cache into the queue. */
static inline bool queue_prepare(Device *device, Error *err)
{
    return device_usable(device, err) &&
           (!device->work->flush_element_cache || device->work->flush_element_cache(device, err));
}

/* Adds a copy of the command, for the stream with that handle. `arguments` may be NULL. */
bool queue_append(Device *device, BackendHandle stream, const Command *command,
                  const void *arguments, Error *err);
/* Sends the queue's commands on. They are gone even after a failure, except that a batch which
 * began before a capture stays until the capture is over. */
bool queue_flush(Device *device, Error *err);
void queue_discard(Device *device);

/* Returns when the backend has been given all the work that the script has asked for. */
bool queue_drain(Device *device, Error *err);
/* The same, and from now on each launch is with the backend when its call returns. Code outside
 * gpulua counts on that, once it can reach the device's memory. */
bool queue_drain_from_now_on(Device *device, Error *err);
/* Drains, and then waits as Backend.wait does. During a capture it refuses to wait for the default
 * stream. */
bool queue_wait(Device *device, WaitKind kind, BackendHandle object, bool *done, Error *err);
