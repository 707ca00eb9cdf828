/* Helpers that the bindings of the array maths share. They raise a Lua error on failure. */
#pragma once

#include "bindings/array/array.h"
#include "maths/maths.h"

/* These return the array at `index`, whose dtype must be a scalar or complex. It may have strides.
 * What the second returns may be lazy, and so can serve only as a formula's operand. */
const Array *check_numbers(lua_State *L, int index);
const Array *check_lazy_numbers(lua_State *L, int index);
/* Returns the writable array on top of the stack, which is the value of the option `out`. It may
 * have strides. */
const Array *check_out(lua_State *L);
void check_same_device(lua_State *L, const Array *a, const Array *b);

/* The shape and the device of an element-wise result. Set model.buffer to NULL, and then add each
 * operand. The model then has the shape; its buffer says only that there is an operand. */
typedef struct {
    Array model;
    Device *device;
    Shape shape; /* holds the model's extents, unless they are an operand's */
} Broadcast;

/* Raises if the array is on another device, or does not broadcast with those before it. */
void broadcast_add(lua_State *L, Broadcast *broadcast, const Array *array);

/* Returns false unless the value is a number, a boolean or a complex number. */
bool to_script_number(lua_State *L, int index, ScriptNumber *out);

/* Pushes a new array that has the formula's values. Within gpu.fuse it may be lazy. */
void push_elementwise(lua_State *L, const Maths *maths, const Formula *formula, MapMode mode,
                      const Broadcast *result, const Type *dtype);

/* Pushes a contiguous copy of the array, converted to `dtype` with saturation. */
const Array *array_push_converted(lua_State *L, const Array *array, const Type *dtype);

/* reductions.c */

/* Reduces the formula over all the elements of the shape, and waits for the result. */
Scalar run_reduce(lua_State *L, const Formula *formula, Reduction reduction,
                  const Broadcast *shape);

#define ALL_AXES (-1)

typedef struct {
    Reduction reduction;
    int axis;          /* from 0, or ALL_AXES */
    bool keeps_axes;   /* the reduced axes stay, with a length of 1 */
    const Type *terms; /* the dtype of the formula's values */
    const Folding
        *folding; /* NULL unless the operands' axes are in another order than the shape's */
} ReduceRequest;

/* Pushes an array, or a Lua value if no axis is left. */
void push_reduced(lua_State *L, const Formula *formula, const Broadcast *shape,
                  ReduceRequest request);
