// Sorts short rows with a bitonic network. Each row is padded to a power of two, and a block sorts
// as many rows as fill it. Positions break ties, which makes the sort stable. See keys.cuh for the
// macros, and:
//
// GPULUA_ITEMS   the consecutive entries that a thread holds, a power of two
#include "gpulua_maths/algorithms/keys.cuh"

using namespace gpulua;

constexpr int items = GPULUA_ITEMS;

struct Entry {
    Choose<sizeof(Key) < sizeof(unsigned), unsigned, Key> key;
    unsigned position;
};

constexpr int entry_words = (sizeof(Entry::key) + sizeof(Entry::position)) / sizeof(unsigned);

template <typename Entry> __forceinline__ bool precedes(Entry a, Entry b)
{
    if constexpr (entry_words == 2)
        return ((unsigned long long)a.key << 32 | a.position) <
               ((unsigned long long)b.key << 32 | b.position);
    else
        return a.key == b.key ? a.position < b.position : a.key < b.key;
}

// The entries' words, ordered by item, word and thread.
extern __shared__ unsigned exchanged[];

// Gives the entries of the thread whose number differs from this one's in the bits of `partner`.
__forceinline__ void exchange(Entry (&entries)[items], int partner)
{
    auto word = [&](int i) -> unsigned & {
        return reinterpret_cast<unsigned *>(&entries[i / entry_words])[i % entry_words];
    };
    if (partner < warp_size) {
#pragma unroll
        for (int i = 0; i < items * entry_words; i++)
            word(i) = __shfl_xor_sync(all_lanes, word(i), partner);
        return;
    }
    __syncthreads();
#pragma unroll
    for (int i = 0; i < items * entry_words; i++)
        exchanged[i * blockDim.x + threadIdx.x] = word(i);
    __syncthreads();
#pragma unroll
    for (int i = 0; i < items * entry_words; i++)
        word(i) = exchanged[i * blockDim.x + (threadIdx.x ^ partner)];
}

// A step of the network pairs the entries whose indices differ in certain bits, and puts the lesser
// first. Here the pairs are in two threads, and `item_bits` is 0 or all the bits of an item's
// index.
template <int item_bits>
__forceinline__ void order_across_threads(Entry (&mine)[items], int partner)
{
    Entry theirs[items];
#pragma unroll
    for (int i = 0; i < items; i++)
        theirs[i] = mine[i ^ item_bits];
    exchange(theirs, partner);
    bool keeps_lesser = threadIdx.x < (threadIdx.x ^ partner);
#pragma unroll
    for (int i = 0; i < items; i++)
        if (precedes(theirs[i], mine[i]) == keeps_lesser)
            mine[i] = theirs[i];
}

// The step for `item_bits`, and then those for each single bit from `next_bit` down.
template <int item_bits, int next_bit> __forceinline__ void order_in_thread(Entry (&mine)[items])
{
#pragma unroll
    for (int i = 0; i < items; i++) {
        Entry first = mine[i], second = mine[i ^ item_bits];
        if (i < (i ^ item_bits) && precedes(second, first)) {
            mine[i] = second;
            mine[i ^ item_bits] = first;
        }
    }
    if constexpr (next_bit > 0)
        order_in_thread<next_bit, next_bit / 2>(mine);
}

template <int run> __forceinline__ void sort_in_thread(Entry (&mine)[items])
{
    if constexpr (run > 2)
        sort_in_thread<run / 2>(mine);
    order_in_thread<run - 1, run / 4>(mine);
}

// A row has 2^row_bits threads. One of `sorted` and `positions` is null.
__global__ void __launch_bounds__(512)
    bitonic_sort(const Element *from, Element *sorted, long long *positions, long long base,
                 long long rows, int length, int row_bits)
{
    long long row = ((long long)blockIdx.x * blockDim.x + threadIdx.x) >> row_bits;
    int row_threads = 1 << row_bits, first = (threadIdx.x & (row_threads - 1)) * items;
    int valid = row < rows ? length - first : 0;
    long long row_start = row * length;

    Entry mine[items];
#pragma unroll
    for (int i = 0; i < items; i++)
        mine[i] = { key_of(i < valid ? from[row_start + first + i] : last_element()),
                    unsigned(first + i) };

    // Each round merges pairs of sorted runs. Its first step compares one with the other reversed.
    sort_in_thread<items>(mine);
    for (int threads = 2; threads <= row_threads; threads *= 2) {
        order_across_threads<items - 1>(mine, threads - 1);
#pragma unroll 1
        for (int partner = threads / 4; partner > 0; partner /= 2)
            order_across_threads<0>(mine, partner);
        order_in_thread<items / 2, items / 4>(mine);
    }

#pragma unroll
    for (int i = 0; i < items; i++) {
        if (i < valid && sorted)
            sorted[row_start + first + i] = from[row_start + mine[i].position];
        else if (i < valid)
            positions[row_start + first + i] = base + mine[i].position;
    }
}
