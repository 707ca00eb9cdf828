// The four workloads. opencl.c builds this same text as OpenCL C, after prepending a few macros.

#ifndef GLOBAL
#define GLOBAL // OpenCL's address space of a pointer argument
#endif

#define TILE 16
#define REDUCTION_BLOCK 256

__global__ void saxpy(int n, GLOBAL const float *x, GLOBAL float *y)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n)
        y[i] += 2.0f * x[i];
}

__global__ void matmul(int n, GLOBAL const float *a, GLOBAL float *square)
{
    __shared__ float left[TILE][TILE], right[TILE][TILE];
    int x = threadIdx.x, y = threadIdx.y;
    int column = blockIdx.x * TILE + x, row = blockIdx.y * TILE + y;
    float sum = 0;
    for (int start = 0; start < n; start += TILE) {
        left[y][x] = row < n && start + x < n ? a[row * n + start + x] : 0;
        right[y][x] = column < n && start + y < n ? a[(start + y) * n + column] : 0;
        __syncthreads();
        for (int k = 0; k < TILE; k++)
            sum += left[y][k] * right[k][x];
        __syncthreads();
    }
    if (row < n && column < n)
        square[row * n + column] = sum;
}

__global__ void reduction(int n, GLOBAL const float *x, GLOBAL float *block_sums)
{
    __shared__ float partial[REDUCTION_BLOCK];
    int t = threadIdx.x, i = blockIdx.x * blockDim.x + t;
    partial[t] = i < n ? x[i] : 0;
    __syncthreads();
    for (int stride = blockDim.x / 2; stride > 0; stride /= 2) {
        if (t < stride)
            partial[t] += partial[t + stride];
        __syncthreads();
    }
    if (t == 0)
        block_sums[blockIdx.x] = partial[0];
}

// The input is there so that all four have one signature.
__global__ void mandelbrot(int n, GLOBAL const float *unused, GLOBAL float *steps)
{
    int column = blockIdx.x * blockDim.x + threadIdx.x, row = blockIdx.y * blockDim.y + threadIdx.y;
    if (column >= n || row >= n)
        return;
    float real = 3.0f * column / n - 2, imaginary = 3.0f * row / n - 1.5f, x = 0, y = 0;
    int step = 0;
    for (; step < 256 && x * x + y * y <= 4; step++) {
        float next_x = x * x - y * y + real;
        y = 2 * x * y + imaginary;
        x = next_x;
    }
    steps[row * n + column] = step;
}
