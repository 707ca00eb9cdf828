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

/* contents.c. The array may have strides. The stores take the Lua value at `index`, and change
 * nothing if it is invalid. With dtype_is_default, they refuse an integer that the dtype would
 * round. */

/* Stores nested lists of the array's shape. */
void array_store_nested(lua_State *L, const Array *array, int index, bool dtype_is_default);
/* These two store one element, which has rank 0, or one of its fields. The caller has checked that
 * it is writable, as it has for array_store_where. */
void array_store_element(lua_State *L, const Array *element, int index);
void array_store_field(lua_State *L, const Array *element, const Field *field, int index);
/* Stores one value in every element. */
void array_store_everywhere(lua_State *L, const Array *array, int index, bool dtype_is_default);
/* Stores one value wherever the mask, which broadcasts to the array's shape, is true. */
void array_store_where(lua_State *L, const Array *array, const Array *mask, int index);
void array_store_bytes(lua_State *L, const Array *array, Bytes bytes);
/* Stores an array, a table or a string. */
void array_store_any(lua_State *L, const Array *array, int index);
/* Pushes the contents as nested tables, or as one value if the rank is 0. */
void array_push_plain(lua_State *L, const Array *array);
void array_push_field(lua_State *L, const Array *element, const Field *field);
void array_push_bytes(lua_State *L, const Array *array);

/* assign.c. Any array may have strides, and a source may overlap its target or be on another
 * device. */

_Noreturn void raise_read_only(lua_State *L, const Array *array);

static inline void array_check_writable(lua_State *L, const Array *array)
{
    if (array_is_read_only(array))
        raise_read_only(L, array);
}

/* Checks that `to` is writable, and has the dtype of `from`. */
void array_check_copyable(lua_State *L, const Array *to, const Array *from);
/* The shapes must be the same, unless one of the two is a flat array of the other's size. */
void array_copy_checked(lua_State *L, const Array *to, const Array *from);
/* Broadcasts `from`. If the mask is not NULL, it broadcasts to the shape of `to` too, and only the
 * elements where it is true change. */
void array_assign(lua_State *L, const Array *to, const Array *from, const Array *mask);
/* Returns the array at `index`, to be copied or assigned to `to` with no mask. It stays lazy if it
 * can be computed straight into `to`. */
const Array *array_check_source(lua_State *L, const Array *to, int index);
/* Returns what array_check_source does, or pushes an array for `to` from nested lists. Returns NULL
 * for anything else, which can only be the value of one element. */
const Array *array_check_assigned(lua_State *L, const Array *to, int index);
/* Drops leading axes of length 1 until `rank` axes are left, as NumPy does to an assigned value. */
Array array_without_leading_ones(const Array *array, int rank);
/* Pushes a contiguous copy, in device memory. */
const Array *array_push_copy(lua_State *L, const Array *array);
/* If a pack is being baked, gives it what array_push_copy would need for any view of the array. */
void array_bake_copy(lua_State *L, const Array *array);
/* For code that only reads: returns the array at `index`, after replacing it there with a
 * contiguous copy if it has strides. */
const Array *array_check_contiguous_copy(lua_State *L, int index);
/* Frees an array that the script has never seen, and removes it from the stack. */
void array_free_temporary(lua_State *L, int index);

/* select.c */

/* Keeps the positions from `first` to `last` on a 0-based axis. They are 1-based, or count from the
 * end if negative, and the step is not 0. Returns false if they are out of range. */
bool view_narrow(View *view, int axis, int64_t first, int64_t last, int64_t step);
/* Makes the view that the table at `index` selects. Returns false if that table has only integers,
 * so that the view is a row or an element. */
bool view_select(lua_State *L, const Array *array, int index, View *view);
/* Checks that the mask is a bool array on the array's device, with the shape of its leading axes.
 */
void array_check_mask(lua_State *L, const Array *array, const Array *mask);

/* views.c */

/* Reads an axis of the array, which is 1-based or counts from the end, and returns it 0-based. */
int check_axis_of(lua_State *L, int index, const Array *array);
/* Pushes a view of argument 1 as an array, and returns 1. */
int array_return_view(lua_State *L, const Array *view);

/* swaps.c. The array is argument 1. */

/* Records that the value on top of the stack is a new view of the array. */
void swaps_note_view(lua_State *L, bool is_item);
/* For __newindex, before it stores argument 3 in `target`, a row or struct of the array. Raises if
 * that could spoil a swap. If it returns true, call swaps_note_overwritten after the store. */
bool swaps_prepare_assignment(lua_State *L, const Array *target);
void swaps_note_overwritten(lua_State *L, const Array *target);
/* For __len: raises if the caller is table.insert or table.remove. */
void swaps_check_table_function(lua_State *L, const Array *array);
/* The Class.release of arrays and elements. */
void array_release(void *box);

/* index.c. The field's name is argument 2. */
_Noreturn void raise_no_field(lua_State *L, const Type *type);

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
