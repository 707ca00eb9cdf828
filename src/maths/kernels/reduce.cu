// Folds the middle axis of [outer, length, inner]. Where too few results would leave the device
// idle, each is split into partial ones, which a second kernel joins in a fixed order.
#include "gpulua_maths/formula.cuh"
#include "gpulua_maths/sums.cuh"

namespace gpulua
{

enum Operation { sum, mean, minimum, maximum };
constexpr Operation operation = GPULUA_OPERATION;
constexpr bool is_sum = operation == sum || operation == mean;

using WideInteger =
    Choose<is_one_of<Value, unsigned long, unsigned long long>, unsigned long long, long long>;
using IntegerTotal =
    Choose<operation == mean && sizeof(Value) == 8, LongSum,
           Choose<is_sum || sizeof(Value) == 8 || is_same<Value, unsigned>, WideInteger, int>>;
// Doubles keep a sum of floats accurate at any length.
using FloatTotal = Choose<is_sum || is_same<Value, double>, double, float>;
using Total = Choose<is_integer<Value>, IntegerTotal, FloatTotal>;
using Result = GPULUA_RESULT;

template <typename Type = Total> __forceinline__ Type identity()
{
    if constexpr (is_sum)
        return Type(0);
    else if constexpr (is_integer<Type>)
        return operation == minimum ? highest<Type> : lowest<Type>;
    else
        return operation == minimum ? INFINITY : -INFINITY;
}

// Combines two totals. If either is NaN, so is the result.
template <typename Type> __forceinline__ Type join(Type total, Type next)
{
    if constexpr (is_sum)
        return total + next;
    else
        return (operation == minimum ? next < total : next > total) || next != next ? next : total;
}

// Joins the totals within each run of `group` threads, a power of two. The first thread of each run
// gets the answer.
__forceinline__ Total join_group(Total total, int group)
{
    __shared__ Total of_warps[block_threads / 32];
    for (int distance = min(group, 32) / 2; distance; distance /= 2)
        total = join(total, shuffle_xor(total, distance));
    if (group > 32) {
        if (threadIdx.x % 32 == 0)
            of_warps[threadIdx.x / 32] = total;
        __syncthreads();
        for (int warp = 1; threadIdx.x % group == 0 && warp < group / 32; warp++)
            total = join(total, of_warps[threadIdx.x / 32 + warp]);
    }
    return total;
}

// Gives `add` the packs at index, index + stride and so on up to end, this many at a time so that
// several loads are in flight.
template <int in_flight, typename Evaluate, typename Add>
__forceinline__ void add_packs(long long index, long long stride, long long end, Evaluate evaluate,
                               Add add)
{
#pragma unroll 1
    for (; index + (in_flight - 1) * stride < end; index += in_flight * stride) {
        Pack<Value, pack_width> packs[in_flight];
#pragma unroll
        for (int pack = 0; pack < in_flight; pack++)
            packs[pack] = evaluate(index + pack * stride);
        add(packs);
    }
    if constexpr (in_flight > 1)
        add_packs<1>(index, stride, end, evaluate, add);
}

// These two add every lane of the packs into one total, or each lane into a total of its own.
template <int count, typename Packs>
__forceinline__ void add_lanes(Total (&totals)[count], const Packs &packs)
{
#pragma unroll
    for (const auto &pack : packs)
#pragma unroll
        for (int lane = 0; lane < pack_width; lane++)
            totals[lane % count] = join(totals[lane % count], Total(pack.items[lane]));
}

template <int count, typename Packs>
__forceinline__ void add_lanes(FloatSum (&sums)[count], const Packs &packs)
{
#pragma unroll
    for (const auto &pack : packs)
#pragma unroll
        for (int lane = 0; lane < pack_width; lane++)
            sums[lane % count].add(pack.items[lane]);
#pragma unroll
    for (int lane = 0; lane < count; lane++)
        sums[lane].normalise();
}

// Sets the totals to those of the packs that add_packs visits.
template <int count, typename Evaluate, typename Term = Value>
__forceinline__ void fold_packs(long long index, long long stride, long long end, Evaluate evaluate,
                                Total (&totals)[count])
{
    constexpr bool sums_floats = is_sum && is_one_of<Term, float, Product>;
    if constexpr (sums_floats) {
        Choose<sums_floats, FloatSum, Term> sums[count];
        add_packs<GPULUA_PACKS>(index, stride, end, evaluate,
                                [&](const auto &packs) { add_lanes(sums, packs); });
        bool are_valid = true;
#pragma unroll
        for (int lane = 0; lane < count; lane++) {
            are_valid &= sums[lane].is_valid();
            totals[lane] = Total(sums[lane]);
        }
        if (are_valid)
            return;
    }
#pragma unroll
    for (int lane = 0; lane < count; lane++)
        totals[lane] = identity();
    add_packs<sums_floats ? 1 : GPULUA_PACKS>(index, stride, end, evaluate,
                                              [&](const auto &packs) { add_lanes(totals, packs); });
}

struct Plan {
    long long outer, length, inner, splits;
    int group;
    Result *results;
    Total *partials; // [outer, splits, inner]; null if there is one split
};

template <typename Type> __forceinline__ void put(const Plan &plan, long long index, Type total)
{
    if (plan.partials)
        plan.partials[index] = total;
    else if constexpr (operation == mean)
        plan.results[index] = convert<Result>(double(total) / double(plan.length));
    else
        plan.results[index] = convert<Result>(total);
}

} // namespace gpulua

