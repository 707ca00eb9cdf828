#include "core/memory/strides.h"

#include <stdlib.h>
#include <string.h>

static void row_major_strides(int rank, const int64_t *extents, size_t element_size, Strides *out)
{
    int64_t stride = (int64_t)element_size;
    for (int axis = rank - 1; axis >= 0; axis--) {
        out->bytes[axis] = stride;
        stride *= MAX(extents[axis], 1);
    }
}

void array_strides(const Array *array, Strides *out)
{
    if (array->strides)
        memcpy(out->bytes, array->strides, (size_t)array->rank * sizeof(int64_t));
    else
        row_major_strides(array->rank, array->extents, array->dtype->size, out);
}

const int64_t *strides_unless_contiguous(const Array *array, const int64_t *strides)
{
    int64_t expected = (int64_t)array->dtype->size;
    for (int axis = array->rank - 1; array->count && axis >= 0; axis--) {
        if (array->extents[axis] != 1 && strides[axis] != expected)
            return strides;
        expected *= array->extents[axis];
    }
    return NULL;
}

bool shape_broadcast(Shape *shape, const Array *array)
{
    Shape wider = { .rank = MAX(shape->rank, array->rank) };
    for (int back = 1; back <= wider.rank; back++) {
        int64_t ours = back <= shape->rank ? shape->extents[shape->rank - back] : 1;
        int64_t theirs = back <= array->rank ? array->extents[array->rank - back] : 1;
        if (ours != theirs && ours != 1 && theirs != 1)
            return false;
        wider.extents[wider.rank - back] = ours == 1 ? theirs : ours;
    }
    *shape = wider;
    return true;
}

bool array_broadcasts_to(const Array *array, const Shape *shape)
{
    int added = shape->rank - array->rank;
    if (added < 0)
        return false;
    for (int axis = 0; axis < array->rank; axis++)
        if (array->extents[axis] != 1 && array->extents[axis] != shape->extents[added + axis])
            return false;
    return true;
}

void array_broadcast_strides(const Array *array, const Shape *shape, Strides *out)
{
    Strides own;
    array_strides(array, &own);
    int added = shape->rank - array->rank;
    for (int axis = 0; axis < shape->rank; axis++) {
        bool is_repeated = axis < added || array->extents[axis - added] != shape->extents[axis];
        out->bytes[axis] = is_repeated ? 0 : own.bytes[axis - added];
    }
}

static bool can_join(const Strides *strides, size_t count, int outer, int inner, int64_t extent)
{
    for (size_t i = 0; i < count; i++)
        if (strides[i].bytes[outer] != strides[i].bytes[inner] * extent)
            return false;
    return true;
}

void axes_merge(Shape *shape, Strides *strides, size_t count)
{
    int kept = 0;
    for (int axis = 0; axis < shape->rank; axis++) {
        int64_t extent = shape->extents[axis];
        if (extent == 1)
            continue;
        if (kept && can_join(strides, count, kept - 1, axis, extent))
            shape->extents[kept - 1] *= extent;
        else
            shape->extents[kept++] = extent;
        for (size_t i = 0; i < count; i++)
            strides[i].bytes[kept - 1] = strides[i].bytes[axis];
    }
    shape->rank = kept;
}

static void swap_with_previous(int64_t *values, int at)
{
    int64_t value = values[at];
    values[at] = values[at - 1];
    values[at - 1] = value;
}

void axes_sort(Shape *shape, Strides *strides, size_t count)
{
    const int64_t *keys = strides[0].bytes;
    for (int axis = 1; axis < shape->rank; axis++)
        for (int at = axis; at && llabs(keys[at - 1]) < llabs(keys[at]); at--) {
            swap_with_previous(shape->extents, at);
            for (size_t i = 0; i < count; i++)
                swap_with_previous(strides[i].bytes, at);
        }
}

int64_t array_element_offset(const Array *array, size_t index)
{
    if (!array->strides)
        return (int64_t)(index * array->dtype->size);
    int64_t offset = 0, rest = (int64_t)index;
    for (int axis = array->rank - 1; axis >= 0; axis--) {
        offset += rest % array->extents[axis] * array->strides[axis];
        rest /= array->extents[axis];
    }
    return offset;
}

Span array_footprint(const Array *array)
{
    if (!array->strides)
        return array_span(array);
    Span span = { array->buffer, array->offset, array->dtype->size };
    for (int axis = 0; axis < array->rank; axis++) {
        size_t reach = (size_t)((array->extents[axis] - 1) * llabs(array->strides[axis]));
        span.size += reach;
        if (array->strides[axis] < 0)
            span.offset -= reach;
    }
    return span;
}

