#include "core/memory/element_cache.h"

#include "core/memory/device_memory.h"
#include "core/memory/direct_transfer.h"
#include "core/order/capture.h"

#include <string.h>

#define LARGEST_ACCESS 256
#define FIRST_FETCH KIB /* takes no longer than fetching one element does */
#define CAPACITY (128 * KIB)

static ElementCache *cache_of(const Buffer *buffer)
{
    return &buffer->device->memory->element_cache;
}

bool element_cache_suits(Span span)
{
    const Buffer *buffer = span.buffer;
    bool is_ours = buffer->resource.pooled_bytes || buffer->is_variable;
    /* --check tracks which bytes have been written, and a line writes back whole ranges. */
    return span.size <= LARGEST_ACCESS && is_ours && !buffer_is_reachable_by_host(buffer) &&
           !buffer->staleness && !buffer->device->is_checking;
}

static void mark_clean(CacheLine *line)
{
    if (line->dirty_stream)
        stream_release(line->dirty_stream);
    line->dirty_stream = NULL;
}

static void on_buffer_dropped(Attachment *attachment)
{
    CacheLine *line = (CacheLine *)attachment;
    mark_clean(line);
    line->buffer = NULL;
}

static const AttachmentType line_type = { .release = on_buffer_dropped };

static void discard(CacheLine *line)
{
    if (line->buffer)
        buffer_detach(line->buffer, &line->attachment);
    on_buffer_dropped(&line->attachment);
}

static bool write_back(CacheLine *line, Error *err)
{
    if (!line->dirty_stream)
        return true;
    Device *device = line->buffer->device;
    ElementCache *cache = cache_of(line->buffer);
    Span span = { line->buffer, line->dirty_start, line->dirty_end - line->dirty_start };
    const unsigned char *bytes = line->bytes + (line->dirty_start - line->start);
    cache->is_busy = true;
    /* Nothing is cached during a capture, so these writes came before it and stay out of its graph.
     */
    bool is_capturing;
    bool ok = device_is_capturing(device, &is_capturing, err) &&
              (is_capturing ? capture_upload_outside(span, bytes, err)
                            : direct_upload(span, bytes, line->dirty_stream, err));
    cache->is_busy = false;
    mark_clean(line);
    return ok || device_fail_earlier_work(device, err);
}

static bool close_line(CacheLine *line, Error *err)
{
    bool ok = write_back(line, err);
    discard(line);
    return ok;
}

/* After a failure the remaining lines stay open, and a later call sends their writes. */
static bool close_all_lines(Device *device, Error *err)
{
    ElementCache *cache = &device->memory->element_cache;
    if (cache->is_busy)
        return true;
    for (int i = 0; i < CACHE_LINE_COUNT; i++)
        if (!close_line(&cache->lines[i], err))
            return false;
    device->work->flush_element_cache = NULL;
    return true;
}

void element_cache_forget(Buffer *buffer)
{
    for (CacheLine *line; (line = buffer_attachment(buffer, &line_type));)
        discard(line);
}

void element_cache_destroy(ElementCache *cache)
{
    for (int i = 0; i < CACHE_LINE_COUNT; i++)
        free(cache->lines[i].bytes);
}

static bool comes_within(const CacheLine *line, Span span, size_t distance)
{
    return line->buffer == span.buffer && span.offset < line->end + distance &&
           line->start < span.offset + span.size + distance;
}

static CacheLine *find_within(Span span, size_t distance)
{
    CacheLine *lines = cache_of(span.buffer)->lines;
    for (CacheLine *line = lines; line < lines + CACHE_LINE_COUNT; line++)
        if (comes_within(line, span, distance))
            return line;
    return NULL;
}

void element_cache_update(Span written, const void *bytes)
{
    CacheLine *lines = cache_of(written.buffer)->lines;
    for (CacheLine *line = lines; line < lines + CACHE_LINE_COUNT; line++) {
        if (!comes_within(line, written, 0))
            continue;
        size_t start = MAX(line->start, written.offset);
        size_t end = MIN(line->end, written.offset + written.size);
        memcpy(line->bytes + (start - line->start), (const char *)bytes + (start - written.offset),
               end - start);
    }
}

static bool covers(const CacheLine *line, Span span)
{
    return line && span.offset >= line->start && span.offset + span.size <= line->end;
}

