/* Checks of plain arguments and of option tables. Each check_ function raises if the value is
 * wrong, and `what` names the value in that error: "shared", "the priority". Unlike lauxlib's
 * checks, these never convert between strings and numbers, and always report the script's line. */
#pragma once

#include "bindings/support/raise.h"

/* Returns false unless the value is an integer, or a float with an integer value. */
static inline bool to_integer(lua_State *L, int index, int64_t *out)
{
    int is_integer;
    *out = lua_tointegerx(L, index, &is_integer);
    return is_integer && lua_type(L, index) == LUA_TNUMBER;
}

/* Raises "WHAT must be KIND, not ...". */
_Noreturn void raise_must_be(lua_State *L, int index, const char *what, const char *kind);

int64_t check_integer(lua_State *L, int index, const char *what, int64_t least, int64_t most);
double check_number(lua_State *L, int index, const char *what);
bool check_boolean(lua_State *L, int index, const char *what);
Bytes check_bytes(lua_State *L, int index, const char *what);
const char *check_text(lua_State *L, int index, const char *what); /* a string without a NUL */
void check_table(lua_State *L, int index, const char *what);
void check_callable(lua_State *L, int index, const char *what);
/* These return the string's index in a list that ends with NULL; find_name gives -1 for none. */
int find_name(lua_State *L, int index, const char *const *names);
int check_choice(lua_State *L, int index, const char *what, const char *const *choices);
void check_argument_count(lua_State *L, int most, const char *usage);

/* These find a table's length, and refuse a table with other keys, which would silently be lost.
 * list_length never raises. */
bool list_length(lua_State *L, int index, size_t *length, Error *err);
size_t check_list(lua_State *L, int index, const char *what);

/* Accepts nil, or a table whose keys are all in `keys`, which ends with NULL. */
void check_options(lua_State *L, int index, const char *const *keys);
_Noreturn void raise_unknown_option(lua_State *L, int key_index, const char *const *keys);
/* If the value at `index` is a table that has the key, pushes the option and returns true. */
bool push_option(lua_State *L, int index, const char *key);
/* Reads an option that is a boolean, and false if absent. It may leave the value on the stack. */
bool check_flag(lua_State *L, int index, const char *key);
