/* Draws an array with characters: as an image, a heat map or a line plot. */
#ifndef GPULUA_FORMATS_SHOW_H
#define GPULUA_FORMATS_SHOW_H

#include "formats/summary.h"

#include <stdio.h>

/* In colour if the stream is a terminal that allows it, and else in plain ASCII. */
bool show_contents(const Contents *contents, FILE *out, Error *err);

/* The rest is shared by the show files. */

typedef enum { INK_PLAIN, INK_256_COLOURS, INK_TRUE_COLOUR } Ink;

typedef struct {
    FILE *out;
    size_t rows, columns; /* that a drawing may fill, beside its title and legend */
    Ink ink;
} Canvas;

typedef struct {
    char text[32];
} Label;

Label show_label(const Type *dtype, double value);
/* One line: the array's name, its range, and how many values are not finite. */
void show_title(const Canvas *canvas, const Contents *contents, const Bin *whole);

bool show_picture(const Canvas *canvas, const Contents *contents, ImageSize size, Error *err);
bool show_plot(const Canvas *canvas, const Contents *contents, Error *err);

#endif
