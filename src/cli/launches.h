/* Watches the script's launches, for --analyze and for the REPL's :check. */
#pragma once

#include "bindings/support/state.h"
#include "cli/options.h"

/* Replaces the call of a launcher, if the options need that. Other scripts pay nothing. */
void launches_watch(lua_State *L, const Options *options);

/* Prints the reports of --analyze to stderr, once. */
void launches_report(lua_State *L);
