/* Matrix products through cuBLAS or OpenBLAS, one call of which covers one axis of the batch. */
#include "core/order/work.h"
#include "maths/matmul/product.h"

#include <float.h>
#include <limits.h>

/* The kernel is faster than cuBLAS for three kinds of batch. Tiny matrices would leave cuBLAS's
 * tiles nearly empty. A small batch of short products takes less time than a call. And where many
 * calls are needed, each must be large to be worth its cost. Work is counted in multiplications. */
#define TINY_SIDE 8
#define SHORT_PRODUCT 128
#define SMALL_BATCH (1 << 23)
#define FEW_CALLS 4
#define LARGE_CALL (1 << 24)

static int outer_rank(const Product *product)
{
    return MAX(product->batch.rank - 1, 0);
}

static int64_t products_in_call(const Product *product)
{
    return product->batch.rank ? product->batch.extents[outer_rank(product)] : 1;
}

static bool is_faster_by_kernel(const Product *product)
{
    if (MAX(product->arrays[OF_A]->rank, product->arrays[OF_B]->rank) <= 2)
        return false;
    double multiplications = (double)product->arrays[OF_OUT]->count * (double)product->inner;
    double calls = (double)product_call_count(product, outer_rank(product));
    return MAX(product->inner, MIN(product->rows, product->columns)) <= TINY_SIDE ||
           (product->inner <= SHORT_PRODUCT && multiplications <= SMALL_BATCH) ||
           (calls > FEW_CALLS && multiplications / calls < LARGE_CALL);
}

/* Except for doubles, a BLAS adds in float32, and so its error grows with the inner axis. A result
 * with fewer digits than float32 can bear a longer one. */
bool product_suits_blas(const Product *product)
{
    const Device *device = array_device(product->arrays[OF_OUT]);
    const Type *dtype = product->arrays[OF_A]->dtype;
    int digits = type_traits(product->arrays[OF_OUT]->dtype)->precision;
    int64_t longest = digits > FLT_MANT_DIG   ? INT_MAX
                      : digits < FLT_MANT_DIG ? 4 * LONG_PRODUCT
                                              : LONG_PRODUCT;
    return type_traits(dtype)->blas_code != NO_CODE &&
           (dtype->kind != TYPE_BFLOAT16 || device->limits.major >= 8) && product->inner &&
           product->inner <= longest &&
           MAX(products_in_call(product), MAX(product->rows, product->columns)) <= INT_MAX &&
           !(device->backend->runs_machine_code && is_faster_by_kernel(product));
}

/* Returns the distance between `lines` lines of `length` elements, or 0 unless each is contiguous
 * and comes after the one before. */
static int line_stride(int64_t lines, int64_t between, int64_t length, int64_t within)
{
    int64_t stride = lines == 1 ? length : between;
    return (length == 1 || within == 1) && stride >= length && stride <= INT_MAX ? (int)stride : 0;
}

static BlasMatrices describe(const Product *product, int which)
{
    const Array *array = product->arrays[which];
    int64_t rows = which == OF_B ? product->inner : product->rows;
    int64_t columns = which == OF_A ? product->inner : product->columns;
    MatrixStrides strides = which == OF_A   ? product->of_a
                            : which == OF_B ? product->of_b
                                            : (MatrixStrides){ columns, 1 };
    BlasMatrices matrices = { .address = array_address(array),
                              .line_stride =
                                  line_stride(rows, strides.row, columns, strides.column) };
    if (!matrices.line_stride) {
        matrices.is_column_major = true;
        matrices.line_stride = line_stride(columns, strides.column, rows, strides.row);
    }
    if (product->batch.rank)
        matrices.batch_stride =
            product->batch_strides[which].bytes[outer_rank(product)] / (int64_t)array->dtype->size;
    return matrices;
}

bool product_blas_can_read(const Product *product, int array)
{
    BlasMatrices matrices = describe(product, array);
    return matrices.line_stride && matrices.batch_stride >= 0;
}

bool product_by_blas(const Maths *maths, const Product *product, Error *err)
{
    const Array *a = product->arrays[OF_A], *b = product->arrays[OF_B],
                *out = product->arrays[OF_OUT];
    const BlasMatmul first = { .out = describe(product, OF_OUT),
                               .a = describe(product, OF_A),
                               .b = describe(product, OF_B),
                               .batch = (int)products_in_call(product),
                               .rows = (int)product->rows,
                               .inner = (int)product->inner,
                               .columns = (int)product->columns,
                               .kind = a->dtype->kind,
                               .out_kind = out->dtype->kind };
    int outer = outer_rank(product);
    for (uint64_t i = 0, count = product_call_count(product, outer); i < count; i++) {
        BlasMatmul call = first;
        call.a.address += (uint64_t)product_call_offset(product, outer, i, OF_A);
        call.b.address += (uint64_t)product_call_offset(product, outer, i, OF_B);
        call.out.address += (uint64_t)product_call_offset(product, outer, i, OF_OUT);
        Work work = { .command = { .kind = COMMAND_LIBRARY,
                                   .library = LIBRARY_BLAS,
                                   .argument_size = sizeof call },
                      .arguments = &call,
                      .buffers = (Buffer *[]){ out->buffer, a->buffer, b->buffer },
                      .buffer_count = 3,
                      .name = maths->stream->device->backend->runs_machine_code
                                  ? "cuBLAS matmul"
                                  : "OpenBLAS matmul" };
        if (!work_submit(maths->stream, &work, err))
            return false;
    }
    return true;
}
