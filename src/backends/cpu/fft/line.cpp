/* Transforms through KISS FFT. This file is C++ because distributions build KISS FFT's C library
 * only for floats, while its template serves doubles too.
 *
 * KISS FFT takes time in proportion to a length's largest prime factor. So a length with a large
 * one goes by Bluestein's algorithm, which turns its transform into a convolution of any longer
 * length: it multiplies by a chirp, convolves with the conjugate chirp, and multiplies again. */
#include "backends/cpu/fft/line.h"

#include <kissfft/kissfft.hh>
#include <new>

namespace
{

using Complex = std::complex<double>;
using Values = std::vector<Complex>;

constexpr size_t largest_direct_factor = 31;

/* The length that KISS FFT is given. */
size_t padded_length(size_t length)
{
    size_t rest = length;
    for (size_t factor = 2; factor <= largest_direct_factor; factor++)
        while (rest % factor == 0)
            rest /= factor;
    if (rest == 1)
        return length;
    size_t padded = 1;
    while (padded < 2 * length - 1)
        padded *= 2;
    return padded;
}

} // namespace

struct FftLine {
    kissfft<double> kiss;
    Values in, out;
    Values chirp, filter; /* empty except for Bluestein's algorithm; the filter is a spectrum */

    FftLine(size_t length, size_t padded) : kiss(padded, false), in(padded), out(padded)
    {
        if (padded != length)
            make_filter(length, padded);
    }

    void make_filter(size_t length, size_t padded)
    {
        chirp.resize(length);
        filter.resize(padded);
        /* `square` is k^2 modulo 2 * length, which keeps the angle small and so exact. */
        for (size_t k = 0, square = 0; k < length;
             square = (square + 2 * k + 1) % (2 * length), k++) {
            chirp[k] = std::polar(1.0, -M_PI * double(square) / double(length));
            in[k] = in[(padded - k) % padded] = std::conj(chirp[k]) / double(padded);
        }
        kiss.transform(in.data(), filter.data());
    }

    /* The inverse transform is the conjugate of the forward transform of the conjugate. */
    void convolve()
    {
        for (size_t k = 0; k < in.size(); k++)
            in[k] = k < chirp.size() ? in[k] * chirp[k] : 0;
        kiss.transform(in.data(), out.data());
        for (size_t k = 0; k < in.size(); k++)
            in[k] = std::conj(out[k] * filter[k]);
        kiss.transform(in.data(), out.data());
        for (size_t k = 0; k < chirp.size(); k++)
            out[k] = std::conj(out[k]) * chirp[k];
    }
};

FftLine *fft_line_create(size_t length)
{
    try {
        return new FftLine(length, padded_length(length));
    } catch (const std::bad_alloc &) {
        return nullptr;
    }
}

void fft_line_destroy(FftLine *line)
{
    delete line;
}

FftValue *fft_line_input(FftLine *line)
{
    return reinterpret_cast<FftValue *>(line->in.data());
}

const FftValue *fft_line_transform(FftLine *line)
{
    try {
        if (line->chirp.empty())
            line->kiss.transform(line->in.data(), line->out.data());
        else
            line->convolve();
    } catch (const std::bad_alloc &) {
        return nullptr;
    }
    return reinterpret_cast<const FftValue *>(line->out.data());
}
