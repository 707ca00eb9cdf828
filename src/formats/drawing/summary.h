/* Reduces an array of any size to a small grid, reading it once. Each bin of the grid holds the
 * statistics of the elements that fall into it. */
#pragma once

#include "formats/image.h"

typedef struct {
    double least, most, sum; /* of the finite values */
    size_t finite, nans, plus_infinities, minus_infinities;
} Bin;

typedef struct {
    ImageSize size; /* of the grid */
    Bin *bins;      /* the caller frees them, even after a failure */
    Bin whole;      /* of all the elements */
} Summary;

/* Treats the contents, which must not be empty, as an image of `size`. The grid has `rows` by
 * `columns` cells, or fewer where the image is smaller, so that no bin is empty. Returns false if
 * memory runs out or the contents cannot be read. */
bool summary_make(const Contents *contents, ImageSize size, size_t rows, size_t columns,
                  Summary *summary, Error *err);

/* The same, for a grid that is too large to keep: it gives the visitor one row of cells at a time,
 * from the top. The grid must be no larger than the image. */
typedef void RowVisitor(void *user, const Bin *bins, size_t columns);
bool summary_visit_rows(const Contents *contents, ImageSize size, size_t rows, size_t columns,
                        RowVisitor *visit, void *user, Error *err);

/* Sums up all the elements in one bin. It fails as summary_make does. */
bool summary_whole(const Contents *contents, Bin *whole, Error *err);

/* Returns the bin of a cell's first channel. The bins of its other channels follow it. */
static inline Bin *summary_bin(const Summary *summary, size_t row, size_t column)
{
    return &summary->bins[(row * summary->size.width + column) * summary->size.channels];
}

/* Returns where a finite value lies in the array's range, from 0 to 1; 0.5 if all are equal. */
double summary_fraction(const Summary *summary, double value);

/* Returns the character that marks NaN or an infinity in the bin, or 0 if it has neither. */
char bin_mark(const Bin *bin);
