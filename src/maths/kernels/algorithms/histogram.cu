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
    unsigned count;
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
__forceinline__ unsigned search(Real x, unsigned low, unsigned high, double least, double width)
{
#pragma unroll 1
    while (low < high) {
        unsigned middle = (low + high + 1) / 2;
        if (x >= Real(__dadd_rn(__dmul_rn(middle, width), least)))
            low = middle;
        else
            high = middle - 1;
    }
    return high;
}

// Calls add(bin) for the block's share of the elements. One that is out of range gets the bin after
// the last, which spares a branch.
template <typename Add>
__forceinline__ void find_bins(const Element *elements, long long count, const Bins &bins, Add add)
{
    visit_share(elements, count, blockIdx.x, gridDim.x, [&](Element element) {
        Real x = widen(element), estimate = (x - Real(bins.origin)) * Real(bins.scale);
        bool is_in_range = x >= Real(bins.least) & x <= Real(bins.most);
        unsigned low = round_down(estimate - Real(bins.margin));
        unsigned bin = min(round_down(estimate + Real(bins.margin)), bins.count - 1);
        if (is_in_range & low < bin)
            bin = search(x, low, bin, bins.least, bins.width);
        add(is_in_range ? bin : bins.count);
    });
}

// Counts in shared memory, which has room for one more bin. The totals start as zeros, unless there
// is a single block.
__global__ void __launch_bounds__(counting_threads)
    histogram(const Element *elements, long long count, Bins bins, unsigned long long *totals)
{
    clear_block_counts(bins.count + 1);
    find_bins(elements, count, bins, [](unsigned bin) { atomicAdd(block_counts + bin, 1); });
    finish_block_counts(bins.count, totals, gridDim.x == 1);
}

// For more bins than shared memory holds. Additions to one total take turns, so a thread adds a run
// of equal bins at once.
__global__ void __launch_bounds__(counting_threads)
    wide_histogram(const Element *elements, long long count, Bins bins, unsigned long long *totals)
{
    unsigned run_bin = bins.count, run_length = 0;
    auto start_run = [&](unsigned bin) {
        if (run_bin < bins.count)
            atomicAdd(totals + run_bin, run_length);
        run_bin = bin;
        run_length = 0;
    };
    find_bins(elements, count, bins, [&](unsigned bin) {
        if (bin != run_bin)
            start_run(bin);
        run_length++;
    });
    start_run(bins.count);
}
