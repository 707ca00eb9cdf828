/* Implements include/gpulua/dlpack.h. */
#include "gpulua/dlpack.h"

#include "bindings/array/array.h"
#include "bindings/capi/embed.h"
#include "core/devices/exported_ref.h"
#include "core/devices/lifetime.h"
#include "core/devices/specifier.h"
#include "core/memory/external_memory.h"
#include "formats/dlpack.h"

#include <inttypes.h>

typedef struct {
    ExportedRef ref; /* must be first, because the core frees this struct through it */
    DlpackTensor tensor;
    int64_t shape[ARRAY_MAX_RANK + 1], strides[ARRAY_MAX_RANK + 1];
} ExportedTensor;

static void delete_export(DlpackTensor *tensor)
{
    exported_ref_return(tensor->manager);
}

/* A vector's lanes become a last axis, since few consumers take DLPack's own lanes. DLPack counts
 * strides in elements, so this returns false for a stride that is not a whole number of them. */
static bool describe_axes(const Array *array, const Type *scalar, ExportedTensor *export)
{
    Strides strides;
    array_strides(array, &strides);
    for (int axis = 0; axis < array->rank; axis++) {
        export->shape[axis] = array->extents[axis];
        export->strides[axis] = strides.bytes[axis] / (int64_t)scalar->size;
        if (array->extents[axis] > 1 && strides.bytes[axis] % (int64_t)scalar->size)
            return false;
    }
    export->shape[array->rank] = (int64_t)array->dtype->count;
    export->strides[array->rank] = 1;
    return true;
}

static void describe(const Array *array, const Type *scalar, ExportedTensor *export)
{
    int rank = array->rank + (scalar != array->dtype);
    const Device *device = array_device(array);
    export->tensor = (DlpackTensor){
        .major = DLPACK_MAJOR,
        .manager = export,
        .deleter = delete_export,
        .flags = array_is_read_only(array) ? DLPACK_READ_ONLY : 0,
        .data = (void *)array_host_pointer(array),
        .device_type = device->backend->type == DEVICE_GPU ? DLPACK_CUDA : DLPACK_CPU,
        .device_index = device->index,
        .rank = rank,
        .code = (uint8_t)type_traits(scalar)->dlpack_code,
        .bits = (uint8_t)(8 * scalar->size),
        .lanes = 1,
        .shape = export->shape,
        .strides = export->strides,
    };
}

DlpackTensor *gpulua_to_dlpack(lua_State *L, int index)
{
    const Array *array = share_array(L, find_open_state(L), index);
    if (!array)
        return NULL;
    const Type *scalar = type_is_vector(array->dtype) ? array->dtype->element : array->dtype;
    if (!type_is_number(scalar) || type_traits(scalar)->dlpack_code == NO_CODE)
        return NULL;
    ExportedTensor *export = malloc(sizeof *export);
    if (!export || !describe_axes(array, scalar, export)) {
        free(export);
        return NULL;
    }
    exported_ref_init(&export->ref, array->buffer);
    describe(array, scalar, export);
    return &export->tensor;
}

static const Type *check_dtype(lua_State *L, const DlpackTensor *tensor)
{
    const Type *type;
    for (size_t i = 0; (type = type_builtin(i)); i++) {
        const Type *scalar = type_is_number(type) ? type : type->element;
        if (type_traits(scalar)->dlpack_code == tensor->code && 8 * scalar->size == tensor->bits &&
            type->size == scalar->size * tensor->lanes)
            return type;
    }
    raise_message(L, "the tensor has an unknown dtype: code %d, with %d bits and %d lanes",
                  tensor->code, tensor->bits, tensor->lanes);
}

static void check_shape(lua_State *L, const DlpackTensor *tensor, const Type *dtype, Shape *shape)
{
    if (tensor->rank < 0 || tensor->rank > ARRAY_MAX_RANK || (tensor->rank && !tensor->shape))
        raise_message(L, "the tensor has no shape, or a rank (%d) past the limit of %d",
                      tensor->rank, ARRAY_MAX_RANK);
    for (shape->rank = 0; shape->rank < tensor->rank; shape->rank++)
        shape->extents[shape->rank] = tensor->shape[shape->rank];
    Error err;
    raise_unless(L, shape_count(shape, dtype, &(size_t){ 0 }, &err), &err);
}

