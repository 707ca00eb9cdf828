/* The rules are those that cuda.h lists for cuTensorMapEncodeTiled. */
#include "core/graphics/tensor_map.h"

#include <inttypes.h>

enum { ALIGNMENT = 16, LARGEST_BOX_EXTENT = 256 };
#define LARGEST_EXTENT (1LL << 32)
#define STRIDE_LIMIT (1ULL << 40)

static bool check_array(const Array *array, Error *err)
{
    if (!type_is_scalar(array->dtype))
        return FAIL(err, ERROR_INVALID, "its elements must be numbers; a:view(dtype) gives those");
    if (array->is_expanded)
        return FAIL(err, ERROR_INVALID, "it is an expanded view; a:clone() makes a plain copy");
    if (array->rank < 1 || array->rank > TENSOR_MAX_RANK)
        return FAIL(err, ERROR_INVALID, "it must have 1 to %d dimensions, not %d", TENSOR_MAX_RANK,
                    array->rank);
    for (int axis = 0; axis < array->rank; axis++)
        if (array->extents[axis] < 1 || array->extents[axis] > LARGEST_EXTENT)
            return FAIL(err, ERROR_INVALID, "each axis must have 1 to 2^32 elements");
    return array_address(array) % ALIGNMENT == 0 ||
           FAIL(err, ERROR_INVALID,
                "its address must be aligned to %d bytes, and this view starts %" PRIu64
                " bytes past that",
                ALIGNMENT, array_address(array) % ALIGNMENT);
}

static bool check_box(const Array *array, const Shape *box, uint32_t swizzle, Error *err)
{
    if (box->rank != array->rank)
        return FAIL(err, ERROR_INVALID, "the box needs an extent for each of its %d axes, not %d",
                    array->rank, box->rank);
    for (int axis = 0; axis < box->rank; axis++)
        if (box->extents[axis] < 1 || box->extents[axis] > LARGEST_BOX_EXTENT)
            return FAIL(err, ERROR_INVALID, "each extent of the box must be 1 to %d, not %" PRId64,
                        LARGEST_BOX_EXTENT, box->extents[axis]);
    size_t row = (size_t)box->extents[box->rank - 1] * array->dtype->size;
    if (row % ALIGNMENT)
        return FAIL(err, ERROR_INVALID,
                    "the box's last axis must span a multiple of %d bytes, not %zu", ALIGNMENT,
                    row);
    return !swizzle || row <= swizzle ||
           FAIL(err, ERROR_INVALID,
                "the box's last axis spans %zu bytes, past the swizzle's span of %u", row, swizzle);
}

static bool lay_out(const Array *array, const Shape *box, TensorLayout *layout, Error *err)
{
    uint64_t stride = array->dtype->size;
    for (int i = 0; i < array->rank; i++) {
        int axis = array->rank - 1 - i;
        if (array->strides && array->extents[axis] > 1) {
            if (i ? array->strides[axis] < (int64_t)stride
                  : array->strides[axis] != (int64_t)stride)
                return FAIL(err, ERROR_INVALID,
                            "its last axis must be contiguous, and the others in row-major order; "
                            "a:clone() makes a contiguous copy");
            stride = (uint64_t)array->strides[axis];
        }
        if (i && (stride % ALIGNMENT || stride >= STRIDE_LIMIT))
            return FAIL(err, ERROR_INVALID,
                        "each stride must be a multiple of %d bytes and under 2^40, and that of "
                        "axis %d is %" PRIu64 "; pad the last axis",
                        ALIGNMENT, axis + 1, stride);
        layout->extents[i] = (uint64_t)array->extents[axis];
        layout->box[i] = (uint32_t)box->extents[axis];
        layout->strides[i] = stride;
        stride *= layout->extents[i];
    }
    return true;
}

static bool check_device(Device *device, const Type *dtype, const Shape *box, Error *err)
{
    size_t count;
    int has_tma;
    if (!shape_count(box, dtype, &count, err) ||
        !device_attribute(device, ATTRIBUTE_TENSOR_MAP_ACCESS_SUPPORTED, &has_tma, err))
        return false;
    if (count * dtype->size > device->limits.max_shared)
        return FAIL(err, ERROR_INVALID,
                    "the box has %zu bytes, past the limit of %u for a block's shared memory on %s",
                    count * dtype->size, device->limits.max_shared, device->label);
    return has_tma ||
           FAIL(err, ERROR_UNAVAILABLE,
                "%s has no TMA; tensor maps need a GPU of compute capability 9.0", device->label);
}

static bool encode(TensorMap *map, const Array *array, Error *err)
{
    Query query = { .kind = QUERY_TENSOR_MAP, .tensor_map.layout = map->layout };
    query.tensor_map.layout.address = array_address(array);
    if (!device_query(array_device(array), &query, err))
        return false;
    map->layout = query.tensor_map.layout;
    memcpy(map->bytes, query.tensor_map.bytes, sizeof map->bytes);
    return true;
}

bool tensor_map_init(TensorMap *map, const Array *array, const Shape *box, uint32_t swizzle,
                     Error *err)
{
    map->box = *box;
    map->layout = (TensorLayout){ .element = array->dtype->kind,
                                  .rank = (uint32_t)array->rank,
                                  .swizzle = swizzle };
    if (check_array(array, err) && check_box(array, box, swizzle, err) &&
        lay_out(array, box, &map->layout, err) &&
        check_device(array_device(array), array->dtype, box, err) && encode(map, array, err)) {
        map->array = array_keep(array, map->storage);
        return true;
    }
    if (err->kind == ERROR_INVALID)
        error_prepend(err, "cannot make a tensor map of %s: ", array_describe(array).text);
    return false;
}

void tensor_map_drop(TensorMap *map)
{
    array_drop(&map->array);
}

bool tensor_map_refresh(TensorMap *map, Error *err)
{
    return map->layout.address == array_address(&map->array) || encode(map, &map->array, err);
}
