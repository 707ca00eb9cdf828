// Folds the middle axis of [outer, length, inner]. Where too few results would leave the device
// idle, each is split into partial ones, which a second kernel joins in a fixed order.
#include "gpulua_maths/formula.cuh"
#include "gpulua_maths/sums.cuh"

#ifndef GPULUA_THREADS
#define GPULUA_THREADS gpulua::block_threads
#endif

namespace gpulua
{

// In a block. The order of a sum does not depend on it.
constexpr int threads = GPULUA_THREADS;

__forceinline__ long long thread_in_grid()
{
    return (long long)blockIdx.x * threads + threadIdx.x;
}

enum Operation { sum, mean, minimum, maximum, argmin, argmax, any, all, variance, deviation };
constexpr Operation operation = GPULUA_OPERATION;
constexpr bool is_sum = operation == sum || operation == mean;
constexpr bool is_position = operation == argmin || operation == argmax;
constexpr bool is_logical = operation == any || operation == all;
constexpr bool is_spread = operation == variance || operation == deviation;
constexpr bool seeks_least = operation == minimum || operation == argmin;

using WideInteger =
    Choose<is_one_of<Value, unsigned long, unsigned long long>, unsigned long long, long long>;
using IntegerTotal =
    Choose<operation == mean && sizeof(Value) == 8, LongSum,
           Choose<is_sum || sizeof(Value) == 8 || is_same<Value, unsigned>, WideInteger, int>>;
// Doubles keep a sum of floats accurate at any length.
using FloatTotal = Choose<is_sum || is_same<Value, double>, double, float>;
using NumberTotal =
    Choose<is_integer<Value>, IntegerTotal, Choose<is_complex<Value>, Complex<double>, FloatTotal>>;

template <typename Type> struct Placed {
    Type value;
    long long index;
};

// What the elements so far come to.
using Total = Choose<is_position, Placed<NumberTotal>,
                     Choose<is_logical, int, Choose<is_spread, Moments, NumberTotal>>>;
// The result, if the host gives it no dtype.
using Answer =
    Choose<is_position, long long,
           Choose<is_logical, bool,
                  Choose<is_spread || (operation == mean && !is_complex<Value>), double, Total>>>;
using Result = GPULUA_RESULT;

template <typename Type = Total> __forceinline__ Type identity()
{
    if constexpr (is_sum || is_logical)
        return Type(operation == all ? 1 : 0);
    else if constexpr (is_spread)
        return Type{};
    else if constexpr (is_integer<Type>)
        return seeks_least ? highest<Type> : lowest<Type>;
    else if constexpr (is_float<Type>)
        return seeks_least ? INFINITY : -INFINITY;
    else
        return { identity<decltype(Type::value)>(), highest<long long> };
}

// The total of the one element at that index.
template <typename Type = Total, typename Term>
__forceinline__ Type total_of(Term term, long long index)
{
    if constexpr (is_position)
        return { decltype(Type::value)(term), index };
    else if constexpr (is_logical)
        return bool(term);
    else if constexpr (is_spread)
        return { 1, double(term), 0, double(term) - double(term) };
    else
        return Type(term);
}

// Whether `next` is the better extreme. A NaN is better than any number.
template <typename Type> __forceinline__ bool beats(Type next, Type best)
{
    return !(seeks_least ? next >= best : next <= best) && best == best;
}

// The better of two extremes, or NaN if either is one.
template <typename Type> __forceinline__ Type better(Type best, Type next)
{
#if __CUDA_ARCH__ >= 800
    if constexpr (is_same<Type, float>) {
        if constexpr (seeks_least)
            asm("min.NaN.f32 %0, %1, %2;" : "=f"(best) : "f"(best), "f"(next));
        else
            asm("max.NaN.f32 %0, %1, %2;" : "=f"(best) : "f"(best), "f"(next));
        return best;
    }
#endif
    return (seeks_least ? next < best : next > best) || next != next ? next : best;
}

// Combines two totals. If either is NaN, so is the result.
template <typename Type> __forceinline__ Type join(Type total, Type next)
{
    if constexpr (is_sum || is_spread)
        return total + next;
    else if constexpr (is_logical)
        return operation == any ? total | next : total & next;
    else if constexpr (is_position)
        return (next.index < total.index ? !beats(total.value, next.value)
                                         : beats(next.value, total.value))
                   ? next
                   : total;
    else
        return better(total, next);
}

// Joins the totals within each run of `group` threads, a power of two. The first thread of each run
// gets the answer.
__forceinline__ Total join_group(Total total, int group)
{
    __shared__ Total of_warps[threads / 32];
#pragma unroll 1
    for (int distance = min(group, 32) / 2; distance; distance /= 2)
        total = join(total, shuffle_xor(total, distance));
    if (group > 32) {
        if (threadIdx.x % 32 == 0)
            of_warps[threadIdx.x / 32] = total;
        __syncthreads();
#pragma unroll 1
        for (int warp = 1; threadIdx.x % group == 0 && warp < group / 32; warp++)
            total = join(total, of_warps[threadIdx.x / 32 + warp]);
    }
    return total;
}

constexpr int packs_per_normalisation = 8; // GPULUA_IN_FLIGHT divides it

// The packs at index, index + stride and so on up to end, which one thread folds.
struct Run {
    long long index, stride, end;
};

// The term must lie after all that are in the sum.
template <typename Sum, typename Term>
__forceinline__ void add_term(Sum &sum, Term term, long long index)
{
    if constexpr (is_position)
        sum = beats(NumberTotal(term), sum.value) ? total_of(term, index) : sum;
    else if constexpr (is_same<Sum, Total>)
        sum = join(sum, total_of(term, index));
    else
        sum.add(term);
}

// Adds every lane of the run's packs into one sum, or each lane into a sum of its own. The result
// does not depend on how many packs are loading at once. `done` counts those added before.
template <int in_flight, typename Sum, int count>
__forceinline__ void add_packs(const Operands &operands, Run run, Sum (&sums)[count],
                               unsigned done = 0)
{
#pragma unroll 1
    for (; run.index + (in_flight - 1) * run.stride < run.end;
         run.index += in_flight * run.stride) {
        Inputs<pack_width> inputs[in_flight];
#pragma unroll
        for (int pack = 0; pack < in_flight; pack++)
            inputs[pack] = fetch<pack_width>(operands, run.index + pack * run.stride);
#pragma unroll
        for (const auto &pack : inputs)
#pragma unroll
            for (int lane = 0; lane < pack_width; lane++)
                add_term(sums[lane % count], evaluate(pack, lane), pack.first + lane);
        done += in_flight;
        if constexpr (is_same<Sum, FloatSum>)
            if (in_flight == packs_per_normalisation || done % packs_per_normalisation == 0)
#pragma unroll
                for (Sum &sum : sums)
                    sum.normalise();
    }
    // A short row gives each thread four packs, whose loads must not wait for one another.
    if constexpr (in_flight > 1)
        add_packs<(in_flight > 4 ? 4 : 1)>(operands, run, sums, done);
}

// Returns false if the floats have overflowed or underflowed.
template <int count>
__forceinline__ bool sum_floats(const Operands &operands, Run run, double (&totals)[count])
{
    FloatSum sums[count];
    add_packs<GPULUA_IN_FLIGHT>(operands, run, sums);
    bool are_valid = true;
#pragma unroll
    for (int lane = 0; lane < count; lane++) {
        are_valid &= sums[lane].is_valid();
        totals[lane] = double(sums[lane]);
    }
    return are_valid;
}

template <int count>
__forceinline__ void find_moments(const Operands &operands, Run run, Moments (&totals)[count])
{
    RunningMoments sums[count];
    Inputs<pack_width> first = fetch<pack_width>(operands, run.index);
#pragma unroll
    for (int lane = 0; lane < count; lane++)
        sums[lane].start(evaluate(first, lane));
    add_packs<GPULUA_IN_FLIGHT>(operands, run, sums);
    long long packs = (run.end - run.index + run.stride - 1) / run.stride;
#pragma unroll
    for (int lane = 0; lane < count; lane++)
        totals[lane] = sums[lane].finish(double(packs * (pack_width / count)));
}

// Sets the totals to those of the run's packs.
template <typename Type, int count>
__forceinline__ void fold_packs(const Operands &operands, Run run, Type (&totals)[count])
{
    constexpr bool sums_floats = is_sum && is_one_of<Value, float, Product>;
    if constexpr (sums_floats)
        if (sum_floats(operands, run, totals))
            return;
#pragma unroll
    for (int lane = 0; lane < count; lane++) {
        totals[lane] = identity();
        if constexpr (is_position) // the first element is the answer if none beats the identity
            if (run.index < run.end)
                totals[lane].index = run.index + lane;
    }
    if constexpr (sums_floats)
        add_packs<1>(operands, run, totals);
    else if constexpr (!is_spread)
        add_packs<GPULUA_IN_FLIGHT>(operands, run, totals);
    else if (run.index < run.end)
        find_moments(operands, run, totals);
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
        plan.results[index] =
            convert<Result>(Choose<is_complex<Type>, Type, double>(total) / double(plan.length));
    else if constexpr (is_position)
        plan.results[index] = total.index / plan.inner % plan.length + 1;
    else if constexpr (operation == variance)
        plan.results[index] = convert<Result>(total.squares / total.count);
    else if constexpr (operation == deviation)
        plan.results[index] = convert<Result>(sqrt(total.squares / total.count));
    else
        plan.results[index] = convert<Result>(total);
}

} // namespace gpulua

