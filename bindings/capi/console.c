/* Implements the console of include/gpulua.h, whose work is in bindings/console/lua/embedded.lua.
 */
#include "bindings/console/console.h"
#include "bindings/capi/embed.h"
#include "bindings/support/raise.h"
#include "gpulua.h"

/* Its address is the key in the registry of the table that embedded.lua returns. */
static const char console_key;

typedef struct {
    const char *text;
    int status;
} ConsoleCall;

/* Makes the state's console if this is its first use. */
static void push_function(lua_State *L, const char *name)
{
    if (lua_rawgetp(L, LUA_REGISTRYINDEX, &console_key) == LUA_TNIL) {
        console_create(L, NULL);
        lua_pushliteral(L, "embedded");
        lua_call(L, 1, 1);
        lua_pushvalue(L, -1);
        lua_rawsetp(L, LUA_REGISTRYINDEX, &console_key);
    }
    lua_getfield(L, -1, name);
}

static int l_eval(lua_State *L)
{
    ConsoleCall *call = lua_touserdata(L, 1);
    push_function(L, "eval");
    lua_pushstring(L, call->text);
    lua_call(L, 1, 3);
    call->status = lua_toboolean(L, -1) ? LUA_YIELD : lua_toboolean(L, -2) ? LUA_ERRRUN : LUA_OK;
    lua_pop(L, 2);
    return 1;
}

int gpulua_console_eval(lua_State *L, const char *text)
{
    ConsoleCall call = { .text = text };
    int status = call_binding(L, l_eval, &call, 0);
    return status == LUA_OK ? call.status : status;
}

/* Returns both results in a list. */
static int l_complete(lua_State *L)
{
    const char *text = lua_touserdata(L, 1);
    if (!text)
        raise_message(L, "gpulua_console_complete: the text is null");
    lua_createtable(L, 2, 0);
    push_function(L, "complete");
    lua_pushstring(L, text);
    lua_call(L, 1, 2);
    lua_rawseti(L, 2, 2);
    lua_rawseti(L, 2, 1);
    lua_settop(L, 2);
    return 1;
}

int gpulua_console_complete(lua_State *L, const char *before_cursor)
{
    int status = call_binding(L, l_complete, (void *)before_cursor, 0);
    if (status != LUA_OK)
        return status;
    lua_rawgeti(L, -1, 1);
    lua_rawgeti(L, -2, 2);
    lua_remove(L, -3);
    return LUA_OK;
}