/* A stride does not matter for an axis of one element, or in an empty tensor. */
static void check_strides(lua_State *L, const DlpackTensor *tensor, View *view)
{
    int64_t reach = 0;
    for (int axis = 0; tensor->strides && view->array.count && axis < tensor->rank; axis++) {
        int64_t *stride = &view->strides.bytes[axis], extent = view->shape.extents[axis], length;
        if (extent > 1 &&
            (__builtin_mul_overflow(tensor->strides[axis], view->array.dtype->size, stride) ||
             __builtin_mul_overflow(*stride, *stride < 0 ? -extent : extent, &length) ||
             __builtin_add_overflow(reach, length, &reach)))
            raise_message(L,
                          "the tensor's stride of %" PRId64 " on axis %d reaches past 2^63 bytes",
                          tensor->strides[axis], axis + 1);
    }
}

/* Returns true unless each axis steps over the whole of those with shorter strides. */
static bool may_repeat_elements(const Array *array)
{
    View view;
    view_start(&view, array);
    axes_sort(&view.shape, &view.strides, 1);
    int64_t reach = (int64_t)array->dtype->size;
    for (int axis = array->rank - 1; array->strides && axis >= 0; axis--) {
        int64_t stride = llabs(view.strides.bytes[axis]), steps = view.shape.extents[axis] - 1;
        if (steps && stride < reach)
            return true;
        reach += steps * stride;
    }
    return false;
}

/* Describes the tensor as an array with no buffer yet. Returns the size that the buffer needs. */
static size_t check_layout(lua_State *L, const DlpackTensor *tensor, View *view)
{
    const Type *dtype = check_dtype(L, tensor);
    Shape shape;
    check_shape(L, tensor, dtype, &shape);
    view_start(view, &(Array){ .dtype = dtype, .rank = shape.rank, .extents = shape.extents });
    view_finish(view);
    check_strides(L, tensor, view);
    Span footprint = array_footprint(view_finish(view));
    view->array.offset -= footprint.offset; /* a reversed axis reaches below the first element */
    view->array.is_expanded = may_repeat_elements(&view->array);
    return footprint.size;
}

static Device *check_device(lua_State *L, const DlpackTensor *tensor)
{
    int type = tensor->device_type;
    if (type != DLPACK_CPU && type != DLPACK_CUDA && type != DLPACK_CUDA_HOST &&
        type != DLPACK_CUDA_MANAGED)
        raise_message(L, "the tensor is on another kind of device (DLPack's type %d)", type);
    Runtime *runtime = check_runtime(L);
    Device *device;
    Error err;
    /* Every GPU can reach pinned and managed memory, and DLPack gives those the index 0. */
    if (type == DLPACK_CUDA_HOST || type == DLPACK_CUDA_MANAGED) {
        raise_unless(L, runtime_current_device(runtime, &device, &err), &err);
        if (device->backend->type == DEVICE_GPU)
            return device;
    }
    DeviceIndex wanted = { type == DLPACK_CPU ? PLATFORM_CPU : PLATFORM_CUDA,
                           type == DLPACK_CPU ? 0 : (uint32_t)tensor->device_index };
    Specifier specifier = { .kind = SPECIFIER_INDICES,
                            .platform = PLATFORM_ANY,
                            .indices = { &wanted, 1, 1 } };
    raise_unless(L, specifier_first(runtime, &specifier, &device, &err), &err);
    return device;
}

static void delete_import(void *user)
{
    DlpackTensor *tensor = user;
    if (tensor->deleter)
        tensor->deleter(tensor);
}

static int l_push_dlpack(lua_State *L)
{
    DlpackTensor *tensor = lua_touserdata(L, 1);
    if (!tensor || tensor->major != DLPACK_MAJOR)
        raise_message(L, "the tensor is null, or not of DLPack 1.x");
    View view;
    size_t size = check_layout(L, tensor, &view);
    Array *array = &view.array;
    uint64_t pointer =
        tensor->data ? (uintptr_t)tensor->data + tensor->byte_offset - array->offset : 0;
    Device *device = check_device(L, tensor);
    ArrayBox *box = array_box_new(L, CLASS_ARRAY, array_storage_count(array));
    Error err;
    raise_unless(L,
                 external_memory_borrow(device, pointer, size, array->dtype->align,
                                        (ExternalOwner){ delete_import, tensor }, &array->buffer,
                                        &err),
                 &err);
    array->buffer->is_read_only = tensor->flags & DLPACK_READ_ONLY;
    array_box_fill(L, box, CLASS_ARRAY, array);
    buffer_release(array->buffer);
    return 1;
}

int gpulua_push_dlpack(lua_State *L, DlpackTensor *tensor)
{
    return call_binding(L, l_push_dlpack, tensor, 0);
}
