/* Runs of bytes: a view of them (Bytes), a buffer that grows (Writer) and a reader (Cursor).
 *
 * A Writer and a Cursor each remember a failure and do nothing after it. So make a run of calls,
 * and then test `failed` once. */
#pragma once

#include "base/arena.h"
#include "base/util.h"

#include <stdarg.h>

/* A view, which owns nothing. The bytes may contain NULs, and need not be followed by one. */
typedef struct {
    const char *data;
    size_t size;
} Bytes;

typedef LIST(const char *) StringList;

static inline Bytes bytes_of(const char *text)
{
    return (Bytes){ text, strlen(text) };
}

static inline Bytes bytes_between(const char *start, const char *end)
{
    return (Bytes){ start, (size_t)(end - start) };
}

static inline const char *bytes_end(Bytes bytes)
{
    return bytes.data + bytes.size;
}

/* Returns where `part` first occurs, or NULL. */
static inline const char *bytes_find(Bytes bytes, const char *part)
{
    return memmem(bytes.data, bytes.size, part, strlen(part));
}

static inline bool bytes_equal(Bytes a, Bytes b)
{
    return a.size == b.size && !memcmp(a.data, b.data, a.size);
}

static inline bool bytes_are(Bytes bytes, const char *text)
{
    return bytes_equal(bytes, bytes_of(text));
}

static inline bool bytes_start_with(Bytes bytes, const char *prefix)
{
    return bytes.size >= strlen(prefix) && !memcmp(bytes.data, prefix, strlen(prefix));
}

/* The line includes its newline, if it has one. */
static inline Bytes bytes_first_line(Bytes text)
{
    const char *end = memchr(text.data, '\n', text.size);
    return end ? bytes_between(text.data, end + 1) : text;
}

/* Removes the first line from the text, and returns it. */
static inline Bytes bytes_take_line(Bytes *text)
{
    Bytes line = bytes_first_line(*text);
    *text = bytes_between(bytes_end(line), bytes_end(*text));
    return line;
}

/* Skips the UTF-8 byte order mark at the start of the text, if there is one. */
static inline const char *past_bom(const char *text)
{
    static const char bom[] = "\xEF\xBB\xBF";
    return starts_with(text, bom) ? text + strlen(bom) : text;
}

/* A zeroed Writer is empty. Its contents are on the heap, followed by a NUL, until writer_free or
 * writer_finish. Either leaves it empty and ready for more. */
typedef struct {
    LIST(char) bytes;
    bool failed; /* memory ran out, so the contents are incomplete */
} Writer;

/* These append. Their arguments must not point into the writer. */
void writer_add(Writer *writer, Bytes bytes);
void writer_add_text(Writer *writer, const char *text);
void writer_format(Writer *writer, const char *format, ...) PRINTF_LIKE(2);

/* Keeps only the first `size` bytes, if there are more. The memory is kept for reuse. */
void writer_truncate(Writer *writer, size_t size);

/* These return the contents, which last until the writer next changes. Neither returns NULL. */
Bytes writer_bytes(const Writer *writer);
const char *writer_text(const Writer *writer);

/* These move the contents to the arena. The pointer is NULL if memory ran out, now or earlier. */
char *writer_finish(Writer *writer, Arena *arena);
Bytes writer_finish_bytes(Writer *writer, Arena *arena);

void writer_free(Writer *writer);

/* Reads from the front of `rest`. After a read past the end, reads return no bytes, or zero. */
typedef struct {
    Bytes rest;
    bool failed;
} Cursor;

/* The result points into the input. */
Bytes take_raw(Cursor *cursor, uint64_t size);
/* Reads an unsigned little-endian integer of at most 8 bytes. */
uint64_t take_integer(Cursor *cursor, size_t size);
