// The matrix product where cuBLAS has none to offer. A thread works out a square of results.
#include "gpulua_maths/elements.cuh"

namespace gpulua
{

using Element = GPULUA_RESULT;
using Sum = SumOfProducts<Element>;
constexpr int threads_across = 16, square = GPULUA_SIDE / threads_across, side = GPULUA_SIDE,
              depth = 16;

} // namespace gpulua

__global__ void __launch_bounds__(gpulua::block_threads)
    matmul(gpulua::Element *out, const gpulua::Element *first, const gpulua::Element *second,
           long long rows, long long inner, long long columns)
{
    using namespace gpulua;
    __shared__ Sum of_first[side][depth], of_second[depth][side];
    unsigned tiles_across = unsigned((columns + side - 1) / side);
    long long top = (long long)(blockIdx.x / tiles_across) * side,
              left = (long long)(blockIdx.x % tiles_across) * side;
    int across = threadIdx.x % threads_across, down = threadIdx.x / threads_across;
    Sum sums[square][square] = {};

    for (long long start = 0; start < inner; start += depth) {
        for (int part = 0; part < side; part += threads_across) {
            long long row = top + part + down, column = left + part + across;
            of_first[part + down][across] = row < rows && start + across < inner
                                                ? Sum(widen(first[row * inner + start + across]))
                                                : 0;
            of_second[down][part + across] =
                column < columns && start + down < inner
                    ? Sum(widen(second[(start + down) * columns + column]))
                    : 0;
        }
        __syncthreads();
        for (int step = 0; step < depth; step++)
            for (int row = 0; row < square; row++)
                for (int column = 0; column < square; column++)
                    sums[row][column] += of_first[row * threads_across + down][step] *
                                         of_second[step][column * threads_across + across];
        __syncthreads();
    }

    for (int part = 0; part < square * square; part++) {
        long long row = top + part / square * threads_across + down,
                  column = left + part % square * threads_across + across;
        if (row < rows && column < columns)
            out[row * columns + column] = convert<Element>(sums[part / square][part % square]);
    }
}
