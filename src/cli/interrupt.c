#include "cli/interrupt.h"

#include "bindings/support/raise.h"
#include "os/console.h"

volatile sig_atomic_t interrupt_requested;
static lua_State *volatile running;
static InterruptMode current_mode;
static volatile sig_atomic_t was_interrupted; /* since interrupt_begin */

static bool is_in_users_code(lua_State *L)
{
    lua_Debug frame;
    int level = 0;
    return next_user_frame(L, &level, &frame) && level == 1;
}

/* Whether the innermost Lua function on the call stack is one of gpulua's own. */
static bool is_in_own_lua(lua_State *L)
{
    lua_Debug frame;
    for (int level = 0; lua_getstack(L, level, &frame) && lua_getinfo(L, "S", &frame); level++)
        if (strcmp(frame.what, "C") != 0)
            return starts_with(frame.source, EMBEDDED_CHUNK_PREFIX);
    return false;
}

/* The hook. It removes itself once the request is cleared. It lets gpulua's own Lua code run on,
 * because that code has to end batches and restore the current stream. */
static void stop(lua_State *L, lua_Debug *event)
{
    (void)event;
    if (!interrupt_requested) {
        lua_sethook(L, NULL, 0, 0);
    } else if (current_mode == INTERRUPT_ONCE && !is_in_own_lua(L)) {
        interrupt_clear();
        raise_message(L, "interrupted!");
    } else if (is_in_users_code(L)) {
        raise_message(L, "interrupted!");
    }
}

/* Lua's manual allows this one call in a signal handler. */
static void arm(lua_State *L)
{
    lua_sethook(L, stop, LUA_MASKCALL | LUA_MASKRET | LUA_MASKCOUNT, 1);
}

static void on_interrupt(int number)
{
    (void)number;
    if (current_mode == INTERRUPT_ONCE)
        os_console_on_interrupt(NULL);
    interrupt_requested = was_interrupted = 1;
    arm(running);
}

void interrupt_begin(lua_State *L, InterruptMode mode)
{
    running = L;
    current_mode = mode;
    was_interrupted = 0;
    os_console_on_interrupt(on_interrupt);
}

void interrupt_end(void)
{
    os_console_on_interrupt(NULL);
    interrupt_clear();
}

void interrupt_repeat(void)
{
    interrupt_requested = was_interrupted;
}

bool interrupt_clear(void)
{
    if (!interrupt_requested)
        return false;
    interrupt_requested = 0;
    return true;
}

void interrupt_note_error(const char *message)
{
    if (current_mode == INTERRUPT_ONCE && interrupt_requested && strstr(message, "interrupted"))
        interrupt_clear();
}

static void switch_to(lua_State *L)
{
    running = L;
    if (interrupt_requested)
        arm(L);
}

/* The functions below replace those of the coroutine library, because a hook belongs to one
 * coroutine, so the signal handler must know which is running. None adds a call frame, which
 * keeps messages, tracebacks and the limit on nesting as in plain Lua. */

/* Calls Lua's own C function, which is upvalue 1. */
static int call_original_in(lua_State *L, lua_State *coroutine)
{
    switch_to(coroutine);
    int result_count = lua_tocfunction(L, lua_upvalueindex(1))(L);
    switch_to(L);
    return result_count;
}

static int l_resume(lua_State *L)
{
    lua_State *coroutine = lua_tothread(L, 1);
    return call_original_in(L, coroutine ? coroutine : L);
}

/* Only a coroutine that has yielded or failed has __close methods to run. For others, close may
 * raise an error, which would skip the switch back. */
static int l_close(lua_State *L)
{
    lua_State *coroutine = lua_tothread(L, 1);
    return call_original_in(L, coroutine && lua_status(coroutine) != LUA_OK ? coroutine : L);
}

/* What coroutine.wrap returns; upvalue 1 is the coroutine. It does the work itself, because Lua's
 * own function would raise the coroutine's error before we could switch back. */
static int l_call_wrapped(lua_State *L)
{
    lua_State *coroutine = lua_tothread(L, lua_upvalueindex(1));
    int count = lua_gettop(L);
    if (!lua_checkstack(coroutine, count))
        return luaL_error(L, "too many arguments to resume");
    lua_xmove(L, coroutine, count);
    switch_to(coroutine);
    int status = lua_resume(coroutine, L, count, &count);
    if (status > LUA_YIELD && lua_status(coroutine) > LUA_YIELD)
        status = lua_resetthread(coroutine); /* runs __close methods, which may replace the error */
    switch_to(L);
    if (status <= LUA_YIELD) {
        if (!lua_checkstack(L, count)) {
            lua_pop(coroutine, count);
            return luaL_error(L, "too many results to resume");
        }
        lua_xmove(coroutine, L, count);
        return count;
    }
    lua_xmove(coroutine, L, 1);
    if (status != LUA_ERRMEM && lua_type(L, -1) == LUA_TSTRING) {
        luaL_where(L, 1);
        lua_insert(L, -2);
        lua_concat(L, 2);
    }
    return lua_error(L);
}

static int l_wrap(lua_State *L)
{
    luaL_checktype(L, 1, LUA_TFUNCTION);
    lua_State *coroutine = lua_newthread(L);
    lua_pushvalue(L, 1);
    lua_xmove(L, coroutine, 1);
    lua_pushcclosure(L, l_call_wrapped, 1);
    return 1;
}

void interrupt_follow_coroutines(lua_State *L)
{
    lua_getglobal(L, "coroutine");
    lua_getfield(L, -1, "resume");
    luaL_setfuncs(L, (luaL_Reg[]){ { "resume", l_resume }, { "wrap", l_wrap }, { 0 } }, 1);
    lua_getfield(L, -1, "close");
    luaL_setfuncs(L, (luaL_Reg[]){ { "close", l_close }, { 0 } }, 1);
    lua_pop(L, 1);
}
