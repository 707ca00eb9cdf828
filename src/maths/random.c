/* Fills an array with random numbers, with kernels/random.cu. */
#include "maths/generator.h"
#include "types/number.h"
#include "types/promote.h"

#include <math.h>

/* Packs for each thread. Many packs spread a thread's fixed costs, but a small array needs few to
 * keep the device busy. */
enum { FEW_PACKS = 2, MANY_PACKS = 8, LARGE_BYTES = 64 << 20 };

typedef struct {
    unsigned char least[8], most[8], span[8]; /* each stored as the kernel's type Bound */
    TypeKind draw; /* the unsigned integer whose random bits make one element */
} RandomBounds;

/* Draws enough bits that no value is more than a millionth likelier than another. */
static void bound_integers(const Distribution *distribution, const Type *dtype, RandomBounds *out)
{
    uint64_t least = (uint64_t)integer_load(dtype, distribution->least.bytes);
    uint64_t span = (uint64_t)integer_load(dtype, distribution->most.bytes) - least + 1;
    bool is_power_of_two = span && !(span & (span - 1));
    STORE_AS(uint64_t, out->least, least);
    STORE_AS(uint64_t, out->span, span);
    out->draw = TYPE_UINT64;
    if (dtype->size < 8 && span <= (is_power_of_two ? 1ULL << 32 : 1 << 12))
        out->draw =
            is_power_of_two && span <= 1 << 16 && dtype->size < 4 ? TYPE_UINT16 : TYPE_UINT32;
}

/* Returns the greatest value of the bound's dtype that is less than the bound. */
static double value_below(const Scalar *bound)
{
    const Type *bits_type = type_integer(bound->type->size, false);
    double value = float_load(bound->type, bound->bytes);
    uint64_t bits = (uint64_t)integer_load(bits_type, bound->bytes),
             sign = 1ULL << (8 * bits_type->size - 1);
    unsigned char below[8];
    integer_store(bits_type, below, value > 0 ? bits - 1 : (bits | sign) + 1);
    return float_load(bound->type, below);
}

static bool bound_floats(const Distribution *distribution, const Type *dtype, RandomBounds *out,
                         Error *err)
{
    const Type *wide = type_computed_in(dtype);
    double least = float_load(dtype, distribution->least.bytes);
    float_store(wide, out->least, least);
    float_store(wide, out->most, value_below(&distribution->most));
    float_store(wide, out->span, float_load(dtype, distribution->most.bytes) - least);
    out->draw = type_integer(MAX(dtype->size, distribution->is_normal ? 4 : 2), false)->kind;
    return isfinite(float_load(wide, out->span)) ||
           FAIL(err, ERROR_INVALID, "the distance from min to max is more than %s can hold",
                wide->name);
}

static bool generate_random(const Maths *maths, const Distribution *distribution, const Type *dtype,
                            TypeKind draw, int packs, Generated **out, Error *err)
{
    const KernelMacro macros[] = {
        { "RESULT", stored_type_name(dtype), 0 },
        { "DRAW", type_c_name(type_scalar(draw)), 0 },
        { "PRECISION", NULL, type_traits(dtype)->precision },
        { "IS_NORMAL", NULL, distribution->is_normal },
        { "PACKS", NULL, packs },
    };
    Recipe recipe = { "random.cu", macros, COUNT_OF(macros), NULL };
    return packs == FEW_PACKS ? generate(maths, &recipe, out, err)
                              : generate_if_available(maths, &recipe, out, err);
}

/* The kernel with few packs is the general one. For integers, each range has its own draw. */
static bool bake(const Maths *maths, const Distribution *distribution, const Type *dtype,
                 TypeKind draw, Error *err)
{
    Generated *generated;
    if (type_is_float(dtype) || dtype->size == sizeof(uint64_t))
        return generate_random(maths, distribution, dtype, draw, FEW_PACKS, &generated, err);
    for (size_t size = MAX(dtype->size, 2); size <= sizeof(uint64_t); size *= 2)
        if (!generate_random(maths, distribution, dtype, type_integer(size, false)->kind, FEW_PACKS,
                             &generated, err))
            return false;
    return true;
}

bool maths_random(const Maths *maths, const Distribution *distribution, const Array *out,
                  Error *err)
{
    RandomBounds bounds = { 0 };
    if (!type_is_float(out->dtype))
        bound_integers(distribution, out->dtype, &bounds);
    else if (!bound_floats(distribution, out->dtype, &bounds, err))
        return false;
    const Type *draw = type_scalar(bounds.draw);
    int packs = array_bytes(out) < LARGE_BYTES ? FEW_PACKS : MANY_PACKS;
    Generated *generated;
    if ((maths_is_baking(maths) && !bake(maths, distribution, out->dtype, bounds.draw, err)) ||
        !generate_random(maths, distribution, out->dtype, bounds.draw, packs, &generated, err))
        return false;
    if (!generated) {
        packs = FEW_PACKS;
        if (!generate_random(maths, distribution, out->dtype, bounds.draw, packs, &generated, err))
            return false;
    }
    uint64_t address = array_address(out);
    GeneratedLaunch job = { .threads =
                                divide_up(out->count, (size_t)packs * PACK_BYTES / draw->size),
                            .values = (const void *[]){ &address, &out->count, &distribution->seed,
                                                        bounds.least, bounds.most, bounds.span },
                            .buffers = { out->buffer } };
    return generated_launch(maths, generated, &job, err);
}
