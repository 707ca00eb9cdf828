/* Makes a loop over an array's elements fast: small reads fetch ahead, and small writes wait so
 * that they can go to the device together.
 *
 * A cache line is a host copy of a part of a buffer. The next work on the device first sends what
 * was written and closes every line, so no line can go stale. Memory that a host or Vulkan
 * can reach by itself is never cached. */
#pragma once

#include "core/order/buffer.h"

#define CACHE_LINE_COUNT 8

typedef struct {
    Attachment attachment; /* on the buffer, while the line is open */
    Buffer *buffer;        /* not retained; NULL if the line is closed */
    size_t start, end;
    size_t dirty_start, dirty_end;
    Stream *dirty_stream; /* retained; NULL if nothing has been written */
    uint64_t last_used;
    unsigned char *bytes;
} CacheLine;

/* All zeros is an empty cache. */
typedef struct {
    CacheLine lines[CACHE_LINE_COUNT];
    uint64_t clock;
    bool is_busy; /* with a transfer of its own, which must leave the other lines open */
} ElementCache;

/* Whether an access to this span may use the two functions below. */
bool element_cache_suits(Span span);
/* As transfer_read and transfer_write. The failure of a write that was held back becomes the
 * device's pending error. */
bool element_cache_read(Span from, void *bytes, Stream *stream, Error *err);
bool element_cache_write(Span to, const void *bytes, Stream *stream, Error *err);

/* Call this after writing a span behind the cache's back. It updates the lines that overlap it. */
void element_cache_update(Span written, const void *bytes);
/* Closes a buffer's lines without sending what was written to them. */
void element_cache_forget(Buffer *buffer);
void element_cache_destroy(ElementCache *cache);