#if GPULUA_ALONG_ROWS

// A group of threads reduces each split of a row. The elements before and after the row's whole
// packs are added one by one.
__global__ void __launch_bounds__(gpulua::threads)
    reduce(gpulua::Plan plan, gpulua::Operands operands)
{
    using namespace gpulua;
    long long task = thread_in_grid() >> (__ffs(plan.group) - 1);
    long long row = plan.splits == 1 ? task : task / plan.splits;
    long long worker = (task - row * plan.splits) * plan.group + (threadIdx.x & (plan.group - 1));
    long long workers = plan.splits * plan.group;
    Total total = identity();
    if (row < plan.outer) {
        long long begin = row * plan.length, end = begin + plan.length;
        long long packs_begin = min((begin + pack_width - 1) & -pack_width, end);
        long long packs_end = max(end & -pack_width, packs_begin);
        Total of_packs[1];
        fold_packs(operands, { packs_begin + worker * pack_width, workers * pack_width, packs_end },
                   of_packs);
        total = of_packs[0];
        long long head = packs_begin - begin;
#pragma unroll 1
        for (long long loose = worker; loose < head + end - packs_end; loose += workers) {
            long long index = loose < head ? begin + loose : packs_end + loose - head;
            total = join(total, total_of(evaluate(fetch<1>(operands, index), 0), index));
        }
    }
    total = join_group(total, plan.group);
    if (row < plan.outer && !(threadIdx.x & (plan.group - 1)))
        put(plan, task, total);
}

