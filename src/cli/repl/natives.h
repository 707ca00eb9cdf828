/* What the REPL's terminal needs from C. lua/terminal_native.lua describes each function. */
#pragma once

#include "bindings/console/console.h"

extern const luaL_Reg editor_natives[];

/* Frees the line editor, which must not be used again. */
void editor_close(void);
