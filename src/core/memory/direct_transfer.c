/* The driver copies ordinary memory through pinned buffers on one thread, at a fifth of what the
 * bus can carry. So large transfers are staged here: several threads fill one pinned buffer while
 * the previous ones are on their way. */
#include "core/memory/direct_transfer.h"

#include "core/memory/allocation.h"
#include "core/memory/device_memory.h"
#include "os/thread.h"
#include "os/thread_pool.h"

#define LARGE_CHUNK (8 * MIB)
/* An isolated device stages smaller transfers too. Otherwise it would need a round trip to its
 * worker, and a second copy, for every part of them. */
#define ISOLATED_CHUNK (512 * KIB)
#define PIECE (256 * KIB) /* of a chunk, which one thread copies */
#define MAX_COPY_HELPERS 11
/* Waking a thread takes about as long as its share of a chunk, so helpers spin between chunks. */
#define SPIN_NANOSECONDS 500000

typedef struct {
    char *to;
    ByteSource from;
    size_t start, size;
    atomic_size_t claimed; /* bytes */
    atomic_bool has_failed;
    Error *err; /* set by the first thread to fail */
} ParallelCopy;

bool direct_submit(Command command, Span first, Span second, Stream *stream, Error *err)
{
    Buffer *buffers[] = { first.buffer, second.buffer };
    Work work = { .command = command, .buffers = buffers, .buffer_count = second.buffer ? 2 : 1 };
    if (!work_submit(stream, &work, err))
        return false;
    if (command.kind != COMMAND_DOWNLOAD && !buffer_report_write(first, stream, err))
        return false;
    /* With a marker here, the host's next access to the pinned side waits for no later work. */
    return !(span_is_pinned(first) || span_is_pinned(second)) || stream_mark(stream, err);
}

bool direct_copy(Span to, Span from, Stream *stream, Error *err)
{
    Command command = { .kind = COMMAND_COPY,
                        .copy = { span_address(to), span_address(from), to.size } };
    return direct_submit(command, to, from, stream, err);
}

static bool transfer_unstaged(CommandKind kind, Span span, void *bytes, Stream *stream, Error *err)
{
    Command command = { .kind = kind, .transfer = { span_address(span), span.size, bytes } };
    return direct_submit(command, span, (Span){ 0 }, stream, err);
}

void staging_end(Staging *staging)
{
    for (int i = 0; i < STAGING_SLOTS && staging->slots[i]; i++)
        buffer_release(staging->slots[i]);
    *staging = (Staging){ 0 };
}

bool staging_begin(Staging *staging, Device *device, size_t size)
{
    bool is_large = size >= 2 * LARGE_CHUNK;
    *staging = (Staging){ 0 };
    if (!is_large && (!device->backend->is_isolated || size < 2 * ISOLATED_CHUNK))
        return false;
    staging->chunk = is_large ? LARGE_CHUNK : ISOLATED_CHUNK;
    Error ignored; /* a fault stays pending on the device, so the unstaged transfer reports it */
    bool ok = device_forbid_capture(device, "stage a transfer", &ignored);
    for (int i = 0; ok && i < STAGING_SLOTS; i++)
        ok = buffer_create(device, MEMORY_PINNED, staging->chunk, &staging->slots[i], &ignored);
    if (!ok)
        staging_end(staging);
    return ok;
}

static bool read_memory(const void *memory, size_t offset, void *bytes, size_t size, Error *err)
{
    (void)err;
    memcpy(bytes, (const char *)memory + offset, size);
    return true;
}

ByteSource memory_source(const void *memory)
{
    return (ByteSource){ read_memory, memory, .is_random_access = true };
}

static void copy_pieces(void *argument, int helper)
{
    (void)helper;
    ParallelCopy *copy = argument;
    Error err;
    size_t offset;
    do {
        offset = atomic_fetch_add(&copy->claimed, PIECE);
        if (offset >= copy->size)
            return;
    } while (copy->from.read(copy->from.user, copy->start + offset, copy->to + offset,
                             MIN(PIECE, copy->size - offset), &err));
    if (!atomic_exchange(&copy->has_failed, true))
        *copy->err = err;
}

