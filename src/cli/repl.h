#ifndef GPULUA_CLI_REPL_H
#define GPULUA_CLI_REPL_H

#include "bindings/compat.h"

/* Reads, runs and prints until the input ends. */
void repl_run(lua_State *L);

#endif
