#include "formats/drawing/colours.h"

#include <math.h>

Colour colour_of_heat(double fraction)
{
    static const unsigned char stops[][3] = {
        { 55, 5, 105 }, { 35, 80, 165 }, { 25, 145, 140 }, { 95, 200, 100 }, { 250, 230, 40 }
    };
    size_t last = COUNT_OF(stops) - 1;
    double position = fraction * (double)last;
    size_t below = MIN((size_t)position, last - 1);
    Colour colour;
    for (size_t c = 0; c < 3; c++)
        colour.rgb[c] = (unsigned char)lround(
            stops[below][c] + (stops[below + 1][c] - stops[below][c]) * (position - (double)below));
    return colour;
}

double heat_of_bin(const Summary *summary, const Bin *bin, double typical)
{
    double low = summary_fraction(summary, bin->least), high = summary_fraction(summary, bin->most);
    return high - typical >= typical - low ? high : low;
}

static double bin_mean(const Bin *bin)
{
    if (bin->finite)
        return bin->sum / (double)bin->finite;
    return bin->plus_infinities ? INFINITY : 0;
}

/* Arithmetic on an 8- or 16-bit picture gives a wider dtype but keeps the values' scale, so values
 * far above the dtype's own white imply that scale. */
double colours_white(const Type *dtype, const Bin *whole)
{
    enum { FAR_ABOVE = 16 }; /* a factor */
    double mean = bin_mean(whole);
    if (dtype->kind == TYPE_UINT16 || (whole->most > FAR_ABOVE * UINT8_MAX && mean > UINT8_MAX))
        return UINT16_MAX;
    if (type_is_integer(dtype))
        return UINT8_MAX;
    /* A few bright spots in an image that runs to 1 are clamped. */
    bool is_bright_or_whole = mean > 1 || whole->sum == trunc(whole->sum);
    return whole->most > FAR_ABOVE && is_bright_or_whole ? UINT8_MAX : 1;
}

Colour colour_of_bins(const Bin *bins, size_t channels, double white)
{
    unsigned char samples[IMAGE_MAX_CHANNELS] = { 0 };
    for (size_t c = 0; c < channels; c++)
        samples[c] = image_sample(bin_mean(&bins[c]) * (UINT8_MAX / white));
    return colour_of_samples(samples, channels);
}
