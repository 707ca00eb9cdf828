#include "bindings/open.h"

#include "base/embedded.h"
#include "bindings/support/raise.h"
#include "bindings/support/scope.h"
#include "bindings/values/dim3.h"
#include "bindings/values/dtype_names.h"
#include "core/devices/lifetime.h"
#include "os/clock.h"

#define AS_DECLARATION(id, name) extern const Class name##_class;
CLASSES(AS_DECLARATION)
extern const luaL_Reg device_functions[], specifier_functions[], stream_functions[],
    array_functions[], formula_functions[], elementwise_functions[], comparison_functions[],
    random_functions[], matmul_functions[], fft_functions[], module_functions[], pack_functions[],
    texture_functions[], tensor_map_functions[], opengl_functions[], vulkan_functions[],
    host_memory_functions[], file_functions[];
extern const luaL_Reg conversion_methods[], comparison_methods[], reduction_methods[],
    matrix_methods[], host_memory_methods[], file_methods[], operator_metamethods[],
    shape_metamethods[];
extern const luaL_Reg concat_functions[], view_methods[], algorithm_methods[], examine_methods[];
extern const luaL_Reg window_functions[], clock_functions[];
extern const luaL_Reg check_natives[], fuse_natives[], measure_natives[], module_natives[],
    scope_natives[];
extern const luaL_Reg compile_job_natives[];
extern const EmbeddedFile lua_sources[];

#define AS_ADDRESS(id, name) &name##_class,
static const Class *const classes[] = { CLASSES(AS_ADDRESS) };

/* The functions of the module's table. */
static const luaL_Reg *const public_functions[] = {
    device_functions,      specifier_functions,   stream_functions,     array_functions,
    formula_functions,     elementwise_functions, comparison_functions, random_functions,
    matmul_functions,      fft_functions,         module_functions,     pack_functions,
    texture_functions,     tensor_map_functions,  opengl_functions,     vulkan_functions,
    host_memory_functions, file_functions,        concat_functions,     window_functions,
    clock_functions,
};

/* The methods that other subjects add to the array class. */
static const luaL_Reg *const array_methods[] = { conversion_methods,  comparison_methods,
                                                 reduction_methods,   matrix_methods,
                                                 host_memory_methods, file_methods,
                                                 view_methods,        algorithm_methods };

/* "Natives" are the bindings that only gpulua's own Lua, in bindings/lua, may call. */
static const luaL_Reg *const natives[] = { check_natives,   compile_job_natives, fuse_natives,
                                           measure_natives, module_natives,      scope_natives };

/* Its address is the key of the module's table in the registry. */
static const char module_key;

/* The State's finaliser, which runs in lua_close. Lua never finalises an object that another
 * finaliser creates during lua_close, so every handle that is left is released here. An older
 * finaliser of the script's may still run afterwards, and check_runtime then refuses its calls. */
static int l_state_close(lua_State *L)
{
    State *state = lua_touserdata(L, 1);
    while (state->handles)
        handle_release(state, state->handles);
    dtype_names_free(&state->dtype_names);
    maths_cache_free(&state->maths);
    if (state->runtime)
        runtime_close(state->runtime);
    state->runtime = NULL;
    LIST_FREE(state->refs);
    LIST_FREE(state->buffers);
    return 0;
}

static void create_tables(lua_State *L, State *state)
{
    static const char *const modes[TABLE_COUNT] = {
        [TABLE_DIM3S] = "v", [TABLE_DTYPES] = "v", [TABLE_SCOPES] = "k"
    };
    for (int id = 0; id < TABLE_COUNT; id++) {
        lua_newtable(L);
        if (modes[id]) {
            lua_newtable(L);
            set_string_field(L, "__mode", modes[id]);
            lua_setmetatable(L, -2);
        }
        state->tables[id] = luaL_ref(L, LUA_REGISTRYINDEX);
    }
}

