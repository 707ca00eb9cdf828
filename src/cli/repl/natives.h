/* What the REPL's Lua needs from C. lua/native.lua describes each function. */
#pragma once

#include "bindings/support/state.h"

extern const luaL_Reg editor_natives[], file_natives[], runtime_natives[];

/* Frees the line editor, which must not be used again. */
void editor_close(void);

/* Returns true to Lua, or false and a message. */
static inline int push_outcome(lua_State *L, bool ok, const Error *err)
{
    lua_pushboolean(L, ok);
    lua_pushstring(L, ok ? NULL : err->message);
    return 2;
}
