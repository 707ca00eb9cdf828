/* Lets bindings/lua refuse an argument in the same words as the C bindings, at the script's
 * line. */
#include "bindings/arguments.h"
#include "bindings/natives.h"

/* native.raise(message) */
static int l_raise(lua_State *L)
{
    raise_message(L, "%s", luaL_checkstring(L, 1));
}

/* native.expect(condition, what, kind, value) */
static int l_expect(lua_State *L)
{
    if (!lua_toboolean(L, 1))
        raise_message(L, "%s must be %s, not %s", luaL_checkstring(L, 2), luaL_checkstring(L, 3),
                      describe_value(L, state_of(L), 4).text);
    return 0;
}

/* native.check_callable(value, what) */
static int l_check_callable(lua_State *L)
{
    check_callable(L, 1, luaL_checkstring(L, 2));
    return 0;
}

/* native.check_options(options or nil, key...) */
static int l_check_options(lua_State *L)
{
    int count = lua_gettop(L) - 1;
    const char **keys = lua_newuserdatauv(L, ((size_t)count + 1) * sizeof *keys, 0);
    for (int i = 0; i < count; i++)
        keys[i] = luaL_checkstring(L, i + 2);
    keys[count] = NULL;
    check_options(L, 1, keys);
    return 0;
}

const luaL_Reg check_natives[] = {
    { "raise", l_raise },
    { "expect", l_expect },
    { "check_callable", l_check_callable },
    { "check_options", l_check_options },
    { 0 },
};
