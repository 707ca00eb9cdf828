/* Loads and runs Lua for the command, and prints its errors. */
#pragma once

#include "base/error.h"
#include "bindings/support/compat.h"

/* Like lua_pcall, but an error gains a traceback, and Ctrl-C raises an error during the call. */
int chunk_call(lua_State *L, int argument_count, int result_count);

/* Like luaL_loadfile, but a syntax error may gain a hint. */
int chunk_load_file(lua_State *L, const char *path);

/* Returns false and pushes a message if the file looks like UTF-16, for which Lua would report
 * only an unexpected symbol. A NULL path means standard input. */
bool chunk_check_encoding(lua_State *L, const char *path);

/* Returns true if the status is LUA_OK. Otherwise prints and pops the error, and returns false. */
bool chunk_report(lua_State *L, int status);

/* Prints a line to stderr, after "gpulua: ". */
void print_message(const char *text);
/* Prints the error if `ok` is false. Returns `ok`. */
bool report_unless(bool ok, const Error *err);
