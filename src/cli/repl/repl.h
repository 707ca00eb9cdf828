/* The REPL of bindings/console, in a terminal. */
#pragma once

#include "bindings/support/compat.h"

/* Prepares the REPL, and preloads "gpulua.cuda" for the scripts that :save writes. Call it before
 * any of the user's code has changed the globals. */
void repl_preload(lua_State *L);

/* Reads, runs and prints until the input ends. The user's errors are printed, not raised. */
void repl_run(lua_State *L);
