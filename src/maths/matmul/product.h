/* What matmul.c shares with the two ways of multiplying: cuBLAS, and a generated kernel. */
#pragma once

#include "core/memory/strides.h"
#include "maths/maths.h"

#define LONG_PRODUCT (1 << 15) /* a product counts as long if its inner axis is longer */

enum { OF_A, OF_B, OF_OUT, PRODUCT_ARRAYS };

/* The distances in one matrix, in elements. */
typedef struct {
    int64_t row, column;
} MatrixStrides;

/* A batch of products, each of a [rows, inner] matrix and an [inner, columns] one. The output is
 * contiguous, not empty, and apart from the other two. */
typedef struct {
    const Array *arrays[PRODUCT_ARRAYS];
    int64_t rows, inner, columns;
    MatrixStrides of_a, of_b;
    Shape batch; /* with as few axes as the strides allow, and the longest one last */
    Strides batch_strides[PRODUCT_ARRAYS];
} Product;

/* Describes the product of arrays that matmul_shape accepts. */
void product_describe(Product *product, const Array *a, const Array *b, const Array *out);

/* One call covers a few of the batch's last axes, so the `outer_rank` before them take several
 * calls. These give how many, and an array's offset in bytes for each. */
uint64_t product_call_count(const Product *product, int outer_rank);
int64_t product_call_offset(const Product *product, int outer_rank, uint64_t call, int array);

/* Whether cuBLAS is accurate enough for the product, and faster than the kernel. */
bool product_suits_blas(const Product *product);
/* Whether cuBLAS can read OF_A or OF_B where it is. It can read any contiguous array. */
bool product_blas_can_read(const Product *product, int array);
bool product_by_blas(const Maths *maths, const Product *product, Error *err);

bool product_by_kernel(const Maths *maths, const Product *product, Error *err);
/* Gives the pack that is being baked the kernels for these dtypes at any size. */
bool product_bake(const Maths *maths, const Product *product, Error *err);
