/* Lua's headers. Include them only through this file, which hides the differences between Luas.
 *
 * The bindings are written to Lua 5.4's API. For LuaJIT, the parts of it that they use are defined
 * here with 5.4's meaning. Each difference that cannot be hidden has a COMPAT_ constant. */
#pragma once

#include <luaconf.h>

/* Weak references let gpulua load into a Lua that lacks some of these functions, so that
 * host_lua_check can say which Lua it is. The loader would name only a missing symbol. */
#pragma push_macro("LUA_API")
#undef LUA_API
#define LUA_API extern __attribute__((weak))
#include <lauxlib.h>
#include <lua.h>
#pragma pop_macro("LUA_API")

#include <stdbool.h>
#include <stdint.h>

#define COMPAT_IS_LUAJIT (LUA_VERSION_NUM == 501)

enum {
    /* Without integers, a negative number cannot stand for the bits of a large uint64. */
    COMPAT_HAS_INTEGERS = !COMPAT_IS_LUAJIT,
    /* LuaJIT has one hook for all coroutines, and its compiled code does not call it. */
    COMPAT_HOOKS_SEE_YIELDS = !COMPAT_IS_LUAJIT,
    /* In LuaJIT equal strings are one object however long they are, so none may be written to. */
    COMPAT_INTERNS_LONG_STRINGS = COMPAT_IS_LUAJIT,
};

/* Pushes a uint64: in Lua 5.4 as the integer with the same bits, and in LuaJIT as the number with
 * the same value. Raises if a double cannot hold that value. */
void compat_push_unsigned(lua_State *L, uint64_t value);

/* These two never raise. On failure they push the error in place of the value. The first returns a
 * Lua status, and is needed because in LuaJIT even pushing a C function allocates. */
int compat_try_push_function(lua_State *L, lua_CFunction function);
bool compat_try_push_string(lua_State *L, const char *data, size_t size);

#if COMPAT_IS_LUAJIT

#define LUA_LOADED_TABLE "_LOADED"

/* Up to here, a double holds every integer. */
#define COMPAT_EXACT_LIMIT ((lua_Integer)1 << 53)

/* Raises if a double cannot hold the value exactly. */
void compat_push_large_integer(lua_State *L, lua_Integer value);

static inline void compat_pushinteger(lua_State *L, lua_Integer value)
{
    if (value >= -COMPAT_EXACT_LIMIT && value <= COMPAT_EXACT_LIMIT)
        lua_pushnumber(L, (lua_Number)value);
    else
        compat_push_large_integer(L, value);
}

/* LuaJIT's lua_tointegerx drops a fraction and still reports success. */
static inline lua_Integer compat_tointegerx(lua_State *L, int index, int *is_integer)
{
    int is_number;
    lua_Number number = lua_tonumberx(L, index, &is_number);
    lua_Integer value = number >= -0x1p63 && number < 0x1p63 ? (lua_Integer)number : 0;
    *is_integer = is_number && (lua_Number)value == number;
    return *is_integer ? value : 0;
}

/* A whole number counts as an integer only up to the limit, since every larger double is whole. */
static inline int lua_isinteger(lua_State *L, int index)
{
    int is_whole;
    lua_Integer value = compat_tointegerx(L, index, &is_whole);
    return is_whole && lua_type(L, index) == LUA_TNUMBER && value >= -COMPAT_EXACT_LIMIT &&
           value <= COMPAT_EXACT_LIMIT;
}

static inline int lua_absindex(lua_State *L, int index)
{
    return index > 0 || index <= LUA_REGISTRYINDEX ? index : lua_gettop(L) + 1 + index;
}

/* lua_objlen would turn a number into a string. */
static inline size_t lua_rawlen(lua_State *L, int index)
{
    return lua_type(L, index) == LUA_TNUMBER ? 0 : lua_objlen(L, index);
}

int lua_rawgetp(lua_State *L, int index, const void *key);
void lua_rawsetp(lua_State *L, int index, const void *key);
void *lua_newuserdatauv(lua_State *L, size_t size, int user_values);
int lua_getiuservalue(lua_State *L, int index, int n);
void lua_setiuservalue(lua_State *L, int index, int n);
const char *luaL_tolstring(lua_State *L, int index, size_t *size);
int compat_getglobal(lua_State *L, const char *name);
int compat_gc(lua_State *L, int what, int data);

#define luaL_getsubtable(L, index, name) luaL_findtable(L, index, name, 0)

#undef lua_getglobal
#define lua_getglobal compat_getglobal
#define lua_gc compat_gc
#define lua_pushinteger compat_pushinteger
#define lua_tointegerx compat_tointegerx

/* In 5.4 these return the type that they pushed, or the string. */
#define lua_getfield(L, index, key) (lua_getfield(L, index, key), lua_type(L, -1))
#define lua_rawget(L, index) (lua_rawget(L, index), lua_type(L, -1))
#define lua_rawgeti(L, index, n) (lua_rawgeti(L, index, (int)(n)), lua_type(L, -1))
#define lua_pushstring(L, text) (lua_pushstring(L, text), lua_tostring(L, -1))
#define lua_pushlstring(L, data, size) (lua_pushlstring(L, data, size), lua_tostring(L, -1))

/* No table of LuaJIT's is long enough to overflow an int. */
#define lua_rawseti(L, index, n) lua_rawseti(L, index, (int)(n))

#endif

/* lua_rawgeti for a table with no metatable, by whichever call is faster. */
static inline int compat_get_plain(lua_State *L, int index, lua_Integer position)
{
#if COMPAT_IS_LUAJIT
    return lua_rawgeti(L, index, position);
#else
    return lua_geti(L, index, position);
#endif
}

static inline bool compat_in_finaliser(lua_State *L)
{
    return lua_gc(L, LUA_GCISRUNNING, 0) < 0;
}

/* Takes an incremental step of a few tenths of a millisecond at most, unless it meets a huge table.
 * Returns whether that ended a cycle. In generational mode it is a whole young collection. */
static inline bool compat_gc_short_step(lua_State *L)
{
#if COMPAT_IS_LUAJIT
    enum { KIB_OF_WORK = 128 };
    return lua_gc(L, LUA_GCSTEP, KIB_OF_WORK) == 1;
#else
    enum { MULTIPLIER = 20 }; /* a fifth of the default */
    int hosts_multiplier = lua_gc(L, LUA_GCSETSTEPMUL, MULTIPLIER);
    bool has_ended = lua_gc(L, LUA_GCSTEP, 0) == 1;
    lua_gc(L, LUA_GCSETSTEPMUL, hosts_multiplier);
    return has_ended;
#endif
}