bool array_contains(const Array *array, size_t offset)
{
    Span span = array_footprint(array);
    size_t rest = offset - span.offset;
    if (!array->strides || rest >= span.size)
        return rest < span.size;
    View view;
    view_start(&view, array);
    axes_sort(&view.shape, &view.strides, 1);
    for (int axis = 0; axis < array->rank; axis++) {
        size_t stride = (size_t)llabs(view.strides.bytes[axis]);
        if (stride)
            rest -= MIN(rest / stride, (size_t)view.shape.extents[axis] - 1) * stride;
    }
    return rest < array->dtype->size;
}

static int64_t greatest_common_divisor(int64_t a, int64_t b)
{
    while (b) {
        int64_t rest = a % b;
        a = b;
        b = rest;
    }
    return a;
}

/* Returns the greatest number that divides `period` and every stride that the array uses. */
static int64_t common_period(const Array *array, int64_t period)
{
    Strides strides;
    array_strides(array, &strides);
    for (int axis = 0; axis < array->rank; axis++)
        if (array->extents[axis] > 1)
            period = greatest_common_divisor(period, llabs(strides.bytes[axis]));
    return period;
}

/* Compares addresses, not buffers, since a host can lend the same memory twice. */
bool arrays_may_overlap(const Array *a, const Array *b)
{
    if (!a->count || !b->count || array_device(a) != array_device(b))
        return false;
    Span first = array_footprint(a), second = array_footprint(b);
    uint64_t a_start = array_host_pointer(a) - (a->offset - first.offset);
    uint64_t b_start = array_host_pointer(b) - (b->offset - second.offset);
    if (a_start >= b_start + second.size || b_start >= a_start + first.size)
        return false;
    /* Two fields of a struct, or two columns of a matrix, interleave without touching. */
    int64_t period = a->strides && b->strides ? common_period(a, common_period(b, 0)) : 0;
    if (!period)
        return true;
    int64_t gap = ((int64_t)(b_start - a_start) % period + period) % period;
    return gap < (int64_t)a->dtype->size || period - gap < (int64_t)b->dtype->size;
}

bool arrays_coincide(const Array *a, const Array *b)
{
    if (array_device(a) != array_device(b) || array_host_pointer(a) != array_host_pointer(b) ||
        a->dtype->size != b->dtype->size || !array_has_shape(a, b->rank, b->extents))
        return false;
    if (!a->strides || !b->strides)
        return a->strides == b->strides;
    for (int axis = 0; axis < a->rank; axis++)
        if (a->extents[axis] > 1 && a->strides[axis] != b->strides[axis])
            return false;
    return true;
}

void view_start(View *view, const Array *array)
{
    view->array = *array;
    view->shape.rank = array->rank;
    for (int axis = 0; axis < array->rank; axis++)
        view->shape.extents[axis] = array->extents[axis];
    array_strides(array, &view->strides);
}

const Array *view_finish(View *view)
{
    Array *array = &view->array;
    array->rank = view->shape.rank;
    array->extents = view->shape.extents;
    array->count = 1;
    for (int axis = 0; axis < array->rank; axis++)
        array->count *= (size_t)array->extents[axis];
    array->strides = strides_unless_contiguous(array, view->strides.bytes);
    return array;
}

const Array *view_broadcast(View *view, const Array *array, const Shape *shape)
{
    view->array = *array;
    view->shape = *shape;
    array_broadcast_strides(array, shape, &view->strides);
    return view_finish(view);
}

/* Once merged, each old axis is a run of evenly spaced elements, and no two runs continue each
 * other. So the new axes must divide the runs, and none may span two. */
static bool divide_runs(const Array *array, const Shape *shape, Strides *out)
{
    Shape runs = array_shape(array);
    Strides steps;
    array_strides(array, &steps);
    axes_merge(&runs, &steps, 1);
    int run = runs.rank - 1;
    for (int axis = shape->rank - 1; axis >= 0; axis--) {
        if (runs.extents[run] == 1 && run)
            run--;
        if (runs.extents[run] % shape->extents[axis])
            return false;
        out->bytes[axis] = steps.bytes[run];
        steps.bytes[run] *= shape->extents[axis];
        runs.extents[run] /= shape->extents[axis];
    }
    return true;
}

const Array *view_reshape(View *view, const Array *array, const Shape *shape)
{
    view->array = *array;
    view->shape = *shape;
    if (!array->strides)
        row_major_strides(shape->rank, shape->extents, array->dtype->size, &view->strides);
    else if (!divide_runs(array, shape, &view->strides))
        return NULL;
    return view_finish(view);
}
