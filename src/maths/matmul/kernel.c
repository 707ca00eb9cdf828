/* Matrix products through a generated kernel, which takes any dtype and any strides. */
#include "maths/generator.h"
#include "maths/matmul/product.h"
#include "maths/scratch.h"
#include "types/promote.h"

#define SMALL_TILE_SIDE 16 /* one result for each thread */
#define LARGE_TILE_SIDE 64
#define NARROW_SIDE 8 /* a result with a side this short would leave tiles nearly empty */
#define WARP_THREADS 32
#define LEAST_SPAN 4096 /* the fewest steps of the inner axis in one part of a split product */
#define MOST_BATCH_AXES 4

/* The kernels' parameter: see kernels/product.cuh. */
typedef struct {
    int64_t rows, inner, columns, span, split_size;
    MatrixStrides of_a, of_b;
    int64_t batch_count, batch_rank, extents[MOST_BATCH_AXES];
    int64_t strides[PRODUCT_ARRAYS][MOST_BATCH_AXES];
} KernelProduct;

/* How many threads share each result; 0 where each thread has several, in tiles. A warp shares one
 * if that makes it read neighbouring elements of the larger operand. */
static int sharers_for(const Product *product)
{
    if (MIN(product->rows, product->columns) > NARROW_SIDE)
        return 0;
    int64_t step = product->rows >= product->columns ? product->of_a.column : product->of_b.row;
    return step == 1 && product->inner >= WARP_THREADS ? WARP_THREADS : 1;
}

static uint64_t resident_threads(const Product *product)
{
    const DeviceLimits *limits = &array_device(product->arrays[OF_OUT])->limits;
    return (uint64_t)limits->multiprocessors * limits->threads_per_multiprocessor;
}

/* Large tiles read less, but only if the matrices fill them and there are enough to go round. */
static int tile_side(const Product *product)
{
    bool is_small = product->arrays[OF_OUT]->count <= resident_threads(product) ||
                    MIN(product->rows, product->columns) <= SMALL_TILE_SIDE;
    return is_small ? SMALL_TILE_SIDE : LARGE_TILE_SIDE;
}

static uint64_t threads_for_matrix(const Product *product)
{
    uint64_t rows = (uint64_t)product->rows, columns = (uint64_t)product->columns;
    int sharers = sharers_for(product);
    uint64_t side = (uint64_t)tile_side(product);
    return sharers ? rows * columns * (uint64_t)sharers
                   : divide_up(rows, side) * divide_up(columns, side) * BLOCK_THREADS;
}

static KernelProduct describe(const Product *product, int outer_rank, uint64_t span)
{
    KernelProduct out = { .rows = product->rows,
                          .inner = product->inner,
                          .columns = product->columns,
                          .span = (int64_t)span,
                          .split_size = (int64_t)product->arrays[OF_OUT]->count,
                          .of_a = product->of_a,
                          .of_b = product->of_b,
                          .batch_count = 1,
                          .batch_rank = product->batch.rank - outer_rank };
    for (int axis = 0; axis < out.batch_rank; axis++) {
        out.extents[axis] = product->batch.extents[outer_rank + axis];
        out.batch_count *= out.extents[axis];
        for (int array = 0; array < PRODUCT_ARRAYS; array++)
            out.strides[array][axis] = product->batch_strides[array].bytes[outer_rank + axis] /
                                       (int64_t)product->arrays[array]->dtype->size;
    }
    return out;
}

/* A general kernel assumes nothing of the strides. Any other may not be available. */
static bool generate_product(const Maths *maths, const Type *element, const Type *result,
                             int sharers, int side, int unit_strides, Generated **out, Error *err)
{
    const KernelMacro macros[] = { { "ELEMENT", type_traits(element)->kernel_name, 0 },
                                   { "RESULT", type_traits(result)->kernel_name, 0 },
                                   sharers ? (KernelMacro){ "SHARERS", NULL, sharers }
                                           : (KernelMacro){ "SIDE", NULL, side },
                                   { "UNIT_STRIDES", NULL, unit_strides } };
    Recipe recipe = { sharers ? "matvec.cu" : "matmul.cu", macros, COUNT_OF(macros), NULL };
    if (!unit_strides)
        return generate(maths, &recipe, out, err);
    return generate_if_available(maths, &recipe, out, err) &&
           (*out || generate_product(maths, element, result, sharers, side, 0, out, err));
}

