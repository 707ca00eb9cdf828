/* The box of an array. Its class is in array/, but error messages, encoding and decoding need the
 * struct too. */
#pragma once

#include "bindings/support/class.h"
#include "maths/lazy.h"

/* An array, or an "element": a view of one struct, whose Array has rank 0. */
typedef struct ArrayBox {
    Handle handle;
    Array array;
    /* A circular list of an array and the views that were made from it: see array/swaps.c. */
    struct ArrayBox *prev_relative, *next_relative;
    bool is_item;        /* a row or a struct, made by indexing */
    bool is_overwritten; /* the item has been assigned to since this view of it was made */
    int64_t storage[];   /* for array_keep */
} ArrayBox;

/* Returns the box of an array or an element, even a freed one, or else NULL. */
static inline ArrayBox *array_test_any(lua_State *L, const State *state, int index)
{
    ArrayBox *box = object_test(L, state, index, CLASS_ARRAY);
    return box ? box : object_test(L, state, index, CLASS_ELEMENT);
}

/* Gives a usable box its memory, if gpu.fuse has put off computing it (maths/lazy.h). Whoever finds
 * a box with object_test must call one of these before using that memory. The second raises. */
static inline bool array_box_compute(ArrayBox *box, Error *err)
{
    return !array_is_lazy(&box->array) || lazy_compute(&box->array, err);
}

void array_box_compute_checked(lua_State *L, ArrayBox *box);

/* Calls lazy_flush_streams, and raises if that fails. */
void flush_lazy_arrays(lua_State *L);

/* Raises unless the value is an array that has not been freed. It may have strides, or be lazy: if
 * so, it has a dtype, a shape and a device, but can otherwise serve only as a formula's operand. */
static inline const Array *array_check_lazy(lua_State *L, int index)
{
    return &((ArrayBox *)object_check(L, index, CLASS_ARRAY))->array;
}

/* Raises unless the value is an array that has not been freed. It may have strides. */
static inline const Array *array_check_strided(lua_State *L, int index)
{
    ArrayBox *box = object_check(L, index, CLASS_ARRAY);
    if (array_is_lazy(&box->array))
        array_box_compute_checked(L, box);
    return &box->array;
}

_Noreturn void raise_not_contiguous(lua_State *L, const Array *array);

/* Raises unless the value is a contiguous array that has not been freed. */
static inline const Array *array_check(lua_State *L, int index)
{
    const Array *array = array_check_strided(L, index);
    if (array->strides)
        raise_not_contiguous(L, array);
    return array;
}

/* Pushes an empty box, of CLASS_ARRAY or CLASS_ELEMENT, for an array with that array_storage_count.
 */
static inline ArrayBox *array_box_new(lua_State *L, ClassId class, int storage_count)
{
    size_t size = sizeof(ArrayBox) + (size_t)storage_count * sizeof(int64_t);
    return object_new(L, state_of(L), class, size, 0);
}

/* Copies `array` into an empty box, which takes its own references to the buffer and the dtype. */
static inline const Array *array_box_fill(lua_State *L, ArrayBox *box, ClassId class,
                                          const Array *array)
{
    box->array = array_keep(array, box->storage);
    handle_adopt(state_of(L), &box->handle, class);
    return &box->array;
}

/* Pushes the view as an element if it is one struct, and otherwise as an array. */
static inline const Array *array_push_view(lua_State *L, const Array *view)
{
    ClassId class = !view->rank && type_has_fields(view->dtype) ? CLASS_ELEMENT : CLASS_ARRAY;
    return array_box_fill(L, array_box_new(L, class, array_storage_count(view)), class, view);
}
