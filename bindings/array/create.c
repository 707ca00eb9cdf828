/* The functions that make arrays. */
#include "bindings/array/array.h"
#include "bindings/device/device.h"
#include "bindings/support/arguments.h"
#include "bindings/support/scope.h"
#include "bindings/values/dtype.h"
#include "bindings/values/encode.h"
#include "bindings/values/shape.h"
#include "core/memory/transfer.h"

#include <inttypes.h>
#include <math.h>

typedef struct {
    const Type *dtype;
    bool dtype_is_default;
    Placement placement;
} Creation;

Placement check_placement(lua_State *L, int options)
{
    static const char *const kinds[] = {
        [MEMORY_DEVICE] = "device", [MEMORY_PINNED] = "pinned", NULL
    };
    int top = lua_gettop(L);
    Placement placement = { push_option(L, options, "device") ? device_check_specified(L, -1)
                                                              : device_current(L),
                            MEMORY_DEVICE };
    if (push_option(L, options, "memory"))
        placement.memory = (MemoryKind)check_choice(L, -1, "memory", kinds);
    lua_settop(L, top);
    return placement;
}

static Placement check_only_placement(lua_State *L, int options)
{
    static const char *const keys[] = { "device", "memory", NULL };
    check_options(L, options, keys);
    return check_placement(L, options);
}

const Type *check_dtype_then_options(lua_State *L, int index, const char *usage)
{
    check_argument_count(L, index + 1, usage);
    lua_settop(L, index + 1);
    if (lua_type(L, index) == LUA_TNUMBER)
        raise_message(L, "a dtype cannot be %s; the call is %s", describe_value(L, index).text,
                      usage);
    if (lua_istable(L, index) && lua_isnil(L, index + 1))
        lua_insert(L, index);
    return dtype_check(L, index, type_scalar(TYPE_FLOAT32));
}

static Creation check_creation(lua_State *L, int index, const char *usage)
{
    const Type *dtype = check_dtype_then_options(L, index, usage);
    return (Creation){ dtype, lua_isnil(L, index), check_only_placement(L, index + 1) };
}

static int l_array(lua_State *L)
{
    check_table(L, 1, "the contents of gpu.array");
    Creation creation = check_creation(L, 2, "gpu.array(table, dtype, options)");
    Shape shape;
    Error err;
    raise_unless(L, infer_shape(L, state_of(L), 1, creation.dtype, &shape, &err), &err);
    array_store_nested(L, array_push_new(L, creation.dtype, &shape, creation.placement), 1,
                       creation.dtype_is_default);
    return 1;
}

static const Array *push_shaped(lua_State *L, const Creation *creation)
{
    Shape shape;
    shape_check(L, 1, -1, &shape);
    return array_push_new(L, creation->dtype, &shape, creation->placement);
}

static int l_empty(lua_State *L)
{
    Creation creation = check_creation(L, 2, "gpu.empty({ rows, columns }, dtype, options)");
    push_shaped(L, &creation);
    return 1;
}

static int l_zeros(lua_State *L)
{
    Creation creation = check_creation(L, 2, "gpu.zeros({ rows, columns }, dtype, options)");
    const Array *array = push_shaped(L, &creation);
    Stream *stream = check_current_stream(L, creation.placement.device);
    Error err;
    raise_unless(L, transfer_fill(array_span(array), "", 1, stream, &err), &err);
    return 1;
}

static int l_full(lua_State *L)
{
    Creation creation = check_creation(L, 3, "gpu.full(shape, value, dtype, options)");
    array_store_everywhere(L, push_shaped(L, &creation), 2, creation.dtype_is_default);
    return 1;
}

/* Raises unless the dtype holds every value of the range. It tries the last two, because a float
 * may hold an even number but not the odd one before it. */
static void check_range_fits(lua_State *L, int64_t count, const Creation *creation)
{
    const Type *dtype = creation->dtype;
    if (!type_is_integer(dtype) && !type_is_float(dtype))
        raise_message(L, "gpu.range needs a numeric dtype, not %s", dtype->name);
    unsigned char bytes[sizeof(uint64_t)];
    Error err;
    Encoder encoder = { .L = L,
                        .state = state_of(L),
                        .err = &err,
                        .bytes = bytes,
                        .dtype_is_default = creation->dtype_is_default };
    for (int64_t value = count - 1; value >= MAX(count - 2, 0); value--) {
        lua_pushinteger(L, value);
        if (!encode_value(&encoder, -1, dtype, 0))
            raise_message(L, "gpu.range(%" PRId64 "): %s", count, err.message);
        lua_pop(L, 1);
    }
}

static int l_range(lua_State *L)
{
    int64_t count = check_integer(L, 1, "the length", 0, INT64_MAX);
    Creation creation = check_creation(L, 2, "gpu.range(n, dtype, options)");
    check_range_fits(L, count, &creation);
    run_map(L, &(Formula){ .expression = "i" }, MAP_PLAIN, push_shaped(L, &creation));
    return 1;
}

