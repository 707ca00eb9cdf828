// A kernel for each of CUDA's special features. Each reads ones, and writes `rounds` to out[0].
#include <cooperative_groups.h>
#include <cuda.h>
#include <mma.h>

namespace cg = cooperative_groups;

constexpr int BLOCK = 256, TILE = 16;

__device__ int thread_number()
{
    return blockIdx.x * BLOCK + threadIdx.x;
}

extern "C" __global__ void sampling(cudaTextureObject_t ones, float *out, int rounds)
{
    float sum = 0;
    for (int i = 0; i < rounds; i++)
        sum += tex2D<float>(ones, threadIdx.x + 0.3f, i % BLOCK + 0.6f);
    out[thread_number()] = sum;
}

extern "C" __global__ void cooperative(const float *ones, float *out, int rounds)
{
    float sum = 0;
    for (int i = 0; i < rounds; i++) {
        sum += ones[(threadIdx.x + i) % BLOCK];
        cg::this_grid().sync();
    }
    out[thread_number()] = sum;
}

extern "C" __global__ void cluster(const float *ones, float *out, int rounds)
{
    __shared__ float mine[BLOCK];
    cg::cluster_group blocks = cg::this_cluster();
    mine[threadIdx.x] = ones[threadIdx.x];
    blocks.sync();
    const float *theirs = blocks.map_shared_rank(mine, blocks.block_rank() ^ 1);
    float sum = 0;
    for (int i = 0; i < rounds; i++)
        sum += theirs[(threadIdx.x + i) % BLOCK];
    blocks.sync();
    out[thread_number()] = sum;
}

extern "C" __global__ void tensor_core(const half *ones, float *out, int rounds)
{
    using namespace nvcuda::wmma;
    fragment<matrix_a, TILE, TILE, TILE, half, row_major> a;
    fragment<matrix_b, TILE, TILE, TILE, half, col_major> b;
    fragment<accumulator, TILE, TILE, TILE, float> sum;
    fill_fragment(sum, 0);
    for (int i = 0; i < rounds; i++) {
        load_matrix_sync(a, &ones[i % BLOCK * TILE * TILE], TILE);
        load_matrix_sync(b, &ones[(i + 1) % BLOCK * TILE * TILE], TILE);
        mma_sync(sum, a, b, sum);
    }
    out[thread_number()] = sum.x[0] / TILE;
}

extern "C" __global__ void tma(const __grid_constant__ CUtensorMap ones, float *out, int rounds)
{
    __shared__ alignas(128) float tile[TILE * TILE];
    __shared__ unsigned long long arrival;
    unsigned to = __cvta_generic_to_shared(tile), barrier = __cvta_generic_to_shared(&arrival);
    if (!threadIdx.x)
        asm volatile("mbarrier.init.shared.b64 [%0], 1; fence.proxy.async;" ::"r"(barrier)
                     : "memory");
    float sum = 0;
    for (int i = 0; i < rounds; i++) {
        __syncthreads();
        if (!threadIdx.x)
            asm volatile(
                "mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;"
                "cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes"
                " [%2], [%3, {%4, %4}], [%0];" ::"r"(barrier),
                "r"((unsigned)sizeof tile), "r"(to), "l"(&ones), "r"(i % TILE * TILE)
                : "memory");
        for (unsigned is_done = 0; !is_done;)
            asm volatile("{ .reg .pred p; mbarrier.try_wait.parity.shared.b64 p, [%1], %2;"
                         "selp.u32 %0, 1, 0, p; }"
                         : "=r"(is_done)
                         : "r"(barrier), "r"(i & 1)
                         : "memory");
        sum += tile[threadIdx.x];
    }
    out[thread_number()] = sum;
}
