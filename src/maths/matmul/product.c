#include "maths/matmul/product.h"

/* Gives the strides of an operand's matrix, and those of its batch in the product's. */
static MatrixStrides describe_operand(Product *product, int which)
{
    const Array *array = product->arrays[which];
    int64_t size = (int64_t)array->dtype->size;
    Strides strides;
    array_strides(array, &strides);
    int batch_rank = MAX(array->rank - 2, 0), missing = product->batch.rank - batch_rank;
    for (int axis = 0; axis < product->batch.rank; axis++) {
        bool repeats = axis < missing || array->extents[axis - missing] == 1;
        product->batch_strides[which].bytes[axis] = repeats ? 0 : strides.bytes[axis - missing];
    }
    /* A vector has one axis of length 1, whose stride does not matter. */
    return (MatrixStrides){ strides.bytes[batch_rank] / size,
                            strides.bytes[array->rank - 1] / size };
}

/* Many matrices times one are a single taller product, if their rows are evenly spaced. */
static void join_batch_to_rows(Product *product)
{
    int last = product->batch.rank - 1;
    if (last < 0 || product->batch_strides[OF_B].bytes[last])
        return;
    int64_t stride =
        product->batch_strides[OF_A].bytes[last] / (int64_t)product->arrays[OF_A]->dtype->size;
    bool is_even = product->rows == 1 ? stride >= product->inner && product->of_a.column == 1
                                      : stride == product->rows * product->of_a.row;
    if (!is_even)
        return;
    product->of_a.row = stride / product->rows;
    product->rows *= product->batch.extents[last];
    product->batch.rank--;
}

static void swap(int64_t *x, int64_t *y)
{
    int64_t kept = *x;
    *x = *y;
    *y = kept;
}

static void move_longest_axis_last(Product *product)
{
    int64_t *extents = product->batch.extents;
    for (int axis = 0, last = product->batch.rank - 1; axis < last; axis++) {
        if (extents[axis] <= extents[last])
            continue;
        swap(&extents[axis], &extents[last]);
        for (int array = 0; array < PRODUCT_ARRAYS; array++)
            swap(&product->batch_strides[array].bytes[axis],
                 &product->batch_strides[array].bytes[last]);
    }
}

void product_describe(Product *product, const Array *a, const Array *b, const Array *out)
{
    product->arrays[OF_A] = a;
    product->arrays[OF_B] = b;
    product->arrays[OF_OUT] = out;
    product->rows = a->rank > 1 ? a->extents[a->rank - 2] : 1;
    product->inner = a->extents[a->rank - 1];
    product->columns = b->rank > 1 ? b->extents[b->rank - 1] : 1;
    product->batch = array_shape(out);
    product->batch.rank = MAX(a->rank, b->rank) - 2;
    product->of_a = describe_operand(product, OF_A);
    product->of_b = describe_operand(product, OF_B);
    array_strides(out, &product->batch_strides[OF_OUT]);
    axes_merge(&product->batch, product->batch_strides, PRODUCT_ARRAYS);
    join_batch_to_rows(product);
    move_longest_axis_last(product);
}

uint64_t product_call_count(const Product *product, int outer_rank)
{
    uint64_t count = 1;
    for (int axis = 0; axis < outer_rank; axis++)
        count *= (uint64_t)product->batch.extents[axis];
    return count;
}

int64_t product_call_offset(const Product *product, int outer_rank, uint64_t call, int array)
{
    int64_t offset = 0, rest = (int64_t)call;
    for (int axis = 0; axis < outer_rank; rest /= product->batch.extents[axis], axis++)
        offset += rest % product->batch.extents[axis] * product->batch_strides[array].bytes[axis];
    return offset;
}
