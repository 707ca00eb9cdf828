/* The REPL, apart from where its input comes from and where its output goes. Most of it is the Lua
 * in the folder lua. The command gives it a terminal (src/cli/repl), and a host its own console
 * (bindings/capi/console.c). lua/frontend.lua describes what they have to provide. */
#pragma once

#include "base/embedded.h"
#include "bindings/support/state.h"

/* Makes a new REPL. Pushes the table of its natives, to which a frontend may add, and then the
 * function that gives its Lua modules by name. `modules` are the frontend's own, or NULL. gpulua
 * must be open. Raises on failure. */
void console_create(lua_State *L, const EmbeddedFile *modules);

/* Like luaL_loadbuffer, but a syntax error may gain a hint. */
int console_load_text(lua_State *L, const char *text, size_t size, const char *name);
/* Adds to the syntax error on top of the stack if a long string in the text ends too early, at the
 * "]]" of C code such as a[b[i]]. */
void console_add_syntax_hint(lua_State *L, const char *text);

/* last_launch.c: for the __call of a launcher. Records the call's arguments for :check. */
void console_remember_launch(lua_State *L);

/* What the REPL's Lua needs from C. lua/native.lua describes each function. */
extern const luaL_Reg file_natives[], last_launch_natives[], runtime_natives[];

/* Returns true to Lua, or false and a message. */
static inline int push_outcome(lua_State *L, bool ok, const Error *err)
{
    lua_pushboolean(L, ok);
    lua_pushstring(L, ok ? NULL : err->message);
    return 2;
}
