// Turns a mask into marks (see marks.cuh), and marks into positions.
#include "gpulua_maths/algorithms/marks.cuh"
#include "gpulua_maths/algorithms/tile_sums.cuh"

using namespace gpulua;

constexpr int tile_runs = warp_size, warp_runs = tile_runs * warp_size / block_threads;

using MaskBytes = Pack<unsigned, warp_size / sizeof(unsigned)>;

// Gives a bit for each byte, which is set unless the byte is 0.
__forceinline__ unsigned to_bits(MaskBytes bytes)
{
    unsigned word = 0;
#pragma unroll
    for (int i = 0; i < warp_size / 4; i++) {
        unsigned four = bytes.items[i];
        unsigned top_bits = ((four & 0x7f7f7f7f) + 0x7f7f7f7f | four) & 0x80808080;
        word |= top_bits * 0x00204081 >> 28 << 4 * i; // the product gathers them in its top four
    }
    return word;
}

// The mask is aligned to 16 bytes. The marks have room for whole tiles.
__global__ void __launch_bounds__(block_threads)
    mark(const unsigned char *mask, long long count, Marks marks, long long *total, SumTree *tree)
{
    __shared__ unsigned run_counts[tile_runs];
    unsigned tile = take_tile(&tree->next_tile);
    long long first_run = (long long)tile * tile_runs;
    long long first_word = first_run * warp_size + threadIdx.x;

    MaskBytes loaded[warp_runs] = {};
#pragma unroll
    for (int i = 0; i < warp_runs; i++)
        if (first_word + i * block_threads < count / warp_size)
            loaded[i] = reinterpret_cast<const MaskBytes *>(mask)[first_word + i * block_threads];
    // The mask may end within a word. Each warp reads that part, a byte in each lane.
    long long in_last_word = count - count % warp_size + lane_number();
    unsigned last_word = __ballot_sync(all_lanes, tile == gridDim.x - 1 && in_last_word < count &&
                                                      mask[in_last_word]);
#pragma unroll
    for (int i = 0; i < warp_runs; i++) {
        long long index = first_word + i * block_threads;
        unsigned word = index == count / warp_size ? last_word : to_bits(loaded[i]);
        marks.words[index] = word;
        unsigned in_run = warp_sum(__popc(word));
        if (lane_number() == 0)
            run_counts[i * block_threads / warp_size + warp_number()] = in_run;
    }
    __syncthreads();
    if (warp_number() > 0)
        return;

    unsigned in_run = run_counts[lane_number()], inclusive = warp_inclusive_sum(in_run);
    long long in_tile = __shfl_sync(all_lanes, inclusive, warp_size - 1);
    long long earlier = sum_earlier_tiles(tree, tile, 0, in_tile, tile == 0);
    marks.run_starts[first_run + lane_number()] = earlier + inclusive - in_run;
    if (tile == gridDim.x - 1 && lane_number() == 0)
        *total = earlier + in_tile;
}

// Lists the marked elements' positions on one axis. The mask has the shape [any, length, inner].
__global__ void list_positions(Marks marks, long long *positions, long long length, long long inner,
                               long long base)
{
    Run run;
    if (!run.read(marks))
        return;
#pragma unroll 1
    for (int step = 0; step < warp_size; step++) {
        int rank = run.rank(step);
        if (rank < 0)
            continue;
        long long index = run.first + step * warp_size;
        if (inner > 1)
            index /= inner;
        positions[run.start + rank] = base + (index < length ? index : index % length);
    }
}
