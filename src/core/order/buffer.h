/* A buffer is a counted run of device memory. Arrays are views of buffers.
 *
 * Its memory comes from the pool (memory/allocation.h), or is borrowed from a module or the host.
 * A feature that keeps state of its own for a buffer adds an attachment to it. */
#pragma once

#include "core/order/resource.h"

typedef struct Buffer Buffer;
typedef LIST(Buffer *) BufferList;

/* A part of a buffer, in bytes. It holds no reference. */
typedef struct {
    Buffer *buffer;
    size_t offset, size;
} Span;

/* At most `size` bytes, from `offset` within the span. */
static inline Span span_part(Span span, size_t offset, size_t size)
{
    return (Span){ span.buffer, span.offset + offset, MIN(size, span.size - offset) };
}

typedef struct Attachment Attachment;

typedef struct {
    /* Called, after detaching it, when the buffer's last reference goes. */
    void (*release)(Attachment *attachment);
    /* Optional. Called after a copy, an upload or a fill of the span was submitted. */
    bool (*after_write)(Attachment *attachment, Span span, Stream *stream, Error *err);
    /* Optional. Brings the buffer's last use up to date, and clears last_use_is_behind. */
    void (*update_last_use)(Attachment *attachment);
} AttachmentType;

/* The first member of a feature's own struct. */
struct Attachment {
    const AttachmentType *type;
    Attachment *next;
};

/* Whoever owns borrowed memory. */
typedef struct {
    void (*release)(void *user); /* may be NULL; called once, when Lua and the device are done */
    void *user;
} ExternalOwner;

struct Buffer {
    Resource resource;
    Device *device;
    Region region;
    MemoryKind kind;
    bool is_shared; /* code outside gpulua has its address */
    bool is_read_only;
    bool is_variable;        /* a module's, which may be a __constant__ that no kernel can write */
    bool is_mapped;          /* by device_map */
    bool last_use_is_behind; /* an attachment knows of later uses */
    const char *staleness;   /* why its memory is no longer there; NULL while it is */
    /* Set if the buffer stands for an object that kernels know by handles, such as a texture. An
     * offset into the buffer then chooses one of these. */
    const uint64_t *handles;
    ExternalOwner owner;
    Attachment *attachments;
};

/* Makes a buffer, with one reference, over memory that stays its owner's. If the region has only a
 * host pointer, the device maps it. On failure the owner is not called. */
bool buffer_borrow(Device *device, Region region, ExternalOwner owner, Buffer **out, Error *err);
/* The ResourceType.drop of every buffer must end with this. It releases the attachments, and
 * unmaps the buffer unless an explicit stream may still be using it. */
void buffer_drop(Resource *resource);
/* The ResourceType.destroy of every buffer must begin with this. A second call does nothing. */
void buffer_unmap(Buffer *buffer);

static inline Buffer *buffer_retain(Buffer *buffer)
{
    buffer->resource.references++;
    return buffer;
}

/* Never blocks and never fails, so finalisers may call it. */
static inline void buffer_release(Buffer *buffer)
{
    resource_release(buffer->device, &buffer->resource);
}

static inline bool buffer_usable(const Buffer *buffer, Error *err)
{
    return !buffer->staleness ||
           FAIL(err, ERROR_INVALID, "the memory is no longer there: %s", buffer->staleness);
}

static inline uint64_t span_address(Span span)
{
    return span.buffer->region.address + span.offset;
}

static inline bool span_is_pinned(Span span)
{
    return span.buffer && span.buffer->kind == MEMORY_PINNED;
}

void buffer_attach(Buffer *buffer, Attachment *attachment, const AttachmentType *type);
void buffer_detach(Buffer *buffer, Attachment *attachment);

/* Returns the buffer's newest attachment of that type, or NULL. */
static inline void *buffer_attachment(const Buffer *buffer, const AttachmentType *type)
{
    Attachment *attachment = buffer->attachments;
    while (attachment && attachment->type != type)
        attachment = attachment->next;
    return attachment;
}

/* Whether some attachment has after_write, and so would miss a kernel's write. */
bool buffer_watches_writes(const Buffer *buffer);
/* Tells those attachments of a write to the span that has been queued on the stream. */
bool buffer_report_write(Span written, Stream *stream, Error *err);

void buffer_update_last_use(Buffer *buffer);

static inline LastUse *buffer_last_use(Buffer *buffer)
{
    if (buffer->last_use_is_behind)
        buffer_update_last_use(buffer);
    return &buffer->resource.last_use;
}

/* Whether the host may use the buffer at any time, by its address or by replaying a graph. */
static inline bool buffer_is_reachable_by_host(const Buffer *buffer)
{
    return buffer->is_shared || buffer->device->work->captures;
}

/* Counts whatever the host may have put on the default stream as a use of the buffer. */
static inline void buffer_note_host_work(Buffer *buffer)
{
    if (buffer_is_reachable_by_host(buffer))
        buffer_last_use(buffer)->on_default =
            stream_next_sequence(buffer->device->default_stream, NULL);
}
