/* The dim3 class: an immutable size in three dimensions. */
#pragma once

#include "bindings/support/state.h"

/* Equal values push the same userdata, which makes them the same table key. */
void dim3_push(lua_State *L, const State *state, Dim3 value);

/* Reads a dim3, a number or a table; missing dimensions are 1. Never raises or allocates, but
 * may leave extra values on the stack when it fails. */
bool dim3_read(lua_State *L, const State *state, int index, Dim3 *out, Error *err);
/* The same, but raises. `what` names the value in the error. */
Dim3 dim3_check(lua_State *L, int index, const char *what);
/* Like dim3_check, except that a lone number may be too large for a dim3. */
void dim3_check_extent(lua_State *L, int index, const char *what, uint64_t extent[3]);

/* Adds gpu.dim3 and gpu.grid to the module, which is on top of the stack. */
void dim3_open(lua_State *L, State *state);
