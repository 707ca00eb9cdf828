/* An array of any size, boiled down to a grid of bins in one pass. */
#ifndef GPULUA_FORMATS_SUMMARY_H
#define GPULUA_FORMATS_SUMMARY_H

#include "formats/image.h"

typedef struct {
    double least, most, sum; /* of the finite values */
    size_t finite, nans, plus_infinities, minus_infinities;
} Bin;

typedef struct {
    ImageSize size; /* of the grid */
    Bin *bins;      /* the caller frees them, even after a failure */
    Bin whole;
} Summary;

/* The contents, which are not empty, are taken to have `size`. The grid has at most so many rows
 * and columns, and fewer where the contents do, so that no bin is empty. */
bool summary_make(const Contents *contents, ImageSize size, size_t rows, size_t columns,
                  Summary *summary, Error *err);

/* The bin of the first channel; the others follow it. */
static inline Bin *summary_bin(const Summary *summary, size_t row, size_t column)
{
    return &summary->bins[(row * summary->size.width + column) * summary->size.channels];
}

/* Where a finite value lies in the whole's range, from 0 to 1; the middle if that is one point. */
double summary_fraction(const Summary *summary, double value);

/* The character that stands for a bin with a value that is not finite; else 0. */
char bin_mark(const Bin *bin);

#endif