/* Copies as many bytes as the slot has, to or from it, on several threads if they are many. */
static bool copy_chunk(Span slot, void *to, ByteSource from, size_t start, Error *err)
{
    const Device *device = slot.buffer->device;
    /* A limit on the CPU device's threads leaves all of them to its kernels. */
    bool is_limited = device->backend->uses_host_memory && device->runtime->options.backend.threads;
    if (slot.size <= ISOLATED_CHUNK || !from.is_random_access || is_limited)
        return from.read(from.user, start, to, slot.size, err);
    OsThreadPool **helpers = &device->memory->copy_helpers;
    ParallelCopy copy = { .to = to, .from = from, .start = start, .size = slot.size, .err = err };
    os_thread_pool_start(helpers, MIN(os_core_count() * 3 / 4 - 1, MAX_COPY_HELPERS),
                         (OsJob){ copy_pieces, &copy, SPIN_NANOSECONDS });
    copy_pieces(&copy, 0);
    os_thread_pool_finish(*helpers);
    return !copy.has_failed;
}

/* The slot into which the chunk of the span that starts at `offset` is downloaded. */
static Span slot_for(const Staging *staging, Span span, size_t offset)
{
    return (Span){ staging->slots[offset / staging->chunk % STAGING_SLOTS], 0,
                   MIN(staging->chunk, span.size - offset) };
}

static bool wait_for(Span slot, Error *err)
{
    return last_use_wait(buffer_last_use(slot.buffer), slot.buffer->device, err);
}

bool staging_upload(Staging *staging, Span to, ByteSource source, size_t start, Stream *stream,
                    Error *err)
{
    for (size_t offset = 0; offset < to.size; offset += staging->chunk) {
        Span part = span_part(to, offset, staging->chunk);
        Span slot = { staging->slots[staging->turn++ % STAGING_SLOTS], 0, part.size };
        if (!wait_for(slot, err) ||
            !copy_chunk(slot, slot.buffer->region.host, source, start + offset, err) ||
            !direct_copy(part, slot, stream, err))
            return false;
    }
    return true;
}

static bool download_staged(Staging *staging, Span from, char *bytes, Stream *stream, Error *err)
{
    size_t chunk = staging->chunk;
    for (size_t offset = 0, asked = 0; offset < from.size; offset += chunk) {
        for (; asked < from.size && asked < offset + STAGING_SLOTS * chunk; asked += chunk)
            if (!direct_copy(slot_for(staging, from, asked), span_part(from, asked, chunk), stream,
                             err))
                return false;
        Span slot = slot_for(staging, from, offset);
        if (!wait_for(slot, err) ||
            !copy_chunk(slot, bytes + offset, memory_source(slot.buffer->region.host), 0, err))
            return false;
    }
    return true;
}

bool direct_download(Span from, void *bytes, Stream *stream, Error *err)
{
    Staging staging;
    /* A cached write becomes a use of the buffer only when it is sent. */
    if (!queue_prepare(stream->device, err) ||
        !last_use_wait_for_others(buffer_last_use(from.buffer), stream, err))
        return false;
    if (!staging_begin(&staging, from.buffer->device, from.size))
        return transfer_unstaged(COMMAND_DOWNLOAD, from, bytes, stream, err) &&
               stream_wait_idle(stream, NULL, err);
    bool ok = download_staged(&staging, from, bytes, stream, err);
    staging_end(&staging);
    return ok;
}

bool direct_upload(Span to, const void *bytes, Stream *stream, Error *err)
{
    Staging staging;
    if (!staging_begin(&staging, to.buffer->device, to.size))
        return transfer_unstaged(COMMAND_UPLOAD, to, (void *)bytes, stream, err);
    bool ok = staging_upload(&staging, to, memory_source(bytes), 0, stream, err);
    staging_end(&staging);
    return ok;
}
