#include "core/memory/transfer.h"

#include "core/memory/allocation.h"
#include "core/memory/direct_transfer.h"
#include "core/memory/element_cache.h"
#include "core/order/observer.h"

#include <string.h>

#define THROUGH_HOST_CHUNK (8 * MIB)
#define FILL_SEED_BYTES (8 * KIB)

static char *host_of(Span span)
{
    return (char *)span.buffer->region.host + span.offset;
}

/* Whether the span is ordinary memory of this process, as the CPU device's arrays are. */
static bool is_hosts_own(Span span)
{
    return span.buffer->device->backend->uses_host_memory && span.buffer->region.host;
}

static bool prepare_write(Span span, Error *err)
{
    return (!span.buffer->is_read_only || FAIL(err, ERROR_INVALID, "the array is read-only")) &&
           buffer_prepare_write(span.buffer, err);
}

static bool wait_for_host_access(Span span, Error *err)
{
    buffer_note_host_work(span.buffer);
    return last_use_wait(buffer_last_use(span.buffer), span.buffer->device, err);
}

/* For a span of the CPU device. It does not wait for streams that are at work on other arrays. */
static bool wait_for_own_memory(Span span, Error *err)
{
    return queue_drain(span.buffer->device, err) && wait_for_host_access(span, err);
}

bool transfer_read(Span from, void *bytes, Stream *stream, Error *err)
{
    Device *device = from.buffer->device;
    if (!from.size)
        return true;
    if (!device_forbid_capture(device, "read an array", err))
        return false;
    if (!span_is_pinned(from))
        return element_cache_suits(from) ? element_cache_read(from, bytes, stream, err)
                                         : direct_download(from, bytes, stream, err);
    if (!wait_for_host_access(from, err))
        return false;
    memmove(bytes, host_of(from), from.size);
    return true;
}

static bool write_pinned(Span to, const void *bytes, Error *err)
{
    if (!device_forbid_capture(to.buffer->device, "write Lua's values to a pinned array", err) ||
        !wait_for_host_access(to, err))
        return false;
    memmove(host_of(to), bytes, to.size);
    return true;
}

bool transfer_write(Span to, const void *bytes, Stream *stream, Error *err)
{
    Device *device = to.buffer->device;
    if (!to.size)
        return true;
    if (!prepare_write(to, err))
        return false;
    if (span_is_pinned(to))
        return write_pinned(to, bytes, err);
    bool is_capturing;
    if (!device_is_capturing(device, &is_capturing, err))
        return false;
    return element_cache_suits(to) && !is_capturing ? element_cache_write(to, bytes, stream, err)
                                                    : direct_upload(to, bytes, stream, err);
}

bool transfer_in_place(Span span, char **bytes, Error *err)
{
    const Buffer *buffer = span.buffer;
    const Runtime *runtime = buffer->device->runtime;
    bool is_reachable = is_hosts_own(span) && !buffer->staleness && !buffer->device->is_checking &&
                        !observers_time_each_work(runtime);
    *bytes = is_reachable ? host_of(span) : NULL;
    return !is_reachable || (buffer_prepare_write(buffer, err) && wait_for_own_memory(span, err));
}

static bool copy_through_temporary(Span to, Span from, Stream *stream, Error *err)
{
    Span temporary = { .size = to.size };
    if (!buffer_create(stream->device, MEMORY_DEVICE, to.size, &temporary.buffer, err))
        return false;
    bool ok = direct_copy(temporary, from, stream, err) && direct_copy(to, temporary, stream, err);
    buffer_release(temporary.buffer);
    return ok;
}

static bool copy_through_host(Span to, Span from, Stream *stream, Error *err)
{
    void *chunk = malloc(MIN(to.size, THROUGH_HOST_CHUNK));
    bool ok = chunk || FAIL_NO_MEMORY(err);
    for (size_t done = 0; ok && done < to.size; done += THROUGH_HOST_CHUNK)
        ok = transfer_read(span_part(from, done, THROUGH_HOST_CHUNK), chunk,
                           from.buffer->device->default_stream, err) &&
             transfer_write(span_part(to, done, THROUGH_HOST_CHUNK), chunk, stream, err);
    free(chunk);
    return ok;
}

