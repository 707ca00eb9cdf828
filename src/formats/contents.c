#include "formats/contents.h"

#include "core/memory/transfer.h"
#include "types/number.h"

bool contents_of(const Array *array, Stream *stream, Contents *out, Error *err)
{
    *out = (Contents){ .dtype = array->dtype,
                       .count = array->count,
                       .rank = array->rank,
                       .name = array_describe(array),
                       .span = array_span(array),
                       .stream = stream };
    memcpy(out->extents, array->extents, (size_t)array->rank * sizeof(int64_t));
    if (type_is_vector(array->dtype)) {
        out->dtype = array->dtype->element;
        out->has_lanes = true;
        out->count *= array->dtype->count;
        out->extents[out->rank++] = (int64_t)array->dtype->count;
    }
    return transfer_in_place(out->span, &out->in_place, err);
}

static bool write_part(const void *user, size_t offset, void *bytes, size_t size, Error *err)
{
    const Contents *contents = user;
    Span part = { contents->span.buffer, contents->span.offset + offset, size };
    return transfer_write(part, bytes, contents->stream, err);
}

Mover contents_writer(const Contents *contents)
{
    return (Mover){ write_part, contents, contents->in_place };
}

bool contents_visit_bytes(const Contents *contents, ByteVisitor *visit, void *user, Error *err)
{
    size_t total = contents->span.size;
    if (contents->in_place)
        return visit(user, contents->in_place, total, err);
    void *chunk = malloc(MIN(total + 1, CONTENTS_CHUNK));
    bool ok = chunk || FAIL_NO_MEMORY(err);
    for (size_t done = 0; ok && done < total; done += CONTENTS_CHUNK) {
        Span part = { contents->span.buffer, contents->span.offset + done,
                      MIN(total - done, CONTENTS_CHUNK) };
        ok =
            transfer_read(part, chunk, contents->stream, err) && visit(user, chunk, part.size, err);
    }
    free(chunk);
    return ok;
}

typedef struct {
    const Type *dtype;
    NumberVisitor *visit;
    void *user;
} Widening;

/* Each dtype has a loop of its own, which the compiler turns into vector instructions. */
static void widen(const Type *dtype, const unsigned char *bytes, size_t count, double *values)
{
#define AS_LOOP(id, name, category, stored, to_double, ...) \
    if (dtype->kind == TYPE_##id)                           \
        for (size_t i = 0; i < count; i++)                  \
            values[i] = to_double(LOAD_AS(stored, bytes + i * sizeof(stored)));
    SCALAR_TYPES(AS_LOOP)
}

static bool visit_widened(void *user, const void *bytes, size_t size, Error *err)
{
    const Widening *widening = user;
    size_t width = widening->dtype->size;
    double values[CONTENTS_MOST_NUMBERS];
    for (size_t done = 0, count; done < size; done += count * width) {
        count = MIN((size - done) / width, COUNT_OF(values));
        widen(widening->dtype, (const unsigned char *)bytes + done, count, values);
        if (!widening->visit(widening->user, values, count, err))
            return false;
    }
    return true;
}

bool contents_visit_numbers(const Contents *contents, NumberVisitor *visit, void *user, Error *err)
{
    return contents_visit_bytes(contents, visit_widened,
                                &(Widening){ contents->dtype, visit, user }, err);
}

static bool write_bytes(void *draft, const void *bytes, size_t size, Error *err)
{
    return os_draft_write(draft, bytes, size, err);
}

bool contents_write(const Contents *contents, OsDraft *draft, Error *err)
{
    return contents_visit_bytes(contents, write_bytes, draft, err);
}

bool contents_check_rank(const Contents *contents, Error *err)
{
    return contents->rank <= ARRAY_MAX_RANK ||
           FAIL(err, ERROR_INVALID,
                "with an axis for its vectors' lanes, it would have more than %d dimensions",
                ARRAY_MAX_RANK);
}

bool contents_refuse_pointer(const Type *pointer, Error *err)
{
    return FAIL(err, ERROR_INVALID,
                "a pointer (%s) means nothing in a file; save the array that it points to",
                pointer->name);
}
