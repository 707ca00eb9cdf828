/* Encodes the values that refer to device memory: textures, tensor maps, pointers and mdspans. A
 * pointer accepts an array of the right type, gpu.null, or a table to upload. */
#include "bindings/support/array_box.h"
#include "bindings/values/encode.h"
#include "bindings/values/function_pointer.h"
#include "bindings/values/mdspan.h"
#include "bindings/values/texture_box.h"
#include "types/number.h"

bool encode_mismatch(Encoder *encoder, int index, const Type *type, const char *reason)
{
    return FAIL(encoder->err, ERROR_INVALID, "expected %s, got %s%s%s", type->name,
                describe_value(encoder->L, index).text, reason ? ", " : "", reason ? reason : "");
}

bool encode_reference(Encoder *encoder, const Array *target, size_t offset)
{
    Device *device = array_device(target);
    if (encoder->device && device != encoder->device)
        return FAIL(encoder->err, ERROR_INVALID,
                    "the arrays are on different devices: this one is on %s, not on %s; "
                    "a:to(device) moves one",
                    device->label, encoder->device->label);
    encoder->device = device;
    return LIST_PUSH(*encoder->refs, (PointerRef){ offset, target }) ||
           FAIL_NO_MEMORY(encoder->err);
}

static bool is_null(lua_State *L, int index)
{
    return lua_islightuserdata(L, index) && !lua_touserdata(L, index);
}

/* The type is a texture or surface object, or a 64-bit integer of a PTX file. */
static bool encode_texture(Encoder *encoder, int index, const Type *type, size_t offset)
{
    lua_State *L = encoder->L;
    const TextureBox *box = object_test(L, encoder->state, index, CLASS_TEXTURE);
    if (!box)
        return is_null(L, index) ||
               encode_mismatch(encoder, index, type, "and gpu.texture makes one");
    if (!box->handle.is_usable)
        return encode_mismatch(encoder, index, type, "which has been freed");
    const Texture *texture = box->texture;
    if (!buffer_usable(texture->buffer, encoder->err))
        return false;
    bool is_surface = type->element ? type->element->kind == TYPE_SURFACE : box->is_surface;
    if (is_surface && !texture->plan.format.writable)
        return encode_mismatch(encoder, index, type, "which was made without writable = true");
    if (encoder->device && encoder->device != texture->device)
        return FAIL(encoder->err, ERROR_INVALID,
                    "the arguments are on different devices: this texture is on %s, not on %s",
                    texture->device->label, encoder->device->label);
    const Array *face = &texture->faces[is_surface ? FACE_SURFACE : FACE_TEXTURE];
    STORE_AS(uint64_t, encoder->bytes + offset, array_stored_value(face));
    return encode_reference(encoder, face, offset);
}

bool encode_tensor_map(Encoder *encoder, int index, const Type *type, size_t offset)
{
    TensorMapBox *box = object_test(encoder->L, encoder->state, index, CLASS_TENSOR_MAP);
    if (!box)
        return encode_mismatch(encoder, index, type, "and gpu.tensor_map makes one");
    if (!box->handle.is_usable)
        return encode_mismatch(encoder, index, type, "which has been freed");
    if (!tensor_map_refresh(&box->map, encoder->err))
        return false;
    memcpy(encoder->bytes + offset, box->map.bytes, sizeof box->map.bytes);
    return encode_reference(encoder, &box->map.array, offset);
}

/* An array of scalars may be passed for a pointer to vectors of them, but an image with three
 * channels must not be read as uchar4. Returns what refuse_array does. */
static const char *refuse_lanes(const Array *array, const Type *vector)
{
    if (!type_is_scalar(array->dtype) || !type_equal(array->dtype, vector->element))
        return "";
    if (array->rank >= 3 && array->extents[array->rank - 1] < (int64_t)vector->count)
        return "whose last axis has too few channels";
    return NULL;
}

/* Returns NULL if a pointer to `target` may point at the array. Otherwise returns the reason, which
 * is empty if the names of the two types explain it. */
static const char *refuse_array(const Array *array, const Type *target)
{
    while (target->kind == TYPE_ARRAY && array->dtype->kind != TYPE_ARRAY)
        target = target->element;
    const char *reason = NULL;
    if (type_is_scalar(target)) /* comparing kinds first is faster, and is usually enough */
        reason = array->dtype->kind == target->kind || type_equal(array->dtype, target) ? NULL : "";
    else if (target->kind == TYPE_VOID || (type_has_fields(target) && !target->size))
        return NULL;
    else if (!type_equal(array->dtype, target) && !type_spells_complex(target, array->dtype))
        reason = type_is_vector(target)                     ? refuse_lanes(array, target)
                 : strcmp(array->dtype->name, target->name) ? ""
                                                            : "whose layout is a different one";
    if (!reason && target->align && array_address(array) & (target->align - 1))
        reason = "which is not aligned for it";
    return reason;
}

