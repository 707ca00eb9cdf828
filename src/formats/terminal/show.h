/* Draws an array on standard output: as an image, a heat map or a line plot. */
#pragma once

#include "formats/terminal/graphics.h"
#include "formats/terminal/ink.h"

#include <stdio.h>

/* Draws in real pixels if the terminal can, or else in coloured characters, or else in plain ASCII.
 * Returns false, having drawn nothing, if the array cannot be drawn or read. */
bool show_contents(const Contents *contents, Error *err);

/* The rest is what the drawings share. */

enum { CANVAS_MOST_EXTENT = 500 }; /* rows or columns */
enum { CANVAS_MOST_ZOOM = 4 };     /* the most columns that one element of a small array takes */

typedef struct {
    FILE *out;
    size_t rows, columns; /* the room for a drawing, not counting its title and legend */
    Ink ink;
} Canvas;

typedef struct {
    char text[32];
} AxisLabel;

/* How a drawing marks NaN and the infinities. */
typedef enum { MARKS_ARE_LETTERS, MARKS_ARE_RED } Marks;

AxisLabel canvas_label(const Type *dtype, double value);
/* Prints one line with the array's name, its range, how many values are not finite, and what is
 * unusual about its tones. */
void canvas_title(const Canvas *canvas, const Contents *contents, const Bin *whole, Tones tones,
                  Marks marks);
/* Prints one line with a heat map's colours and range, unless all its values are equal. */
void show_legend(const Canvas *canvas, const Type *dtype, const Bin *whole);

/* The kinds of drawing. The contents must have passed pixels_check. They fail as show_contents
 * does. */
bool show_picture(const Canvas *canvas, const Contents *contents, ImageSize size, Error *err);
bool show_pixels(const Canvas *canvas, const Graphics *graphics, const Contents *contents,
                 ImageSize size, Error *err);
bool show_plot(const Canvas *canvas, const Contents *contents, Error *err);