static State *push_state(lua_State *L, const RuntimeOptions *options)
{
    State *state = lua_newuserdatauv(L, sizeof *state, 0);
    *state = (State){ .opened_at = os_nanoseconds() };
    lua_newtable(L);
    lua_pushcfunction(L, l_state_close);
    lua_setfield(L, -2, "__gc");
    lua_setmetatable(L, -2);

    Error err;
    raise_unless(L, runtime_create(options, &state->runtime, &err), &err);
    /* If the host asked for a device that is missing, fail now rather than at its first use. */
    Device *device;
    bool is_limited_unisolated = options->backend.time_limit && !options->backend.worker;
    if (!options->device && !options->backend.context && !is_limited_unisolated)
        return state;
    raise_unless(L, runtime_current_device(state->runtime, &device, &err), &err);
    if (is_limited_unisolated && device->backend->type != DEVICE_CPU)
        raise_message(L, "on a GPU, time_limit needs isolate, because only a kernel in another "
                         "process can be stopped");
    return state;
}

/* native.load(name) -> the chunk of bindings/lua/<name>.lua */
static int l_load_embedded(lua_State *L)
{
    const char *name = lua_pushfstring(L, "%s.lua", luaL_checkstring(L, 1));
    const EmbeddedFile *file = embedded_find(lua_sources, name);
    luaL_argcheck(L, file, 1, "no such file");
    if (luaL_loadbuffer(L, file->text, file->size,
                        lua_pushfstring(L, EMBEDDED_CHUNK_PREFIX "%s", name)))
        return lua_error(L);
    return 1;
}

/* Runs bindings/lua/init.lua with two arguments: the module's table, and a table of the natives. */
static void run_lua_half(lua_State *L, State *state, int module)
{
    lua_pushcfunction(L, l_load_embedded);
    lua_pushliteral(L, "init");
    lua_call(L, 1, 1);
    lua_pushvalue(L, module);
    lua_newtable(L);
    lua_pushcfunction(L, l_load_embedded);
    lua_setfield(L, -2, "load");
    for (size_t i = 0; i < COUNT_OF(natives); i++)
        register_functions(L, state, natives[i]);
    class_push_members(L, state, CLASS_STREAM);
    lua_setfield(L, -2, "stream_methods");
    class_push_members(L, state, CLASS_EVENT);
    lua_setfield(L, -2, "event_methods");
    class_push_members(L, state, CLASS_COMPILE_JOB);
    lua_setfield(L, -2, "job_methods");
    lua_call(L, 2, 0);
}

static void push_module(lua_State *L, State *state)
{
    lua_newtable(L);
    for (size_t i = 0; i < COUNT_OF(public_functions); i++)
        register_functions(L, state, public_functions[i]);
    class_push_members(L, state, CLASS_ARRAY);
    for (size_t i = 0; i < COUNT_OF(array_methods); i++)
        register_functions(L, state, array_methods[i]);
    lua_rawgeti(L, LUA_REGISTRYINDEX, state->classes[CLASS_ARRAY].reference);
    register_functions(L, state, operator_metamethods);
    push_table(L, state, TABLE_SHAPE_METATABLE);
    register_functions(L, state, shape_metamethods);
    lua_pop(L, 3);
    class_push_members(L, state, CLASS_LAUNCHER);
    register_functions(L, state, examine_methods);
    lua_pop(L, 1);
    dim3_open(L, state);
    scope_open(L, state);
    lua_pushlightuserdata(L, NULL);
    lua_setfield(L, -2, "null");
    set_string_field(L, "version", GPULUA_VERSION);
    run_lua_half(L, state, lua_gettop(L));
}

bool state_is_open(lua_State *L)
{
    bool is_open = lua_rawgetp(L, LUA_REGISTRYINDEX, &module_key) != LUA_TNIL;
    lua_pop(L, 1);
    return is_open;
}

void state_open(lua_State *L, const RuntimeOptions *options)
{
    luaL_checkstack(L, LUA_MINSTACK, NULL);
    if (lua_rawgetp(L, LUA_REGISTRYINDEX, &module_key) != LUA_TNIL)
        return;
    lua_pop(L, 1);

    State *state = push_state(L, options);
    lua_rawsetp(L, LUA_REGISTRYINDEX, &state_key);
    create_tables(L, state);
    for (ClassId id = 0; id < CLASS_COUNT; id++)
        class_register(L, state, id, classes[id]);
    push_module(L, state);
    lua_pushvalue(L, -1);
    lua_rawsetp(L, LUA_REGISTRYINDEX, &module_key);
}
