/* A resource is something that work on a device uses: a buffer, or loaded code.
 *
 * Each resource remembers its last use on each stream. That serves two purposes. It orders the
 * default stream against the others. And a resource whose last reference goes while work still
 * needs it is put on the device's deferred list, to be destroyed when that work is over. */
#pragma once

#include "core/order/stream.h"

typedef struct {
    Stream *stream; /* retained */
    SequenceNumber sequence;
} StreamUse;

typedef struct {
    SequenceNumber on_default;
    LIST(StreamUse) others;
    uint64_t count; /* of the uses noted here, which leaves out those through a reach */
} LastUse;

/* The parts of the functions below that only explicit streams need. */
bool last_use_order_streams(LastUse *last_use, Stream *stream, Error *err);
void last_use_note_explicit(LastUse *last_use, Stream *stream);

/* Makes the stream's next work wait for the uses that it must follow, and reserves as below. */
static inline bool last_use_order(LastUse *last_use, Stream *stream, Error *err)
{
    return (stream->is_default && !last_use->others.count) ||
           last_use_order_streams(last_use, stream, err);
}

/* Reserves the memory that last_use_note needs for this stream. */
static inline bool last_use_reserve(LastUse *last_use, Stream *stream, Error *err)
{
    return stream->is_default || LIST_RESERVE(last_use->others, last_use->others.count + 1) ||
           FAIL_NO_MEMORY(err);
}

/* Notes a use by the stream's newest work. */
static inline void last_use_note(LastUse *last_use, Stream *stream)
{
    last_use->count++;
    if (stream->is_default)
        last_use->on_default = stream->submitted;
    else
        last_use_note_explicit(last_use, stream);
}

/* Adds the uses of `from` to `to`. */
bool last_use_merge(LastUse *to, const LastUse *from, Error *err);
/* Blocks until all the uses are over. */
bool last_use_wait(const LastUse *last_use, Device *device, Error *err);
/* Blocks until the uses on explicit streams are over, leaving out `except`, which may be NULL. */
bool last_use_wait_for_others(const LastUse *last_use, const Stream *except, Error *err);
/* Sets *done if the uses on explicit streams are over, without blocking. */
bool last_use_poll_others(const LastUse *last_use, bool *done, Error *err);

typedef struct Resource Resource;

typedef struct {
    /* Called when the last reference goes. It must not block. */
    void (*drop)(Resource *resource);
    /* Called after that, once no work uses the resource. It frees the struct. */
    void (*destroy)(Resource *resource);
} ResourceType;

/* The first member of a buffer or of loaded code. */
struct Resource {
    const ResourceType *type;
    size_t references;
    LastUse last_use;
    size_t pooled_bytes; /* 0 unless its memory is the pool's */
    /* Set if destroying it calls neither the driver nor the host. Any other resource could spoil a
     * capture, and is destroyed only after one. */
    bool is_destroyed_silently;
    struct Resource *prev, *next; /* in the deferred list */
};

/* Never blocks and never fails, so finalisers may call it. */
void resource_release(Device *device, Resource *resource);

/* Destroys the deferred resources whose work is known to be over. */
void deferred_sweep(Device *device);
/* Polls the streams and sweeps, once the list has doubled since the last time. Blocks while the
 * list holds more than 1 GiB. Call it before acquiring something new. */
bool deferred_keep_short(Device *device, Error *err);
