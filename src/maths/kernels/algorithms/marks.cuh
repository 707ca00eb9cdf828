// A mask in the form that selections use: one bit for each element, and for each run of 1,024
// elements the number of bits that are set before it. A warp works on one run.
#pragma once

#include "gpulua_maths/algorithms/warp.cuh"

namespace gpulua
{

constexpr int run_size = warp_size * warp_size;

struct Marks {
    unsigned *words;
    long long *run_starts;
    long long runs;
};

// The marks of the warp's run. At each of 32 steps, the warp has 32 consecutive elements.
struct Run {
    long long first; // the lane's element at step 0
    long long start; // how many elements are marked before the run
    unsigned word;   // the marks of the step that has this lane's number
    int earlier;     // how many of the run's elements are marked before that step

    // Returns false, in the whole warp, if it has no run.
    __forceinline__ bool read(Marks marks)
    {
        long long thread = (long long)blockIdx.x * block_threads + threadIdx.x;
        long long run = thread / warp_size;
        if (run >= marks.runs)
            return false;
        first = run * run_size + lane_number();
        start = marks.run_starts[run];
        word = marks.words[thread];
        earlier = warp_inclusive_sum(__popc(word)) - __popc(word);
        return true;
    }

    // Returns how many of the run's elements are marked before the lane's, or -1 if that one is not
    // marked. The whole warp calls it.
    __forceinline__ int rank(int step) const
    {
        unsigned marks = __shfl_sync(all_lanes, word, step);
        int before = __shfl_sync(all_lanes, earlier, step) + __popc(marks & lower_lanes());
        return marks >> lane_number() & 1 ? before : -1;
    }
};

} // namespace gpulua
