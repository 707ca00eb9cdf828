/* Texture and surface operations, a lane at a time. In each, a is the coordinates, b the handle,
 * and the immediate an IMAGE_ACCESS. Uses that are undefined on a GPU are faults here. */
#include "interpreter/texture.h"

#include "interpreter/run/fault.h"
#include "types/number.h"

#include <inttypes.h>
#include <math.h>

/* A GPU places a sample between two texels in steps of 1/256. */
enum { WEIGHT_BITS = 8, WEIGHT_ONE = 1 << WEIGHT_BITS };

/* Holds floats if the format says so, and integers otherwise. Missing channels are 0. */
typedef union {
    float floats[TEXTURE_MAX_CHANNELS];
    uint32_t words[TEXTURE_MAX_CHANNELS];
} Texel;

/* The most negative integer reads as -1, like its neighbour. */
static float scaled_integer(const Type *type, int64_t value)
{
    int largest = (type->size == 1 ? UINT8_MAX : UINT16_MAX) / (type_is_signed(type) ? 2 : 1);
    return fmaxf((float)value / (float)largest, -1);
}

/* Reads one texel without filtering. A place outside the texture gives 0. */
static Texel texture_fetch(const MachineTexture *texture, const int64_t place[TEXTURE_MAX_RANK])
{
    const TextureFormat *format = &texture->format;
    Texel texel = { 0 };
    size_t index = 0;
    for (int axis = TEXTURE_MAX_RANK; axis-- > 0;) {
        if (place[axis] < 0 || place[axis] >= format->extents[axis])
            return texel;
        index = index * format->extents[axis] + (size_t)place[axis];
    }
    const Type *type = type_scalar(format->element);
    const unsigned char *bytes = texture->texels + index * type->size * format->channels;
    for (uint32_t channel = 0; channel < format->channels; channel++, bytes += type->size) {
        if (type->size == sizeof(uint32_t))
            texel.words[channel] = LOAD_AS(uint32_t, bytes);
        else if (type_is_float(type))
            texel.floats[channel] = (float)float_load(type, bytes);
        else if (format->as_float)
            texel.floats[channel] = scaled_integer(type, integer_load(type, bytes));
        else
            texel.words[channel] = (uint32_t)integer_load(type, bytes);
    }
    return texel;
}

static int64_t modulo(int64_t value, int64_t divisor)
{
    return (value % divisor + divisor) % divisor;
}

/* Applies the address mode. ADDRESS_BORDER leaves an index outside, where a fetch gives 0. */
static int64_t addressed(const TextureFormat *format, uint32_t axis, int64_t index)
{
    int64_t extent = format->extents[axis];
    switch (format->address[axis]) {
    case ADDRESS_WRAP:
        return modulo(index, extent);
    case ADDRESS_MIRROR:
        index = modulo(index, 2 * extent);
        return MIN(index, 2 * extent - 1 - index);
    case ADDRESS_CLAMP:
        return MIN(MAX(index, 0), extent - 1);
    default:
        return index;
    }
}

/* Converts a coordinate to texels, clamped so that its fixed-point form fits 64 bits. */
static double position(const TextureFormat *format, uint32_t axis, float coordinate)
{
    double texels = (double)coordinate * (format->normalized ? format->extents[axis] : 1);
    return isnan(texels) ? 0 : fmin(fmax(texels, -0x1p50), 0x1p50);
}

/* Along each axis, the texels on either side of a sample, and their weights. */
typedef struct {
    int64_t indices[TEXTURE_MAX_RANK][2];
    double weights[TEXTURE_MAX_RANK][2];
} Footprint;

static Footprint footprint_of(const TextureFormat *format, const float *coordinates)
{
    Footprint footprint = { 0 };
    for (uint32_t axis = 0; axis < format->rank; axis++) {
        double from_centre = position(format, axis, coordinates[axis]) - 0.5;
        int64_t fixed = (int64_t)floor(from_centre * WEIGHT_ONE + 0.5);
        for (int side = 0; side < 2; side++)
            footprint.indices[axis][side] = addressed(format, axis, (fixed >> WEIGHT_BITS) + side);
        footprint.weights[axis][1] = (double)modulo(fixed, WEIGHT_ONE) / WEIGHT_ONE;
        footprint.weights[axis][0] = 1 - footprint.weights[axis][1];
    }
    return footprint;
}

