#include "formats/contents.h"

#include "types/number.h"

Contents contents_of(const Array *array, Mover reader)
{
    Contents contents = { .dtype = array->dtype,
                          .count = array->count,
                          .rank = array->rank,
                          .name = array_describe(array),
                          .reader = reader };
    memcpy(contents.extents, array->extents, (size_t)array->rank * sizeof(int64_t));
    if (type_is_vector(array->dtype)) {
        contents.dtype = array->dtype->element;
        contents.count *= array->dtype->count;
        contents.extents[contents.rank++] = (int64_t)array->dtype->count;
    }
    return contents;
}

bool contents_visit_bytes(const Contents *contents, ByteVisitor *visit, void *user, Error *err)
{
    size_t total = contents->count * contents->dtype->size;
    void *chunk = malloc(MIN(total + 1, CONTENTS_CHUNK));
    bool ok = chunk || FAIL_NO_MEMORY(err);
    for (size_t done = 0; ok && done < total; done += CONTENTS_CHUNK) {
        size_t size = MIN(total - done, CONTENTS_CHUNK);
        ok = mover_move(contents->reader, done, chunk, size, err) && visit(user, chunk, size, err);
    }
    free(chunk);
    return ok;
}

typedef struct {
    const Type *dtype;
    NumberVisitor *visit;
    void *user;
} Widening;

static double number_load(const Type *type, const unsigned char *bytes)
{
    if (type_is_float(type))
        return float_load(type, bytes);
    if (type->kind == TYPE_BOOL)
        return *bytes != 0;
    int64_t value = integer_load(type, bytes);
    return type->kind == TYPE_UINT64 ? (double)(uint64_t)value : (double)value;
}

static bool visit_widened(void *user, const void *bytes, size_t size, Error *err)
{
    const Widening *widening = user;
    const Type *dtype = widening->dtype;
    const unsigned char *next = bytes;
    double values[1024] = { 0 };
    for (size_t left = size / dtype->size, count; left; left -= count) {
        count = MIN(left, COUNT_OF(values));
        for (size_t i = 0; i < count; i++, next += dtype->size)
            values[i] = number_load(dtype, next);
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