#else

// One thread reduces each split of a pack of columns. The splits interleave, so that neighbouring
// threads read neighbouring memory however few the columns are.
__global__ void __launch_bounds__(gpulua::threads, GPULUA_RESIDENT_BLOCKS)
    reduce(gpulua::Plan plan, gpulua::Operands operands)
{
    using namespace gpulua;
    long long first = thread_in_grid() * pack_width, stride = plan.splits * plan.inner;
    long long slab = first / stride, end = (slab + 1) * plan.length * plan.inner;
    if (slab >= plan.outer)
        return;
    Total totals[pack_width];
    long long index = slab * plan.length * plan.inner + first - slab * stride;
    fold_packs(operands, { index, stride, end }, totals);
#pragma unroll
    for (int lane = 0; lane < pack_width; lane++)
        put(plan, first + lane, totals[lane]);
}

#endif

__global__ void __launch_bounds__(gpulua::threads) finish_reduce(gpulua::Plan plan)
{
    using namespace gpulua;
    long long result = thread_in_grid() / plan.group, slab = result / plan.inner;
    const Total *partials = plan.partials + (slab * (plan.splits - 1) * plan.inner + result);
    Total total = identity();
#pragma unroll(is_spread ? 1 : 4)
    for (long long split = threadIdx.x % plan.group; slab < plan.outer && split < plan.splits;
         split += plan.group)
        total = join(total, partials[split * plan.inner]);
    total = join_group(total, plan.group);
    plan.partials = nullptr;
    if (slab < plan.outer && threadIdx.x % plan.group == 0)
        put(plan, result, total);
}