/* Reads an end of gpu.linspace, which an integer dtype must hold once it is rounded down. */
static long double check_end(lua_State *L, int index, const char *what, const Type *dtype)
{
    double value = check_number(L, index, what);
    if (!isfinite(value))
        raise_must_be(L, index, what, "finite");
    unsigned char bytes[sizeof(uint64_t)];
    Error err;
    Encoder encoder = { .L = L, .state = state_of(L), .err = &err, .bytes = bytes };
    int64_t integer;
    bool is_exact = type_is_integer(dtype) && to_integer(L, index, &integer);
    if (is_exact && integer >= 0) /* a uint64 would take the bits of a negative integer */
        lua_pushvalue(L, index);
    else
        lua_pushnumber(L, floor(value));
    if (!encode_value(&encoder, -1, dtype, 0))
        raise_message(L, "gpu.linspace: %s", err.message);
    lua_pop(L, 1);
    return is_exact ? (long double)integer : value;
}

static Operand double_operand(const char *name, double value)
{
    Operand operand = { .name = name, .number.type = type_scalar(TYPE_FLOAT64) };
    memcpy(operand.number.bytes, &value, sizeof value);
    return operand;
}

static Operand uint64_operand(const char *name, uint64_t value)
{
    Operand operand = { .name = name, .number.type = type_scalar(TYPE_UINT64) };
    memcpy(operand.number.bytes, &value, sizeof value);
    return operand;
}

/* For integers that a double cannot tell apart. It counts up from the lower end, so that the
 * division rounds down. */
static void push_exact_linspace(lua_State *L, __int128 first, __int128 last, int64_t count,
                                Creation creation)
{
    if (count > UINT32_MAX) /* the product with the remainder could overflow */
        raise_message(L, "gpu.linspace: with an end beyond 2^53, the count must be below 2^32");
    uint64_t steps = (uint64_t)MAX(count - 1, 1), low = (uint64_t)MIN(first, last);
    uint64_t distance = (uint64_t)MAX(first, last) - low;
    Operand operands[] = { uint64_operand("low", low), uint64_operand("steps", steps),
                           uint64_operand("whole", distance / steps),
                           uint64_operand("rest", distance % steps) };
    const char *expression = first <= last
                                 ? "low + i * whole + i * rest / steps"
                                 : "low + (steps - i) * whole + (steps - i) * rest / steps";
    run_map(L, &FORMULA(expression, operands, COUNT_OF(operands)), MAP_PLAIN,
            array_push_new(L, creation.dtype, &(Shape){ 1, { count } }, creation.placement));
}

/* As in NumPy, the product and the sum are rounded separately, and the last value is exact. */
#define LINSPACE "(i == end ? last : __dadd_rn(__dmul_rn(i, step), first))"

static int l_linspace(lua_State *L)
{
    Creation creation = check_creation(L, 4, "gpu.linspace(first, last, count, dtype, options)");
    const Type *dtype = creation.dtype;
    if (!type_is_integer(dtype) && !type_is_float(dtype))
        raise_message(L, "gpu.linspace needs an integer or float dtype, not %s", dtype->name);
    long double exact_first = check_end(L, 1, "the first value", dtype);
    long double exact_last = check_end(L, 2, "the last value", dtype);
    int64_t count = check_integer(L, 3, "the count", 0, INT64_MAX);
    if (type_is_integer(dtype) && MAX(fabsl(exact_first), fabsl(exact_last)) > 0x1p53L) {
        push_exact_linspace(L, (__int128)floorl(exact_first), (__int128)floorl(exact_last), count,
                            creation);
        return 1;
    }
    double first = (double)exact_first, last = (double)exact_last;
    double steps = (double)MAX(count - 1, 1), step = (last - first) / steps;
    if (isinf(step))
        raise_message(L, "gpu.linspace: the distance from %g to %g is too large for a float64",
                      first, last);
    Operand operands[] = { double_operand("first", first), double_operand("last", last),
                           double_operand("step", step), double_operand("end", steps) };
    const char *expression = type_is_float(dtype) ? LINSPACE : "floor" LINSPACE;
    run_map(L, &FORMULA(expression, operands, COUNT_OF(operands)), MAP_SATURATING,
            array_push_new(L, dtype, &(Shape){ 1, { count } }, creation.placement));
    return 1;
}

static int l_frombytes(lua_State *L)
{
    Bytes bytes = check_bytes(L, 1, "the bytes");
    const Type *dtype = dtype_check(L, 2, NULL);
    if (bytes.size % dtype->size)
        raise_message(L, "%zu bytes are not a whole number of %s elements, which have %zu each",
                      bytes.size, dtype->name, dtype->size);
    Shape shape = { 1, { (int64_t)(bytes.size / dtype->size) } };
    if (!lua_isnoneornil(L, 3))
        shape_check(L, 3, shape.extents[0], &shape);
    array_store_bytes(L, array_push_new(L, dtype, &shape, check_only_placement(L, 4)), bytes);
    return 1;
}

const luaL_Reg array_functions[] = {
    { "array", l_array },         { "empty", l_empty },
    { "zeros", l_zeros },         { "full", l_full },
    { "range", l_range },         { "linspace", l_linspace },
    { "frombytes", l_frombytes }, { 0 },
};
