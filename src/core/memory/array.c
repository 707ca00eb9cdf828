#include "core/memory/array.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

bool shape_count(const Shape *shape, const Type *dtype, size_t *count, Error *err)
{
    /* An extent of zero is left out of the check, so that the size of a row cannot overflow either.
     */
    int64_t bytes = (int64_t)dtype->size;
    *count = 1;
    for (int i = 0; i < shape->rank; i++) {
        if (shape->extents[i] < 0)
            return FAIL(err, ERROR_INVALID, "the shape %s has a negative extent",
                        shape_describe(shape->rank, shape->extents).text);
        if (shape->extents[i] && __builtin_mul_overflow(bytes, shape->extents[i], &bytes))
            return FAIL(err, ERROR_INVALID, "%s%s is too large: its size in bytes passes 2^63",
                        dtype->name, shape_describe(shape->rank, shape->extents).text);
        *count *= (size_t)shape->extents[i];
    }
    return true;
}

const Type *shape_of_type(const Type *type, Shape *shape)
{
    for (shape->rank = 0; type->kind == TYPE_ARRAY && shape->rank < ARRAY_MAX_RANK;
         type = type->element)
        shape->extents[shape->rank++] = (int64_t)type->count;
    return type_as_dtype(type);
}

Shape array_shape(const Array *array)
{
    Shape shape = { .rank = array->rank };
    memcpy(shape.extents, array->extents, (size_t)array->rank * sizeof(int64_t));
    return shape;
}

bool array_has_shape(const Array *array, int rank, const int64_t *extents)
{
    return array->rank == rank && !memcmp(array->extents, extents, (size_t)rank * sizeof(int64_t));
}

static Description describe(const char *name, int rank, const int64_t *extents)
{
    Description out;
    char *end = out.text + sprintf(out.text, "%.256s[", name);
    for (int i = 0; i < rank; i++)
        end += sprintf(end, "%s%" PRId64, i ? ", " : "", extents[i]);
    sprintf(end, "]");
    return out;
}

Description shape_describe(int rank, const int64_t *extents)
{
    return describe("", rank, extents);
}

Description array_describe(const Array *array)
{
    return describe(array->dtype->name, array->rank, array->extents);
}

bool array_require_contiguous(const Array *array, const char *user, Error *err)
{
    return !array->strides ||
           FAIL(err, ERROR_INVALID,
                "%s needs a contiguous array, but this %s is a view with strides %s; a:clone() "
                "makes a contiguous copy",
                user, array_describe(array).text, shape_describe(array->rank, array->strides).text);
}

bool array_require_writable(const Array *array, Error *err)
{
    if (array->is_expanded)
        return FAIL(err, ERROR_INVALID,
                    "this %s is an expanded view, which is read-only; a:clone() makes a copy that "
                    "can be written",
                    array_describe(array).text);
    return !array->buffer->is_read_only ||
           FAIL(err, ERROR_INVALID, "this %s is read-only", array_describe(array).text);
}

Array array_keep(const Array *array, int64_t *storage)
{
    Array kept = *array;
    size_t size = (size_t)array->rank * sizeof(int64_t);
    kept.extents = memcpy(storage, array->extents, size);
    if (array->strides)
        kept.strides = memcpy(storage + array->rank, array->strides, size);
    buffer_retain(kept.buffer);
    type_retain(kept.dtype);
    return kept;
}

void array_drop(Array *array)
{
    type_release(array->dtype);
    buffer_release(array->buffer);
}

uint64_t array_host_pointer(const Array *array)
{
    const Buffer *buffer = array->buffer;
    return !buffer->device->backend->uses_host_memory || !buffer->region.host
               ? array_address(array)
               : (uintptr_t)buffer->region.host + array->offset;
}