/* A last use cannot name another device's stream. So the copy waits for the source's device before
 * it starts, and is over when this returns. */
static bool copy_from_peer(Span to, Span from, Stream *stream, Error *err)
{
    Command command = { .kind = COMMAND_COPY,
                        .copy = { span_address(to), span_address(from), to.size } };
    Device *source = from.buffer->device, *target = to.buffer->device;
    return device_forbid_capture(target, "copy from another GPU", err) &&
           device_sync(source, err) && device_connect_peer(target, source, err) &&
           direct_submit(command, to, (Span){ 0 }, stream, err) &&
           stream_wait_idle(stream, NULL, err);
}

static bool copy_between_devices(Span to, Span from, Stream *stream, Error *err)
{
    Device *source = from.buffer->device, *target = to.buffer->device;
    if (!buffer_usable(from.buffer, err) || !buffer_usable(to.buffer, err))
        return false;
    if (is_hosts_own(from))
        return wait_for_own_memory(from, err) && transfer_write(to, host_of(from), stream, err);
    if (is_hosts_own(to))
        return wait_for_own_memory(to, err) &&
               transfer_read(from, host_of(to), source->default_stream, err);
    bool are_peers = source->platform == target->platform && target->backend->connect_peer;
    return are_peers ? copy_from_peer(to, from, stream, err)
                     : copy_through_host(to, from, stream, err);
}

bool transfer_copy(Span to, Span from, Stream *stream, Error *err)
{
    if (!to.size)
        return true;
    if (!prepare_write(to, err))
        return false;
    if (to.buffer->device != from.buffer->device)
        return copy_between_devices(to, from, stream, err);
    uint64_t low = MIN(span_address(to), span_address(from)),
             high = MAX(span_address(to), span_address(from));
    if (high == low)
        return true;
    return high - low < to.size ? copy_through_temporary(to, from, stream, err)
                                : direct_copy(to, from, stream, err);
}

/* The shortest of 1, 2 and 4 bytes at which the pattern repeats, or 0 if there is none. */
static uint32_t period_of(const char *pattern, size_t width, uint64_t address)
{
    for (uint32_t period = 1; period <= 4; period *= 2)
        if (width % period == 0 && address % period == 0 &&
            !memcmp(pattern, pattern + period, width - period))
            return period;
    return 0;
}

static bool fill_by_doubling(Span to, const void *pattern, size_t width, Stream *stream, Error *err)
{
    char seed[FILL_SEED_BYTES];
    size_t done = 0;
    for (; done + width <= MIN(sizeof seed, to.size); done += width)
        memcpy(seed + done, pattern, width);
    void *first = done ? seed : (void *)pattern;
    done = MAX(done, width);
    if (!direct_upload(span_part(to, 0, done), first, stream, err))
        return false;
    for (; done < to.size; done *= 2)
        if (!direct_copy(span_part(to, done, done), to, stream, err))
            return false;
    return true;
}

bool transfer_fill_is_one_command(Span to, const void *pattern, size_t width)
{
    return to.size <= FILL_SEED_BYTES || period_of(pattern, width, span_address(to));
}

bool transfer_fill(Span to, const void *pattern, size_t width, Stream *stream, Error *err)
{
    if (!to.size)
        return true;
    if (!prepare_write(to, err))
        return false;
    uint32_t period = period_of(pattern, width, span_address(to));
    if (!period)
        return fill_by_doubling(to, pattern, width, stream, err);
    Command command = {
        .kind = COMMAND_FILL,
        .fill = { .address = span_address(to), .count = to.size / period, .width = period }
    };
    memcpy(&command.fill.pattern, pattern, period);
    return direct_submit(command, to, (Span){ 0 }, stream, err);
}
