/* Memory that crosses between gpulua and its host, in either direction. */
#pragma once

#include "core/memory/array.h"

/* Makes a buffer over the host's memory. Refuses a null or misaligned pointer, and on a GPU, memory
 * that is not that device's or is too short. On failure the owner is not called. */
bool external_memory_borrow(Device *device, uint64_t pointer, size_t size, size_t align,
                            ExternalOwner owner, Buffer **out, Error *err);

/* Call this before an array's address goes to the host. It orders the array's pending work on the
 * default stream. */
bool external_memory_share(const Array *array, Error *err);