/* Closes the lines that the span overlaps, since lines must not. The caller fills the new one. */
static bool open_line(Span span, CacheLine **out, Error *err)
{
    Device *device = span.buffer->device;
    CacheLine *lines = cache_of(span.buffer)->lines, *oldest = lines;
    if (!device_usable(device, err))
        return false;
    for (CacheLine *line = lines; line < lines + CACHE_LINE_COUNT; line++) {
        if (comes_within(line, span, 0) && !close_line(line, err))
            return false;
        if (oldest->buffer && (!line->buffer || line->last_used < oldest->last_used))
            oldest = line;
    }
    if (!close_line(oldest, err))
        return false;
    if (!oldest->bytes && !(oldest->bytes = malloc(CAPACITY)))
        return FAIL_NO_MEMORY(err);
    *oldest = (CacheLine){ .buffer = span.buffer,
                           .start = span.offset,
                           .end = span.offset + span.size,
                           .bytes = oldest->bytes };
    buffer_attach(span.buffer, &oldest->attachment, &line_type);
    device->work->flush_element_cache = close_all_lines;
    *out = oldest;
    return true;
}

/* A loop that runs off one line gets a larger next one, in the direction that it is going. */
static bool fetch(Span span, Stream *stream, CacheLine **out, Error *err)
{
    CacheLine *previous = find_within(span, FIRST_FETCH);
    size_t size = previous ? MAX(MIN(4 * (previous->end - previous->start), CAPACITY), FIRST_FETCH)
                           : FIRST_FETCH;
    bool backwards = previous && span.offset < previous->start;
    size_t behind = backwards ? size - (size_t)2 * LARGEST_ACCESS : LARGEST_ACCESS;
    Span whole = { span.buffer, span.offset - MIN(behind, span.offset), 0 };
    whole.size = MIN(size, span.buffer->region.size - whole.offset);
    if (!open_line(whole, out, err))
        return false;

    ElementCache *cache = cache_of(span.buffer);
    cache->is_busy = true;
    bool ok = direct_download(whole, (*out)->bytes, stream, err);
    cache->is_busy = false;
    if (!ok)
        discard(*out);
    return ok;
}

static unsigned char *touch(CacheLine *line, size_t offset)
{
    line->last_used = ++cache_of(line->buffer)->clock;
    return line->bytes + (offset - line->start);
}

bool element_cache_read(Span from, void *bytes, Stream *stream, Error *err)
{
    CacheLine *line = find_within(from, 0);
    if (!covers(line, from) && !fetch(from, stream, &line, err))
        return false;
    memcpy(bytes, touch(line, from.offset), from.size);
    return true;
}

/* Writing on from a line's end needs nothing from the device. Writing with gaps needs a fetch. */
static bool find_line_to_write(Span span, Stream *stream, CacheLine **out, Error *err)
{
    CacheLine *overlapped = find_within(span, 0);
    CacheLine *near = *out = overlapped ? overlapped : find_within(span, LARGEST_ACCESS);
    if (covers(near, span))
        return true;
    if (near && near->end != span.offset)
        return fetch(span, stream, out, err);
    if (!near || span.offset + span.size - near->start > CAPACITY)
        return (!near || close_line(near, err)) && open_line(span, out, err);
    near->end += span.size;
    return true;
}

/* If a capture starts before this write is sent, the write must wait for the buffer's last use. No
 * event can be recorded then, so one is recorded now. */
static bool mark_last_use(Buffer *buffer, Error *err)
{
    Stream *stream = buffer->device->default_stream;
    if (buffer_last_use(buffer)->on_default <= stream->marked)
        return true;
    cache_of(buffer)->is_busy = true;
    bool ok = stream_mark(stream, err);
    cache_of(buffer)->is_busy = false;
    return ok;
}

bool element_cache_write(Span to, const void *bytes, Stream *stream, Error *err)
{
    CacheLine *line;
    if (!find_line_to_write(to, stream, &line, err) ||
        (line->dirty_stream != stream && !write_back(line, err)))
        return false;
    if (!line->dirty_stream) {
        line->dirty_stream = stream_retain(stream);
        line->dirty_start = line->dirty_end = to.offset;
    }
    line->dirty_start = MIN(line->dirty_start, to.offset);
    line->dirty_end = MAX(line->dirty_end, to.offset + to.size);
    memcpy(touch(line, to.offset), bytes, to.size);
    return !to.buffer->device->has_host_stream || mark_last_use(to.buffer, err);
}
