/* gpu.matmul. */
#include "maths/matmul/matmul.h"
#include "bindings/maths/maths.h"
#include "bindings/support/arguments.h"
#include "bindings/support/collector.h"
#include "bindings/values/dtype.h"
#include "types/promote.h"

/* Reads the option `dtype`, which may be of the product's own category or a more general one. */
static const Type *check_result_dtype(lua_State *L, const Type *product)
{
    if (!push_option(L, 3, "dtype"))
        return product;
    const Type *dtype = dtype_check(L, -1, NULL);
    bool is_general_enough = type_is_complex(product) ? type_is_complex(dtype)
                             : type_is_float(product) ? type_is_float(type_real(dtype))
                                                      : type_is_number(dtype);
    if (!is_general_enough)
        raise_message(L, "a product of %s cannot have the dtype %s", product->name, dtype->name);
    if (type_is_narrow_integer(dtype))
        raise_message(L,
                      "a product would wrap in %s; leave the dtype out, and convert the result "
                      "with astype, which saturates",
                      dtype->name);
    return dtype;
}

/* The dtype that both operands are given in. Narrow floats are multiplied as float32 anyway, so
 * they need no copy in that dtype, and cuBLAS takes 8-bit ones as the float16 that holds them. */
static const Type *operand_dtype(const Array *a, const Array *b, const Type *product,
                                 const Type *result)
{
    if (!type_is_float(type_real(result)))
        return product;
    const Type *common = type_promote(a->dtype, b->dtype);
    bool is_widened_anyway = type_is_float(common) && type_computed_in(common) == result;
    const Type *dtype = is_widened_anyway ? common : type_promote(common, result);
    return dtype->size == 1 ? type_scalar(TYPE_FLOAT16) : dtype;
}

static const Array *push_out(lua_State *L, const Array *a, const Type *dtype, const Shape *shape)
{
    if (!push_option(L, 3, "out"))
        return array_push_new(L, dtype, shape, (Placement){ array_device(a), MEMORY_DEVICE });
    const Array *out = check_out(L);
    check_same_device(L, a, out);
    if (out->dtype != dtype || !array_has_shape(out, shape->rank, shape->extents))
        raise_message(L, "the product is %s%s, but out is %s: the dtypes or shapes differ",
                      dtype->name, shape_describe(shape->rank, shape->extents).text,
                      array_describe(out).text);
    return out;
}

static int l_matmul(lua_State *L)
{
    static const char *const keys[] = { "dtype", "out", NULL };
    lua_settop(L, 3);
    const Array *a = check_numbers(L, 1), *b = check_numbers(L, 2);
    check_same_device(L, a, b);
    check_options(L, 3, keys);
    Shape shape;
    Error err;
    raise_unless(L, matmul_shape(a, b, &shape, &err), &err);
    const Type *product = type_of_matrix_product(a->dtype, b->dtype, a->extents[a->rank - 1]);
    const Type *result = check_result_dtype(L, product);
    const Array *out = push_out(L, a, result, &shape);
    int out_index = lua_gettop(L);

    const Type *dtype = operand_dtype(a, b, product, result);
    a = a->dtype == dtype ? a : array_push_converted(L, a, dtype);
    b = b->dtype == dtype ? b : array_push_converted(L, b, dtype);
    /* A result that is narrower than the operands is computed in full, and then rounded once. */
    const Type *computed = type_computed_in(dtype);
    bool is_direct = !type_is_float(type_real(dtype)) || result == dtype || result == computed;
    const Array *target = is_direct ? out : array_push_like(L, out, computed);
    Maths maths = check_maths(L, array_device(a));
    RAISE_UNLESS_RETRIED(L, &err, matmul_compute(&maths, a, b, target, &err));
    if (!is_direct)
        array_copy_checked(L, out, array_push_converted(L, target, result));
    while (lua_gettop(L) > out_index)
        array_free_temporary(L, lua_gettop(L));
    return 1;
}

const luaL_Reg matmul_functions[] = { { "matmul", l_matmul }, { 0 } };
