/* Buffers whose memory comes from the device's pool, and the account of that memory. */
#pragma once

#include "core/order/buffer.h"

/* Makes a buffer with one reference, and with undefined contents. A failure with
 * ERROR_DEVICE_MEMORY is worth retrying after a garbage collection. */
bool buffer_create(Device *device, MemoryKind kind, size_t size, Buffer **out, Error *err);

/* In bytes. `used` is in arrays, textures and large variables; `cached` is the pool's, but free. */
typedef struct {
    uint64_t free, total, used, cached;
} MemoryUsage;

bool device_memory(Device *device, MemoryUsage *out, Error *err);