/* A product with a vector never has tiles. */
bool product_bake(const Maths *maths, const Product *product, Error *err)
{
    const Array *const *arrays = product->arrays;
    const Type *element = arrays[OF_A]->dtype, *result = arrays[OF_OUT]->dtype;
    Generated *unused;
    return generate_product(maths, element, result, 1, 0, 0, &unused, err) &&
           generate_product(maths, element, result, WARP_THREADS, 0, 0, &unused, err) &&
           (MIN(arrays[OF_A]->rank, arrays[OF_B]->rank) == 1 ||
            (generate_product(maths, element, result, 0, SMALL_TILE_SIDE, 0, &unused, err) &&
             generate_product(maths, element, result, 0, LARGE_TILE_SIDE, 0, &unused, err)));
}

/* Writes a whole batch of results to `parts` for each `span` steps of the inner axis. */
static bool multiply_in_spans(const Maths *maths, const Product *product, uint64_t span,
                              const Array *parts, Error *err)
{
    const Array *a = product->arrays[OF_A], *b = product->arrays[OF_B],
                *out = product->arrays[OF_OUT];
    int sharers = sharers_for(product), outer = MAX(product->batch.rank - MOST_BATCH_AXES, 0);
    int unit_strides = (product->of_a.column == 1) | (product->of_b.row == 1) << 1;
    Generated *generated;
    if (!generate_product(maths, a->dtype, parts->dtype, sharers, tile_side(product),
                          sharers ? unit_strides : 0, &generated, err))
        return false;
    KernelProduct shape = describe(product, outer, span);
    uint64_t matrices = (uint64_t)shape.batch_count * (parts->count / out->count);
    for (uint64_t i = 0, count = product_call_count(product, outer); i < count; i++) {
        uint64_t position =
            (uint64_t)product_call_offset(product, outer, i, OF_OUT) / out->dtype->size;
        uint64_t to = array_address(parts) + position * parts->dtype->size;
        uint64_t first = array_address(a) + (uint64_t)product_call_offset(product, outer, i, OF_A);
        uint64_t second = array_address(b) + (uint64_t)product_call_offset(product, outer, i, OF_B);
        GeneratedLaunch job = { .threads = threads_for_matrix(product) * matrices,
                                .values = (const void *[]){ &to, &first, &second, &shape },
                                .buffers = { parts->buffer, a->buffer, b->buffer } };
        if (!generated_launch(maths, generated, &job, err))
            return false;
    }
    return true;
}

/* A complex array counts as twice as many real numbers. */
static bool add_parts(const Maths *maths, Array parts, Array out, Error *err)
{
    if (type_is_complex(out.dtype)) {
        parts.dtype = parts.dtype->element;
        parts.count *= 2;
        out.dtype = out.dtype->element;
        out.count *= 2;
    }
    Folding folding = { 1, (int64_t)(parts.count / out.count), (int64_t)out.count };
    Operand operand = { .name = "x", .array = &parts };
    return maths_reduce_axis(maths, &FORMULA("x", &operand, 1), REDUCE_SUM, folding, &out, err);
}

/* A long product with too few results to keep the device busy is split, and its parts summed. */
bool product_by_kernel(const Maths *maths, const Product *product, Error *err)
{
    const Array *out = product->arrays[OF_OUT];
    uint64_t length = (uint64_t)product->inner;
    uint64_t threads =
        threads_for_matrix(product) * product_call_count(product, product->batch.rank);
    uint64_t splits = length > LONG_PRODUCT ? resident_threads(product) / threads : 1;
    if (splits <= 1)
        return multiply_in_spans(maths, product, MAX(length, 1), out, err);

    uint64_t span = round_up(divide_up(length, splits), LEAST_SPAN);
    const Type *wide = type_is_float(type_real(out->dtype))
                           ? type_promote(out->dtype, type_scalar(TYPE_FLOAT64))
                           : type_scalar(TYPE_UINT64);
    int64_t count = (int64_t)(divide_up(length, span) * out->count);
    Array model = {
        .buffer = out->buffer, .dtype = wide, .count = (size_t)count, .rank = 1, .extents = &count
    };
    Array parts = { 0 };
    bool ok = scratch_like(&model, &parts, err) &&
              multiply_in_spans(maths, product, span, &parts, err) &&
              add_parts(maths, parts, *out, err);
    scratch_free(&parts);
    /* A pack has the kernels for a split only if its bake met one. */
    return ok || (err->kind == ERROR_UNAVAILABLE && maths_uses_packs(maths) &&
                  multiply_in_spans(maths, product, length, out, err));
}
