/* The texture class. */
#include "bindings/interop/texture.h"

#include "bindings/array/array.h"
#include "bindings/device/device.h"
#include "bindings/support/arguments.h"
#include "bindings/support/collector.h"
#include "bindings/support/scope.h"
#include "bindings/values/dtype.h"
#include "bindings/values/shape.h"

static const char *const filter_names[] = { "point", "linear", NULL };
static const char *const address_names[] = { "wrap", "clamp", "mirror", "border", NULL };

static void release(void *box)
{
    buffer_release(((TextureBox *)box)->texture->buffer);
}

static Texture *texture_check(lua_State *L, int index)
{
    return ((TextureBox *)object_check(L, index, CLASS_TEXTURE))->texture;
}

Texture *texture_push_new(lua_State *L, Device *device, const TexturePlan *plan)
{
    TextureBox *box = object_new(L, state_of(L), CLASS_TEXTURE, sizeof *box, 0);
    Error err;
    RAISE_UNLESS_RETRIED(L, &err, texture_create(device, plan, &box->texture, &err));
    handle_adopt(state_of(L), &box->handle, CLASS_TEXTURE);
    collector_pace(L, state_of(L));
    return box->texture;
}

static void check_address(lua_State *L, int index, TextureOptions *options)
{
    if (!lua_istable(L, index)) {
        options->address[0] = (AddressMode)check_choice(L, index, "address", address_names);
        return;
    }
    size_t count = check_list(L, index, "address");
    if (count < 1 || count > TEXTURE_MAX_RANK)
        raise_message(L, "address takes a mode, or a list of them for x, y and z");
    options->address_count = (uint32_t)count;
    for (int axis = 0; axis < (int)count; axis++) {
        lua_rawgeti(L, index, axis + 1);
        options->address[axis] = (AddressMode)check_choice(L, -1, "address", address_names);
    }
}

TextureOptions check_texture_options(lua_State *L, int index)
{
    static const char *const keys[] = { "filter",   "address",  "normalized", "writable",
                                        "as_float", "channels", "fetch",      NULL };
    int top = lua_gettop(L);
    check_options(L, index, keys);
    TextureOptions options = { .address = { ADDRESS_CLAMP } };
    if (push_option(L, index, "filter"))
        options.filter = (FilterMode)check_choice(L, -1, "filter", filter_names);
    if (push_option(L, index, "address"))
        check_address(L, lua_gettop(L), &options);
    if (push_option(L, index, "channels"))
        options.channels = (uint32_t)check_integer(L, -1, "channels", 1, TEXTURE_MAX_CHANNELS);
    options.normalized = check_flag(L, index, "normalized");
    options.writable = check_flag(L, index, "writable");
    options.has_as_float = push_option(L, index, "as_float");
    options.as_float = check_flag(L, index, "as_float");
    options.fetched = check_flag(L, index, "fetch");
    if (options.fetched && (options.filter != FILTER_POINT || options.normalized ||
                            options.writable || push_option(L, index, "address")))
        raise_message(L, "a texture with fetch = true has no filter or address mode, and is "
                         "neither normalized nor writable");
    lua_settop(L, top);
    return options;
}

static void write_texels(lua_State *L, Texture *texture, const Array *from)
{
    Stream *stream = check_current_stream(L, texture->device);
    Error err;
    raise_unless(L, texture_write(texture, from, stream, &err), &err);
}

/* gpu.texture(a [, options]) */
static int l_texture(lua_State *L)
{
    check_argument_count(L, 2, "gpu.texture(a [, options])");
    lua_settop(L, 2);
    const Array *array = array_check_contiguous_copy(L, 1);
    TextureOptions options = check_texture_options(L, 2);
    Shape shape = array_shape(array);
    TexturePlan plan;
    Error err;
    raise_unless(L, texture_plan(array_device(array), array->dtype, &shape, &options, &plan, &err),
                 &err);
    write_texels(L, texture_push_new(L, array_device(array), &plan), array);
    return 1;
}

static const Array *push_array_like(lua_State *L, const Texture *texture)
{
    return array_push_new(L, texture->plan.dtype, &texture->plan.shape,
                          (Placement){ texture->device, MEMORY_DEVICE });
}

