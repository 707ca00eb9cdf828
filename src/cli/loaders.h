/* How a script's own dofile, loadfile and require find and read Lua files under the command. */
#pragma once

#include "bindings/support/compat.h"

/* Makes all three report their files to --watch, and refuse UTF-16 with a clear message. Unless
 * `script` is NULL, require looks in its folder before package.path, and raises an error if the
 * current folder has a different module of the same name. */
void loaders_install(lua_State *L, const char *script);
