/* CUDA arrays, which are packed rows in device memory here, and texture and surface objects, which
 * are the interpreter's. */
#include "simulator.h"

#include "interpreter/texture.h"

typedef struct {
    Object object;
    CUDA_ARRAY3D_DESCRIPTOR descriptor;
    TextureFormat format;
    CUdeviceptr address;
} Array;

typedef struct {
    Object object;
    MachineTexture texture;
    uint64_t handles[FACE_COUNT];
} Texture;

static CUresult set_texel_type(TextureFormat *out, CUarray_format format, unsigned channels)
{
    static const struct {
        CUarray_format format;
        TypeKind kind;
    } kinds[] = {
        { CU_AD_FORMAT_SIGNED_INT8, TYPE_INT8 },   { CU_AD_FORMAT_UNSIGNED_INT8, TYPE_UINT8 },
        { CU_AD_FORMAT_SIGNED_INT16, TYPE_INT16 }, { CU_AD_FORMAT_UNSIGNED_INT16, TYPE_UINT16 },
        { CU_AD_FORMAT_SIGNED_INT32, TYPE_INT32 }, { CU_AD_FORMAT_UNSIGNED_INT32, TYPE_UINT32 },
        { CU_AD_FORMAT_HALF, TYPE_FLOAT16 },       { CU_AD_FORMAT_FLOAT, TYPE_FLOAT32 },
    };
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        if (kinds[i].format == format && (channels == 1 || channels == 2 || channels == 4)) {
            out->element = kinds[i].kind;
            out->channels = channels;
            return CUDA_SUCCESS;
        }
    }
    return CUDA_ERROR_INVALID_VALUE;
}

CUresult cuArray3DCreate(CUarray *out, const CUDA_ARRAY3D_DESCRIPTOR *descriptor)
{
    ENTER(NEEDS_CONTEXT);
    TextureFormat format = { .rank = 1U + (descriptor->Height > 0) + (descriptor->Depth > 0),
                             .extents = { (uint32_t)descriptor->Width,
                                          (uint32_t)MAX(descriptor->Height, 1),
                                          (uint32_t)MAX(descriptor->Depth, 1) },
                             .writable = descriptor->Flags & CUDA_ARRAY3D_SURFACE_LDST };
    CUdeviceptr address;
    CUresult result;
    if ((result = set_texel_type(&format, descriptor->Format, descriptor->NumChannels)) ||
        (result = memory_allocate(MEMORY_DEVICE, texture_size(&format), &address)))
        return result;
    Array *array = object_create(KIND_ARRAY, sizeof *array, current_context(), NULL);
    array->descriptor = *descriptor;
    array->format = format;
    array->address = address;
    *out = array->object.handle;
    return CUDA_SUCCESS;
}

CUresult cuArray3DGetDescriptor(CUDA_ARRAY3D_DESCRIPTOR *out, CUarray handle)
{
    ENTER(NEEDS_CONTEXT);
    const Array *array = object_use(KIND_ARRAY, handle);
    if (!array)
        return CUDA_ERROR_INVALID_HANDLE;
    *out = array->descriptor;
    return CUDA_SUCCESS;
}

CUresult cuArrayDestroy(CUarray handle)
{
    ENTER(NEEDS_CONTEXT);
    Array *array = object_use(KIND_ARRAY, handle);
    CUresult result =
        array ? memory_release(MEMORY_DEVICE, array->address) : CUDA_ERROR_INVALID_HANDLE;
    if (!result)
        object_destroy(array);
    return result;
}

/* Supports only copies between a whole CUDA array and packed rows. */
CUresult cuMemcpy3DAsync(const CUDA_MEMCPY3D *copy, CUstream stream)
{
    ENTER(NEEDS_CONTEXT);
    bool is_write = copy->dstMemoryType == CU_MEMORYTYPE_ARRAY;
    const Array *array = object_use(KIND_ARRAY, is_write ? copy->dstArray : copy->srcArray);
    if (!array)
        return CUDA_ERROR_INVALID_HANDLE;
    const TextureFormat *format = &array->format;
    if (copy->WidthInBytes != texture_row_size(format) || copy->Height != format->extents[1] ||
        copy->Depth != format->extents[2] ||
        (is_write ? copy->srcPitch : copy->dstPitch) != copy->WidthInBytes)
        return CUDA_ERROR_NOT_SUPPORTED;
    return copy_submit(is_write ? array->address : copy->dstDevice,
                       is_write ? copy->srcDevice : array->address, texture_size(format), stream);
}

