/* Shapes, which scripts see as lists of extents with the outermost axis first. */
#pragma once

#include "bindings/support/state.h"

/* Pushes the array's shape. Its metatable prints it, and marks it so that a launch can refuse it as
 * a dim3, whose axes are in the opposite order. */
void shape_push(lua_State *L, const Array *array);
bool shape_is_marked(lua_State *L, const State *state, int index);

/* Reads a length or a list of extents, or raises. If `elements` is not negative, one extent may be
 * -1, and becomes whatever gives the shape that many elements. */
void shape_check(lua_State *L, int index, int64_t elements, Shape *out);
