/* gpu.batch and stream:run make their protected calls in lua/init.lua, because LuaJIT cannot yield
 * across a call that C makes. The natives here do their bookkeeping. */
#include "bindings/support/scope.h"

#include "bindings/support/arguments.h"
#include "core/devices/lifetime.h"

static Scope *find_scope(lua_State *L, const State *state)
{
    if (!state->has_scopes)
        return NULL;
    push_table(L, state, TABLE_SCOPES);
    lua_pushthread(L);
    lua_rawget(L, -2);
    Scope *scope = lua_touserdata(L, -1);
    lua_pop(L, 2);
    return scope;
}

const Scope *scope_current(lua_State *L, const State *state)
{
    static const Scope none;
    const Scope *scope = find_scope(L, state);
    return scope ? scope : &none;
}

bool scope_stream(const Scope *scope, Device *device, Stream **out, Error *err)
{
    const StreamBox *box = scope->stream;
    if (box && !box->handle.is_usable)
        return FAIL(err, ERROR_INVALID, "the current stream has been freed");
    *out = box && box->stream->device == device ? box->stream : device->default_stream;
    return true;
}

Stream *check_current_stream(lua_State *L, Device *device)
{
    Stream *stream;
    Error err;
    raise_unless(L, scope_stream(scope_current(L, state_of(L)), device, &stream, &err), &err);
    return stream;
}

/* The scope's user value keeps its stream alive. */
Scope *scope_push(lua_State *L)
{
    State *state = state_of(L);
    push_table(L, state, TABLE_SCOPES);
    lua_pushthread(L);
    if (lua_rawget(L, -2) == LUA_TNIL) {
        lua_pop(L, 1);
        *(Scope *)lua_newuserdatauv(L, sizeof(Scope), 1) = (Scope){ 0 };
        lua_pushthread(L);
        lua_pushvalue(L, -2);
        lua_rawset(L, -4);
        state->has_scopes = true;
    }
    return lua_touserdata(L, -1);
}

/* native.swap_stream(stream or nil) -> the previous one */
static int l_swap_stream(lua_State *L)
{
    lua_settop(L, 1);
    Scope *scope = scope_push(L);
    lua_getiuservalue(L, -1, 1);
    lua_pushvalue(L, 1);
    lua_setiuservalue(L, -3, 1);
    scope->stream = object_test(L, state_of(L), 1, CLASS_STREAM);
    return 1;
}

/* native.enter_stream(stream, fn) -> the previous stream */
static int l_enter_stream(lua_State *L)
{
    object_check(L, 1, CLASS_STREAM);
    check_callable(L, 2, "stream:run's first argument");
    return l_swap_stream(L);
}

/* Lua has no hook for a yield, so within a batch this call hook watches for coroutine.yield. */
static void flush_before_yield(lua_State *L, lua_Debug *call)
{
    const State *state = state_find(L);
    lua_getinfo(L, "f", call);
    if (lua_tocfunction(L, -1) != state->coroutine_yield || !state->runtime)
        return;
    if (!scope_current(L, state)->batch_depth)
        lua_sethook(L, NULL, 0, 0); /* this coroutine only inherited the hook */
    Error err;
    raise_unless(L, runtime_flush(state->runtime, &err), &err);
}

/* Returns false if the hook is needed but cannot be set, as when a debugger has its own. The
 * batch's launches are then sent one by one. */
static bool watch_for_yields(lua_State *L)
{
    if (!lua_isyieldable(L))
        return true;
    if (COMPAT_HOOKS_SEE_YIELDS && !lua_gethook(L))
        lua_sethook(L, flush_before_yield, LUA_MASKCALL, 0);
    return lua_gethook(L) == flush_before_yield;
}

/* native.enter_batch(fn) */
static int l_enter_batch(lua_State *L)
{
    check_callable(L, 1, "gpu.batch's first argument");
    Scope *scope = scope_push(L);
    scope->batch_depth++;
    if (scope->batch_depth == 1)
        scope->defers = watch_for_yields(L);
    return 0;
}

/* native.leave_batch(succeeded) */
static int l_leave_batch(lua_State *L)
{
    bool succeeded = lua_toboolean(L, 1);
    Scope *scope = scope_push(L);
    scope->batch_depth--;
    if (!scope->batch_depth) {
        scope->defers = false;
        if (lua_gethook(L) == flush_before_yield)
            lua_sethook(L, NULL, 0, 0);
    }
    Error err;
    if (!scope->batch_depth || !succeeded)
        raise_unless(L, runtime_flush(check_runtime(L), &err), &err);
    return 0;
}

const luaL_Reg scope_natives[] = {
    { "enter_stream", l_enter_stream },
    { "swap_stream", l_swap_stream },
    { "enter_batch", l_enter_batch },
    { "leave_batch", l_leave_batch },
    { 0 },
};

void scope_open(lua_State *L, State *state)
{
    int top = lua_gettop(L);
    lua_getfield(L, LUA_REGISTRYINDEX, LUA_LOADED_TABLE);
    if (push_option(L, -1, "coroutine") && push_option(L, -1, "yield"))
        state->coroutine_yield = lua_tocfunction(L, -1);
    lua_settop(L, top);
}
