/* The natives of gpu.fuse, which is in lua/fuse.lua and lua/init.lua. A "fusion" is one
 * outermost call of it; while that runs, its number is in the coroutine's Scope. */
#include "bindings/maths/maths.h"
#include "bindings/support/arguments.h"
#include "bindings/support/collector.h"
#include "bindings/support/scope.h"

/* native.enter_fusion(fn) -> whether this is the outermost call */
static int l_enter_fusion(lua_State *L)
{
    check_callable(L, 1, "gpu.fuse's first argument");
    Scope *scope = scope_push(L);
    lua_pushboolean(L, !scope->fusion);
    if (!scope->fusion)
        scope->fusion = ++state_of(L)->maths.fusion_count;
    return 1;
}

/* Computes the value on top of the stack if it is an array of the running fusion, and pops it. */
static void compute_if_lazy(lua_State *L)
{
    ArrayBox *box = object_test(L, state_of(L), -1, CLASS_ARRAY);
    const Lazy *lazy = box && box->handle.is_usable ? array_uncomputed(&box->array) : NULL;
    if (lazy && lazy->is_waiting)
        array_box_compute_checked(L, box);
    lua_pop(L, 1);
}

/* Takes the value on top of the stack. A table that is new goes at the end of the queue, which is
 * also the set of the tables seen. */
static void visit(lua_State *L, int queue, lua_Integer *count)
{
    if (!lua_istable(L, -1)) {
        compute_if_lazy(L);
        return;
    }
    if (lua_isnil(L, queue)) {
        lua_newtable(L);
        lua_replace(L, queue);
    }
    lua_pushvalue(L, -1);
    if (lua_rawget(L, queue) == LUA_TNIL) {
        lua_pushvalue(L, -2);
        lua_rawseti(L, queue, ++*count);
        lua_pushvalue(L, -2);
        lua_pushboolean(L, true);
        lua_rawset(L, queue);
    }
    lua_pop(L, 2);
}

/* native.compute_results(...) -> ...
 * Computes the lazy arrays among the values, and within their tables. */
static int l_compute_results(lua_State *L)
{
    int results = lua_gettop(L), queue = results + 1;
    MathsCache *cache = &state_of(L)->maths;
    lua_Integer count = 0;
    luaL_checkstack(L, LUA_MINSTACK, NULL);
    lua_pushnil(L);
    for (int index = 1; index <= results; index++) {
        lua_pushvalue(L, index);
        visit(L, queue, &count);
    }
    for (lua_Integer next = 1; next <= count && cache->lazy_arrays; next++) {
        lua_rawgeti(L, queue, next);
        for (lua_pushnil(L); lua_next(L, queue + 1);) {
            visit(L, queue, &count);
            lua_pushvalue(L, -1);
            visit(L, queue, &count);
        }
        lua_pop(L, 1);
    }
    /* With its kernel compiled, a reduction would have run even if it was not returned. */
    if (cache->lazy_reductions) {
        Error err;
        RAISE_UNLESS_RETRIED(L, &err, lazy_run_reductions(cache, &err));
    }
    lua_settop(L, results);
    return results;
}

/* native.leave_fusion() */
static int l_leave_fusion(lua_State *L)
{
    Scope *scope = scope_push(L);
    lazy_abandon(&state_of(L)->maths, scope->fusion);
    scope->fusion = 0;
    return 0;
}

const luaL_Reg fuse_natives[] = {
    { "enter_fusion", l_enter_fusion },
    { "compute_results", l_compute_results },
    { "leave_fusion", l_leave_fusion },
    { 0 },
};
