/* Arrays that hold an operation's intermediate results. */
#pragma once

#include "core/memory/allocation.h"
#include "core/memory/array.h"

/* Allocates a contiguous array on the model's device, which borrows the model's dtype and extents.
 */
static inline bool scratch_like(const Array *model, Array *out, Error *err)
{
    Buffer *buffer;
    if (!buffer_create(array_device(model), MEMORY_DEVICE, array_bytes(model), &buffer, err))
        return false;
    *out = (Array){ .buffer = buffer,
                    .dtype = model->dtype,
                    .count = model->count,
                    .rank = model->rank,
                    .extents = model->extents };
    return true;
}

/* Does nothing for a zeroed array. Work that is already queued may go on using the memory. */
static inline void scratch_free(const Array *array)
{
    if (array->buffer)
        buffer_release(array->buffer);
}
