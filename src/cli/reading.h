/* Lets a script read a line from the terminal while a window is open in it. */
#pragma once

#include "bindings/support/compat.h"

/* Replaces io.read, io.lines and the files' methods of those names. Before they read what the user
 * types, they take the terminal back from a window, which would otherwise get the keys. */
void reading_install(lua_State *L);
