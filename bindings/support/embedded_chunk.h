/* Loads the Lua that is built into gpulua. */
#pragma once

#include "base/embedded.h"
#include "bindings/support/raise.h"

/* Pushes the chunk of the file, which must be among `files`, with `prefix` put at the start of its
 * first line. Raises if memory runs out. */
static inline void embedded_chunk_push_after(lua_State *L, const char *prefix,
                                             const EmbeddedFile *files, const char *name)
{
    const char *text = lua_pushfstring(L, "%s%s", prefix, embedded_find(files, name)->text);
    const char *chunk_name = lua_pushfstring(L, EMBEDDED_CHUNK_PREFIX "%s", name);
    if (luaL_loadbuffer(L, text, strlen(text), chunk_name) != LUA_OK)
        lua_error(L);
    lua_replace(L, -3);
    lua_pop(L, 1);
}

static inline void embedded_chunk_push(lua_State *L, const EmbeddedFile *files, const char *name)
{
    embedded_chunk_push_after(L, "", files, name);
}
