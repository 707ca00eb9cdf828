/* Turns an array into pixels: an image, a heat map or a line plot. Windows and terminals both draw
 * these. */
#pragma once

#include "formats/drawing/tones.h"

enum { PIXEL_BYTES = 4 };

typedef struct {
    size_t height, width;
} PixelSize;

/* A zeroed Pixels is empty. Its memory is reused by each drawing, until pixels_free. */
typedef struct {
    PixelSize size;
    Bin whole; /* of all the elements, except for a uint8 image */
    Tones tones;
    LIST(unsigned char) rgba; /* rows of red, green, blue and 255 */
    bool needs_blending;      /* see pixels_capture */
} Pixels;

/* Fails, saying why, unless the contents can be drawn: they must be numbers, not empty, and in the
 * shape {n}, {h, w} or {h, w, 1 to 4}. */
bool pixels_check(const Contents *contents, Error *err);

/* Returns a sentence that suggests `reshape` if the contents look like a picture's pixels in a flat
 * buffer, such as uchar4[w * h], and otherwise NULL. */
const char *pixels_shape_hint(const Contents *contents);

/* Draws one pixel for each element of a picture. One that is larger than `most` is reduced to fit,
 * and keeps its proportions unless it is a thin heat map. One axis gives a plot. Fails as
 * pixels_check does, or if memory runs out or the contents cannot be read; the pixels then hold
 * nothing of use. */
bool pixels_draw(const Contents *contents, PixelSize most, Pixels *out, Error *err);

/* These two do the work of pixels_draw between them, and the second needs no device. The first only
 * copies an image that is already 8-bit RGBA, and leaves its blending over black to the second. */
bool pixels_capture(const Contents *contents, PixelSize most, Pixels *out, Error *err);
void pixels_finish(Pixels *pixels);

/* Returns the largest size within `room` that has the proportions of `size`, and no side of 0. */
PixelSize pixels_fit(PixelSize size, PixelSize room);

/* Gives the pixels this size, and leaves their colours unset. Fails if memory runs out. */
bool pixels_allocate(Pixels *pixels, PixelSize size, Error *err);

/* Scales a picture into another. Enlarging repeats pixels, and reducing averages them. Fails if
 * memory runs out. */
bool pixels_scale(const Pixels *from, PixelSize size, Pixels *to, Error *err);

void pixels_free(Pixels *pixels);

static inline unsigned char *pixels_at(const Pixels *pixels, size_t y, size_t x)
{
    return pixels->rgba.items + (y * pixels->size.width + x) * PIXEL_BYTES;
}
