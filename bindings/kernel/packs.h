/* Lets a pack stand in for the file of a gpu.load. */
#pragma once

#include "bindings/support/state.h"

/* Call this after reading the file at `path`, which origin_resolve gave. */
void pack_note_file(lua_State *L, const char *path, Bytes text);
/* If there is no file at `path`, which the script wrote as `given`, and a pack has that file,
 * pushes the stand-in for its source (compiler/source/absent.h) and returns true. */
bool pack_push_stand_in(lua_State *L, const char *given, const char *path);
/* Does what origin_resolve does, for a file to link with, and lets a pack stand in for it. */
const char *pack_resolve_link(lua_State *L, const char *given);
