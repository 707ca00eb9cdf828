/* The array class, and what other bindings need to make and fill arrays. These functions raise a
 * Lua error on failure. An Array that one returns belongs to the value that it pushed. */
#pragma once

#include "bindings/support/array_box.h"
#include "bindings/support/raise.h"
#include "core/memory/strides.h"

typedef struct {
    Device *device;
    MemoryKind memory;
} Placement;

/* allocate.c */

/* Pushes a new array, whose contents are undefined. */
const Array *array_push_new(lua_State *L, const Type *dtype, const Shape *shape,
                            Placement placement);
/* Pushes an uninitialised array in device memory, with the model's device and shape. */
const Array *array_push_like(lua_State *L, const Array *model, const Type *dtype);
/* Pushes an array over the memory at `pointer`, with no copy. On success the array will call the
 * owner's release function; if this raises, releasing is still the caller's job. */
const Array *array_push_borrowed(lua_State *L, Device *device, uint64_t pointer, const Type *dtype,
                                 const Shape *shape, ExternalOwner owner);

/* create.c */

/* Reads `device` and `memory` from the table of options at that index. */
Placement check_placement(lua_State *L, int options);
/* Reads the last arguments, [dtype] [, options], and leaves the options at index + 1. */
const Type *check_dtype_then_options(lua_State *L, int index, const char *usage);

/* contents.c. The stores take the Lua value at `index`, and change nothing if it is invalid. With
 * dtype_is_default, they refuse an integer that the dtype would round. */

/* Stores nested lists of the array's shape. */
void array_store_nested(lua_State *L, const Array *array, int index, bool dtype_is_default);
void array_store_field(lua_State *L, const Array *element, const Field *field, int index);
/* Stores one value in every element. */
void array_store_everywhere(lua_State *L, const Array *array, int index, bool dtype_is_default);
void array_store_bytes(lua_State *L, const Array *array, Bytes bytes);
/* Stores an array, a table or a string. */
void array_store_any(lua_State *L, const Array *array, int index);
void array_copy_checked(lua_State *L, const Array *to, const Array *from);
/* Pushes the contents as nested tables, or as one value if the rank is 0. */
void array_push_plain(lua_State *L, const Array *array);
void array_push_field(lua_State *L, const Array *element, const Field *field);
void array_push_bytes(lua_State *L, const Array *array);

/* views.c. The array is argument 1. */

/* Records that the value on top of the stack is a new view of the array. */
void views_note_new(lua_State *L, bool is_item);
/* For __newindex, before it stores argument 3 in `target`, a row or struct of the array. Raises if
 * that could spoil a swap. If it returns true, call views_note_overwritten after the store. */
bool views_prepare_assignment(lua_State *L, Span target);
void views_note_overwritten(lua_State *L, Span target);
/* For __len: raises if the caller is table.insert or table.remove. */
void views_check_table_function(lua_State *L, const Array *array);
/* The Class.release of arrays and elements. */
void array_release(void *box);

/* index.c: bindings of the array class. The element class shares the last two. */
int l_array_pairs(lua_State *L);
int l_array_index(lua_State *L);
int l_array_newindex(lua_State *L);
int l_array_length(lua_State *L);
int l_array_table(lua_State *L);
int l_array_tostring(lua_State *L);

/* contents.c. check_maths returns what a maths call needs to run on the current stream and in
 * the current batch, and run_map calls maths_map with that. */
Maths check_maths(lua_State *L, Device *device);
void run_map(lua_State *L, const Formula *formula, MapMode mode, const Array *out);
