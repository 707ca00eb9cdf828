// Counts in bins, which a block keeps in its dynamic shared memory. Lanes that add to one bank take
// turns, so the block has several copies of each bin. With 32, every lane has a bank to itself.
#pragma once

#include "gpulua_maths/algorithms/warp.cuh"

namespace gpulua
{

constexpr int counting_threads = 1024;

extern __shared__ unsigned shared_counts[];

struct BlockCounts {
    int bins, copies; // the copies are a power of two

    __forceinline__ void clear() const
    {
        for (int i = threadIdx.x; i < bins * copies; i += counting_threads)
            shared_counts[i] = 0;
        __syncthreads();
    }

    __forceinline__ void add(int bin) const
    {
        atomicAdd(shared_counts + (threadIdx.x & (copies - 1)) + bin * copies, 1);
    }

    // Adds the counts to totals that start as zeros, or with `is_only_block` stores them.
    template <typename Total> __forceinline__ void finish(Total *totals, bool is_only_block) const
    {
        __syncthreads();
        for (int bin = threadIdx.x; bin < bins; bin += counting_threads) {
            unsigned count = 0;
            for (int copy = 0; copy < copies; copy++)
                count += shared_counts[bin * copies + ((bin + copy) & (copies - 1))];
            if (is_only_block)
                totals[bin] = count;
            else if (count)
                atomicAdd(totals + bin, Total(count));
        }
    }
};

// Visits the share of the elements that belongs to block number `block` of `blocks`.
template <int in_flight, typename Element, typename Visit>
__forceinline__ void visit_share(const Element *elements, long long count, unsigned block,
                                 unsigned blocks, Visit visit)
{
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
