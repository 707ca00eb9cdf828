// Compiled again and again with another number in place of the placeholder.
#include <cub/block/block_reduce.cuh>

extern "C" __global__ void edited(int n, float a, const float *x, float *y)
{
    using Reduce = cub::BlockReduce<float, 256>;
    __shared__ Reduce::TempStorage storage;
    float sum = Reduce(storage).Sum(x[threadIdx.x]);
    if (threadIdx.x == 0)
        y[0] = a * sum / n + EDIT;
}
