#include "compiler/buffer.h"

#include <stdarg.h>
#include <stdio.h>

Bytes buffer_bytes(const Buffer *buffer)
{
    return buffer->bytes.count ? (Bytes){ buffer->bytes.items, buffer->bytes.count } : bytes_of("");
}

void buffer_add(Buffer *buffer, Bytes bytes)
{
    if (!bytes.size || buffer->failed)
        return;
    if (!LIST_RESERVE(buffer->bytes, buffer->bytes.count + bytes.size + 1)) {
        buffer->failed = true;
        return;
    }
    memcpy(buffer->bytes.items + buffer->bytes.count, bytes.data, bytes.size);
    buffer->bytes.count += bytes.size;
    buffer->bytes.items[buffer->bytes.count] = '\0';
}

void buffer_format(Buffer *buffer, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    char *text;
    int length = vasprintf(&text, format, args);
    va_end(args);
    if (length < 0) {
        buffer->failed = true;
        return;
    }
    buffer_add(buffer, (Bytes){ text, (size_t)length });
    free(text);
}

char *buffer_finish(Buffer *buffer, Arena *arena)
{
    char *text =
        buffer->failed ? NULL : arena_copy(arena, buffer->bytes.items, buffer->bytes.count);
    buffer_free(buffer);
    return text;
}

void buffer_free(Buffer *buffer)
{
    LIST_FREE(buffer->bytes);
    buffer->failed = false;
}

void put_number(Buffer *buffer, uint64_t number)
{
    buffer_add(buffer, (Bytes){ (const char *)&number, sizeof number });
}

void put_bytes(Buffer *buffer, Bytes bytes)
{
    put_number(buffer, bytes.size);
    buffer_add(buffer, bytes);
    buffer_add(buffer, (Bytes){ "", 1 });
}

void put_string(Buffer *buffer, const char *string)
{
    put_number(buffer, string != NULL);
    if (string)
        put_bytes(buffer, bytes_of(string));
}

void put_strings(Buffer *buffer, const char *const *strings, size_t count)
{
    put_number(buffer, count);
    for (size_t i = 0; i < count; i++)
        put_string(buffer, strings[i]);
}

Bytes take_raw(Cursor *cursor, uint64_t size)
{
    cursor->failed |= size > cursor->rest.size;
    if (cursor->failed)
        return bytes_of("");
    Bytes taken = { cursor->rest.data, size };
    cursor->rest = (Bytes){ bytes_end(taken), cursor->rest.size - size };
    return taken;
}

uint64_t take_integer(Cursor *cursor, size_t size)
{
    uint64_t number = 0;
    Bytes raw = take_raw(cursor, size);
    memcpy(&number, raw.data, raw.size);
    return number;
}

uint64_t take_number(Cursor *cursor)
{
    return take_integer(cursor, sizeof(uint64_t));
}

Bytes take_bytes(Cursor *cursor)
{
    Bytes bytes = take_raw(cursor, take_number(cursor));
    if (take_integer(cursor, 1) != '\0')
        cursor->failed = true;
    return cursor->failed ? bytes_of("") : bytes;
}

const char *take_string(Cursor *cursor)
{
    return take_number(cursor) ? take_bytes(cursor).data : NULL;
}

void *take_array(Cursor *cursor, size_t item_size, size_t *count)
{
    uint64_t wanted = take_number(cursor);
    void *items =
        wanted <= cursor->rest.size ? arena_alloc(cursor->arena, wanted, item_size) : NULL;
    cursor->failed |= !items;
    *count = items ? wanted : 0;
    return items;
}

const char *const *take_strings(Cursor *cursor, size_t *count)
{
    const char **strings = take_array(cursor, sizeof *strings, count);
    for (size_t i = 0; i < *count; i++)
        strings[i] = take_string(cursor);
    return strings;
}
