// Sums over a warp, and the order in which a grid's blocks take their tiles.
#pragma once

#include "gpulua_maths/elements.cuh"

namespace gpulua
{

constexpr int warp_size = 32;
constexpr unsigned all_lanes = ~0U;

__forceinline__ int lane_number()
{
    return threadIdx.x % warp_size;
}

__forceinline__ int warp_number()
{
    return threadIdx.x / warp_size;
}

__forceinline__ unsigned lower_lanes()
{
    return (1U << lane_number()) - 1;
}

template <typename To, typename From> __forceinline__ To bit_cast(From value)
{
    union {
        From from;
        To to;
    } both = { value };
    return both.to;
}

// Every lane gets the same bits.
template <typename Number> __forceinline__ Number warp_sum(Number value)
{
#pragma unroll
    for (int distance = 1; distance < warp_size; distance *= 2)
        value += __shfl_xor_sync(all_lanes, value, distance);
    return value;
}

// Returns the sum of the values of this lane and the lower ones.
template <typename Number> __forceinline__ Number warp_inclusive_sum(Number value)
{
#pragma unroll
    for (int distance = 1; distance < warp_size; distance *= 2) {
        Number lower = __shfl_up_sync(all_lanes, value, distance);
        if (lane_number() >= distance)
            value += lower;
    }
    return value;
}

// Gives the block the next tile from a counter that starts at 0, and synchronises the block. Tiles
// go out in the order in which blocks start, so a block may wait for any earlier tile: that one is
// running or done, however few blocks the device runs at once. A grid of one needs no counter.
__forceinline__ unsigned take_tile(unsigned *counter)
{
    __shared__ unsigned tile;
    if (threadIdx.x == 0)
        tile = gridDim.x == 1 ? 0 : atomicAdd(counter, 1);
    __syncthreads();
    return tile;
}

} // namespace gpulua