static CUresult describe(const CUDA_RESOURCE_DESC *resource, MachineTexture *out)
{
    CUdeviceptr address = resource->res.linear.devPtr;
    if (resource->resType == CU_RESOURCE_TYPE_ARRAY) {
        const Array *array = object_use(KIND_ARRAY, resource->res.array.hArray);
        if (!array)
            return CUDA_ERROR_INVALID_HANDLE;
        out->format = array->format;
        address = array->address;
    } else if (resource->resType == CU_RESOURCE_TYPE_LINEAR) {
        out->format = (TextureFormat){ .rank = 1, .extents = { 1, 1, 1 }, .fetched = true };
        if (set_texel_type(&out->format, resource->res.linear.format,
                           resource->res.linear.numChannels))
            return CUDA_ERROR_INVALID_VALUE;
        out->format.extents[0] =
            (uint32_t)(resource->res.linear.sizeInBytes / texel_size(&out->format));
    } else {
        return CUDA_ERROR_NOT_SUPPORTED;
    }
    const Memory *memory = memory_find(address, texture_size(&out->format));
    if (!memory || !memory_is_reachable(memory, current_context()))
        return misuse(CUDA_ERROR_INVALID_VALUE, "the texels are not memory of this context");
    out->texels = (unsigned char *)memory->host + (address - memory->address);
    return CUDA_SUCCESS;
}

static void clean_up(void *texture)
{
    machine_unmap(machine, ((Texture *)texture)->handles[FACE_TEXTURE]);
}

static unsigned long long create(MachineTexture described, TextureFace face)
{
    schedule_pause();
    Texture *texture = object_create(KIND_TEXTURE, sizeof *texture, current_context(), clean_up);
    texture->texture = described;
    Error err;
    require(machine_add_texture(machine, &texture->texture, texture->handles, &err));
    return texture->handles[face];
}

/* It waits for no queued work: a kernel that still needs the object will fault. */
static CUresult destroy(unsigned long long handle, TextureFace face)
{
    schedule_pause();
    for (Texture *texture = NULL; (texture = object_next(KIND_TEXTURE, texture)) != NULL;) {
        if (texture->handles[face] == handle && texture->object.context == current_context()) {
            object_destroy(texture);
            return CUDA_SUCCESS;
        }
    }
    return misuse(CUDA_ERROR_INVALID_VALUE, "%#llx is no live object of this context", handle);
}

CUresult cuTexObjectCreate(CUtexObject *out, const CUDA_RESOURCE_DESC *resource,
                           const CUDA_TEXTURE_DESC *sampling, const CUDA_RESOURCE_VIEW_DESC *view)
{
    ENTER(NEEDS_CONTEXT);
    MachineTexture texture;
    CUresult result = view ? CUDA_ERROR_NOT_SUPPORTED : describe(resource, &texture);
    if (result)
        return result;
    TextureFormat *format = &texture.format;
    format->filter = (FilterMode)sampling->filterMode;
    format->normalized = sampling->flags & CU_TRSF_NORMALIZED_COORDINATES;
    format->as_float = !(sampling->flags & CU_TRSF_READ_AS_INTEGER);
    for (int axis = 0; axis < TEXTURE_MAX_RANK; axis++)
        format->address[axis] = (AddressMode)sampling->addressMode[axis];
    *out = create(texture, FACE_TEXTURE);
    return CUDA_SUCCESS;
}

CUresult cuTexObjectDestroy(CUtexObject handle)
{
    ENTER(NEEDS_CONTEXT);
    return destroy(handle, FACE_TEXTURE);
}

CUresult cuSurfObjectCreate(CUsurfObject *out, const CUDA_RESOURCE_DESC *resource)
{
    ENTER(NEEDS_CONTEXT);
    MachineTexture texture;
    CUresult result = describe(resource, &texture);
    if (result)
        return result;
    if (!texture.format.writable)
        return misuse(CUDA_ERROR_INVALID_VALUE, "the array was not made for surfaces");
    *out = create(texture, FACE_SURFACE);
    return CUDA_SUCCESS;
}

CUresult cuSurfObjectDestroy(CUsurfObject handle)
{
    ENTER(NEEDS_CONTEXT);
    return destroy(handle, FACE_SURFACE);
}
