// The matrix product for when cuBLAS cannot be used. A block computes a tile of results, and each
// of its threads a square of them.
#include "gpulua_maths/product.cuh"

namespace gpulua
{

constexpr int threads_across = 16, square = GPULUA_SIDE / threads_across, side = GPULUA_SIDE,
              depth = 16;

} // namespace gpulua

__global__ void __launch_bounds__(gpulua::block_threads)
    matmul(gpulua::Result *out, const gpulua::Element *a, const gpulua::Element *b,
           gpulua::Matrices shape)
{
    using namespace gpulua;
    __shared__ Run of_a[side][depth], of_b[depth][side];
    long long rows = shape.rows, columns = shape.columns;
    unsigned tiles_across = unsigned((columns + side - 1) / side);
    unsigned tiles = tiles_across * unsigned((rows + side - 1) / side);
    unsigned tile = blockIdx.x % tiles;
    long long top = (long long)(tile / tiles_across) * side,
              left = (long long)(tile % tiles_across) * side;
    long long begin = select_matrix(shape, blockIdx.x / tiles, a, b, out);
    long long end = min(begin + shape.span, shape.inner);
    int across = threadIdx.x % threads_across, down = threadIdx.x / threads_across;
    Run runs[square][square] = {};
    Sum sums[square][square] = {};

    // These point at the first of the elements that this thread copies into shared memory.
    a += (top + down) * shape.a_row + (begin + across) * shape.a_column;
    b += (begin + down) * shape.b_row + (left + across) * shape.b_column;
    int rows_left = int(min(rows - top, (long long)side)) - down;
    int columns_left = int(min(columns - left, (long long)side)) - across;
    for (long long start = begin; start < end; start += depth) {
        int steps = int(min(end - start, (long long)depth));
#pragma unroll
        for (int part = 0; part < side; part += threads_across) {
            of_a[part + down][across] =
                part < rows_left && across < steps ? Run(widen(a[part * shape.a_row])) : Run(0);
            of_b[down][part + across] =
                part < columns_left && down < steps ? Run(widen(b[part * shape.b_column])) : Run(0);
        }
        a += depth * shape.a_column;
        b += depth * shape.b_row;
        __syncthreads();
        for (int step = 0; step < depth; step++)
            for (int row = 0; row < square; row++)
                for (int column = 0; column < square; column++)
                    runs[row][column] += of_a[row * threads_across + down][step] *
                                         of_b[step][column * threads_across + across];
        __syncthreads();
        if (!is_same<Run, Sum> && (start + depth) % terms_in_run == 0) {
            for (int part = 0; part < square * square; part++) {
                sums[part / square][part % square] += runs[part / square][part % square];
                runs[part / square][part % square] = 0;
            }
        }
    }

#pragma unroll
    for (int part = 0; part < square * square; part++) {
        long long row = top + part / square * threads_across + down,
                  column = left + part % square * threads_across + across;
        Sum sum = sums[part / square][part % square] + runs[part / square][part % square];
        if (row < rows && column < columns)
            out[row * columns + column] = convert<Result>(sum);
    }
}
