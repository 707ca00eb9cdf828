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

#define STAGING_SLOTS 4

/* Pinned buffers through which uploads pass, in turn. Several uploads that share them overlap, so
 * many small arrays go as fast as one large one. */
typedef struct {
    Buffer *slots[STAGING_SLOTS];
    size_t chunk; /* the size of each slot */
    size_t turn;  /* how many chunks have been uploaded */
} Staging;

/* Where an upload's bytes come from, such as a file. `read` fills `bytes` with the part that starts
 * at `offset`, or returns false and sets `err`. */
typedef struct {
    bool (*read)(const void *user, size_t offset, void *bytes, size_t size, Error *err);
    const void *user;
    bool is_random_access; /* parts may be read in any order, and by several threads at once */
} ByteSource;

/* The source borrows the memory, and never fails. */
ByteSource memory_source(const void *memory);

/* Prepares to transfer `size` bytes in all. Returns false, and leaves `staging` zeroed, if that is
 * too little to stage, the host is capturing, or pinned memory is short. */
bool staging_begin(Staging *staging, Device *device, size_t size);
/* Fills the span with the source's bytes from `start` on. The source is not used after this
 * returns. */
bool staging_upload(Staging *staging, Span to, ByteSource source, size_t start, Stream *stream,
                    Error *err);
/* Gives the buffers back. Uploads that are on their way still arrive. A zeroed Staging is fine. */
void staging_end(Staging *staging);
