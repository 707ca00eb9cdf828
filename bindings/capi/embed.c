/* Implements include/gpulua.h. */
#include "bindings/capi/embed.h"
#include "bindings/array/array.h"
#include "bindings/capi/options.h"
#include "bindings/device/device.h"
#include "bindings/open.h"
#include "bindings/support/host_lua.h"
#include "bindings/values/dim3.h"
#include "bindings/values/dtype_names.h"
#include "core/memory/external_memory.h"
#include "gpulua.h"

#include <string.h>

_Static_assert(GPULUA_MAX_RANK == ARRAY_MAX_RANK, "the header's limit is the core's");

/* One of the host's structs, which may have fewer members than ours, or more. */
typedef struct {
    const void *bytes;
    size_t size;
} HostStruct;

/* Members that the host lacks become zero. Returns false if it sets one that we lack. */
static bool copy_from_host(HostStruct given, void *ours, size_t size)
{
    memset(ours, 0, size);
    memcpy(ours, given.bytes, MIN(given.size, size));
    for (size_t i = size; i < given.size; i++)
        if (((const char *)given.bytes)[i])
            return false;
    return true;
}

static void check_from_host(lua_State *L, const char *name, HostStruct given, void *ours,
                            size_t size)
{
    if (!copy_from_host(given, ours, size))
        raise_message(L,
                      "the host sets a member of %s that this library lacks: the host was compiled "
                      "with a newer gpulua than " GPULUA_VERSION,
                      name);
}

/* Some differences between Luas show only while a call is running, so this checks again. */
static int l_open_with_defaults(lua_State *L)
{
    if (!host_lua_check(L))
        return lua_error(L);
    state_open(L, &(RuntimeOptions){ 0 });
    return 1;
}

int luaopen_gpulua(lua_State *L)
{
    if (!host_lua_check(L))
        return lua_error(L);
    lua_pushcfunction(L, l_open_with_defaults);
    lua_call(L, 0, 1);
    return 1;
}

static int l_open(lua_State *L)
{
    if (!host_lua_check(L))
        return lua_error(L);
    const HostStruct *host = lua_touserdata(L, 1);
    RuntimeOptions options = { 0 };
    if (host->bytes) {
        gpulua_options given;
        check_from_host(L, "gpulua_options", *host, &given, sizeof given);
        options = options_from_host(L, &given);
    }
    luaL_getsubtable(L, LUA_REGISTRYINDEX, LUA_LOADED_TABLE);
    state_open(L, &options);
    lua_pushvalue(L, -1);
    lua_setfield(L, -3, "gpulua");
    return 1;
}

int gpulua_open_sized(lua_State *L, const gpulua_options *options, size_t size)
{
    if (!host_lua_check(L))
        return LUA_ERRRUN;
    int status = compat_try_push_function(L, l_open);
    if (status != LUA_OK)
        return status;
    lua_pushlightuserdata(L, &(HostStruct){ options, size });
    return lua_pcall(L, 1, 1, 0);
}

/* Opens gpulua if need be. Returns the binding whose address is argument 1 as a closure, which the
 * registry keeps under the binding's own address. */
static int l_make_binding(lua_State *L)
{
    lua_CFunction binding = *(lua_CFunction *)lua_touserdata(L, 1);
    l_open_with_defaults(L);
    lua_pushlightuserdata(L, state_find(L));
    lua_pushcclosure(L, binding, 1);
    lua_pushvalue(L, -1);
    lua_rawsetp(L, LUA_REGISTRYINDEX, (void *)binding);
    return 1;
}

/* Pushes the binding's closure, or an error. Returns a Lua status. */
static int push_binding(lua_State *L, lua_CFunction binding)
{
    if (lua_rawgetp(L, LUA_REGISTRYINDEX, (void *)binding) != LUA_TNIL)
        return LUA_OK;
    lua_pop(L, 1);
    int status = compat_try_push_function(L, l_make_binding);
    if (status != LUA_OK)
        return status;
    lua_pushlightuserdata(L, &binding);
    return lua_pcall(L, 1, 1, 0);
}

int call_binding(lua_State *L, lua_CFunction binding, void *argument, int index)
{
    if (!host_lua_check(L))
        return LUA_ERRRUN;
    index = index ? lua_absindex(L, index) : 0;
    bool has_value = index && !lua_isnone(L, index);
    lua_checkstack(L, 3);
    int status = push_binding(L, binding);
    if (status != LUA_OK)
        return status;
    lua_pushlightuserdata(L, argument);
    if (has_value)
        lua_pushvalue(L, index);
    return lua_pcall(L, 1 + has_value, 1, 0);
}

/* Returns NULL if gpulua is not open. Unlike state_find, this is safe in the wrong Lua. */
State *find_open_state(lua_State *L)
{
    return host_lua_is_accepted() && lua_checkstack(L, 2) ? state_find(L) : NULL;
}

