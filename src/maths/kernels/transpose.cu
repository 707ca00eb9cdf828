// Transposes through a tile of shared memory, so that reads and writes both run along rows. Narrow
// elements move as square cells, each of whose rows is one word; sizes are counted in cells.
#include "gpulua_maths/elements.cuh"

namespace gpulua
{

using Element = GPULUA_ELEMENT;
constexpr int cell = GPULUA_CELL, side = GPULUA_SIDE;
constexpr int lines = block_threads / side; // at a time
using Strip = Pack<Element, cell>;

// A batch of matrices. Pitches and strides are in bytes.
struct Plan {
    char *to;
    const char *from;
    long long rows, columns, to_pitch, from_pitch;
#if GPULUA_BATCH_RANK
    struct {
        long long extent, to_stride, from_stride;
    } batch[GPULUA_BATCH_RANK];
#endif
};

__forceinline__ Strip column_of(const Strip (&rows)[cell], int column)
{
    Strip strip;
#pragma unroll
    for (int row = 0; row < cell; row++)
        strip.items[row] = rows[row].items[column];
    return strip;
}

} // namespace gpulua

__global__ void __launch_bounds__(gpulua::block_threads) transpose(gpulua::Plan plan)
{
    using namespace gpulua;
    __shared__ Strip tile[cell][side][side + (sizeof(Strip) < 4 ? 4 / sizeof(Strip) : 1)];
    // Neighbouring blocks write neighbouring memory, so the cache merges their partial lines.
    unsigned tiles_down = unsigned((plan.rows + side - 1) / side), across = blockIdx.x / tiles_down;
    char *out = plan.to;
    const char *in = plan.from;
#if GPULUA_BATCH_RANK
    unsigned tiles_across = unsigned((plan.columns + side - 1) / side);
    unsigned matrix = across / tiles_across;
    across %= tiles_across;
#pragma unroll
    for (int axis = GPULUA_BATCH_RANK - 1; axis >= 0; axis--) {
        unsigned extent = unsigned(plan.batch[axis].extent), position = matrix % extent;
        out += position * plan.batch[axis].to_stride;
        in += position * plan.batch[axis].from_stride;
        matrix /= extent;
    }
#endif
    long long top = (long long)(blockIdx.x % tiles_down) * side, left = (long long)across * side;
    int height = int(min(plan.rows - top, (long long)side)),
        width = int(min(plan.columns - left, (long long)side));
    int along = threadIdx.x % side, first_line = threadIdx.x / side;

    Strip held[side / lines][cell];
    in += (top + first_line) * cell * plan.from_pitch + (left + along) * sizeof(Strip);
#pragma unroll
    for (int step = 0; step < side / lines; step++)
#pragma unroll
        for (int row = 0; row < cell; row++)
            if (first_line + step * lines < height && along < width)
                held[step][row] =
                    *(const Strip *)(in + (step * lines * cell + row) * plan.from_pitch);
#pragma unroll
    for (int step = 0; step < side / lines; step++)
#pragma unroll
        for (int row = 0; row < cell; row++)
            if (first_line + step * lines < height && along < width)
                tile[row][first_line + step * lines][along] = column_of(held[step], row);
    __syncthreads();

    out += (left + first_line) * cell * plan.to_pitch + (top + along) * sizeof(Strip);
#pragma unroll
    for (int step = 0; step < side / lines; step++)
#pragma unroll
        for (int row = 0; row < cell; row++)
            if (first_line + step * lines < width && along < height)
                *(Strip *)(out + (step * lines * cell + row) * plan.to_pitch) =
                    tile[row][along][first_line + step * lines];
}
