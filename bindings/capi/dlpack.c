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

/* A vector's lanes become a last axis, since few consumers take DLPack's own lanes. */
static void describe(const Array *array, const Type *scalar, ExportedTensor *export)
{
    int rank = array->rank + (scalar != array->dtype);
    for (int64_t axis = rank - 1, stride = 1; axis >= 0; stride *= export->shape[axis], axis--) {
        export->shape[axis] =
            axis < array->rank ? array->extents[axis] : (int64_t)array->dtype->count;
        export->strides[axis] = stride;
    }
    const Device *device = array_device(array);
    export->tensor = (DlpackTensor){
        .major = DLPACK_MAJOR,
        .manager = export,
        .deleter = delete_export,
        .flags = array->buffer->is_read_only ? DLPACK_READ_ONLY : 0,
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
    if (!gpulua_to_array(L, index, &(gpulua_array){ 0 }))
        return NULL;
    const Array *array = &((const ArrayBox *)lua_touserdata(L, index))->array;
    const Type *scalar = type_is_vector(array->dtype) ? array->dtype->element : array->dtype;
    if (!type_is_number(scalar) || type_traits(scalar)->dlpack_code == NO_CODE)
        return NULL;
    ExportedTensor *export = malloc(sizeof *export);
    if (!export)
        return NULL;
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

/* Raises unless the tensor is contiguous. Strides do not matter for an axis of one element, or in
 * an empty tensor. */
static void check_shape(lua_State *L, const DlpackTensor *tensor, const Type *dtype, Shape *shape)
{
    if (tensor->rank < 0 || tensor->rank > ARRAY_MAX_RANK || (tensor->rank && !tensor->shape))
        raise_message(L, "the tensor has no shape, or a rank (%d) past the limit of %d",
                      tensor->rank, ARRAY_MAX_RANK);
    for (shape->rank = 0; shape->rank < tensor->rank; shape->rank++)
        shape->extents[shape->rank] = tensor->shape[shape->rank];
    size_t count;
    Error err;
    raise_unless(L, shape_count(shape, dtype, &count, &err), &err);
    for (int64_t axis = shape->rank - 1, stride = 1; count && tensor->strides && axis >= 0;
         stride *= shape->extents[axis], axis--)
        if (shape->extents[axis] > 1 && tensor->strides[axis] != stride)
            raise_message(L,
                          "the tensor is not contiguous: axis %" PRId64 " has a stride of %" PRId64
                          ", not %" PRId64,
                          axis + 1, tensor->strides[axis], stride);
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
    const Type *dtype = check_dtype(L, tensor);
    Shape shape;
    check_shape(L, tensor, dtype, &shape);
    uint64_t pointer = tensor->data ? (uintptr_t)tensor->data + tensor->byte_offset : 0;
    const Array *array = array_push_borrowed(L, check_device(L, tensor), pointer, dtype, &shape,
                                             (ExternalOwner){ delete_import, tensor });
    array->buffer->is_read_only = tensor->flags & DLPACK_READ_ONLY;
    return 1;
}

int gpulua_push_dlpack(lua_State *L, DlpackTensor *tensor)
{
    return call_binding(L, l_push_dlpack, tensor, 0);
}
