/* What an engine already has before it meets gpulua: a CUDA context, a stream and memory of its
 * own. With no GPU the context is NULL, and the memory is malloc's. */
#pragma once

#include <stddef.h>

typedef struct {
    void *driver, *context, *stream;
} HostDevice;

/* Creates a context on the first GPU and leaves it current. Falls back to the CPU if there is no
 * GPU, or if GPULUA_DEVICE starts with "cpu". */
HostDevice host_device_open(void);
void host_device_close(const HostDevice *device);

/* Calls the driver's function of that name, which takes at most six integers or pointers. */
#define HOST_CALL(device, name, ...) host_device_call(device, name, (size_t[6]){ __VA_ARGS__ })
int host_device_call(const HostDevice *device, const char *name, const size_t arguments[6]);

void *host_device_alloc(const HostDevice *device, size_t size); /* zeroed */
void host_device_free(const HostDevice *device, void *memory);
/* Copies in any direction, after the work on the stream, and waits for the copy. */
void host_device_copy(const HostDevice *device, void *to, const void *from, size_t size);