#if GPULUA_ALONG_ROWS

// A group of threads reduces each split of a row. The elements before and after the row's whole
// packs are added one by one.
__global__ void __launch_bounds__(gpulua::block_threads)
    reduce(gpulua::Plan plan GPULUA_OPERANDS(GPULUA_AS_PARAMETER))
{
    using namespace gpulua;
    long long task = thread_number() >> (__ffs(plan.group) - 1);
    long long row = plan.splits == 1 ? task : task / plan.splits;
    long long worker = (task - row * plan.splits) * plan.group + (threadIdx.x & (plan.group - 1));
    long long workers = plan.splits * plan.group;
    Total total = identity();
    if (row < plan.outer) {
        long long begin = row * plan.length, end = begin + plan.length;
        long long packs_begin = min((begin + pack_width - 1) & -pack_width, end);
        long long packs_end = max(end & -pack_width, packs_begin);
        long long stride = workers * pack_width, index = packs_begin + worker * pack_width;
        Total of_packs[1];
        auto pack_at = [&](long long first) { return GPULUA_EVALUATE(pack_width, first); };
        fold_packs(index, stride, packs_end, pack_at, of_packs);
        total = of_packs[0];
        long long head = packs_begin - begin;
#pragma unroll 1
        for (long long loose = worker; loose < head + end - packs_end; loose += workers)
            total = join(total, Total(GPULUA_EVALUATE(1, loose < head ? begin + loose
                                                                      : packs_end + loose - head)
                                          .items[0]));
    }
    total = join_group(total, plan.group);
    if (row < plan.outer && !(threadIdx.x & (plan.group - 1)))
        put(plan, task, total);
}

#else

// One thread reduces each split of a pack of columns. The splits interleave, so that neighbouring
// threads read neighbouring memory however few the columns are.
__global__ void __launch_bounds__(gpulua::block_threads, GPULUA_RESIDENT_BLOCKS)
    reduce(gpulua::Plan plan GPULUA_OPERANDS(GPULUA_AS_PARAMETER))
{
    using namespace gpulua;
    long long first = thread_number() * pack_width, stride = plan.splits * plan.inner;
    long long slab = first / stride, end = (slab + 1) * plan.length * plan.inner;
    if (slab >= plan.outer)
        return;
    Total totals[pack_width];
    long long index = slab * plan.length * plan.inner + first - slab * stride;
    auto pack_at = [&](long long first) { return GPULUA_EVALUATE(pack_width, first); };
    fold_packs(index, stride, end, pack_at, totals);
#pragma unroll
    for (int lane = 0; lane < pack_width; lane++)
        put(plan, first + lane, totals[lane]);
}

#endif

__global__ void __launch_bounds__(gpulua::block_threads) finish_reduce(gpulua::Plan plan)
{
    using namespace gpulua;
    long long result = thread_number() / plan.group, slab = result / plan.inner;
    const Total *partials = plan.partials + (slab * (plan.splits - 1) * plan.inner + result);
    Total total = identity();
#pragma unroll 4
    for (long long split = threadIdx.x % plan.group; slab < plan.outer && split < plan.splits;
         split += plan.group)
        total = join(total, partials[split * plan.inner]);
    total = join_group(total, plan.group);
    plan.partials = nullptr;
    if (slab < plan.outer && threadIdx.x % plan.group == 0)
        put(plan, result, total);
}
