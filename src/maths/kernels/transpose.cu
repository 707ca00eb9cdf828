// Through a tile of shared memory, so that both the reads and the writes run along rows.
#include "gpulua_maths/elements.cuh"

namespace gpulua
{

struct alignas(GPULUA_ALIGNMENT) Element {
    GPULUA_WORD words[GPULUA_SIZE / GPULUA_ALIGNMENT];
};
constexpr int side = GPULUA_SIDE;
constexpr int lines = side * side < block_threads ? side : block_threads / side; // at a time

} // namespace gpulua

__global__ void __launch_bounds__(gpulua::block_threads)
    transpose(gpulua::Element *out, const gpulua::Element *in, long long rows, long long columns)
{
    using namespace gpulua;
    __shared__ Element tile[side][side + (sizeof(Element) < 4 ? 4 / sizeof(Element) : 1)];
    // Neighbouring blocks write neighbouring memory, so that the cache joins their ragged edges.
    unsigned tiles_down = unsigned((rows + side - 1) / side);
    long long top = (long long)(blockIdx.x % tiles_down) * side,
              left = (long long)(blockIdx.x / tiles_down) * side;
    int height = int(min(rows - top, (long long)side)),
        width = int(min(columns - left, (long long)side));
    int along = threadIdx.x % side, first_line = threadIdx.x / side;

    Element held[side / lines];
    in += (top + first_line) * columns + left + along;
#pragma unroll
    for (int step = 0; step < side / lines; step++)
        if (first_line + step * lines < height && along < width)
            held[step] = in[step * lines * columns];
#pragma unroll
    for (int step = 0; step < side / lines; step++)
        if (first_line + step * lines < height && along < width)
            tile[first_line + step * lines][along] = held[step];
    __syncthreads();

    out += (left + first_line) * rows + top + along;
#pragma unroll
    for (int step = 0; step < side / lines; step++)
        if (first_line + step * lines < width && along < height)
            out[step * lines * rows] = tile[along][first_line + step * lines];
}
