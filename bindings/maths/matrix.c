/* a:transpose() and gpu.matmul. */
#include "bindings/maths/maths.h"
#include "bindings/support/arguments.h"
#include "bindings/support/collector.h"
#include "types/promote.h"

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

/* Also sets the product's shape. A vector is a row on the left, and a column on the right. */
static MatmulSizes check_sizes(lua_State *L, const Array *a, const Array *b, Shape *shape)
{
    if (a->rank < 1 || a->rank > 2 || b->rank < 1 || b->rank > 2 || a->rank + b->rank < 3)
        raise_message(L, "gpu.matmul takes two matrices, or a matrix and a vector, not %s and %s",
                      array_describe(a).text, array_describe(b).text);
    if (a->extents[a->rank - 1] != b->extents[0])
        raise_message(L, "cannot multiply %s by %s: the shapes' inner dimensions differ",
                      array_describe(a).text, array_describe(b).text);
    MatmulSizes sizes = { .m = a->rank == 2 ? a->extents[0] : 1,
                          .k = b->extents[0],
                          .n = b->rank == 2 ? b->extents[1] : 1 };
    shape->rank = 0;
    if (a->rank == 2)
        shape->extents[shape->rank++] = sizes.m;
    if (b->rank == 2)
        shape->extents[shape->rank++] = sizes.n;
    return sizes;
}

static int l_matmul(lua_State *L)
{
    static const char *const keys[] = { "out", NULL };
    lua_settop(L, 3);
    const Array *a = check_numeric(L, 1), *b = check_numeric(L, 2);
    check_same_device(L, a, b);
    check_options(L, 3, keys);
    Shape shape;
    MatmulSizes sizes = check_sizes(L, a, b, &shape);
    const Type *type = type_of_matrix_product(a->dtype, b->dtype, sizes.k);
    a = a->dtype == type ? a : array_push_converted(L, a, type);
    b = b->dtype == type ? b : array_push_converted(L, b, type);

    const Array *out =
        push_option(L, 3, "out")
            ? check_out(L)
            : array_push_new(L, type, &shape, (Placement){ array_device(a), MEMORY_DEVICE });
    check_same_device(L, a, out);
    if (out->dtype != type || !array_has_shape(out, shape.rank, shape.extents))
        raise_message(L, "the product is %s%s, but out is %s: the dtypes or shapes differ",
                      type->name, shape_describe(shape.rank, shape.extents).text,
                      array_describe(out).text);
    Maths maths = check_maths(L, array_device(a));
    Error err;
    RAISE_UNLESS_RETRIED(L, &err, maths_matmul(&maths, a, b, sizes, out, &err));
    return 1;
}

const luaL_Reg matrix_functions[] = { { "matmul", l_matmul }, { 0 } };
const luaL_Reg matrix_methods[] = { { "transpose", l_array_transpose }, { 0 } };
