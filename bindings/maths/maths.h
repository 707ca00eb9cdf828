/* Helpers that the bindings of the array maths share. They raise a Lua error on failure. */
#pragma once

#include "bindings/array/array.h"
#include "maths/maths.h"

/* Returns the array at `index`, whose dtype must be a scalar. */
const Array *check_numeric(lua_State *L, int index);
/* Returns the writable array on top of the stack, which is the value of the option `out`. */
const Array *check_out(lua_State *L);
void check_same_device(lua_State *L, const Array *a, const Array *b);
/* Checks that the arrays have the same device and the same shape. */
void check_alike(lua_State *L, const Array *a, const Array *b);

/* The value at `index` must be a number or a boolean. */
ScriptNumber to_script_number(lua_State *L, int index);

/* Pushes a copy of the array, converted to `dtype` with saturation. */
const Array *array_push_converted(lua_State *L, const Array *array, const Type *dtype);

/* These reduce the formula over as many elements as the model has, and wait for the result.
 * push_reduced pushes that result and returns 1. */
Scalar run_reduce(lua_State *L, const Formula *formula, Reduction reduction, const Array *model);
int push_reduced(lua_State *L, const Formula *formula, Reduction reduction, const Array *model);
