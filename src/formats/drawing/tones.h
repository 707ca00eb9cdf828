/* Decides how an image's values are read: which is white, and whether the last channel counts. */
#pragma once

#include "formats/drawing/summary.h"

/* A heat map and a plot have zeroed Tones. */
typedef struct {
    double white;
    bool has_moved_white; /* it is not the one of the image's dtype */
    bool ignores_alpha;   /* alpha is 0 everywhere, as many kernels leave it */
} Tones;

/* `whole` sums up the image's values; it may be zeroed for uint8. Fails if the contents cannot be
 * read. */
bool tones_choose(const Contents *contents, size_t channels, const Bin *whole, Tones *out,
                  Error *err);

/* Returns whether any of so many 8-bit RGBA pixels has an alpha other than 0. */
bool rgba_has_alpha(const unsigned char *rgba, size_t count);
