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

Colour colour_of_bins(const Bin *bins, size_t channels, Tones tones)
{
    unsigned char samples[IMAGE_MAX_CHANNELS] = { 0 };
    for (size_t c = 0; c < channels; c++)
        samples[c] = image_sample(bin_mean(&bins[c]) * (UINT8_MAX / tones.white));
    return colour_of_samples(samples, channels, tones.ignores_alpha);
}
