/* Multiplies two matrices that a warp holds as fragments. It works in doubles, which hold every
 * element and integer sum exactly. A sum of narrower floats is rounded once, at the end. */
#include "interpreter/fragment.h"
#include "interpreter/run/warp.h"
#include "interpreter/scalar.h"

static U64 read_element(const Fragment *fragment, const LaneRow *rows, unsigned index,
                        unsigned lane)
{
    unsigned first_bit = index * fragment->bits;
    rows += first_bit / 32;
    return fragment->bits == 64 ? read_wide(rows, lane)
                                : rows->lanes[lane] >> first_bit % 32 & fragment_mask(fragment);
}

static void write_element(const Fragment *fragment, LaneRow *rows, unsigned index, unsigned lane,
                          U64 bits)
{
    unsigned first_bit = index * fragment->bits, shift = first_bit % 32;
    rows += first_bit / 32;
    if (fragment->bits == 64)
        write_wide(rows, lane, bits);
    else
        rows->lanes[lane] =
            choose((U32)bits << shift, rows->lanes[lane], fragment_mask(fragment) << shift);
}

static F64 decode(const Fragment *fragment, U64 bits)
{
    enum { TF32_IGNORED_BITS = 13 };
    switch (fragment->element) {
    case ELEMENT_S4:
    case ELEMENT_S8:
    case ELEMENT_S32:
        return (F64)field_signed((S64)bits, 0, fragment->bits);
    case ELEMENT_F16:
        return widen_f16((U32)bits);
    case ELEMENT_BF16:
        return f32_of_bits((U32)bits << 16);
    case ELEMENT_TF32:
        return f32_of_bits((U32)bits >> TF32_IGNORED_BITS << TF32_IGNORED_BITS);
    case ELEMENT_F32:
        return f32_of_bits((U32)bits);
    case ELEMENT_F64:
        return f64_of_bits(bits);
    default:
        return (U32)bits;
    }
}

static U64 encode(WarpProduct product, F64 sum)
{
    switch (product.elements[MATRIX_D]) {
    case ELEMENT_F16:
        return narrow_to_f16(bits_of_f32(narrow_to_odd(sum, 0)), ROUND_NEAREST);
    case ELEMENT_F32:
        return canonical_bits((F32)sum);
    case ELEMENT_F64:
        return bits_of_f64(sum);
    default:
        if (product.flags & PRODUCT_SATURATES)
            sum = MIN(MAX(sum, INT32_MIN), INT32_MAX);
        return (U32)(S64)sum;
    }
}

static void read_matrix(Fragment fragment, const LaneRow *rows, F64 *matrix)
{
    for (unsigned index = 0; index < fragment.count; index++) {
        Cell element = fragment_element_cell(&fragment, index);
        for (unsigned lane = 0; lane < LANES; lane++)
            matrix[fragment_index(&fragment, fragment_cell(&fragment, element, lane))] =
                decode(&fragment, read_element(&fragment, rows, index, lane));
    }
}

static F64 accumulate(WarpProduct product, const F64 *a, const F64 *b, F64 sum)
{
    size_t k = (size_t)1 << product.log2_k;
    if (product.elements[MATRIX_A] == ELEMENT_F64)
        for (size_t i = 0; i < k; i++)
            sum = fma(a[i], b[i], sum);
    else if (product.flags & PRODUCT_XORS)
        for (size_t i = 0; i < k; i++)
            sum += a[i] != b[i];
    else
        for (size_t i = 0; i < k; i += 4)
            sum +=
                (a[i] * b[i] + a[i + 1] * b[i + 1]) + (a[i + 2] * b[i + 2] + a[i + 3] * b[i + 3]);
    return sum;
}

/* a, b, c: the fragments' first rows. The immediate is the WarpProduct. Every lane is active. */
const Op *run_mma(Warp *warp, const Op *op)
{
    WarpProduct product = { .immediate = op->immediate };
    F64 a[MAX_MATRIX_SIZE], b[MAX_MATRIX_SIZE], c[MAX_LINES * MAX_LINES];
    read_matrix(fragment_of(product, MATRIX_A), operand_rows(warp, op, SOURCE_A), a);
    read_matrix(fragment_of(product, MATRIX_B), operand_rows(warp, op, SOURCE_B), b);
    read_matrix(fragment_of(product, MATRIX_C), operand_rows(warp, op, SOURCE_C), c);
    Fragment d = fragment_of(product, MATRIX_D);
    for (unsigned index = 0; index < d.count; index++) {
        Cell element = fragment_element_cell(&d, index);
        for (unsigned lane = 0; lane < LANES; lane++) {
            Cell cell = fragment_cell(&d, element, lane);
            F64 sum = accumulate(product, &a[factor_line(&d, cell, MATRIX_A) << product.log2_k],
                                 &b[factor_line(&d, cell, MATRIX_B) << product.log2_k],
                                 c[fragment_index(&d, cell)]);
            write_element(&d, operand_rows(warp, op, RESULT), index, lane, encode(product, sum));
        }
    }
    return op + 1;
}