static bool has_same_layout(const Array *array, const Texture *texture)
{
    const TexturePlan *plan = &texture->plan;
    return !array->strides && array_device(array) == texture->device &&
           type_equal(array->dtype, plan->dtype) &&
           array_has_shape(array, plan->shape.rank, plan->shape.extents);
}

/* t:copy(array | table | string) -> t */
static int l_texture_copy(lua_State *L)
{
    check_argument_count(L, 2, "t:copy(source)");
    lua_settop(L, 2);
    Texture *texture = texture_check(L, 1);
    const Array *from =
        object_test(L, state_of(L), 2, CLASS_ARRAY) ? array_check_strided(L, 2) : NULL;
    if (from && has_same_layout(from, texture)) {
        write_texels(L, texture, from);
    } else {
        const Array *staged = push_array_like(L, texture);
        Handle *handle = lua_touserdata(L, -1);
        array_store_any(L, staged, 2);
        write_texels(L, texture, staged);
        handle_release(state_of(L), handle);
    }
    lua_settop(L, 1);
    return 1;
}

static int l_texture_array(lua_State *L)
{
    Texture *texture = texture_check(L, 1);
    check_argument_count(L, 1, "t:array()");
    Stream *stream = check_current_stream(L, texture->device);
    const Array *to = push_array_like(L, texture);
    Error err;
    raise_unless(L, texture_read(texture, to, stream, &err), &err);
    return 1;
}

static int l_texture_surface(lua_State *L)
{
    Texture *texture = texture_check(L, 1);
    check_argument_count(L, 1, "t:surface()");
    if (!texture->plan.format.writable)
        raise_message(L, "the texture was made without writable = true, so it is not a surface");
    texture_push(L, texture)->is_surface = true;
    return 1;
}

static int l_texture_shape(lua_State *L)
{
    const Shape *shape = &texture_check(L, 1)->plan.shape;
    shape_push(L, &(Array){ .rank = shape->rank, .extents = shape->extents });
    return 1;
}

static int l_texture_dtype(lua_State *L)
{
    dtype_push(L, texture_check(L, 1)->plan.dtype);
    return 1;
}

static int l_texture_device(lua_State *L)
{
    device_push(L, texture_check(L, 1)->device);
    return 1;
}

static int l_texture_equal(lua_State *L)
{
    const TextureBox *a = object_test(L, state_of(L), 1, CLASS_TEXTURE);
    const TextureBox *b = object_test(L, state_of(L), 2, CLASS_TEXTURE);
    lua_pushboolean(L, a && b && a->handle.is_usable && b->handle.is_usable &&
                           a->texture == b->texture);
    return 1;
}

static int l_texture_tostring(lua_State *L)
{
    const Texture *texture = texture_check(L, 1);
    const TexturePlan *plan = &texture->plan;
    const TextureFormat *format = &plan->format;
    Writer text = { 0 };
    writer_format(&text, "%u-D texture of %s%s on %s (%s, ", format->rank, plan->dtype->name,
                  shape_describe(plan->shape.rank, plan->shape.extents).text,
                  texture->device->label, filter_names[format->filter]);
    for (uint32_t axis = 0; axis < format->rank; axis++)
        writer_format(&text, "%s%s", axis ? "/" : "",
                      format->fetched ? "fetch" : address_names[format->address[axis]]);
    bool is_scaled = format->as_float && type_is_integer(type_scalar(format->element));
    writer_format(&text, "%s%s%s)", format->normalized ? ", normalized" : "",
                  is_scaled ? ", as_float" : "", format->writable ? ", writable" : "");
    push_writer(L, &text);
    return 1;
}

const Class texture_class = {
    .name = "texture",
    .methods = (const luaL_Reg[]){ { "copy", l_texture_copy },
                                   { "array", l_texture_array },
                                   { "surface", l_texture_surface },
                                   { 0 } },
    .properties = (const luaL_Reg[]){ { "shape", l_texture_shape },
                                      { "dtype", l_texture_dtype },
                                      { "device", l_texture_device },
                                      { 0 } },
    .metamethods = (const luaL_Reg[]){ { "__eq", l_texture_equal }, { 0 } },
    .tostring = l_texture_tostring,
    .release = release,
    .can_free = true,
};

const luaL_Reg texture_functions[] = { { "texture", l_texture }, { 0 } };
