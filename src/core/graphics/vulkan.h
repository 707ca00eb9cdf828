/* Memory and timeline semaphores that Vulkan has exported as file descriptors.
 *
 * gpulua never takes over the caller's descriptor. After either result the caller still owns it,
 * and may close it at once.
 *
 * gpulua cannot know which memory a semaphore guards. So a wait or a signal is work that uses all
 * that has been imported on the device. The usual rules (order/resource.h) then put a signal after
 * the default stream's work on that memory, and the default stream's work and the host's reads
 * after a wait. */
#pragma once

#include "core/order/buffer.h"

/* Makes a buffer, with one reference, over an allocation of `size` bytes. */
bool vulkan_import_memory(Device *device, int descriptor, size_t size, bool is_dedicated,
                          Buffer **out, Error *err);

typedef struct {
    Buffer *buffer; /* has no bytes; it keeps the object until the work that uses it is over */
    BackendHandle object;
    struct {
        Stream *stream; /* retained; NULL if there has been no signal */
        uint64_t value;
        unsigned reset_count; /* the device's, at that time */
    } last_signal;
} Semaphore;

/* Fails unless the device is a GPU. After success the caller must call semaphore_release, which
 * never blocks. */
bool semaphore_import(Device *device, int descriptor, Semaphore *out, Error *err);
void semaphore_release(Semaphore *semaphore);

/* These two fail for a stream of another device, and during a capture. */

/* Holds the stream's later work until the semaphore has at least that value. */
bool semaphore_wait(Semaphore *semaphore, Stream *stream, uint64_t value, Error *err);
/* Sets the value once the stream's earlier work is over. Fails if the semaphore's last signal was
 * on this stream and was no lower. */
bool semaphore_signal(Semaphore *semaphore, Stream *stream, uint64_t value, Error *err);
