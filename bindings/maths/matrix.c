/* a:transpose(). */
#include "bindings/maths/maths.h"
#include "bindings/support/collector.h"

static int l_array_transpose(lua_State *L)
{
    const Array *array = array_check(L, 1);
    if (array->rank != 2)
        raise_message(L, "transpose needs an array of two dimensions, not %s",
                      array_describe(array).text);
    Shape shape = { 2, { array->extents[1], array->extents[0] } };
    const Array *out =
        array_push_new(L, array->dtype, &shape, (Placement){ array_device(array), MEMORY_DEVICE });
    Maths maths = check_maths(L, array_device(array));
    Error err;
    RAISE_UNLESS_RETRIED(L, &err, maths_transpose(&maths, array, out, &err));
    return 1;
}

const luaL_Reg matrix_methods[] = { { "transpose", l_array_transpose }, { 0 } };
