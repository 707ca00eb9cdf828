/* gpulua's userdata types ("classes"). The C struct inside a userdata is its "box".
 *
 * Almost any Lua call may raise, and so skip the caller's cleanup. A binding therefore pushes an
 * empty box first, acquires the resource straight into it, and then calls handle_adopt. From then
 * on the box's finaliser owns the resource, and no error can leak it. */
#pragma once

#include "bindings/support/state.h"

/* The first member of every box that owns a resource. */
typedef struct Handle {
    struct Handle *prev, *next; /* in State.handles, for as long as the box owns the resource */
    ClassId class;
    bool is_usable; /* false before handle_adopt, and once the object has been freed */
} Handle;

/* Each list ends with a NULL name, or is NULL. A property is called with the object and its own
 * name. */
typedef struct Class {
    const char *name;
    const luaL_Reg *methods, *properties, *metamethods;
    lua_CFunction tostring;     /* __tostring, for an object that has not been freed */
    void (*release)(void *box); /* set if the box starts with a Handle; __gc calls it */
    bool can_free;              /* whether :free() and __close call `release` too */
} Class;

void class_register(lua_State *L, State *state, ClassId id, const Class *class);
/* Pushes the table of the class's methods and properties. */
void class_push_members(lua_State *L, const State *state, ClassId id);

/* Pushes a new userdata of the class, and returns its box, which is zeroed. */
void *object_new(lua_State *L, const State *state, ClassId id, size_t size, int user_values);

/* Returns the value's box, even if it has been freed, or NULL if the value is of another type. */
static inline void *object_test(lua_State *L, const State *state, int index, ClassId id)
{
    if (lua_type(L, index) != LUA_TUSERDATA || !lua_getmetatable(L, index))
        return NULL;
    bool matches = lua_topointer(L, -1) == state->classes[id].metatable;
    lua_pop(L, 1);
    return matches ? lua_touserdata(L, index) : NULL;
}

/* Returns the value's box. Raises if the value is of another type or has been freed, or if the
 * state has closed. */
void *object_check(lua_State *L, int index, ClassId id);

/* Marks the box as the owner of the resource that it holds. */
void handle_adopt(State *state, Handle *handle, ClassId id);
/* Releases the box's resource. A second call does nothing. */
void handle_release(State *state, Handle *handle);

/* Within a function that a Class lists, returns that class. */
ClassId own_class(lua_State *L);

/* For a class that has its own __index. These push the method or property that argument 2 names.
 * If there is none, member_push returns false, and l_member_index, the default __index, raises. */
bool member_push(lua_State *L);
int l_member_index(lua_State *L);
