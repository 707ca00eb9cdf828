/* A launch uses every array that its arguments point to, directly or not (see pointer_refs.h).
 * Ordering the launch against each of them, and noting it on each, would cost in proportion to
 * their number.
 *
 * So a buffer that stores many pointers remembers which buffers it reaches: its reach. After a
 * launch, the buffers that were ordered against it join that reach. Later launches on the same
 * stream need no ordering against them, and are noted once, on the reach. When anything else looks
 * at such a buffer's last use, the buffer takes over the reach's sequence number and leaves. The
 * next launch then names it again. */
#pragma once

#include "core/order/buffer.h"

/* Adds to a launch's buffers those that they point to, less those that have joined a reach. */
bool reach_add_held(Stream *stream, BufferList *buffers, Error *err);
/* Call this after that launch, even if it failed, with the buffers that the list began with. */
void reach_note_launch(Stream *stream, Buffer *const *buffers, size_t count, bool was_submitted);
