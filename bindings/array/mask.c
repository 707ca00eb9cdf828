#include "bindings/array/mask.h"

#include "bindings/support/collector.h"

Marks mask_push_marks(lua_State *L, const Array *mask)
{
    Device *device = array_device(mask);
    Shape shape = { 1, { (int64_t)marks_size(mask->count) } };
    const Array *storage =
        array_push_new(L, type_scalar(TYPE_UINT8), &shape, (Placement){ device, MEMORY_DEVICE });
    Maths maths = check_maths(L, device);
    Marks marks;
    Error err;
    RAISE_UNLESS_RETRIED(L, &err, maths_mark(&maths, mask, storage->buffer, &marks, &err));
    return marks;
}

/* Checks the mask, pushes its marks, and gives the shape of what it selects. */
static Marks push_selection(lua_State *L, const Array *array, const Array *mask, Shape *shape)
{
    array_check_mask(L, array, mask);
    Marks marks = mask_push_marks(L, mask);
    *shape = (Shape){ 1, { (int64_t)marks.count } };
    for (int axis = mask->rank; axis < array->rank; axis++)
        shape->extents[shape->rank++] = array->extents[axis];
    return marks;
}

static void copy_marked(lua_State *L, const Array *array, const Marks *marks,
                        CopyDirection direction, const Array *list)
{
    Maths maths = check_maths(L, array_device(array));
    Error err;
    RAISE_UNLESS_RETRIED(L, &err, maths_copy_marked(&maths, array, marks, direction, list, &err));
}

const Array *array_push_selected(lua_State *L, const Array *array, const Array *mask)
{
    Shape shape;
    Marks marks = push_selection(L, array, mask, &shape);
    const Array *selected =
        array_push_new(L, array->dtype, &shape, (Placement){ array_device(array), MEMORY_DEVICE });
    copy_marked(L, array, &marks, COPY_TO_LIST, selected);
    array_free_temporary(L, -2);
    return selected;
}

void array_store_selected(lua_State *L, const Array *array, const Array *mask, const Array *values)
{
    array_check_copyable(L, array, values);
    Shape shape;
    Marks marks = push_selection(L, array, mask, &shape);
    Array source = array_without_leading_ones(values, shape.rank);
    if (!array_broadcasts_to(&source, &shape))
        raise_message(
            L, "cannot assign %s to the %s that the mask selects: the shapes do not broadcast",
            array_describe(values).text, shape_describe(shape.rank, shape.extents).text);
    Device *device = array_device(array);
    bool needs_copy = source.strides || !array_has_shape(&source, shape.rank, shape.extents) ||
                      array_device(values) != device || arrays_may_overlap(array, values);
    if (needs_copy) {
        values = array_push_new(L, array->dtype, &shape, (Placement){ device, MEMORY_DEVICE });
        array_assign(L, values, &source, NULL);
    }
    copy_marked(L, array, &marks, COPY_TO_ARRAY, values);
    if (needs_copy)
        array_free_temporary(L, -1);
    array_free_temporary(L, -1);
}