static bool encode_function(Encoder *encoder, int index, const Type *type, uint64_t *address)
{
    const FunctionPointerBox *box =
        object_test(encoder->L, encoder->state, index, CLASS_FUNCTION_POINTER);
    if (!box || !box->handle.is_usable)
        return encode_mismatch(encoder, index, type,
                               "and a function pointer must be read from a global or an array");
    if (!type_equal(box->type->element, type->element))
        return FAIL(encoder->err, ERROR_INVALID,
                    "expected %s, a pointer to %s, got a function pointer to %s", type->name,
                    type->element->name, box->type->element->name);
    if (encoder->functions && !function_numbers_admit(encoder->functions, box->value))
        return encode_mismatch(encoder, index, type,
                               "which is another module's, and is valid only there");
    *address = box->value;
    return true;
}

/* Encodes a value for a pointer that is neither an array nor gpu.null. */
static bool encode_other(Encoder *encoder, int index, const Type *type, uint64_t *address)
{
    lua_State *L = encoder->L;
    const Type *target = type->element;
    if (target && target->kind == TYPE_FUNCTION)
        return encode_function(encoder, index, type, address);
    if (lua_isnoneornil(L, index))
        return encode_mismatch(encoder, index, type, "and a null pointer is gpu.null");
    if (!lua_istable(L, index) || !target || !target->size)
        return encode_mismatch(encoder, index, type, NULL);
    if (!encoder->upload)
        return encode_mismatch(encoder, index, type, "and a stored pointer needs an array");
    if (!type->points_to_const)
        return encode_mismatch(
            encoder, index, type,
            "whose writes would be lost; pass an array, or make the pointer const");
    return encoder->upload(encoder, index, target, address);
}

/* The type is a pointer, or a 64-bit integer of a PTX file, whose `element` is NULL. */
bool encode_pointer(Encoder *encoder, int index, const Type *type, size_t offset)
{
    if (type->element ? type_is_texture_object(type)
                      : object_test(encoder->L, encoder->state, index, CLASS_TEXTURE) != NULL)
        return encode_texture(encoder, index, type, offset);
    ArrayBox *box = array_test_any(encoder->L, encoder->state, index);
    if (box && box->handle.is_usable && !array_box_compute(box, encoder->err))
        return false;
    uint64_t address = 0;
    if (!box) {
        if (!is_null(encoder->L, index) && !encode_other(encoder, index, type, &address))
            return false;
    } else {
        const char *reason = !box->handle.is_usable ? ""
                             : type->element        ? refuse_array(&box->array, type->element)
                                                    : NULL;
        if (!reason && box->array.strides)
            reason = "which is not contiguous; pass a:clone(), or take a cuda::std::mdspan";
        if (!reason && array_is_read_only(&box->array) && !type->points_to_const)
            reason = "which is read-only";
        if (reason)
            return encode_mismatch(encoder, index, type, reason[0] ? reason : NULL);
        if (!encode_reference(encoder, &box->array, offset))
            return false;
        address = array_address(&box->array);
    }
    STORE_AS(uint64_t, encoder->bytes + offset, address);
    return true;
}

bool encode_mdspan(Encoder *encoder, int index, const Type *type, size_t offset)
{
    const Field *data = &type->fields[0];
    if (is_null(encoder->L, index))
        return true;
    ArrayBox *box = array_test_any(encoder->L, encoder->state, index);
    if (!box || !box->handle.is_usable)
        return encode_mismatch(encoder, index, type, box ? NULL : "and an mdspan takes an array");
    if (!array_box_compute(box, encoder->err))
        return false;
    const Array *array = &box->array;
    const Type *element = data->type->element;
    const char *reason = array->dtype->size == element->size ? refuse_array(array, element) : "";
    if (!reason && array_is_read_only(array) && !data->type->points_to_const)
        reason = "which is read-only";
    Description misfit;
    if (!reason && !mdspan_store_shape(type, array, encoder->bytes + offset, &misfit))
        reason = misfit.text;
    if (reason)
        return encode_mismatch(encoder, index, type, reason[0] ? reason : NULL);
    STORE_AS(uint64_t, encoder->bytes + offset + data->offset, array_address(array));
    return encode_reference(encoder, array, offset + data->offset);
}
