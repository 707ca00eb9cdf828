/* Work that a host captures from its stream into a CUDA graph.
 *
 * Captured work does not run when it is submitted. It runs whenever the host replays the graph, and
 * gpulua is not told when. So:
 *
 * - The arrays, the code and the uploaded bytes that it uses are kept until the graph is destroyed.
 * - While such a graph exists, the host may be using any of the device's arrays.
 * - Whatever cannot be replayed is refused before the driver sees it, which leaves the capture
 *   valid: waiting for the stream, reading results, events, and work on other streams. */
#pragma once

#include "core/order/work.h"

/* During a capture: checks that the work can be captured, keeps what it uses, and changes it into
 * the form that can be replayed. */
bool capture_adopt(Stream *stream, Work *work, Error *err);
/* Writes the bytes now and waits for that, on a stream of its own, so that a capture does not
 * record the write. During a capture, the buffer's last use on the default stream must have a
 * marker. */
bool capture_upload_outside(Span to, const void *bytes, Error *err);

/* Releases what was kept for the graphs that the host has destroyed. */
void captures_collect(Device *device);
/* Releases what was kept for every graph. None may be replayed afterwards. */
void captures_release(Device *device);
