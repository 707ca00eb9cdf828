// Counts elements in bins of equal width.
//
// GPULUA_ELEMENT     the elements' type
// GPULUA_REAL        float or double: the type in which they are compared with the bins' edges
#include "gpulua_maths/algorithms/counts.cuh"

using namespace gpulua;

using Element = GPULUA_ELEMENT;
using Real = GPULUA_REAL;

// Bin k starts at k * width + least, rounded to a Real. (x - origin) * scale estimates the bin of x
// to within the margin.
struct Bins {
    double least, most, width, origin, scale, margin;
    int count;
    int shared_count; // the same, or 0 if the bins are too many for shared memory
};

// These give 0 for a negative number.
__forceinline__ unsigned round_down(float value)
{
    return __float2uint_rd(value);
}

__forceinline__ unsigned round_down(double value)
{
    return __double2uint_rd(value);
}

// Returns the last bin from `low` to `high` that starts at or below x.
__noinline__ unsigned search(Real x, unsigned low, unsigned high, double least, double width)
{
    while (low < high) {
        unsigned middle = (low + high + 1) / 2;
        if (x >= Real(__dadd_rn(__dmul_rn(middle, width), least)))
            low = middle;
        else
            high = middle - 1;
    }
    return high;
}

// The totals start as zeros, unless a single block counts in shared memory.
__global__ void __launch_bounds__(counting_threads)
    histogram(const Element *elements, long long count, Bins bins, unsigned long long *totals)
{
    Real least = bins.least, most = bins.most;
    Real origin = bins.origin, scale = bins.scale, margin = bins.margin;
    clear_block_counts(bins.shared_count);
    visit_share(elements, count, blockIdx.x, gridDim.x, [&](Element element) {
        Real x = widen(element), estimate = (x - origin) * scale;
        if (!(x >= least && x <= most))
            return;
        unsigned low = round_down(estimate - margin);
        unsigned bin = min(round_down(estimate + margin), bins.count - 1);
        if (low < bin)
            bin = search(x, low, bin, bins.least, bins.width);
        if (bins.shared_count)
            atomicAdd(block_counts + bin, 1);
        else
            atomicAdd(totals + bin, 1);
    });
    finish_block_counts(bins.shared_count, totals, gridDim.x == 1);
}
