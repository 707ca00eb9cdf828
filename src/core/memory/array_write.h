/* Writes a whole contiguous array, and keeps its pointer references in step with its bytes. The
 * stream is on the device of the array that is written. */
#pragma once

#include "core/memory/array.h"

/* Refuses, during a capture, an array or a value to be stored in it (which may be NULL) that has
 * pointers. The references could not follow a write that happens only when the host replays it. The
 * functions below check this themselves. */
bool array_check_replayable(const Array *array, const Packed *value, Error *err);

bool array_store(const Array *array, const Packed *contents, Stream *stream, Error *err);
bool array_fill(const Array *array, const Packed *element, Stream *stream, Error *err);
/* The two have the same number of bytes, and may overlap. They may be on different devices, unless
 * the source holds pointers to arrays. */
bool array_copy(const Array *to, const Array *from, Stream *stream, Error *err);
