#include "base/bytes.h"

#include <stdio.h>

/* Makes room for `size` more bytes and a NUL. */
static bool reserve(Writer *writer, size_t size)
{
    if (!writer->failed)
        writer->failed = !LIST_RESERVE(writer->bytes, writer->bytes.count + size + 1);
    return !writer->failed;
}

void writer_add(Writer *writer, Bytes bytes)
{
    if (!bytes.size || !reserve(writer, bytes.size))
        return;
    memcpy(writer->bytes.items + writer->bytes.count, bytes.data, bytes.size);
    writer->bytes.count += bytes.size;
    writer->bytes.items[writer->bytes.count] = '\0';
}

void writer_add_text(Writer *writer, const char *text)
{
    writer_add(writer, bytes_of(text));
}

void writer_format(Writer *writer, const char *format, ...)
{
    /* Most pieces are short, and so are formatted only once. */
    char piece[256];
    va_list args, again;
    va_start(args, format);
    va_copy(again, args);
    int length = vsnprintf(piece, sizeof piece, format, args);
    size_t size = (size_t)length;
    if (length < 0) {
        writer->failed = true;
    } else if (size < sizeof piece) {
        writer_add(writer, (Bytes){ piece, size });
    } else if (reserve(writer, size)) {
        vsnprintf(writer->bytes.items + writer->bytes.count, size + 1, format, again);
        writer->bytes.count += size;
    }
    va_end(again);
    va_end(args);
}

void writer_truncate(Writer *writer, size_t size)
{
    if (size >= writer->bytes.count)
        return;
    writer->bytes.count = size;
    writer->bytes.items[size] = '\0';
}

const char *writer_text(const Writer *writer)
{
    return writer->bytes.count ? writer->bytes.items : "";
}

Bytes writer_bytes(const Writer *writer)
{
    return (Bytes){ writer_text(writer), writer->bytes.count };
}

char *writer_finish(Writer *writer, Arena *arena)
{
    char *text =
        writer->failed ? NULL : arena_copy(arena, writer->bytes.items, writer->bytes.count);
    writer_free(writer);
    return text;
}

Bytes writer_finish_bytes(Writer *writer, Arena *arena)
{
    size_t size = writer->bytes.count;
    return (Bytes){ writer_finish(writer, arena), size };
}

void writer_free(Writer *writer)
{
    LIST_FREE(writer->bytes);
    writer->failed = false;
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
