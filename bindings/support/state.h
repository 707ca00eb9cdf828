/* What gpulua keeps for one lua_State. A "binding" is a C function that Lua calls; each binding has
 * the State as its first upvalue. */
#pragma once

#include "base/bytes.h"
#include "bindings/support/compat.h"
#include "core/gate/runtime.h"
#include "core/memory/array.h"
#include "maths/maths.h"

/* The userdata types. Each is implemented by a Class called NAME_class, which open.c registers. */
#define CLASSES(X)                        \
    X(DIM3, dim3)                         \
    X(DEVICE, device)                     \
    X(SPECIFIER, specifier)               \
    X(INFO, info)                         \
    X(DTYPE, dtype)                       \
    X(ARRAY, array)                       \
    X(ELEMENT, element)                   \
    X(TEXTURE, texture)                   \
    X(TENSOR_MAP, tensor_map)             \
    X(GL_RESOURCE, gl_resource)           \
    X(SEMAPHORE, semaphore)               \
    X(MODULE, module)                     \
    X(COMPILE_JOB, compile_job)           \
    X(KERNEL, kernel)                     \
    X(LAUNCHER, launcher)                 \
    X(FUNCTION_POINTER, function_pointer) \
    X(WINDOW, window)                     \
    X(STREAM, stream)                     \
    X(EVENT, event)

#define AS_CLASS_ID(id, name) CLASS_##id,
typedef enum { CLASSES(AS_CLASS_ID) CLASS_COUNT } ClassId;

/* Tables that are kept in Lua's registry. */
typedef enum {
    TABLE_DIM3S,   /* from a Dim3's bytes to its userdata; weak values */
    TABLE_DEVICES, /* from a Device's address to its userdata */
    TABLE_DTYPES,  /* from a Type's address to its userdata; weak values */
    TABLE_SCOPES,  /* from a coroutine to its Scope; weak keys */
    TABLE_SAVED,   /* the set of real paths that a:save has written */
    TABLE_SHAPE_METATABLE,
    TABLE_COUNT
} TableId;

typedef struct {
    Runtime *runtime;       /* NULL once the lua_State is closing */
    struct Handle *handles; /* every userdata that owns a resource; see class.h */
    struct {
        const struct Class *class;
        const void *metatable;
        int reference; /* to the metatable, in the registry */
    } classes[CLASS_COUNT];
    int tables[TABLE_COUNT]; /* references in the registry */

    struct DtypeName *dtype_names; /* the names that gpulua_to_array has given to the host */
    MathsCache maths;
    uint64_t opened_at; /* by os_nanoseconds; gpu.clock counts from here */

    /* For collector.c. The sizes count bytes in arrays. */
    size_t bytes_after_collection, bytes_after_step;
    bool last_step_freed, last_step_was_whole;
    size_t settled_heap; /* bytes in the Lua heap, and not in arrays */

    /* For scope.c. */
    bool has_scopes;
    lua_CFunction coroutine_yield;

    /* Optional. Called with each error that gpulua is about to raise. It must not call Lua. */
    void (*before_raise)(const char *message);

    /* Scratch lists that every launch reuses, so that it need not allocate. */
    PointerRefList refs;
    BufferList buffers;
} State;

/* Its address is the State's key in the registry. */
extern const char state_key;

/* Works only inside a binding. */
static inline State *state_of(lua_State *L)
{
    return lua_touserdata(L, lua_upvalueindex(1));
}

/* Works anywhere, but more slowly. Returns NULL if gpulua has not been opened. */
State *state_find(lua_State *L);

static inline void push_table(lua_State *L, const State *state, TableId id)
{
    lua_rawgeti(L, LUA_REGISTRYINDEX, state->tables[id]);
}

/* Adds bindings to the table on top of the stack. */
void register_functions(lua_State *L, State *state, const luaL_Reg *functions);
/* The same, but first pops `count` values, which become each binding's upvalues from 3 on. */
void register_with_upvalues(lua_State *L, State *state, const luaL_Reg *functions, int count);

/* Returns the running binding's index in its luaL_Reg list, so that one function can serve several
 * names. */
static inline int binding_index(lua_State *L)
{
    return (int)lua_tointeger(L, lua_upvalueindex(2));
}

/* push.c */

/* Pushes heap bytes as a string, and frees them even if the push raises. Returns Lua's copy. */
const char *push_and_free(lua_State *L, char *data, size_t size);

/* The same for a Writer's text. Make no Lua call between filling the Writer and this call: it
 * could raise, and so leak the text. */
void push_writer(lua_State *L, Writer *text);

/* These set a field of the table on top of the stack. */
void set_string_field(lua_State *L, const char *key, const char *value);
void set_integer_field(lua_State *L, const char *key, uint64_t value);
void set_number_field(lua_State *L, const char *key, double value);
