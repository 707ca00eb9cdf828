// Running sums. Floats are added as doubles, and each result is rounded once.
//
// GPULUA_ELEMENT, GPULUA_RESULT   the types of the input and the output
// GPULUA_ITEMS                    a thread's share of a tile; odd, to avoid bank conflicts
#include "gpulua_maths/algorithms/tile_sums.cuh"

using namespace gpulua;

using Element = GPULUA_ELEMENT;
using Result = GPULUA_RESULT;
using Total = Choose<is_integer<Result>, unsigned long long, double>;

constexpr int items = GPULUA_ITEMS, tile_size = block_threads * items;
constexpr int warps = block_threads / warp_size;

// Adds up a thread's values, starting again at `row_start` and every `length` values after it.
// Returns the last sum, and leaves in `row_start` the first start that is past the values.
template <bool stores>
__forceinline__ Total run_through(Result *values, Total sum, int &row_start, int length)
{
#pragma unroll
    for (int i = 0; i < items; i++) {
        if (i == row_start) {
            sum = empty_sum<Total>;
            row_start += length;
        }
        sum += Total(values[i]);
        if (stores)
            values[i] = Result(sum);
    }
    return sum;
}

// The array is rows of `length` elements. Tiles take no notice of where rows start, so that rows of
// any length keep all the threads busy.
__global__ void __launch_bounds__(block_threads)
    cumsum_rows(const Element *from, Result *to, long long count, long long length, SumTree *tree)
{
    __shared__ Result values[tile_size];
    __shared__ Total warp_tails[warps], from_earlier_tiles;
    unsigned tile = take_tile(&tree->next_tile);
    long long tile_start = (long long)tile * tile_size;
    int valid = min(count - tile_start, (long long)tile_size), thread = threadIdx.x;
    from += tile_start + thread;
    to += tile_start + thread;

    Element loaded[items];
#pragma unroll
    for (int i = 0; i < items; i++)
        loaded[i] = i * block_threads < valid - thread ? from[i * block_threads] : Element();
#pragma unroll
    for (int i = 0; i < items; i++)
        values[i * block_threads + thread] = Result(widen(loaded[i]));
    __syncthreads();

    // `behind` counts the row's elements before the thread's first, and `reach` those up to its
    // last. A distance that is longer than a tile is cut short, to fit an int.
    constexpr long long far = 2 * tile_size;
    long long start = tile_start + thread * items, in_row = start < length ? start : start % length;
    int behind = min(in_row, far), step = min(length, far);
    int row_start = in_row ? min(length - in_row, far) : 0, next_start = row_start;
    Total tail = run_through<false>(values + thread * items, empty_sum<Total>, next_start, step);
    int reach = row_start < items ? items - (next_start - step) : behind + items;

    Total inclusive = tail;
#pragma unroll
    for (int distance = 1; distance < warp_size; distance *= 2) {
        Total lower = __shfl_up_sync(all_lanes, inclusive, distance);
        if (lane_number() >= distance && reach > distance * items)
            inclusive += lower;
    }
    Total before = __shfl_up_sync(all_lanes, inclusive, 1);
    if (lane_number() == 0)
        before = empty_sum<Total>;
    if (lane_number() == warp_size - 1)
        warp_tails[warp_number()] = inclusive;
    __syncthreads();
#pragma unroll
    for (int warp = warps - 2; warp >= 0; warp--)
        if (warp < warp_number() && behind > (thread - (warp + 1) * warp_size) * items)
            before += warp_tails[warp];

    if (warp_number() == warps - 1) {
        Total tile_tail = row_start < items ? tail : before + tail;
        unsigned first = tile_start < length ? 0 : (tile_start - tile_start % length) / tile_size;
        Total earlier =
            sum_earlier_tiles(tree, tile, first, __shfl_sync(all_lanes, tile_tail, warp_size - 1),
                              __shfl_sync(all_lanes, reach, warp_size - 1) <= tile_size);
        if (lane_number() == 0)
            from_earlier_tiles = earlier;
    }
    __syncthreads();
    if (behind > thread * items)
        before += from_earlier_tiles;

    run_through<true>(values + thread * items, before, row_start, step);
    __syncthreads();
#pragma unroll
    for (int i = 0; i < items; i++)
        if (i * block_threads < valid - thread)
            to[i * block_threads] = values[i * block_threads + thread];
}

// The array has the shape [columns / inner, length, inner], and a thread sums one column.
__global__ void cumsum_columns(const Element *__restrict__ from, Result *__restrict__ to,
                               long long columns, long long length, long long inner)
{
    constexpr int in_flight = 16;
    long long column = (long long)blockIdx.x * blockDim.x + threadIdx.x;
    if (column >= columns)
        return;
    long long at = column / inner * length * inner + column % inner;
    Total sum = empty_sum<Total>;
    for (long long left = length; left > 0; left -= in_flight, at += in_flight * inner) {
        int valid = min(left, (long long)in_flight);
        Element loaded[in_flight];
#pragma unroll
        for (int i = 0; i < in_flight; i++)
            loaded[i] = i < valid ? from[at + i * inner] : Element();
#pragma unroll
        for (int i = 0; i < in_flight; i++) {
            sum += Total(Result(widen(loaded[i])));
            if (i < valid)
                to[at + i * inner] = Result(sum);
        }
    }
}
