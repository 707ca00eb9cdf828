// The workloads. opencl.c builds this same text as OpenCL C, after prepending a few macros.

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

// The input is there so that all have one signature.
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

// One step of heat diffusion. The border keeps its values.
__global__ void stencil(int n, GLOBAL const float *heat, GLOBAL float *next)
{
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x < 1 || y < 1 || x >= n - 1 || y >= n - 1)
        return;
    int i = y * n + x;
    next[i] =
        heat[i] + 0.125f * (heat[i - 1] + heat[i + 1] + heat[i - n] + heat[i + n] - 4 * heat[i]);
}

// A body is a position and a mass.
__global__ void nbody(int n, GLOBAL const float4 *bodies, GLOBAL float *accelerations)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n)
        return;
    float4 own = bodies[i];
    float ax = 0, ay = 0, az = 0;
    for (int j = 0; j < n; j++) {
        float4 other = bodies[j];
        float dx = other.x - own.x, dy = other.y - own.y, dz = other.z - own.z;
        float inverse = rsqrtf(dx * dx + dy * dy + dz * dz + 0.5f);
        float pull = other.w * inverse * inverse * inverse;
        ax += dx * pull;
        ay += dy * pull;
        az += dz * pull;
    }
    accelerations[3 * i] = ax;
    accelerations[3 * i + 1] = ay;
    accelerations[3 * i + 2] = az;
}

// Each block counts in shared memory, and then adds its counts to the total.
__global__ void histogram(int n, GLOBAL const unsigned char *bytes, GLOBAL unsigned *counts)
{
    __shared__ unsigned own[256];
    own[threadIdx.x] = 0;
    __syncthreads();
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += blockDim.x * gridDim.x)
        atomicAdd(&own[bytes[i]], 1);
    __syncthreads();
    atomicAdd(&counts[threadIdx.x], own[threadIdx.x]);
}

// The distance to a floor with a ball above each of its tiles.
__device__ float scene(float x, float y, float z)
{
    float across = x - 2 * floorf(0.5f * x) - 1, along = z - 2 * floorf(0.5f * z) - 1;
    return fminf(sqrtf(across * across + y * y + along * along) - 0.6f, y + 0.75f);
}

__global__ void raymarch(int n, GLOBAL const float *unused, GLOBAL float *depths)
{
    int column = blockIdx.x * blockDim.x + threadIdx.x, row = blockIdx.y * blockDim.y + threadIdx.y;
    if (column >= n || row >= n)
        return;
    float u = 2.0f * column / n - 1, v = 0.5f - 2.0f * row / n;
    float scale = rsqrtf(u * u + v * v + 1), depth = 0;
    for (int step = 0; step < 96; step++) {
        float gap = scene(u * scale * depth, 1.5f + v * scale * depth, scale * depth);
        if (gap < 0.001f || depth > 40)
            break;
        depth += gap;
    }
    depths[row * n + column] = depth;
}

// A 5 by 5 box blur, which repeats the pixels at the edges.
__global__ void blur(int n, GLOBAL const unsigned char *image, GLOBAL unsigned char *blurred)
{
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= n || y >= n)
        return;
    int sum = 0;
    for (int dy = -2; dy <= 2; dy++)
        for (int dx = -2; dx <= 2; dx++)
            sum += image[min(max(y + dy, 0), n - 1) * n + min(max(x + dx, 0), n - 1)];
    blurred[y * n + x] = sum / 25;
}

// A matrix in compressed sparse rows, times a vector. The input has four arrays, end to end.
__global__ void sparse(int n, GLOBAL const int *starts, GLOBAL float *product)
{
    int row = blockIdx.x * blockDim.x + threadIdx.x;
    if (row >= n)
        return;
    GLOBAL const int *columns = starts + n + 1;
    GLOBAL const float *values = (GLOBAL const float *)(columns + starts[n]);
    GLOBAL const float *x = values + starts[n];
    float sum = 0;
    for (int i = starts[row]; i < starts[row + 1]; i++)
        sum += values[i] * x[columns[i]];
    product[row] = sum;
}
