/* Chooses between a BLAS and the kernel, and makes whatever copies the choice needs. */
#include "maths/matmul/matmul.h"

#include "maths/copy.h"
#include "maths/matmul/product.h"
#include "maths/scratch.h"

static bool refuse_shapes(const Array *a, const Array *b, const char *reason, Error *err)
{
    return FAIL(err, ERROR_INVALID, "cannot multiply %s by %s: %s", array_describe(a).text,
                array_describe(b).text, reason);
}

static Array batch_of(const Array *array)
{
    return (Array){ .rank = MAX(array->rank - 2, 0), .extents = array->extents };
}

bool matmul_shape(const Array *a, const Array *b, Shape *out, Error *err)
{
    if (!a->rank || !b->rank || a->rank + b->rank < 3)
        return FAIL(err, ERROR_INVALID,
                    "gpu.matmul takes two matrices, or a matrix and a vector, not %s and %s%s",
                    array_describe(a).text, array_describe(b).text,
                    a->rank && b->rank ? "; a:dot(b) multiplies two vectors" : "");
    if (a->extents[a->rank - 1] != b->extents[MAX(b->rank - 2, 0)])
        return refuse_shapes(a, b, "the shapes' inner dimensions differ", err);
    Array first = batch_of(a), second = batch_of(b);
    out->rank = 0;
    if (!shape_broadcast(out, &first) || !shape_broadcast(out, &second))
        return refuse_shapes(a, b, "the shapes of their batches do not broadcast", err);
    if (a->rank > 1)
        out->extents[out->rank++] = a->extents[a->rank - 2];
    if (b->rank > 1)
        out->extents[out->rank++] = b->extents[b->rank - 1];
    return true;
}

/* Sets *is_present to whether the device has a BLAS. The answer is cached, since asking an isolated
 * device takes a round trip. After any other failure the next product asks again. */
static bool find_blas(const Maths *maths, bool *is_present, Error *err)
{
    Device *device = maths->stream->device;
    __auto_type known = &maths->cache->blas;
    if (known->device != device) {
        Query query = { .kind = QUERY_LIBRARY, .library.id = LIBRARY_BLAS };
        bool found = device_query(device, &query, err);
        if (!found && err->kind != ERROR_UNAVAILABLE)
            return false;
        known->device = device;
        known->is_present = found;
    }
    *is_present = known->is_present;
    return true;
}

/* Starts again with a contiguous copy of OF_A or OF_B. */
static bool multiply_copy(const Maths *maths, const Product *product, int which, Error *err)
{
    const Array *const *arrays = product->arrays;
    Array copy = { 0 };
    bool ok = scratch_like(arrays[which], &copy, err) &&
              maths_assign(maths, &(Assignment){ .to = &copy, .from = arrays[which] }, err) &&
              matmul_compute(maths, which == OF_A ? &copy : arrays[OF_A],
                             which == OF_B ? &copy : arrays[OF_B], arrays[OF_OUT], err);
    scratch_free(&copy);
    return ok;
}

static bool multiply(const Maths *maths, const Array *a, const Array *b, const Array *out,
                     Error *err)
{
    Product product;
    product_describe(&product, a, b, out);
    bool has_blas = false;
    if ((maths_is_baking(maths) && !product_bake(maths, &product, err)) ||
        (product_suits_blas(&product) && !find_blas(maths, &has_blas, err)))
        return false;
    if (!has_blas)
        return product_by_kernel(maths, &product, err);
    for (int which = OF_A; which <= OF_B; which++)
        if (!product_blas_can_read(&product, which))
            return multiply_copy(maths, &product, which, err);
    return product_by_blas(maths, &product, err);
}

bool matmul_compute(const Maths *maths, const Array *a, const Array *b, const Array *out,
                    Error *err)
{
    if (!out->count)
        return true;
    /* Other strides, or a BLAS where the pack is used, may call for copies. */
    if (maths_is_baking(maths) &&
        !(maths_bake_assign(maths, a, err) && maths_bake_assign(maths, b, err) &&
          maths_bake_assign(maths, out, err)))
        return false;
    if (!out->strides && !arrays_may_overlap(out, a) && !arrays_may_overlap(out, b))
        return multiply(maths, a, b, out, err);
    Array result = { 0 };
    bool ok = scratch_like(out, &result, err) && multiply(maths, a, b, &result, err) &&
              maths_assign(maths, &(Assignment){ .to = out, .from = &result }, err);
    scratch_free(&result);
    return ok;
}
