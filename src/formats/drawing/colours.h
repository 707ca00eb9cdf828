/* The colours of an array's values, which are the same in characters and in pixels. */
#pragma once

#include "formats/drawing/tones.h"

typedef struct {
    unsigned char rgb[3];
} Colour;

/* The colour of NaN and the infinities. */
#define COLOUR_OF_MARKS ((Colour){ { 215, 0, 0 } })

/* Returns whether a picture of this dtype and size is a heat map rather than an image. */
static inline bool colours_are_heat(const Type *dtype, ImageSize size)
{
    return dtype->kind != TYPE_UINT8 && size.channels < 3;
}

/* From dark violet at 0 through teal to yellow at 1, growing lighter all the way. */
Colour colour_of_heat(double fraction);

/* Returns the fraction of the array's range that stands for a bin of finite values: that of the
 * value farthest from the fraction `typical`, because an average would wash out a lone wrong one.
 */
double heat_of_bin(const Summary *summary, const Bin *bin, double typical);

/* Returns the colour of one pixel of an image, from the means of its channels' bins. */
Colour colour_of_bins(const Bin *bins, size_t channels, Tones tones);

/* The same, from 8-bit samples. Transparent pixels are blended over black. */
static inline Colour colour_of_samples(const unsigned char *samples, size_t channels,
                                       bool ignores_alpha)
{
    unsigned alpha = channels % 2 ? UINT8_MAX : samples[channels - 1] | ignores_alpha * UINT8_MAX;
    Colour colour;
    for (size_t c = 0; c < 3; c++)
        colour.rgb[c] = (unsigned char)(samples[channels < 3 ? 0 : c] * alpha / UINT8_MAX);
    return colour;
}
