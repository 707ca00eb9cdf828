/* An array is a part of a buffer, with a dtype and a shape. A view is just another Array. Most are
 * contiguous: their elements follow each other in row-major order. strides.h deals with the rest.
 */
#pragma once

#include "core/order/buffer.h"
#include "types/type.h"

#include <assert.h>

#define ARRAY_MAX_RANK 32

typedef struct {
    int rank;
    int64_t extents[ARRAY_MAX_RANK];
} Shape;

/* Borrows its buffer, dtype, extents and strides, unless array_keep made it. */
typedef struct {
    Buffer *buffer;
    size_t offset; /* of the first element, which in a reversed view is not the lowest */
    const Type *dtype;
    size_t count;
    int rank;
    bool is_expanded; /* a:expand made it, or an array that it is a view of; it is read-only */
    const int64_t *extents;
    const int64_t *strides; /* in bytes; NULL exactly when the array is contiguous or empty */
} Array;

/* A pointer to an array, within bytes that are about to be stored. */
typedef struct {
    size_t offset;
    const Array *target;
} PointerRef;

typedef LIST(PointerRef) PointerRefList;

/* A value's bytes as the device will hold them, and the pointers to arrays among them. */
typedef struct {
    const void *bytes;
    size_t size;
    const PointerRef *refs;
    size_t ref_count;
} Packed;

/* The size of the elements, not counting any gaps between them. */
static inline size_t array_bytes(const Array *array)
{
    return array->count * array->dtype->size;
}

static inline uint64_t array_address(const Array *array)
{
    return array->buffer->region.address + array->offset;
}

static inline Device *array_device(const Array *array)
{
    return array->buffer->device;
}

static inline bool array_is_read_only(const Array *array)
{
    return array->is_expanded || array->buffer->is_read_only;
}

/* The array must be contiguous. array_footprint takes any. */
static inline Span array_span(const Array *array)
{
    assert(!array->strides);
    return (Span){ array->buffer, array->offset, array_bytes(array) };
}

/* What a pointer field holds for the array: its address, or the handle that it stands for. */
static inline uint64_t array_stored_value(const Array *array)
{
    const uint64_t *handles = array->buffer->handles;
    return handles ? handles[array->offset] : array_address(array);
}

/* The pointer to give a host. On the CPU device it differs from the address that kernels see. */
uint64_t array_host_pointer(const Array *array);

/* Gives the number of elements. Fails if an extent is negative, or the size in bytes passes 2^63.
 */
bool shape_count(const Shape *shape, const Type *dtype, size_t *count, Error *err);
/* Gives the extents of a C array type, and returns its element type. Any other type has rank 0, and
 * is returned itself. */
const Type *shape_of_type(const Type *type, Shape *shape);
Shape array_shape(const Array *array);
bool array_has_shape(const Array *array, int rank, const int64_t *extents);

/* A shape as "[2, 3]", and an array as "float32[2, 3]". */
typedef struct {
    char text[1024];
} Description;

Description shape_describe(int rank, const int64_t *extents);
Description array_describe(const Array *array);

/* These fail with a message for the script. `user` is what needs the array, such as "a texture". */
bool array_require_contiguous(const Array *array, const char *user, Error *err);
bool array_require_writable(const Array *array, Error *err);

/* How many numbers array_keep stores: the extents, and the strides if there are any. */
static inline int array_storage_count(const Array *array)
{
    return array->strides ? 2 * array->rank : array->rank;
}

/* Returns a copy that retains the buffer and the dtype, and has its extents and strides in the
 * caller's storage. array_drop releases such a copy. */
Array array_keep(const Array *array, int64_t *storage);
void array_drop(Array *array);
