/* Strides, broadcasting and views: all the arithmetic that finds an array's elements in its buffer.
 *
 * A stride is the distance in bytes from one position on an axis to the next. It is negative on a
 * reversed axis, and 0 on a broadcast one. It is a multiple of the dtype's alignment, but need not
 * be a multiple of the dtype's size.
 *
 * To visit several arrays together, widen one shape with shape_broadcast for each of them, take
 * each one's strides in that shape, and then shorten the shape with axes_merge. */
#pragma once

#include "core/memory/array.h"

typedef struct {
    int64_t bytes[ARRAY_MAX_RANK];
} Strides;

/* Gives the strides of any array. A contiguous one has row-major strides. */
void array_strides(const Array *array, Strides *out);
/* Returns what Array.strides must be for an array with these strides: NULL, or the same pointer. */
const int64_t *strides_unless_contiguous(const Array *array, const int64_t *strides);

/* Widens `shape` by NumPy's rule, so that the array broadcasts to it too. Start from rank 0.
 * Returns false, and leaves the shape as it was, if the two do not broadcast together. */
bool shape_broadcast(Shape *shape, const Array *array);
bool array_broadcasts_to(const Array *array, const Shape *shape);
/* Gives the array's stride on each axis of a shape that it broadcasts to. */
void array_broadcast_strides(const Array *array, const Shape *shape, Strides *out);

/* These two rewrite a shape and the strides of `count` arrays in it. */

/* Drops the axes of length 1, and joins each axis to the next where every array allows it. The
 * elements stay in row-major order. Contiguous arrays end with one axis, and a single element with
 * none. To keep an axis apart, add strides that are 0 on that axis alone, as a reduction's output
 * has. */
void axes_merge(Shape *shape, Strides *strides, size_t count);
/* Orders the axes so that the first array's shortest stride comes last. This changes the order of
 * the elements, so it suits only work in which that order does not matter. */
void axes_sort(Shape *shape, Strides *strides, size_t count);

/* The distance in bytes from the first element to the one at a 0-based row-major index. */
int64_t array_element_offset(const Array *array, size_t index);
/* The shortest span that has all of the array's elements. */
Span array_footprint(const Array *array);
/* Whether the byte at that offset in the buffer is in one of the elements. No two elements may
 * share bytes. */
bool array_contains(const Array *array, size_t offset);
/* Returns false only if no byte belongs to both. It is exact for contiguous arrays. */
bool arrays_may_overlap(const Array *a, const Array *b);
/* Whether the two have one shape, and the same bytes at each index. Element-wise work may then read
 * one while it writes the other. */
bool arrays_coincide(const Array *a, const Array *b);

/* A view that is being made. Call view_start, change the shape, the strides, and the array's offset
 * or dtype, and then call view_finish. The caller keeps the elements within the buffer. */
typedef struct {
    Array array;
    Shape shape;
    Strides strides;
} View;

void view_start(View *view, const Array *array);
/* Returns view->array, which points into the View and borrows its buffer and dtype. It has no
 * strides if its elements turn out to be contiguous. */
const Array *view_finish(View *view);
/* Starts and finishes a view of the array in a shape that it broadcasts to. */
const Array *view_broadcast(View *view, const Array *array, const Shape *shape);
/* Starts and finishes a view of the same elements, in the same order, in a shape that has as many.
 * Returns NULL if no strides can describe it. */
const Array *view_reshape(View *view, const Array *array, const Shape *shape);
