#include "interpreter/fragment.h"

#define AS_ROW(name, bits, type) [ELEMENT_##name] = { bits, PTX_##type },
static const struct {
    unsigned bits;
    PtxType type;
} elements[] = { ELEMENTS(AS_ROW) };

unsigned element_bits(Element element)
{
    return elements[element].bits;
}

PtxType element_type(Element element)
{
    return elements[element].type;
}

static Spread spread_of(WarpProduct product, Matrix matrix)
{
    if (!(product.flags & PRODUCT_BY_QUADS))
        return SPREAD_TILES;
    if (matrix >= MATRIX_C)
        return product.elements[matrix] == ELEMENT_F32 ? SPREAD_QUAD_SQUARES : SPREAD_QUAD_LINES;
    bool is_across =
        product.flags & (matrix == MATRIX_A ? PRODUCT_A_BY_COLUMNS : PRODUCT_B_BY_ROWS);
    return is_across ? SPREAD_QUAD_POSITIONS : SPREAD_QUAD_LINES;
}

static Cell lane_cell(const Fragment *fragment, unsigned lane)
{
    unsigned block = lane / 4 % 4 * TILE_LINES, first_line = block + lane / 16 * 4;
    switch (fragment->spread) {
    case SPREAD_QUAD_LINES:
        return (Cell){ first_line + lane % 4, fragment->is_accumulator ? block : 0 };
    case SPREAD_QUAD_POSITIONS:
        return (Cell){ first_line, lane % 4 };
    case SPREAD_QUAD_SQUARES:
        return (Cell){ first_line + (lane & 1), block + (lane & 2) };
    default:
        return (Cell){ lane / LANES_PER_LINE, lane % LANES_PER_LINE * fragment->run };
    }
}

/* A GPU computes a wide product (n > m) as the transpose of a tall one, which swaps A and B. */
Fragment fragment_of(WarpProduct product, Matrix matrix)
{
    bool is_wide = product.n > product.m;
    Fragment fragment = { .element = product.elements[matrix],
                          .bits = element_bits(product.elements[matrix]),
                          .spread = spread_of(product, matrix),
                          .is_accumulator = matrix >= MATRIX_C };
    fragment.lines_are_rows = fragment.is_accumulator ? !is_wide : matrix == MATRIX_A;
    fragment.lines = fragment.lines_are_rows ? product.m : product.n;
    fragment.length = fragment.is_accumulator ? MIN(product.m, product.n) : 1U << product.log2_k;
    fragment.run = fragment.is_accumulator ? 2 : MAX(32 / fragment.bits, 1);
    fragment.band = fragment.lines_are_rows != is_wide && fragment.lines > TILE_LINES ? 2 : 1;
    fragment.count = fragment.is_accumulator && fragment.spread != SPREAD_TILES
                         ? TILE_LINES
                         : fragment.lines * fragment.length / LANES;
    for (unsigned lane = 0; lane < LANES; lane++)
        fragment.lane_cells[lane] = lane_cell(&fragment, lane);
    return fragment;
}

static Cell tiled_cell(const Fragment *fragment, unsigned index)
{
    unsigned width = LANES_PER_LINE * fragment->run, band = fragment->band;
    unsigned tile = index / fragment->run, tiles_in_band = fragment->length / width * band;
    return (Cell){ (tile / tiles_in_band * band + tile % band) * TILE_LINES,
                   tile % tiles_in_band / band * width + index % fragment->run };
}

Cell fragment_element_cell(const Fragment *fragment, unsigned index)
{
    switch (fragment->spread) {
    case SPREAD_QUAD_LINES:
        return (Cell){ 0, index };
    case SPREAD_QUAD_POSITIONS:
        return (Cell){ index, 0 };
    case SPREAD_QUAD_SQUARES:
        return (Cell){ index & 2, index & ~2U };
    default:
        return tiled_cell(fragment, index);
    }
}
