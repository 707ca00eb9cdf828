/* Makes the Lua value for a new array. */
#include "bindings/array/array.h"
#include "bindings/support/collector.h"
#include "core/memory/allocation.h"
#include "core/memory/external_memory.h"
#include "core/memory/pointer_refs.h"

const Array *array_push_new(lua_State *L, const Type *dtype, const Shape *shape,
                            Placement placement)
{
    Array array = { .dtype = dtype, .rank = shape->rank, .extents = shape->extents };
    Error err;
    raise_unless(L, shape_count(shape, dtype, &array.count, &err), &err);
    ArrayBox *box = array_box_new(L, CLASS_ARRAY, shape->rank);
    RAISE_UNLESS_RETRIED(L, &err,
                         buffer_create(placement.device, placement.memory, array_bytes(&array),
                                       &array.buffer, &err));
    array_box_fill(L, box, CLASS_ARRAY, &array);
    buffer_release(array.buffer);
    raise_unless(L, pointer_layout_note(array.buffer, dtype, &err), &err);
    collector_pace(L, state_of(L));
    return &box->array;
}

const Array *array_push_like(lua_State *L, const Array *model, const Type *dtype)
{
    Shape shape = array_shape(model);
    return array_push_new(L, dtype, &shape, (Placement){ array_device(model), MEMORY_DEVICE });
}

const Array *array_push_borrowed(lua_State *L, Device *device, uint64_t pointer, const Type *dtype,
                                 const Shape *shape, ExternalOwner owner)
{
    Array array = { .dtype = dtype, .rank = shape->rank, .extents = shape->extents };
    Error err;
    raise_unless(L, shape_count(shape, dtype, &array.count, &err), &err);
    ArrayBox *box = array_box_new(L, CLASS_ARRAY, shape->rank);
    raise_unless(L,
                 external_memory_borrow(device, pointer, array_bytes(&array), dtype->align, owner,
                                        &array.buffer, &err),
                 &err);
    array_box_fill(L, box, CLASS_ARRAY, &array);
    buffer_release(array.buffer);
    return &box->array;
}
