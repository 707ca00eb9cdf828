/* The one way that work reaches a device. It is ordered against the earlier uses of its buffers,
 * noted as their newest use, shown to the runtime's observers, and queued. */
#pragma once

#include "core/order/buffer.h"

/* Everything in it is borrowed for the length of the call. */
typedef struct Work {
    Command command; /* its stream is filled in later */
    Buffer *const *buffers;
    size_t buffer_count;
    const char *name; /* for fault messages and profiles; it must last as long as the runtime */
    const void *arguments; /* of a launch or a library call: command.argument_size bytes */

    /* Only for a launch. */
    Resource *code;
    bool batched; /* it may wait in the queue for the launches that follow */
} Work;

/* Call this before changing a buffer by a transfer, and before giving its address to a host. It
 * lets the lazy arrays that read the buffer keep their values. work_submit does the same for a
 * launch, a library call and a texture's copy. */
static inline bool buffer_prepare_write(const Buffer *buffer, Error *err)
{
    const DeviceWork *work = buffer->device->work;
    return !work->before_write || work->before_write(buffer->device, buffer, err);
}

/* Fails if a buffer is stale. On a synchronous stream, a kernel's fault is also a failure. */
bool work_submit(Stream *stream, const Work *work, Error *err);

/* Waits for all the device's work, and releases whatever was kept for it. */
bool device_sync(Device *device, Error *err);
/* For closing a device: waits if it can, and in any case releases everything that was kept. */
void device_quiesce(Device *device);
