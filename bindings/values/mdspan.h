/* How an array's shape and strides correspond to the bytes of a cuda::std::mdspan. */
#pragma once

#include "core/memory/array.h"

/* Writes the array's extents and strides, but not its address, into the bytes of an mdspan. The
 * array must have the mdspan's element type. If its shape or its strides do not suit the mdspan,
 * returns false and gives a reason, such as "which has 1 axis, not 2". */
bool mdspan_store_shape(const Type *mdspan, const Array *array, unsigned char *bytes,
                        Description *reason);

/* Whether the bytes hold the extents and strides that mdspan_store_shape writes for the array. */
bool mdspan_has_shape(const Type *mdspan, const Array *array, const unsigned char *bytes);
