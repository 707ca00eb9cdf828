/* gpu.gl_buffer and gpu.gl_texture: OpenGL objects that kernels can use during resource:map. */
#include "core/graphics/opengl.h"

#include "bindings/array/array.h"
#include "bindings/device/device.h"
#include "bindings/interop/texture.h"
#include "bindings/support/arguments.h"
#include "bindings/values/dtype.h"

typedef struct {
    Handle handle;
    GlResource resource;
    const Type *dtype; /* retained; NULL for a texture */
    TextureOptions options;
} GlBox;

static void release(void *user)
{
    GlBox *box = user;
    gl_unregister(&box->resource);
    if (box->dtype)
        type_release(box->dtype);
}

static GlBox *push_registered(lua_State *L, bool is_texture)
{
    uint32_t id = (uint32_t)check_integer(L, 1, "the OpenGL name", 1, UINT32_MAX);
    Device *device = device_current(L);
    GlBox *box = object_new(L, state_of(L), CLASS_GL_RESOURCE, sizeof *box, 0);
    Error err;
    raise_unless(L, gl_register(device, id, is_texture, &box->resource, &err), &err);
    handle_adopt(state_of(L), &box->handle, CLASS_GL_RESOURCE);
    return box;
}

static int l_gl_buffer(lua_State *L)
{
    check_argument_count(L, 2, "gpu.gl_buffer(id [, dtype])");
    lua_settop(L, 2);
    const Type *dtype = dtype_check(L, 2, type_scalar(TYPE_FLOAT32));
    push_registered(L, false)->dtype = dtype;
    type_retain(dtype);
    return 1;
}

static int l_gl_texture(lua_State *L)
{
    check_argument_count(L, 2, "gpu.gl_texture(id [, options])");
    lua_settop(L, 2);
    TextureOptions options = check_texture_options(L, 2);
    push_registered(L, true)->options = options;
    return 1;
}

static Buffer *push_mapped(lua_State *L, const GlBox *box, const GlMapping *mapping)
{
    Device *device = box->resource.device;
    if (box->resource.is_texture) {
        TexturePlan plan;
        Error err;
        raise_unless(L, gl_plan_texture(&box->resource, mapping, &box->options, &plan, &err), &err);
        return texture_push_new(L, device, &plan)->buffer;
    }
    Shape shape = { .rank = 1, .extents = { (int64_t)(mapping->region.size / box->dtype->size) } };
    return array_push_borrowed(L, device, mapping->region.address, box->dtype, &shape,
                               (ExternalOwner){ 0 })
        ->buffer;
}

/* The part of map that may raise while the resource is mapped, and so runs in a protected call. Its
 * arguments are (resource, fn, ..., mapping). */
static int l_call_mapped(lua_State *L)
{
    GlBox *box = lua_touserdata(L, 1);
    const GlMapping *mapping = lua_touserdata(L, -1);
    lua_pop(L, 1);
    int arguments = lua_gettop(L) - 1;
    gl_set_mapped_buffer(&box->resource, push_mapped(L, box, mapping));
    lua_insert(L, 3);
    lua_call(L, arguments, LUA_MULTRET);
    return lua_gettop(L) - 1;
}

/* resource:map(fn, ...) -> fn's results */
static int l_map(lua_State *L)
{
    GlBox *box = object_check(L, 1, CLASS_GL_RESOURCE);
    check_callable(L, 2, "map's first argument");
    int arguments = lua_gettop(L) + 1;
    GlMapping mapping;
    lua_pushlightuserdata(L, &mapping);
    lua_pushvalue(L, lua_upvalueindex(1));
    lua_pushcclosure(L, l_call_mapped, 1);
    lua_insert(L, 1);
    lua_pushvalue(L, 2); /* keeps the box alive below the call */
    lua_insert(L, 1);

    Error err;
    raise_unless(L, gl_map(&box->resource, &mapping, &err), &err);
    int status = lua_pcall(L, arguments, LUA_MULTRET, 0);
    bool is_unmapped = !box->handle.is_usable || gl_unmap(&box->resource, &err);
    if (status != LUA_OK)
        lua_error(L);
    raise_unless(L, is_unmapped, &err);
    return lua_gettop(L) - 1;
}

static int l_tostring(lua_State *L)
{
    const GlBox *box = object_check(L, 1, CLASS_GL_RESOURCE);
    lua_pushfstring(L, "OpenGL %s%s on %s", box->dtype ? "buffer of " : "texture",
                    box->dtype ? box->dtype->name : "", box->resource.device->label);
    return 1;
}

const Class gl_resource_class = {
    .name = "OpenGL resource",
    .methods = (const luaL_Reg[]){ { "map", l_map }, { 0 } },
    .tostring = l_tostring,
    .release = release,
    .can_free = true,
};

const luaL_Reg opengl_functions[] = { { "gl_buffer", l_gl_buffer },
                                      { "gl_texture", l_gl_texture },
                                      { 0 } };
