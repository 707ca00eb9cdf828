// Correct uses of the matrix instructions. test_matrix_instructions.lua has their results.
#include <cuda_bf16.h>
#include <mma.h>

using namespace nvcuda;

// The ith 16-bit element of the shared memory has the value i. Lanes supply the rows' addresses in
// a shuffled order, and a lane whose address is unused supplies null.
__device__ unsigned line_address(int tiles)
{
    __shared__ __align__(16) unsigned short halves[32 * 8];
    for (int i = threadIdx.x; i < 32 * 8; i += 32)
        halves[i] = i;
    __syncwarp();
    unsigned address = __cvta_generic_to_shared(&halves[threadIdx.x * 5 % 32 * 8]);
    return threadIdx.x < 8 * tiles ? address : 0;
}

#define LDMATRIX(name, tiles, modifiers, registers)                                            \
    __global__ void name(const int *, int *out)                                                \
    {                                                                                          \
        int r[4];                                                                              \
        asm volatile("ldmatrix.sync.aligned.m8n8" modifiers ".shared.b16 " registers ", [%4];" \
                     : "=r"(r[0]), "=r"(r[1]), "=r"(r[2]), "=r"(r[3])                          \
                     : "r"(line_address(tiles))                                                \
                     : "memory");                                                              \
        for (int i = 0; i < tiles; i++)                                                        \
            out[32 * i + threadIdx.x] = r[i];                                                  \
    }

LDMATRIX(load_1, 1, ".x1", "{%0}")
LDMATRIX(load_2, 2, ".x2", "{%0, %1}")
LDMATRIX(load_4, 4, ".x4", "{%0, %1, %2, %3}")
LDMATRIX(load_transposed_1, 1, ".x1.trans", "{%0}")
LDMATRIX(load_transposed_2, 2, ".x2.trans", "{%0, %1}")
LDMATRIX(load_transposed_4, 4, ".x4.trans", "{%0, %1, %2, %3}")

__global__ void load_generic(const int *, int *out)
{
    asm volatile("ldmatrix.sync.aligned.m8n8.x1.b16 {%0}, [%1];"
                 : "=r"(out[threadIdx.x])
                 : "l"(__cvta_shared_to_generic(line_address(4)))
                 : "memory");
}

__global__ void transpose(const int *, int *out)
{
    int tile = 2 * threadIdx.x | (2 * threadIdx.x + 1) << 16;
    asm volatile("movmatrix.sync.aligned.m8n8.trans.b16 %0, %0;" : "+r"(tile));
    out[threadIdx.x] = tile;
}

// Computes 2 A B + 1 from padded tiles in shared memory. Each warp has 16 of A's rows, and only the
// first 24 are ever written.
template <typename Factor, typename Sum> __device__ void multiply(const int *in, int *out)
{
    __shared__ __align__(32) Factor a[32][32], b[16][32];
    __shared__ __align__(32) Sum d[32][24];
    for (int i = threadIdx.x; i < 24 * 16; i += blockDim.x)
        a[i / 16][i % 16] = Factor(in[i] % 7 - 3);
    for (int i = threadIdx.x; i < 16 * 16; i += blockDim.x)
        b[i / 16][i % 16] = Factor(in[i] % 5 - 2);
    __syncthreads();
    wmma::fragment<wmma::matrix_a, 16, 16, 16, Factor, wmma::row_major> left;
    wmma::fragment<wmma::matrix_b, 16, 16, 16, Factor, wmma::row_major> right;
    wmma::fragment<wmma::accumulator, 16, 16, 16, Sum> sum;
    int first_row = threadIdx.x / 32 * 16;
    wmma::fill_fragment(sum, Sum(1));
    wmma::load_matrix_sync(left, a[first_row], 32);
    wmma::load_matrix_sync(right, b[0], 32);
    for (int i = 0; i < left.num_elements; i++)
        left.x[i] = left.x[i] + left.x[i];
    wmma::mma_sync(sum, left, right, sum);
    wmma::store_matrix_sync(d[first_row], sum, 24, wmma::mem_row_major);
    __syncthreads();
    for (int i = threadIdx.x; i < 24 * 16; i += blockDim.x)
        out[i] = int(d[i / 16][i % 16]);
}

__global__ void multiply_halves(const int *in, int *out)
{
    multiply<half, half>(in, out);
}

__global__ void multiply_bfloats(const int *in, int *out)
{
    multiply<__nv_bfloat16, float>(in, out);
}

__global__ void multiply_bytes(const int *in, int *out)
{
    multiply<signed char, int>(in, out);
}

// Lane 0 polls for long enough that the others get to the instruction first.
__global__ void late_lane(const int *in, int *out)
{
    for (int turn = 0; threadIdx.x == 0 && turn < 1000; turn++)
        if (*(const volatile int *)in)
            break;
    int tile = 2 * threadIdx.x | (2 * threadIdx.x + 1) << 16;
    asm volatile("movmatrix.sync.aligned.m8n8.trans.b16 %0, %1;"
                 : "=r"(out[threadIdx.x])
                 : "r"(tile));
}
