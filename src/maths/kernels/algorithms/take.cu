// Copies the parts of an array that are at given positions to a list of them, or back. In row-major
// order, the array's words have the shape [any, length, inner], and the list's [any, picks, inner].
//
// GPULUA_WORD       the type in which the elements move, in one piece or several
// GPULUA_POSITION   the positions' type
// GPULUA_RANK       how many axes it takes to say where the array's words are
// GPULUA_TO_ARRAY   1 to copy from the list to the array
// GPULUA_ITEMS      how many words a thread moves
#include "gpulua_maths/algorithms/warp.cuh"

using namespace gpulua;

using Word = GPULUA_WORD;
using Index = unsigned long long;

constexpr bool to_array = GPULUA_TO_ARRAY;
constexpr int rank = GPULUA_RANK, items = GPULUA_ITEMS;

// Has the layout of RangeReport in core/order/range_report.h.
struct RangeReport {
    long long position, base, length, is_set;
};

struct Plan {
    char *array;
    Word *list;
    const GPULUA_POSITION *positions;
    volatile RangeReport *report;
    Index count, length, picks, inner; // `count` is that of the list's words
    long long base;
    struct {
        Index extent;
        long long stride; // in bytes
    } axes[rank];
};

// Divides `index`, and returns the remainder. Division is slow, and often not needed.
__forceinline__ Index split(Index &index, Index extent)
{
    Index whole = index;
    index = whole < extent ? 0 : extent == 1 ? whole : whole / extent;
    return whole - index * extent;
}

__forceinline__ Word *find_word(const Plan &plan, Index index)
{
    long long offset = 0;
#pragma unroll
    for (int axis = rank - 1; axis > 0; axis--)
        offset += split(index, plan.axes[axis].extent) * plan.axes[axis].stride;
    return reinterpret_cast<Word *>(plan.array + (offset + (long long)index * plan.axes[0].stride));
}

// A position that is out of range gives zeros, or is skipped, and is reported.
__global__ void __launch_bounds__(block_threads) copy_at_positions(Plan plan)
{
    Index first = (Index)blockIdx.x * block_threads * items + threadIdx.x;
    Index outer[items], inner[items];
    long long positions[items];
#pragma unroll
    for (int i = 0; i < items; i++) {
        outer[i] = min(first + i * block_threads, plan.count - 1);
        inner[i] = split(outer[i], plan.inner);
        positions[i] = plan.positions[split(outer[i], plan.picks)];
    }

    Word loaded[items] = {};
    bool has_strayed = false;
    long long stray = 0;
#pragma unroll
    for (int i = 0; i < items; i++) {
        Index index = first + i * block_threads, position = Index(positions[i]) - plan.base;
        if (position >= plan.length) {
            stray = has_strayed ? stray : positions[i];
            has_strayed = true;
        } else if (index < plan.count) {
            Word *word =
                find_word(plan, (outer[i] * plan.length + position) * plan.inner + inner[i]);
            if (to_array)
                *word = plan.list[index];
            else
                loaded[i] = *word;
        }
    }
#pragma unroll
    for (int i = 0; i < items; i++)
        if (!to_array && first + i * block_threads < plan.count)
            plan.list[first + i * block_threads] = loaded[i];

    // The report is in the host's memory, which is slow to reach, so one lane writes it.
    unsigned strayed = __ballot_sync(all_lanes, has_strayed);
    if (has_strayed && !(strayed & lower_lanes())) {
        plan.report->position = stray;
        plan.report->base = plan.base;
        plan.report->length = plan.length;
        plan.report->is_set = 1;
    }
}
