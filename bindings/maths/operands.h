/* Checks of the arguments of gpu.matmul and the Fourier transforms. They raise on failure. */
#pragma once

#include "bindings/support/arguments.h"
#include "bindings/support/array_box.h"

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
