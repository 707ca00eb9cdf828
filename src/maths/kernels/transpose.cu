// Transposes through a tile of shared memory, so that reads and writes both run along rows. Narrow
// elements move as square cells, each of whose rows is one word; sizes are counted in cells.
#include "gpulua_maths/elements.cuh"

namespace gpulua
{

struct alignas(GPULUA_ALIGNMENT) Element {
    GPULUA_WORD words[GPULUA_SIZE / GPULUA_ALIGNMENT];
};
constexpr int cell = GPULUA_CELL, side = GPULUA_SIDE;
constexpr int lines = side * side < block_threads ? side : block_threads / side; // at a time
using Strip = Pack<Element, cell>;

__forceinline__ Strip column_of(const Strip (&rows)[cell], int column)
{
    Strip strip;
#pragma unroll
    for (int row = 0; row < cell; row++)
        strip.items[row] = rows[row].items[column];
    return strip;
}

} // namespace gpulua

__global__ void __launch_bounds__(gpulua::block_threads)
    transpose(gpulua::Strip *out, const gpulua::Strip *in, long long rows, long long columns)
{
    using namespace gpulua;
    __shared__ Strip tile[cell][side][side + (sizeof(Strip) < 4 ? 4 / sizeof(Strip) : 1)];
    // Neighbouring blocks write neighbouring memory, so the cache merges their partial lines.
    unsigned tiles_down = unsigned((rows + side - 1) / side);
    long long top = (long long)(blockIdx.x % tiles_down) * side,
              left = (long long)(blockIdx.x / tiles_down) * side;
    int height = int(min(rows - top, (long long)side)),
        width = int(min(columns - left, (long long)side));
    int along = threadIdx.x % side, first_line = threadIdx.x / side;

    Strip held[side / lines][cell];
    in += (top + first_line) * cell * columns + left + along;
#pragma unroll
    for (int step = 0; step < side / lines; step++)
#pragma unroll
        for (int row = 0; row < cell; row++)
            if (first_line + step * lines < height && along < width)
                held[step][row] = in[(step * lines * cell + row) * columns];
#pragma unroll
    for (int step = 0; step < side / lines; step++)
#pragma unroll
        for (int row = 0; row < cell; row++)
            if (first_line + step * lines < height && along < width)
                tile[row][first_line + step * lines][along] = column_of(held[step], row);
    __syncthreads();

    out += (left + first_line) * cell * rows + top + along;
#pragma unroll
    for (int step = 0; step < side / lines; step++)
#pragma unroll
        for (int row = 0; row < cell; row++)
            if (first_line + step * lines < width && along < height)
                out[(step * lines * cell + row) * rows] =
                    tile[row][along][first_line + step * lines];
}