/* Accepts a NULL state. */
static void log_error(const State *state, const char *message)
{
    const RuntimeOptions *options = state && state->runtime ? &state->runtime->options : NULL;
    if (options && options->warning)
        options->warning(options->backend.user, message);
}

/* Raises the error on top of the stack. If no Lua call is running, that would end the host in Lua's
 * panic function, so the error is logged and replaced with nil. */
static void raise_or_push_nil(lua_State *L)
{
    if (host_lua_is_in_call(L))
        lua_error(L);
    if (lua_type(L, -1) == LUA_TSTRING)
        log_error(find_open_state(L), lua_tostring(L, -1));
    lua_pop(L, 1);
    lua_pushnil(L);
}

static int l_push_array(lua_State *L)
{
    const HostStruct *host = lua_touserdata(L, 1);
    if (!host->bytes)
        raise_message(L, "gpulua_push_array: the array is null");
    gpulua_array given;
    check_from_host(L, "gpulua_array", *host, &given, sizeof given);
    if (!given.dtype)
        raise_message(L, "gpulua_push_array: the dtype is null");
    if (given.rank < 0 || given.rank > ARRAY_MAX_RANK)
        raise_message(L, "gpulua_push_array: the rank is %d, and must be from 0 to %d", given.rank,
                      ARRAY_MAX_RANK);
    Shape shape = { .rank = given.rank };
    memcpy(shape.extents, given.shape, (size_t)shape.rank * sizeof(int64_t));
    const Type *dtype;
    Error err;
    if (!dtype_names_find(state_of(L)->dtype_names, given.dtype, &dtype, &err))
        raise_message(L, "gpulua_push_array: %s", err.message);
    array_push_borrowed(L, device_current(L), (uintptr_t)given.data, dtype, &shape,
                        (ExternalOwner){ given.release, given.user });
    return 1;
}

void gpulua_push_array_sized(lua_State *L, const gpulua_array *array, size_t size)
{
    HostStruct host = { array, size };
    if (call_binding(L, l_push_array, &host, 0) == LUA_OK)
        return;
    gpulua_array refused = { 0 };
    if (array)
        copy_from_host(host, &refused, sizeof refused);
    if (refused.release)
        refused.release(refused.user);
    raise_or_push_nil(L);
}

static bool check_host_can_reach(const Buffer *buffer, Error *err)
{
    const Backend *backend = buffer->device->backend;
    return !backend->is_isolated || (backend->uses_host_memory && buffer->region.host) ||
           FAIL(err, ERROR_UNAVAILABLE,
                "%s is isolated, so its address is valid only in the worker process; use a:copy_to",
                buffer->device->label);
}

const Array *share_array(lua_State *L, const State *state, int index)
{
    ArrayBox *box = state ? object_test(L, state, index, CLASS_ARRAY) : NULL;
    if (!box || !box->handle.is_usable)
        return NULL;
    Error err;
    if (array_box_compute(box, &err) && check_host_can_reach(box->array.buffer, &err) &&
        external_memory_share(&box->array, &err))
        return &box->array;
    error_prepend(&err, "cannot give the array to the host: ");
    log_error(state, err.message);
    return NULL;
}

bool gpulua_to_array_sized(lua_State *L, int index, gpulua_array *out, size_t size)
{
    State *state = find_open_state(L);
    const Array *array = out ? share_array(L, state, index) : NULL;
    if (!array || array->strides)
        return false;
    const char *dtype = dtype_names_add(&state->dtype_names, array->dtype);
    if (!dtype)
        return false;
    /* Every host has these members. One that is added later may be set only if `size` covers it. */
    memset(out, 0, size);
    out->data = (void *)array_host_pointer(array);
    out->dtype = dtype;
    out->rank = array->rank;
    memcpy(out->shape, array->extents, (size_t)array->rank * sizeof(int64_t));
    return true;
}

static int l_push_dim3(lua_State *L)
{
    dim3_push(L, state_of(L), *(const Dim3 *)lua_touserdata(L, 1));
    return 1;
}

void gpulua_push_dim3(lua_State *L, gpulua_dim3 d)
{
    if (call_binding(L, l_push_dim3, &(Dim3){ d.x, d.y, d.z }, 0) != LUA_OK)
        raise_or_push_nil(L);
}

static int l_to_dim3(lua_State *L)
{
    Dim3 value = dim3_check(L, 2, "dim3");
    *(gpulua_dim3 *)lua_touserdata(L, 1) = (gpulua_dim3){ value.x, value.y, value.z };
    return 0;
}

bool gpulua_to_dim3(lua_State *L, int index, gpulua_dim3 *out)
{
    if (!out)
        return false;
    int status = call_binding(L, l_to_dim3, out, index);
    lua_pop(L, 1);
    return status == LUA_OK;
}
