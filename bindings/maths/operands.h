/* Checks of the arguments of gpu.matmul and the Fourier transforms. They raise on failure. */
#pragma once

#include "bindings/support/arguments.h"
#include "bindings/support/array_box.h"

#include <inttypes.h>

/* Returns the array at `index`, whose dtype must be a scalar or complex. It may have strides. */
static inline const Array *check_numbers(lua_State *L, int index)
{
    const Array *array = array_check_strided(L, index);
    if (!type_is_number(array->dtype))
        raise_message(
            L, "this needs an array of numbers, not %s; a:view(dtype) shows a vector's numbers",
            array_describe(array).text);
    return array;
}

/* Returns the axis at `index`, counted from 0. */
static inline int check_axis(lua_State *L, int index, const Array *array)
{
    int64_t axis = check_integer(L, index, "the axis", INT64_MIN, INT64_MAX);
    if (!axis || axis > array->rank || axis < -array->rank)
        raise_message(L, "%s has no axis %" PRId64 ": axes are 1-based, and -1 is the last",
                      array_describe(array).text, axis);
    return (int)(axis > 0 ? axis - 1 : array->rank + axis);
}
