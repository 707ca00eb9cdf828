/* a:transpose(). */
#include "bindings/maths/maths.h"

static int l_array_transpose(lua_State *L)
{
    const Array *array = array_check_strided(L, 1);
    if (array->rank != 2)
        raise_message(L, "transpose needs an array of two dimensions, not %s",
                      array_describe(array).text);
    View view;
    view_start(&view, array);
    int64_t row_stride = view.strides.bytes[0];
    view.shape = (Shape){ 2, { array->extents[1], array->extents[0] } };
    view.strides.bytes[0] = view.strides.bytes[1];
    view.strides.bytes[1] = row_stride;
    array_push_converted(L, view_finish(&view), array->dtype);
    return 1;
}

const luaL_Reg matrix_methods[] = { { "transpose", l_array_transpose }, { 0 } };
