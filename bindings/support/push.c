/* Small helpers that push C values. */
#include "bindings/support/raise.h"

const char *push_and_free(lua_State *L, char *data, size_t size)
{
    bool pushed = compat_try_push_string(L, data, size);
    free(data);
    if (!pushed)
        lua_error(L);
    return lua_tostring(L, -1);
}

void push_writer(lua_State *L, Writer *text)
{
    if (text->failed) {
        writer_free(text);
        raise_message(L, "out of host memory");
    }
    push_and_free(L, text->bytes.items, text->bytes.count);
}

void set_string_field(lua_State *L, const char *key, const char *value)
{
    lua_pushstring(L, value);
    lua_setfield(L, -2, key);
}

void set_integer_field(lua_State *L, const char *key, uint64_t value)
{
    lua_pushinteger(L, (lua_Integer)value);
    lua_setfield(L, -2, key);
}

void set_number_field(lua_State *L, const char *key, double value)
{
    lua_pushnumber(L, value);
    lua_setfield(L, -2, key);
}
