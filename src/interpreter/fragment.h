/* How a warp's registers hold the matrices of D = A B + C.
 *
 * A matrix is a set of lines: A's rows, B's columns, and as a rule the rows of C and D. It is cut
 * into tiles of eight lines. Four lanes share each line of a tile, a run of elements to each, and a
 * lane's fragment is its runs from all the tiles. PTX defines this for `mma`. For `wmma` it does
 * not, and the layout is that of the code that ptxas generates for sm_80 to sm_90. */
#pragma once

#include "interpreter/kernel.h"

/* X(name, bits, the PtxType that messages count in) */
#define ELEMENTS(X)   \
    X(S4, 4, B8)      \
    X(U4, 4, B8)      \
    X(B1, 1, B8)      \
    X(S8, 8, S8)      \
    X(U8, 8, U8)      \
    X(S32, 32, S32)   \
    X(F16, 16, F16)   \
    X(BF16, 16, BF16) \
    X(TF32, 32, TF32) \
    X(F32, 32, F32)   \
    X(F64, 64, F64)

#define AS_ENUM(name, ...) ELEMENT_##name,
typedef enum { ELEMENTS(AS_ENUM) ELEMENT_COUNT } Element;
#undef AS_ENUM

unsigned element_bits(Element element);
PtxType element_type(Element element);

typedef enum { MATRIX_A, MATRIX_B, MATRIX_C, MATRIX_D, MATRIX_COUNT } Matrix;

typedef enum {
    PRODUCT_SATURATES = 1,
    PRODUCT_XORS = 2, /* bits are compared, and not multiplied */
    /* An mma.m8n8k4 of halves is four products, each done by two quads of lanes. They are treated
     * as the diagonal blocks of one 32 by 32 product. The next two flags refine this one. */
    PRODUCT_BY_QUADS = 4,
    PRODUCT_A_BY_COLUMNS = 8,
    PRODUCT_B_BY_ROWS = 16,
} ProductFlag;

/* Describes one matrix product. It is stored in the immediate of OP_MMA. */
typedef union {
    struct {
        uint8_t m, n, log2_k;
        uint8_t flags; /* ProductFlags */
        uint8_t elements[MATRIX_COUNT];
    };
    int64_t immediate;
} WarpProduct;

enum { TILE_LINES = 8, LANES_PER_LINE = 4, MAX_LINES = 32, MAX_MATRIX_SIZE = 16 * 256 };

typedef enum {
    SPREAD_TILES,
    SPREAD_QUAD_LINES,     /* a lane has a line */
    SPREAD_QUAD_POSITIONS, /* a lane has one position of four lines */
    SPREAD_QUAD_SQUARES,   /* a lane has two pairs from each of two lines */
} Spread;

typedef struct {
    unsigned line, position;
} Cell;

typedef struct {
    Element element;
    unsigned bits; /* of an element */
    Spread spread;
    unsigned lines, length; /* of the matrix */
    unsigned count;         /* elements in a lane */
    unsigned run;
    unsigned band; /* tiles that are taken across the lines before moving along them */
    bool is_accumulator, lines_are_rows;
    Cell lane_cells[LANES]; /* of each lane's first element */
} Fragment;

Fragment fragment_of(WarpProduct product, Matrix matrix);

/* Returns the cell of the element with this index in lane 0. */
Cell fragment_element_cell(const Fragment *fragment, unsigned index);

/* Given an element's cell in lane 0, returns its cell in another lane. */
static inline Cell fragment_cell(const Fragment *fragment, Cell element, unsigned lane)
{
    Cell first = fragment->lane_cells[lane];
    return (Cell){ first.line + element.line, first.position + element.position };
}

/* The cell's index when the matrix is laid out line by line. */
static inline size_t fragment_index(const Fragment *fragment, Cell cell)
{
    return (size_t)cell.line * fragment->length + cell.position;
}

/* The bits of a word that its lowest element takes. */
static inline uint32_t fragment_mask(const Fragment *fragment)
{
    return fragment->bits < 32 ? (1U << fragment->bits) - 1 : UINT32_MAX;
}

/* The line of A or of B that a cell of D is made from. */
static inline unsigned factor_line(const Fragment *d, Cell cell, Matrix factor)
{
    return d->lines_are_rows == (factor == MATRIX_A) ? cell.line : cell.position;
}
