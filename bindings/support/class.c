#include "bindings/support/class.h"

#include "bindings/support/raise.h"

#include <string.h>
#include <utlist.h>

/* The extra upvalues of a class's own functions. */
#define MEMBERS lua_upvalueindex(3)
#define CLASS_ID lua_upvalueindex(4)

static const char *name_of(lua_State *L, ClassId id)
{
    return state_of(L)->classes[id].class->name;
}

ClassId own_class(lua_State *L)
{
    return (ClassId)lua_tointeger(L, CLASS_ID);
}

void *object_new(lua_State *L, const State *state, ClassId id, size_t size, int user_values)
{
    void *box = memset(lua_newuserdatauv(L, size, user_values), 0, size);
    lua_rawgeti(L, LUA_REGISTRYINDEX, state->classes[id].reference);
    lua_setmetatable(L, -2);
    return box;
}

static void *check_class(lua_State *L, const State *state, int index, ClassId id)
{
    void *box = object_test(L, state, index, id);
    if (!box)
        raise_type(L, index,
                   lua_pushfstring(L, "%s %s", article_for(name_of(L, id)), name_of(L, id)));
    return box;
}

void *object_check(lua_State *L, int index, ClassId id)
{
    const State *state = state_of(L);
    void *box = check_class(L, state, index, id);
    if (!state->runtime || !state->runtime->is_used) /* otherwise it would do nothing */
        check_runtime(L);
    if (state->classes[id].class->release && !((Handle *)box)->is_usable)
        raise_message(L, "the %s has been freed", name_of(L, id));
    return box;
}

void handle_adopt(State *state, Handle *handle, ClassId id)
{
    handle->class = id;
    handle->is_usable = true;
    DL_PREPEND(state->handles, handle);
}

void handle_release(State *state, Handle *handle)
{
    handle->is_usable = false;
    if (!handle->prev)
        return;
    DL_DELETE(state->handles, handle);
    handle->prev = NULL;
    state->classes[handle->class].class->release(handle);
}

static int l_collect(lua_State *L)
{
    handle_release(state_of(L), check_class(L, state_of(L), 1, own_class(L)));
    return 0;
}

/* A script's finaliser can run in the middle of a binding that is using this very object. So in a
 * finaliser, :free() only makes the object unusable, and its own __gc releases it later. */
static int l_free(lua_State *L)
{
    Handle *handle = check_class(L, state_of(L), 1, own_class(L));
    handle->is_usable = false;
    if (!compat_in_finaliser(L))
        handle_release(state_of(L), handle);
    return 0;
}

bool member_push(lua_State *L)
{
    lua_settop(L, 2);
    lua_pushvalue(L, 2);
    int type = lua_rawget(L, MEMBERS);
    if (type == LUA_TLIGHTUSERDATA) {
        const luaL_Reg *property = lua_touserdata(L, -1);
        lua_settop(L, 2);
        property->func(L);
    }
    return type != LUA_TNIL;
}

int l_member_index(lua_State *L)
{
    if (member_push(L))
        return 1;
    const char *name = name_of(L, own_class(L));
    if (lua_type(L, 2) != LUA_TSTRING)
        raise_message(L, "%s %s cannot be indexed with %s", article_for(name), name,
                      describe_value(L, 2).text);
    Nearest nearest = { .wanted = lua_tostring(L, 2) };
    for (lua_pushnil(L); lua_next(L, MEMBERS); lua_pop(L, 1))
        nearest_consider(&nearest, lua_tostring(L, -2));
    raise_message(L, "%s has no member '%s'%s", name, nearest.wanted, nearest_hint(&nearest).text);
}

static int l_tostring(lua_State *L)
{
    const Class *class = state_of(L)->classes[own_class(L)].class;
    const Handle *handle = check_class(L, state_of(L), 1, own_class(L));
    if (!class->release || handle->is_usable)
        return class->tostring(L);
    lua_pushfstring(L, "freed %s", class->name);
    return 1;
}

static int l_refuse_write(lua_State *L)
{
    raise_message(L, "this %s is read-only", name_of(L, own_class(L)));
}

static void add_functions(lua_State *L, State *state, ClassId id, int table, int members,
                          const luaL_Reg *functions)
{
    lua_pushvalue(L, table);
    lua_pushvalue(L, members);
    lua_pushinteger(L, id);
    register_with_upvalues(L, state, functions, 2);
    lua_pop(L, 1);
}

void class_register(lua_State *L, State *state, ClassId id, const Class *class)
{
    static const luaL_Reg defaults[] = { { "__index", l_member_index },
                                         { "__newindex", l_refuse_write },
                                         { "__tostring", l_tostring },
                                         { 0 } };
    static const luaL_Reg collect[] = { { "__gc", l_collect }, { 0 } };
    static const luaL_Reg close[] = { { "__close", l_free }, { 0 } };
    static const luaL_Reg free_method[] = { { "free", l_free }, { 0 } };

    lua_newtable(L);
    lua_newtable(L);
    int members = lua_gettop(L), metatable = members - 1;
    add_functions(L, state, id, metatable, members, defaults);
    add_functions(L, state, id, metatable, members, class->release ? collect : NULL);
    add_functions(L, state, id, metatable, members, class->can_free ? close : NULL);
    add_functions(L, state, id, metatable, members, class->metamethods);
    add_functions(L, state, id, members, members, class->can_free ? free_method : NULL);
    add_functions(L, state, id, members, members, class->methods);
    for (const luaL_Reg *property = class->properties; property && property->name; property++) {
        lua_pushlightuserdata(L, (void *)property);
        lua_setfield(L, members, property->name);
    }
    lua_setfield(L, metatable, "members");
    lua_pushfstring(L, "gpulua.%s", class->name);
    lua_setfield(L, metatable, "__name");
    state->classes[id].class = class;
    state->classes[id].metatable = lua_topointer(L, metatable);
    state->classes[id].reference = luaL_ref(L, LUA_REGISTRYINDEX);
}

void class_push_members(lua_State *L, const State *state, ClassId id)
{
    lua_rawgeti(L, LUA_REGISTRYINDEX, state->classes[id].reference);
    lua_getfield(L, -1, "members");
    lua_remove(L, -2);
}
