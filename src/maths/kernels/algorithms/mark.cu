// Marks the elements for which a formula is true, and counts them. See marks.cuh.
//
// GPULUA_IN_FLIGHT   how many packs a thread loads at a time; a power of two
#include "gpulua_maths/algorithms/marks.cuh"
#include "gpulua_maths/algorithms/tile_sums.cuh"
#include "gpulua_maths/formula.cuh"

using namespace gpulua;

constexpr int tile_runs = warp_size, tile_size = tile_runs * run_size;
constexpr int word_bits = warp_size, tile_words = tile_size / word_bits;

// Finds the words for the `size` elements from `start`, which are a whole number of words.
__forceinline__ void find_words(const Operands &operands, long long start, int size,
                                unsigned *words)
{
    constexpr int stride = block_threads * pack_width, in_flight = GPULUA_IN_FLIGHT;
#pragma unroll 1
    for (int done = 0; done < size; done += stride * in_flight) {
        int first = done + threadIdx.x * pack_width;
        Inputs<pack_width> inputs[in_flight];
#pragma unroll
        for (int i = 0; i < in_flight; i++) // a thread that is past the end reads the last pack
            inputs[i] =
                fetch<pack_width>(operands, start + min(first + i * stride, size - pack_width));
#pragma unroll
        for (int i = 0; i < in_flight; i++) {
            unsigned word = 0;
#pragma unroll
            for (int lane = 0; lane < pack_width; lane++)
                if (bool(evaluate(inputs[i], lane)))
                    word |= 1 << lane;
            if (pack_width == 1) {
                word = __ballot_sync(all_lanes, word);
            } else {
                word <<= first % word_bits;
#pragma unroll
                for (int distance = 1; distance < word_bits / pack_width; distance *= 2)
                    word |= __shfl_xor_sync(all_lanes, word, distance);
            }
            if (first % word_bits == 0)
                words[(first + i * stride) / word_bits] = word;
        }
    }
}

// The marks have room for whole tiles.
__global__ void __launch_bounds__(block_threads)
    mark(long long count, Marks marks, long long *total, SumTree *tree, Operands operands)
{
    __shared__ unsigned words[tile_words], run_counts[tile_runs];
    unsigned tile = take_tile(&tree->next_tile);
    long long start = (long long)tile * tile_size;
    int size = min(count - start, (long long)tile_size), whole_words = size / word_bits;

    // The elements may end within a word. Each warp finds that word, with one element in each lane.
    int in_last_word = whole_words * word_bits + lane_number();
    unsigned last_word =
        __ballot_sync(all_lanes, in_last_word < size &&
                                     bool(evaluate(fetch<1>(operands, start + in_last_word), 0)));
    find_words(operands, start, whole_words * word_bits, words);
    __syncthreads();
#pragma unroll
    for (int done = 0; done < tile_words; done += block_threads) {
        int index = done + threadIdx.x;
        unsigned word = index < whole_words ? words[index] : index == whole_words ? last_word : 0;
        marks.words[start / word_bits + index] = word;
        unsigned in_run = warp_sum(__popc(word));
        if (lane_number() == 0)
            run_counts[index / warp_size] = in_run;
    }
    __syncthreads();
    if (warp_number() > 0)
        return;

    unsigned in_run = run_counts[lane_number()], inclusive = warp_inclusive_sum(in_run);
    long long in_tile = __shfl_sync(all_lanes, inclusive, warp_size - 1);
    long long earlier = sum_earlier_tiles(tree, tile, 0, in_tile, tile == 0);
    marks.run_starts[start / run_size + lane_number()] = earlier + inclusive - in_run;
    if (tile == gridDim.x - 1 && lane_number() == 0)
        *total = earlier + in_tile;
}
