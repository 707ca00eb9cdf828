/* Transfers that go straight to the device, past the element cache. Most callers want transfer.h.
 * The spans are not empty, and are on the stream's device. */
#pragma once

#include "core/order/work.h"

/* Submits a command that reads or writes `first`, and reads `second` unless that has no buffer. */
bool direct_submit(Command command, Span first, Span second, Stream *stream, Error *err);
/* The spans must not overlap. */
bool direct_copy(Span to, Span from, Stream *stream, Error *err);

/* Blocks until the bytes have arrived. It follows all earlier work on the buffer, on any stream. */
bool direct_download(Span from, void *bytes, Stream *stream, Error *err);
/* The caller may reuse its bytes on return. */
bool direct_upload(Span to, const void *bytes, Stream *stream, Error *err);