/* `corner` has a bit for each axis, which picks the texel before or after the sample. */
static Texel fetch_corner(const MachineTexture *texture, const Footprint *footprint,
                          unsigned corner)
{
    int64_t place[TEXTURE_MAX_RANK];
    for (int axis = 0; axis < TEXTURE_MAX_RANK; axis++)
        place[axis] = footprint->indices[axis][corner >> axis & 1];
    return texture_fetch(texture, place);
}

static Texel blend(const MachineTexture *texture, const float *coordinates)
{
    const TextureFormat *format = &texture->format;
    Footprint footprint = footprint_of(format, coordinates);
    double sums[TEXTURE_MAX_CHANNELS] = { 0 };
    for (unsigned corner = 0; corner < 1U << format->rank; corner++) {
        double weight = 1;
        for (uint32_t axis = 0; axis < format->rank; axis++)
            weight *= footprint.weights[axis][corner >> axis & 1];
        if (weight == 0) /* 0 times an infinite texel would be NaN */
            continue;
        Texel texel = fetch_corner(texture, &footprint, corner);
        for (uint32_t channel = 0; channel < format->channels; channel++)
            sums[channel] += weight * texel.floats[channel];
    }
    return (Texel){ .floats = { (float)sums[0], (float)sums[1], (float)sums[2], (float)sums[3] } };
}

static Texel texture_sample(const MachineTexture *texture, const float *coordinates)
{
    const TextureFormat *format = &texture->format;
    if (format->filter == FILTER_LINEAR)
        return blend(texture, coordinates);
    int64_t place[TEXTURE_MAX_RANK] = { 0 };
    for (uint32_t axis = 0; axis < format->rank; axis++)
        place[axis] =
            addressed(format, axis, (int64_t)floor(position(format, axis, coordinates[axis])));
    return texture_fetch(texture, place);
}

/* Returns one channel from each of the four texels that bilinear filtering would blend. */
static Texel texture_gather(const MachineTexture *texture, const float *coordinates,
                            unsigned channel)
{
    static const unsigned corners[] = { 2, 3, 1, 0 }; /* around the square, from (x, y + 1) */
    Footprint footprint = footprint_of(&texture->format, coordinates);
    Texel gathered;
    for (size_t i = 0; i < COUNT_OF(corners); i++)
        gathered.words[i] = fetch_corner(texture, &footprint, corners[i]).words[channel];
    return gathered;
}

/* Returns the lane's texture, or NULL after a fault. */
static const MachineTexture *find_texture(Warp *warp, const Op *op, uint32_t lane, TextureFace face)
{
    const char *noun = face == FACE_TEXTURE ? "texture" : "surface";
    uint64_t handle = read_lane(warp, op, SOURCE_B, lane);
    const MappedRange *range = ranges_find(&warp->launch->machine->ranges, handle);
    bool is_live = range && range->is_mapped && range->kind == RANGE_TEXTURE;
    const MachineTexture *texture =
        is_live && handle == range->address + face ? (const MachineTexture *)range->host : NULL;
    if (!texture)
        fault(warp, op, lane, "use of 0x%" PRIx64 ", which is not a live %s object,", handle, noun);
    else if (texture->format.rank != IMAGE_RANK(op->immediate))
        fault(warp, op, lane, "%u-D access to a %u-D %s", IMAGE_RANK(op->immediate),
              texture->format.rank, noun);
    else
        return texture;
    return NULL;
}

/* A texel's integer coordinates. Those beyond the texture's rank are 0. */
static void read_place(const Warp *warp, const Op *op, uint32_t lane, int64_t *place)
{
    const LaneRow *rows = operand_rows(warp, op, SOURCE_A);
    for (uint32_t axis = 0; axis < TEXTURE_MAX_RANK; axis++)
        place[axis] = axis < IMAGE_RANK(op->immediate) ? (int32_t)rows[axis].lanes[lane] : 0;
}

