// Counting in bins. A block counts in its shared memory, and then adds that to the totals.
#pragma once

#include "gpulua_maths/elements.cuh"

namespace gpulua
{

constexpr int counting_threads = 1024;

// The loops over these are not unrolled. That would take more than 32 registers, and so leave room
// for only one block on a multiprocessor.
extern __shared__ unsigned block_counts[];

__forceinline__ void clear_block_counts(int bins)
{
#pragma unroll 1
    for (int bin = threadIdx.x; bin < bins; bin += counting_threads)
        block_counts[bin] = 0;
    __syncthreads();
}

// Adds the counts to totals that start as zeros, or with `is_only_block` stores them.
template <typename Total>
__forceinline__ void finish_block_counts(int bins, Total *totals, bool is_only_block)
{
    __syncthreads();
#pragma unroll 1
    for (int bin = threadIdx.x; bin < bins; bin += counting_threads) {
        if (is_only_block)
            totals[bin] = block_counts[bin];
        else if (block_counts[bin])
            atomicAdd(totals + bin, Total(block_counts[bin]));
    }
}

// Visits the share of the elements that belongs to block number `block` of `blocks`.
template <typename Element, typename Visit>
__forceinline__ void visit_share(const Element *elements, long long count, unsigned block,
                                 unsigned blocks, Visit visit)
{
    constexpr int in_flight = sizeof(Element) > 8 ? 4 : 8;
    constexpr long long tile_size = counting_threads * in_flight;
    long long start = block * tile_size;
    for (; start + tile_size <= count; start += blocks * tile_size) {
        Element loaded[in_flight];
#pragma unroll
        for (int i = 0; i < in_flight; i++)
            loaded[i] = elements[start + threadIdx.x + i * counting_threads];
#pragma unroll
        for (int i = 0; i < in_flight; i++)
            visit(loaded[i]);
    }
#pragma unroll 1
    for (long long i = start + threadIdx.x; i < count; i += counting_threads)
        visit(elements[i]);
}

} // namespace gpulua
