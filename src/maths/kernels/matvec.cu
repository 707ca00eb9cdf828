// A matrix product whose result is too narrow for matmul.cu's tiles, such as a matrix times a
// vector. Each result has one thread, or a warp that shares its inner axis.
#include "gpulua_maths/product.cuh"

namespace gpulua
{

template <typename Number> __forceinline__ Number exchange(Number value, int distance)
{
    if constexpr (is_complex<Number>)
        return { exchange(value.re, distance), exchange(value.im, distance) };
    else
        return __shfl_xor_sync(~0U, value, distance);
}

} // namespace gpulua

__global__ void __launch_bounds__(gpulua::block_threads)
    matvec(gpulua::Result *out, const gpulua::Element *a, const gpulua::Element *b,
           gpulua::Matrices shape)
{
    using namespace gpulua;
    constexpr int sharers = GPULUA_SHARERS;
    long long task = thread_number() / sharers, results = shape.rows * shape.columns;
    long long matrix = task / results, result = task - matrix * results;
    long long begin = select_matrix(shape, matrix, a, b, out);
    if (begin && begin >= shape.inner)
        return;
    long long row = result / shape.columns, column = result - row * shape.columns;
    long long step = begin + threadIdx.x % sharers, end = min(begin + shape.span, shape.inner);
    // The macro has a bit for each operand whose stride is 1, which saves arithmetic in the loop.
    long long a_stride = GPULUA_UNIT_STRIDES & 1 ? 1 : shape.a_column;
    long long b_stride = GPULUA_UNIT_STRIDES & 2 ? 1 : shape.b_row;
    a += row * shape.a_row;
    b += column * shape.b_column;
    Sum sum = 0;
    while (step < end) {
        long long run_end = min(step + terms_in_run * sharers, end);
        Run run = 0;
#pragma unroll 4
        for (; step < run_end; step += sharers)
            run += Run(widen(a[step * a_stride])) * Run(widen(b[step * b_stride]));
        sum += run;
    }
    for (int distance = sharers / 2; distance; distance /= 2)
        sum += exchange(sum, distance);
    if (threadIdx.x % sharers == 0)
        out[result] = convert<Result>(sum);
}
