#include "bindings/values/mdspan.h"

#include "types/number.h"

#include <inttypes.h>
#include <stdio.h>

#define REFUSE(reason, ...) (snprintf((reason)->text, sizeof(reason)->text, __VA_ARGS__), false)

/* The integers of an mdspan, in the order of its fields. */
typedef struct {
    int count;
    int64_t items[2 * ARRAY_MAX_RANK];
} Integers;

/* Gives the strides in elements. An axis with one item or none has no stride of its own, so it gets
 * the one that it would have in a contiguous array. */
static bool find_strides(const Array *array, int64_t *strides, Description *reason)
{
    int64_t size = (int64_t)array->dtype->size, dense = 1;
    for (int axis = array->rank; axis--;) {
        bool has_own = array->strides && array->extents[axis] > 1;
        if (has_own && array->strides[axis] % size)
            return REFUSE(reason, "whose strides are not whole elements; pass a:clone()");
        strides[axis] = has_own ? array->strides[axis] / size : dense;
        dense *= array->count ? array->extents[axis] : 1;
    }
    return true;
}

static bool is_column_major(const Array *array, const int64_t *strides)
{
    int64_t dense = 1;
    for (int axis = 0; array->count && axis < array->rank; dense *= array->extents[axis++])
        if (array->extents[axis] > 1 && strides[axis] != dense)
            return false;
    return true;
}

static bool check_layout(const Type *mdspan, const Array *array, const int64_t *strides,
                         Description *reason)
{
    if (mdspan->layout == LAYOUT_RIGHT && array->strides)
        return REFUSE(reason, "which is not contiguous; pass a:clone(), or use layout_stride");
    if (mdspan->layout == LAYOUT_LEFT && !is_column_major(array, strides))
        return REFUSE(reason, "which is not column-major, as layout_left needs; pass a view with "
                              "its axes reversed by a:permute, or use layout_stride");
    return true;
}

/* The kernel computes each element's offset in the index type. Only with 64 bits does an unsigned
 * offset wrap around to a place before the first element. */
static bool check_index_type(const Type *index, const Array *array, const int64_t *strides,
                             Description *reason)
{
    if (index->size == sizeof(int64_t))
        return true;
    int64_t reach = 1, longest = 0;
    for (int axis = 0; axis < array->rank; axis++) {
        if (strides[axis] < 0 && !type_is_signed(index))
            return REFUSE(reason, "which runs backwards, and so needs a signed index type");
        reach += array->count ? (array->extents[axis] - 1) * llabs(strides[axis]) : 0;
        longest = MAX(longest, array->extents[axis]);
    }
    return !(MAX(reach, longest) >> type_traits(index)->precision) ||
           REFUSE(reason, "which is too large for the index type %s", type_c_name(index));
}

/* An mdspan with no axes takes an array of one element. */
static bool list_integers(const Type *mdspan, const Array *array, Integers *out,
                          Description *reason)
{
    out->count = 0;
    if (!mdspan->count)
        return array->count == 1 || REFUSE(reason, "which is not a single element");
    if ((size_t)array->rank != mdspan->count)
        return REFUSE(reason, "whose rank is %d, not %zu", array->rank, mdspan->count);
    for (int axis = 0; axis < array->rank; axis++) {
        uint64_t fixed = mdspan->static_extents[axis];
        if (fixed == DYNAMIC_EXTENT)
            out->items[out->count++] = array->extents[axis];
        else if (fixed != (uint64_t)array->extents[axis])
            return REFUSE(reason, "whose axis %d has the extent %" PRId64 ", not %" PRIu64,
                          axis + 1, array->extents[axis], fixed);
    }
    int64_t *strides = out->items + out->count;
    out->count += mdspan->layout == LAYOUT_STRIDE ? array->rank : 0;
    return find_strides(array, strides, reason) && check_layout(mdspan, array, strides, reason) &&
           (!out->count || check_index_type(mdspan->fields[1].type, array, strides, reason));
}

bool mdspan_store_shape(const Type *mdspan, const Array *array, unsigned char *bytes,
                        Description *reason)
{
    Integers integers;
    if (!list_integers(mdspan, array, &integers, reason))
        return false;
    for (int i = 0; i < integers.count; i++) {
        const Field *field = &mdspan->fields[1 + i];
        integer_store(field->type, bytes + field->offset, (uint64_t)integers.items[i]);
    }
    return true;
}

bool mdspan_has_shape(const Type *mdspan, const Array *array, const unsigned char *bytes)
{
    Integers integers;
    Description ignored;
    if (!list_integers(mdspan, array, &integers, &ignored))
        return false;
    for (int i = 0; i < integers.count; i++) {
        const Field *field = &mdspan->fields[1 + i];
        if (integer_load(field->type, bytes + field->offset) != integers.items[i])
            return false;
    }
    return true;
}