static Texel read_texture(const Warp *warp, const Op *op, uint32_t lane,
                          const MachineTexture *texture)
{
    unsigned read = IMAGE_MODE(op->immediate);
    if (read == TEXTURE_FETCH) {
        int64_t place[TEXTURE_MAX_RANK];
        read_place(warp, op, lane, place);
        return texture_fetch(texture, place);
    }
    float coordinates[TEXTURE_MAX_RANK];
    for (uint32_t axis = 0; axis < texture->format.rank; axis++)
        memcpy(&coordinates[axis], &operand_rows(warp, op, SOURCE_A)[axis].lanes[lane], 4);
    return read == TEXTURE_SAMPLE ? texture_sample(texture, coordinates)
                                  : texture_gather(texture, coordinates, read - TEXTURE_GATHER);
}

const Op *run_texture(Warp *warp, const Op *op)
{
    bool wants_floats = op->access.type == PTX_F32;
    FOR_EACH_BIT (lane, warp->active) {
        const MachineTexture *texture = find_texture(warp, op, lane, FACE_TEXTURE);
        if (!texture)
            return warp_halt(warp, op);
        if (texture->format.rank == 1 &&
            texture->format.fetched != (IMAGE_MODE(op->immediate) == TEXTURE_FETCH))
            return fault(warp, op, lane, "%s fetch = true",
                         texture->format.fetched ? "tex1D of a texture with"
                                                 : "tex1Dfetch of a texture without");
        if (texture->format.as_float != wants_floats)
            return fault(warp, op, lane, "%s read of a %s texture that gives %s",
                         wants_floats ? "float" : "integer",
                         type_scalar(texture->format.element)->name,
                         wants_floats ? "integers" : "floats");
        Texel texel = read_texture(warp, op, lane, texture);
        move_words((char *)&texel, sizeof(uint32_t), operand_rows(warp, op, RESULT), lane,
                   sizeof texel, false);
    }
    return op + 1;
}

/* A surface's x is in bytes. Returns NULL for a place outside it, unless `clamps` is set. */
static char *surface_bytes(const MachineTexture *texture, const int64_t *place, uint32_t size,
                           bool clamps)
{
    const TextureFormat *format = &texture->format;
    int64_t row = (int64_t)texture_row_size(format), offset = 0;
    const int64_t extents[] = { row, format->extents[1], format->extents[2] };
    for (int axis = TEXTURE_MAX_RANK; axis-- > 0;) {
        int64_t last = axis ? extents[axis] - 1 : (row / size - 1) * size;
        int64_t at = clamps ? MIN(MAX(place[axis], 0), last) : place[axis];
        if (at < 0 || at > last)
            return NULL;
        offset = offset * extents[axis] + at;
    }
    return (char *)texture->texels + offset;
}

static const Op *fault_surface(Warp *warp, const Op *op, uint32_t lane, const char *problem,
                               const TextureFormat *format, const int64_t *place)
{
    const Op *halted = fault(warp, op, lane, "%s surface %s of %u bytes", problem,
                             op->code == OP_SURFACE_STORE ? "write" : "read", op->access.size);
    Error *err = &warp->worker->error;
    error_append(err, ": x is byte %" PRId64 " of %zu", place[0], texture_row_size(format));
    for (uint32_t axis = 1; axis < MIN(format->rank, TEXTURE_MAX_RANK); axis++)
        error_append(err, ", %c is %" PRId64 " of %u", "xyz"[axis], place[axis],
                     format -> extents[axis]);
    return halted;
}

/* c: what a store writes. */
const Op *run_surface(Warp *warp, const Op *op)
{
    bool stores = op->code == OP_SURFACE_STORE;
    Boundary boundary = IMAGE_MODE(op->immediate);
    uint32_t size = op->access.size;
    stall_note_contact(warp);
    FOR_EACH_BIT (lane, warp->active) {
        const MachineTexture *texture = find_texture(warp, op, lane, FACE_SURFACE);
        if (!texture)
            return warp_halt(warp, op);
        int64_t place[TEXTURE_MAX_RANK];
        read_place(warp, op, lane, place);
        if (place[0] % size)
            return fault_surface(warp, op, lane, "misaligned", &texture->format, place);
        char *bytes = surface_bytes(texture, place, size, boundary == BOUNDARY_CLAMP);
        if (!bytes && boundary == BOUNDARY_TRAP)
            return fault_surface(warp, op, lane, "out-of-bounds", &texture->format, place);
        Texel nowhere = { 0 };
        move_words(bytes ? bytes : (char *)&nowhere, sizeof(uint32_t),
                   operand_rows(warp, op, stores ? SOURCE_C : RESULT), lane, size, stores);
    }
    return op + 1;
}
