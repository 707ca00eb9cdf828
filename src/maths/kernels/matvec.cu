// A matrix times a vector, where matmul.cu's squares would be nearly empty. Neighbouring threads
// read neighbouring elements: a warp shares a row, and a column has one thread.
#include "gpulua_maths/elements.cuh"

__global__ void __launch_bounds__(gpulua::block_threads)
    matvec(GPULUA_RESULT *out, const GPULUA_RESULT *first, const GPULUA_RESULT *second,
           long long rows, long long inner, long long columns)
{
    using namespace gpulua;
    using Sum = SumOfProducts<GPULUA_RESULT>;
    constexpr int sharers = GPULUA_SHARERS;
    constexpr bool along_rows = sharers > 1;
    long long result = thread_number() / sharers;
    if (result >= rows * columns)
        return;
    first += along_rows ? result * inner : 0;
    second += along_rows ? 0 : result;
    Sum sum = 0;
#pragma unroll 4
    for (long long step = threadIdx.x % sharers; step < inner; step += sharers)
        sum += Sum(widen(first[step])) * Sum(widen(second[along_rows ? step : step * columns]));
    for (int distance = sharers / 2; distance; distance /= 2)
        sum += __shfl_xor_sync(~0U, sum, distance);
    if (threadIdx.x % sharers == 0)
        out[result] = convert<GPULUA_RESULT>(sum);
}
