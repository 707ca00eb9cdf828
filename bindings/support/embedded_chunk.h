/* Loads the Lua that is built into gpulua. */
#pragma once

#include "base/embedded.h"
#include "bindings/support/raise.h"

/* Pushes the chunk of the file, which must be among `files`. Raises if memory runs out. */
static inline void embedded_chunk_push(lua_State *L, const EmbeddedFile *files, const char *name)
{
    const EmbeddedFile *file = embedded_find(files, name);
    const char *chunk_name = lua_pushfstring(L, EMBEDDED_CHUNK_PREFIX "%s", name);
    if (luaL_loadbuffer(L, file->text, file->size, chunk_name) != LUA_OK)
        lua_error(L);
    lua_remove(L, -2);
}
