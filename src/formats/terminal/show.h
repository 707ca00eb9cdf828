/* Draws an array with characters: as an image, a heat map or a line plot. */
#pragma once

#include "formats/drawing/pixels.h"

#include <stdio.h>

/* Draws in colour if `out` is a terminal that allows it, and otherwise in plain ASCII. Returns
 * false, having printed nothing, if the array cannot be drawn or read. */
bool show_contents(const Contents *contents, FILE *out, Error *err);

/* The rest is what the drawings share. */

enum { CANVAS_MOST_EXTENT = 500 }; /* rows or columns */

typedef enum { INK_PLAIN, INK_256_COLOURS, INK_TRUE_COLOUR } Ink;

typedef struct {
    FILE *out;
    size_t rows, columns; /* the room for a drawing, not counting its title and legend */
    Ink ink;
} Canvas;

typedef struct {
    char text[32];
} AxisLabel;

AxisLabel canvas_label(const Type *dtype, double value);
/* Prints one line with the array's name, its range, and how many values are not finite. */
void canvas_title(const Canvas *canvas, const Contents *contents, const Bin *whole);

/* The two kinds of drawing. The contents must be scalars, and not empty. They fail as
 * show_contents does. */
bool show_picture(const Canvas *canvas, const Contents *contents, ImageSize size, Error *err);
bool show_plot(const Canvas *canvas, const Contents *contents, Error *err);
