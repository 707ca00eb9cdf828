// Compiled again and again with another number in place of the placeholder.
extern "C" __global__ void edited(int n, float a, const float *x, float *y)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n)
        y[i] = a * x[i] + EDIT;
}
