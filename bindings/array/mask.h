/* Selection by a mask: a bool array with the shape of an array's leading axes. Any of the arrays
 * may have strides, and the mask may be lazy. These functions wait until the mask's true elements
 * have been counted, and raise a Lua error on failure. */
#pragma once

#include "bindings/array/array.h"
#include "maths/algorithms/algorithms.h"

/* a[mask]: pushes a new array, of the shape [true elements, the array's other axes...]. */
const Array *array_push_selected(lua_State *L, const Array *array, const Array *mask);
/* a[mask] = values. The values have the array's dtype, broadcast to the shape of a[mask], and may
 * overlap the array. A kernel does the writing, so the array must not be a module's variable. */
void array_store_selected(lua_State *L, const Array *array, const Array *mask, const Array *values);

/* Pushes a temporary array, which holds the marks of the nonzero elements. */
Marks mask_push_marks(lua_State *L, const Array *mask);
