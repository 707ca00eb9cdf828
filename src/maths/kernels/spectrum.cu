// Scales complex numbers for an inverse Fourier transform, which the libraries leave unscaled.
//
// With GPULUA_HALVED, it also makes the half spectrum that an inverse real transform takes. The
// shapes are [outer, planes, rows, columns, inner], where the transform covers the middle three. It
// cuts or pads the columns. And since cuFFT's result is undefined unless the spectrum is one of
// real values, it drops the part that NumPy ignores: the columns of frequency 0 and length / 2
// become the mean of themselves and their conjugate mirror images.
#include "gpulua_maths/complex.cuh"

namespace gpulua
{

using Real = GPULUA_REAL;
using Value = Complex<Real>;

struct Halving {
    long long planes, rows, length, inner, columns_in;
};

__forceinline__ Value half_spectrum(const Value *in, long long index, Halving shape)
{
    long long columns = shape.length / 2 + 1;
    long long cell = index / shape.inner, line = cell / columns, column = cell - line * columns;
    if (column >= shape.columns_in)
        return 0;
    long long line_size = shape.columns_in * shape.inner;
    in += index - (cell - column) * shape.inner;
    Value value = in[line * line_size];
    if (column != 0 && 2 * column != shape.length)
        return value;
    long long row = line % shape.rows, plane = line / shape.rows % shape.planes;
    long long mirror = line + (row ? shape.rows - 2 * row : 0) +
                       (plane ? shape.planes - 2 * plane : 0) * shape.rows;
    if (mirror == line)
        return value.re;
    return scaled(value, Real(0.5)) + scaled(conj(in[mirror * line_size]), Real(0.5));
}

} // namespace gpulua

__global__ void __launch_bounds__(gpulua::block_threads)
    spectrum(gpulua::Value *out, const gpulua::Value *in, long long count, double scale,
             gpulua::Halving shape)
{
    using namespace gpulua;
    long long first = (long long)blockIdx.x * GPULUA_ITEMS * block_threads + threadIdx.x;
    Value values[GPULUA_ITEMS];
#pragma unroll
    for (int item = 0; item < GPULUA_ITEMS; item++) {
        long long index = first + item * block_threads;
        if (index < count)
            values[item] = GPULUA_HALVED ? half_spectrum(in, index, shape) : in[index];
    }
#pragma unroll
    for (int item = 0; item < GPULUA_ITEMS; item++) {
        long long index = first + item * block_threads;
        if (index < count)
            out[index] = scaled(values[item], Real(scale));
    }
}
