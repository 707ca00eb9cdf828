#include "shapes.cuh"

__device__ int steps;

__global__ void fall(int count, Body *bodies, float seconds)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < count)
        bodies[i].position.y -= GRAVITY * seconds;
    if (!i)
        steps += STRIDE;
}

template <class T> __global__ void scale(T *values, int factor)
{
    values[threadIdx.x] *= factor;
    if (!threadIdx.x)
        steps++;
}
