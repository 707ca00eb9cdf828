/* Moves bytes to, from and between buffers. The stream is on the device of the first span. A write
 * to a read-only buffer fails. */
#pragma once

#include "core/order/work.h"

/* Blocks until the bytes have arrived. It follows all earlier work on the buffer, on any stream. */
bool transfer_read(Span from, void *bytes, Stream *stream, Error *err);
/* The caller may reuse its bytes on return. */
bool transfer_write(Span to, const void *bytes, Stream *stream, Error *err);

/* Gives a pointer through which the host may read and write the span until the next work on it. It
 * is NULL on a GPU, and while --check or a profile has to see every transfer. */
bool transfer_in_place(Span span, char **bytes, Error *err);

/* The spans have the same size. They may overlap, or be on different devices. */
bool transfer_copy(Span to, Span from, Stream *stream, Error *err);
/* Repeats a pattern of `width` bytes. */
bool transfer_fill(Span to, const void *pattern, size_t width, Stream *stream, Error *err);
/* Whether that fill takes one command. Otherwise it takes a series of copies that double it. */
bool transfer_fill_is_one_command(Span to, const void *pattern, size_t width);
