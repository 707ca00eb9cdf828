/* Follows taints through a matrix product. */
#include "interpreter/check/check.h"
#include "interpreter/fragment.h"
#include "interpreter/scalar.h"

/* Notes the origin of each tainted element: by its cell in C, and by its line in A or B. */
static void find_origins(const Warp *warp, const Op *op, int operand, Fragment fragment,
                         Origin *origins)
{
    const Taints *taints = taints_of(warp, op, operand);
    for (unsigned index = 0; taints && index < fragment.count; index++) {
        Cell element = fragment_element_cell(&fragment, index);
        unsigned first_bit = index * fragment.bits;
        for (unsigned lane = 0; lane < LANES; lane++) {
            Taint taint = taint_read(warp, op, &taints[first_bit / 32], lane);
            Cell cell = fragment_cell(&fragment, element, lane);
            if (taint.bits >> first_bit % 32 & fragment_mask(&fragment))
                origins[operand == SOURCE_C ? fragment_index(&fragment, cell) : cell.line] =
                    taint.origin;
        }
    }
}

static void taint_element(const Fragment *fragment, Taints *taints, unsigned index, unsigned lane,
                          Origin origin)
{
    for (unsigned bit = index * fragment->bits; bit < (index + 1) * fragment->bits; bit += 32) {
        Taints *word = &taints[bit / 32];
        word->bits.lanes[lane] =
            choose(all(origin), word->bits.lanes[lane], fragment_mask(fragment) << bit % 32);
        if (origin)
            word->origins.lanes[lane] = origin;
    }
}

/* A tile's padding is often left unwritten, so it must taint only the results that depend on it. */
void taint_product(const Warp *warp, const Op *op)
{
    WarpProduct product = { .immediate = op->immediate };
    Origin a[MAX_LINES] = { 0 }, b[MAX_LINES] = { 0 }, c[MAX_LINES * MAX_LINES] = { 0 };
    find_origins(warp, op, SOURCE_A, fragment_of(product, MATRIX_A), a);
    find_origins(warp, op, SOURCE_B, fragment_of(product, MATRIX_B), b);
    find_origins(warp, op, SOURCE_C, fragment_of(product, MATRIX_C), c);
    Fragment d = fragment_of(product, MATRIX_D);
    for (unsigned index = 0; index < d.count; index++) {
        Cell element = fragment_element_cell(&d, index);
        for (unsigned lane = 0; lane < LANES; lane++) {
            Cell cell = fragment_cell(&d, element, lane);
            Origin origin =
                MAX(a[factor_line(&d, cell, MATRIX_A)], b[factor_line(&d, cell, MATRIX_B)]);
            taint_element(&d, taints_of(warp, op, RESULT), index, lane,
                          MAX(origin, c[fragment_index(&d, cell)]));
        }
    }
}
