// The kernels that every contender launches.

extern "C" __global__ void saxpy(int n, float a, const float *x, float *y)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n)
        y[i] += a * x[i];
}

// step0 to step99: a frame of different kernels, each of which needs the one before.
#define STEP(k)                                                                  \
    extern "C" __global__ void step##k(int n, float a, const float *x, float *y) \
    {                                                                            \
        int i = blockIdx.x * blockDim.x + threadIdx.x;                           \
        if (i < n)                                                               \
            y[i] += a * x[i] + k;                                                \
    }
#define TEN_STEPS(t) \
    STEP(t##0)       \
    STEP(t##1)       \
    STEP(t##2) STEP(t##3) STEP(t##4) STEP(t##5) STEP(t##6) STEP(t##7) STEP(t##8) STEP(t##9)

// clang-format off
TEN_STEPS() TEN_STEPS(1) TEN_STEPS(2) TEN_STEPS(3) TEN_STEPS(4)
TEN_STEPS(5) TEN_STEPS(6) TEN_STEPS(7) TEN_STEPS(8) TEN_STEPS(9)
