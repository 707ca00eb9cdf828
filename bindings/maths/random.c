/* gpu.random. */
#include "bindings/maths/maths.h"
#include "bindings/support/arguments.h"
#include "bindings/support/collector.h"
#include "bindings/values/encode.h"
#include "bindings/values/shape.h"
#include "os/host.h"
#include "types/number.h"

enum { SHAPE = 1, DTYPE, OPTIONS };

/* A bound that is not given is 0 for min. For max it is 1, or an integer dtype's greatest value. */
static Scalar check_bound(lua_State *L, const char *key, const Type *dtype, bool is_upper)
{
    Scalar bound = { .type = dtype };
    Error err;
    Encoder encoder = { .L = L,
                        .state = state_of(L),
                        .err = &err,
                        .bytes = bound.bytes,
                        .for_launch = type_is_float(dtype) };
    if (push_option(L, OPTIONS, key)) {
        if (!encode_value(&encoder, -1, dtype, 0))
            raise_message(L, "%s: %s", key, err.message);
    } else if (type_is_float(dtype)) {
        float_store(dtype, bound.bytes, is_upper);
    } else if (is_upper) {
        integer_store(dtype, bound.bytes, UINT64_MAX >> (64 - type_traits(dtype)->precision));
    }
    return bound;
}

static bool are_in_order(const Scalar *least, const Scalar *most)
{
    const Type *type = least->type;
    if (type_is_float(type))
        return float_load(type, least->bytes) < float_load(type, most->bytes);
    int64_t low = integer_load(type, least->bytes), high = integer_load(type, most->bytes);
    return type_is_signed(type) ? low <= high : (uint64_t)low <= (uint64_t)high;
}

static uint64_t check_seed(lua_State *L, Device *device)
{
    if (push_option(L, OPTIONS, "seed"))
        return (uint64_t)check_integer(L, -1, "seed", INT64_MIN, INT64_MAX);
    Error err;
    if (!device_forbid_capture(device, "draw random numbers with no seed", &err)) {
        if (err.kind == ERROR_INVALID)
            error_append(&err, "; each replay would draw the same ones, so give a seed");
        raise_error(L, &err);
    }
    return os_random_bits();
}

static Distribution check_distribution(lua_State *L, const Type *dtype)
{
    Distribution out = { .least = check_bound(L, "min", dtype, false),
                         .most = check_bound(L, "max", dtype, true) };
    out.is_normal = check_flag(L, OPTIONS, "normal");
    if (out.is_normal && !type_is_float(dtype))
        raise_message(L, "normal values need a float dtype, not %s", dtype->name);
    if (out.is_normal && (push_option(L, OPTIONS, "min") || push_option(L, OPTIONS, "max")))
        raise_message(L, "normal values have no min or max");
    if (!are_in_order(&out.least, &out.most))
        raise_message(L, "min must be below max, as values of %s", dtype->name);
    return out;
}

static int l_random(lua_State *L)
{
    static const char *const keys[] = { "seed", "normal", "min", "max", "device", "memory", NULL };
    const Type *dtype =
        check_dtype_then_options(L, DTYPE, "gpu.random({ rows, columns }, dtype, options)");
    check_options(L, OPTIONS, keys);
    const Type *number = type_is_vector(dtype) ? dtype->element : dtype;
    if (!type_is_scalar(number))
        raise_message(L, "gpu.random makes numbers and vectors, not %s", dtype->name);
    Distribution distribution = check_distribution(L, number);
    Placement placement = check_placement(L, OPTIONS);
    distribution.seed = check_seed(L, placement.device);
    Shape shape;
    shape_check(L, SHAPE, -1, &shape);

    Array numbers = *array_push_new(L, dtype, &shape, placement);
    numbers.count = array_bytes(&numbers) / number->size;
    numbers.dtype = number;
    Maths maths = check_maths(L, placement.device);
    Error err;
    RAISE_UNLESS_RETRIED(L, &err, maths_random(&maths, &distribution, &numbers, &err));
    return 1;
}

const luaL_Reg random_functions[] = { { "random", l_random }, { 0 } };
