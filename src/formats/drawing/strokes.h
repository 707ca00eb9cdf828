/* The line of a plot, as one vertical stroke for each column of dots. A stroke covers the whole
 * range of its column's values, so no spike is lost. */
#pragma once

#include "formats/drawing/summary.h"

/* The dots of one column, counted upwards. There are none if low > high. */
typedef struct {
    long low, high;
} Stroke;

/* Returns the column in which a bin of a summary of one row is drawn, in a plot of this width. */
size_t strokes_column(const Summary *summary, size_t width, size_t bin);

/* Fills in `width` strokes, for a plot of `height` dots. The summary has one row, of at most
 * `width` bins. */
void strokes_trace(const Summary *summary, size_t height, size_t width, Stroke *strokes);
