#include "bindings/support/arguments.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

void raise_must_be(lua_State *L, int index, const char *what, const char *kind)
{
    raise_message(L, "%s must be %s, not %s", what, kind, describe_value(L, index).text);
}

int64_t check_integer(lua_State *L, int index, const char *what, int64_t least, int64_t most)
{
    int64_t value;
    if (to_integer(L, index, &value) && value >= least && value <= most)
        return value;
    char kind[80] = "an integer";
    if (most != INT64_MAX)
        snprintf(kind, sizeof kind, "an integer from %" PRId64 " to %" PRId64, least, most);
    else if (least != INT64_MIN)
        snprintf(kind, sizeof kind, "an integer of at least %" PRId64, least);
    raise_must_be(L, index, what, kind);
}

double check_number(lua_State *L, int index, const char *what)
{
    if (lua_type(L, index) != LUA_TNUMBER)
        raise_must_be(L, index, what, "a number");
    return lua_tonumber(L, index);
}

bool check_boolean(lua_State *L, int index, const char *what)
{
    if (!lua_isboolean(L, index))
        raise_must_be(L, index, what, "a boolean");
    return lua_toboolean(L, index);
}

Bytes check_bytes(lua_State *L, int index, const char *what)
{
    if (lua_type(L, index) != LUA_TSTRING)
        raise_must_be(L, index, what, "a string");
    Bytes bytes;
    bytes.data = lua_tolstring(L, index, &bytes.size);
    return bytes;
}

const char *check_text(lua_State *L, int index, const char *what)
{
    Bytes bytes = check_bytes(L, index, what);
    if (strlen(bytes.data) != bytes.size)
        raise_message(L, "%s contains a NUL byte", what);
    return bytes.data;
}

void check_table(lua_State *L, int index, const char *what)
{
    if (!lua_istable(L, index))
        raise_must_be(L, index, what, "a table");
}

bool list_length(lua_State *L, int index, size_t *length, Error *err)
{
    index = lua_absindex(L, index);
    *length = lua_rawlen(L, index);
    /* lua_next visits a list's own keys first, so the search for others can start after the last of
     * them. The exception is the key 0, which LuaJIT visits before them. */
    bool has_zero = lua_rawgeti(L, index, 0) != LUA_TNIL;
    lua_pop(L, 1);
    if (*length && !has_zero)
        lua_pushinteger(L, (lua_Integer)*length);
    else
        lua_pushnil(L);
    for (; lua_next(L, index); lua_pop(L, 1)) {
        int64_t key;
        if (to_integer(L, -2, &key)
                ? key >= 1 && (size_t)key <= *length
                : lua_type(L, -2) == LUA_TSTRING && !strcmp(lua_tostring(L, -2), "n"))
            continue;
        error_set(err, ERROR_INVALID,
                  "expected a list, with keys from 1 and no holes, but one key is %s",
                  describe_value(L, -2).text);
        lua_pop(L, 2);
        return false;
    }
    return true;
}

size_t check_list(lua_State *L, int index, const char *what)
{
    size_t length;
    Error err;
    check_table(L, index, what);
    if (!list_length(L, index, &length, &err))
        raise_message(L, "%s: %s", what, err.message);
    return length;
}

void check_callable(lua_State *L, int index, const char *what)
{
    if (lua_isfunction(L, index))
        return;
    if (luaL_getmetafield(L, index, "__call") == LUA_TNIL)
        raise_must_be(L, index, what, "a function");
    lua_pop(L, 1);
}

int find_name(lua_State *L, int index, const char *const *names)
{
    for (int i = 0; lua_type(L, index) == LUA_TSTRING && names[i]; i++)
        if (!strcmp(lua_tostring(L, index), names[i]))
            return i;
    return -1;
}

static void list_names(const char *const *names, const char *last_separator, Error *err)
{
    for (int i = 0; names[i]; i++)
        error_append(err, "%s'%s'", !i ? "" : names[i + 1] ? ", " : last_separator, names[i]);
}

int check_choice(lua_State *L, int index, const char *what, const char *const *choices)
{
    int choice = find_name(L, index, choices);
    if (choice >= 0)
        return choice;
    Error err;
    error_set(&err, ERROR_INVALID, "%s must be ", what);
    list_names(choices, " or ", &err);
    raise_message(L, "%s, not %s", err.message, describe_value(L, index).text);
}

void check_argument_count(lua_State *L, int most, const char *usage)
{
    for (int index = most + 1; index <= lua_gettop(L); index++)
        if (!lua_isnil(L, index))
            raise_message(L, "too many arguments; the call is %s", usage);
}

void raise_unknown_option(lua_State *L, int key_index, const char *const *keys)
{
    Error err;
    if (lua_type(L, key_index) == LUA_TSTRING) {
        Nearest nearest = { .wanted = lua_tostring(L, key_index) };
        for (int i = 0; keys[i]; i++)
            nearest_consider(&nearest, keys[i]);
        error_set(&err, ERROR_INVALID, "unknown option '%.100s'%s The options are ", nearest.wanted,
                  nearest.best ? nearest_hint(&nearest).text : ".");
    } else {
        error_set(&err, ERROR_INVALID, "%s is not an option. The options are ",
                  describe_value(L, key_index).text);
    }
    list_names(keys, " and ", &err);
    raise_error(L, &err);
}

void check_options(lua_State *L, int index, const char *const *keys)
{
    if (lua_isnoneornil(L, index))
        return;
    index = lua_absindex(L, index);
    check_table(L, index, "the options");
    for (lua_pushnil(L); lua_next(L, index); lua_pop(L, 1))
        if (find_name(L, -2, keys) < 0)
            raise_unknown_option(L, -2, keys);
}

bool push_option(lua_State *L, int index, const char *key)
{
    if (!lua_istable(L, index))
        return false;
    if (lua_getfield(L, index, key) != LUA_TNIL)
        return true;
    lua_pop(L, 1);
    return false;
}

bool check_flag(lua_State *L, int index, const char *key)
{
    return push_option(L, index, key) && check_boolean(L, -1, key);
}
