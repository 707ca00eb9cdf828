/* gpu.fft, ifft, rfft and irfft. */
#include "maths/fft.h"

#include "bindings/maths/maths.h"
#include "bindings/support/arguments.h"
#include "bindings/support/collector.h"
#include "types/promote.h"

static void add_axis(lua_State *L, int index, const Array *array, FftAxes *axes)
{
    int axis = check_axis_of(L, index, array);
    for (int i = 0; i < axes->count; i++)
        if (axes->items[i] == axis)
            raise_message(L, "the axes name axis %d twice", axis + 1);
    if (!array->extents[axis])
        raise_message(L, "cannot transform axis %d of %s, which is empty", axis + 1,
                      array_describe(array).text);
    axes->items[axes->count++] = axis;
}

/* Argument 2 is an axis, a list of them, or nil for the last. */
static FftAxes check_axes(lua_State *L, const Array *array)
{
    FftAxes axes = { 0 };
    if (lua_isnil(L, 2)) {
        lua_pushinteger(L, -1);
        lua_replace(L, 2);
    }
    if (!lua_istable(L, 2)) {
        add_axis(L, 2, array, &axes);
        return axes;
    }
    size_t count = check_list(L, 2, "the axes");
    if (!count)
        raise_message(L, "the list of axes is empty; leave it out to transform the last axis");
    for (size_t i = 1; i <= count; i++) {
        lua_rawgeti(L, 2, (lua_Integer)i);
        add_axis(L, lua_gettop(L), array, &axes);
        lua_pop(L, 1);
    }
    return axes;
}

/* The number of real values that irfft gives on an axis that has so many frequencies. */
static int64_t check_length(lua_State *L, int64_t frequencies)
{
    static const char *const keys[] = { "length", NULL };
    check_options(L, 3, keys);
    if (push_option(L, 3, "length"))
        return check_integer(L, -1, "the length", 1, INT64_MAX);
    if (frequencies == 1)
        raise_message(L, "one frequency gives no values by default; pass { length = 1 }");
    return 2 * (frequencies - 1);
}

static int transform(lua_State *L, FftKind kind, const char *usage)
{
    bool gives_real = kind == FFT_REAL_INVERSE;
    check_argument_count(L, gives_real ? 3 : 2, usage);
    if (gives_real && lua_gettop(L) == 2 && lua_istable(L, 2) && !lua_rawlen(L, 2)) {
        lua_pushnil(L); /* the table is the options, so the axes were left out */
        lua_insert(L, 2);
    }
    lua_settop(L, 3);
    const Array *in = check_numbers(L, 1);
    if (kind == FFT_REAL_FORWARD && type_is_complex(in->dtype))
        raise_message(L, "gpu.rfft takes real values, not %s; use gpu.fft, or a:field \"re\"",
                      array_describe(in).text);
    FftAxes axes = check_axes(L, in);
    Shape shape = array_shape(in);
    int64_t *halved = &shape.extents[axes.items[axes.count - 1]];
    if (fft_is_real(kind))
        *halved = gives_real ? check_length(L, *halved) : *halved / 2 + 1;

    const Type *complex = type_as_complex(in->dtype);
    const Type *taken = kind == FFT_REAL_FORWARD ? type_real(complex) : complex;
    bool needs_copy = in->dtype != taken || in->strides || array_address(in) % complex->size;
    if (needs_copy)
        in = array_push_converted(L, in, taken);
    const Array *out = array_push_new(L, gives_real ? type_real(complex) : complex, &shape,
                                      (Placement){ array_device(in), MEMORY_DEVICE });
    Maths maths = check_maths(L, array_device(in));
    Error err;
    RAISE_UNLESS_RETRIED(L, &err, maths_fft(&maths, kind, in, &axes, out, &err));
    if (needs_copy)
        array_free_temporary(L, lua_gettop(L) - 1);
    return 1;
}

static int l_fft(lua_State *L)
{
    return transform(L, FFT_FORWARD, "gpu.fft(a, axes)");
}

static int l_ifft(lua_State *L)
{
    return transform(L, FFT_INVERSE, "gpu.ifft(a, axes)");
}

static int l_rfft(lua_State *L)
{
    return transform(L, FFT_REAL_FORWARD, "gpu.rfft(a, axes)");
}

static int l_irfft(lua_State *L)
{
    return transform(L, FFT_REAL_INVERSE, "gpu.irfft(a, axes, options)");
}

const luaL_Reg fft_functions[] = {
    { "fft", l_fft }, { "ifft", l_ifft }, { "rfft", l_rfft }, { "irfft", l_irfft }, { 0 },
};
