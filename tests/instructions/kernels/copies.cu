// Correct uses of cp.async and mbarrier. test_async_copies.lua has their results.
#include <cooperative_groups.h>
#include <cooperative_groups/memcpy_async.h>
#include <cuda/barrier>
#include <cuda/pipeline>
#include <cuda_awbarrier_primitives.h>
#include <cuda_pipeline.h>

namespace cg = cooperative_groups;

constexpr int THREADS = 96, BATCHES = 8, SIZE = 2048;

__device__ unsigned shared(const void *pointer)
{
    return __cvta_generic_to_shared(pointer);
}

#define PTX(...) asm volatile(__VA_ARGS__ : "memory")

// Each thread copies 4, 8 and 16 bytes, and reads the last word of each copy that its mirror made.
// The mirror of thread t is thread THREADS - 1 - t.
__global__ void each_size(const int *in, int *out)
{
    __shared__ __align__(16) int s[THREADS][12];
    int t = threadIdx.x;
    PTX("cp.async.ca.shared.global [%0], [%1], 4;"
        "cp.async.ca.shared.global.L2::128B [%0 + 8], [%1 + 8], 8;"
        "cp.async.ca.shared::cta.global [%0 + 16], [%1], 16;"
        "{ .reg .b64 policy; createpolicy.fractional.L2::evict_last.b64 policy, 1.0;"
        "cp.async.cg.shared.global.L2::cache_hint [%0 + 32], [%1 + 16], 16, policy; }"
        "cp.async.wait_all;" ::"r"(shared(s[t])),
        "l"(__cvta_generic_to_global(in + 4 * t)));
    __syncthreads();
    const int *mirror = s[THREADS - 1 - t];
    out[t] = mirror[0] + mirror[3] + mirror[7] + mirror[11];
}

// Thread t copies t % 17 bytes from the array's last 16.
__global__ void zero_fill(const int *in, int *out)
{
    __shared__ int4 s[THREADS];
    int t = threadIdx.x;
    s[t] = make_int4(-1, -1, -1, -1);
    PTX("cp.async.cg.shared.global [%0], [%1], 16, %2; cp.async.wait_all;" ::"r"(shared(&s[t])),
        "l"(__cvta_generic_to_global(in + SIZE - 4)), "r"(t % 17));
    ((int4 *)out)[t] = s[t];
}

// Odd threads ignore their source, which is past the array.
__global__ void ignore_source(const int *in, int *out)
{
    __shared__ int s[THREADS];
    int t = threadIdx.x;
    s[t] = -1;
    PTX("{ .reg .pred p; setp.ne.s32 p, %2, 0; cp.async.ca.shared.global [%0], [%1], 4, p; }"
        "cp.async.wait_all;" ::"r"(shared(&s[t])),
        "l"(__cvta_generic_to_global(in + t + t % 2 * SIZE)), "r"(t % 2));
    out[t] = s[t];
}

// The copying kernels below each add up the mirror thread's element of every batch.
__device__ int mirrored(const int *batch)
{
    return batch[THREADS - 1 - threadIdx.x];
}

__global__ void primitives(const int *in, int *out)
{
    __shared__ int s[2][THREADS];
    int t = threadIdx.x;
    for (int batch = 0; batch <= BATCHES; batch++) {
        if (batch < BATCHES)
            __pipeline_memcpy_async(&s[batch % 2][t], &in[batch * THREADS + t], sizeof(int));
        __pipeline_commit();
        __pipeline_wait_prior(1);
        __syncthreads();
        if (batch)
            out[t] += mirrored(s[(batch - 1) % 2]);
        __syncthreads();
    }
}

__global__ void group_copy(const int *in, int *out)
{
    __shared__ __align__(16) int s[THREADS];
    cg::thread_block block = cg::this_thread_block();
    for (int batch = 0; batch < BATCHES; batch++) {
        cg::memcpy_async(block, s, in + batch * THREADS, cuda::aligned_size_t<16>(sizeof s));
        cg::wait(block);
        out[threadIdx.x] += mirrored(s);
        block.sync();
    }
}

#pragma nv_diag_suppress static_var_with_dynamic_init

__global__ void barrier_copy(const int *in, int *out)
{
    __shared__ int s[THREADS];
    __shared__ cuda::barrier<cuda::thread_scope_block> barrier;
    int t = threadIdx.x;
    if (t == 0)
        init(&barrier, THREADS);
    __syncthreads();
    for (int batch = 0; batch < BATCHES; batch++) {
        cuda::memcpy_async(&s[t], &in[batch * THREADS + t], sizeof(int), barrier);
        barrier.arrive_and_wait();
        out[t] += mirrored(s);
        barrier.arrive_and_wait();
    }
}

__global__ void block_pipeline(const int *in, int *out)
{
    constexpr int STAGES = 3;
    __shared__ int s[STAGES][THREADS];
    __shared__ cuda::pipeline_shared_state<cuda::thread_scope_block, STAGES> state;
    cg::thread_block block = cg::this_thread_block();
    auto pipeline = cuda::make_pipeline(block, &state);
    for (int batch = 0, fetched = 0; batch < BATCHES; batch++) {
        for (; fetched < BATCHES && fetched < batch + STAGES; fetched++) {
            pipeline.producer_acquire();
            cuda::memcpy_async(block, s[fetched % STAGES], in + fetched * THREADS, sizeof s[0],
                               pipeline);
            pipeline.producer_commit();
        }
        pipeline.consumer_wait();
        out[threadIdx.x] += mirrored(s[batch % STAGES]);
        pipeline.consumer_release();
    }
}

__device__ bool phase_has_ended(const void *mbarrier, int parity)
{
    int has_ended;
    PTX("{ .reg .pred p; mbarrier.test_wait.parity.shared.b64 p, [%1], %2; selp.s32 %0, 1, 0, p; }"
        : "=r"(has_ended)
        : "r"(shared(mbarrier)), "r"(parity));
    return has_ended;
}

__device__ void wait_for_phase(const void *mbarrier, int parity)
{
    for (int turn = 0; turn < 1 << 20 && !phase_has_ended(mbarrier, parity); turn++)
        continue;
}

// One more warp fetches for the others, and only its copies arrive at `full`.
__global__ void producer_warp(const int *in, int *out)
{
    __shared__ int s[THREADS];
    __shared__ unsigned long long full, empty;
    int t = threadIdx.x;
    if (t == 0)
        PTX("mbarrier.init.shared.b64 [%0], 32; mbarrier.init.b64 [%1], %2;" ::"r"(shared(&full)),
            "l"(&empty), "n"(THREADS));
    __syncthreads();
    for (int batch = 0; batch < BATCHES; batch++) {
        if (t < THREADS) {
            wait_for_phase(&full, batch % 2);
            out[t] += mirrored(s);
            PTX("mbarrier.arrive.shared.b64 _, [%0];" ::"r"(shared(&empty)));
            continue;
        }
        if (batch)
            wait_for_phase(&empty, (batch - 1) % 2);
        for (int i = t - THREADS; i < THREADS; i += 32)
            __pipeline_memcpy_async(&s[i], &in[batch * THREADS + i], sizeof(int));
        PTX("cp.async.mbarrier.arrive.noinc.shared.b64 [%0];" ::"r"(shared(&full)));
    }
    PTX("cp.async.wait_all;" ::);
}

// One thread takes an mbarrier through three phases, and notes what it sees.
__global__ void phases(const int *, int *out)
{
    __shared__ __mbarrier_t mbarrier;
    __mbarrier_token_t token;
    __mbarrier_init(&mbarrier, 5);
    *out++ = phase_has_ended(&mbarrier, 0);
    *out++ = phase_has_ended(&mbarrier, 1);
    PTX("mbarrier.arrive.noComplete.shared.b64 %0, [%1], 2;"
        : "=l"(token)
        : "r"(shared(&mbarrier)));
    PTX("mbarrier.pending_count.b64 %0, %1;" : "=r"(*out++) : "l"(token));
    PTX("mbarrier.arrive_drop.noComplete.shared.b64 %0, [%1], 2;"
        : "=l"(token)
        : "r"(shared(&mbarrier)));
    PTX("mbarrier.pending_count.b64 %0, %1;" : "=r"(*out++) : "l"(token));
    *out++ = __mbarrier_test_wait(&mbarrier, token);
    __mbarrier_arrive_and_drop(&mbarrier);
    *out++ = __mbarrier_test_wait(&mbarrier, token);
    for (int arrival = 0; arrival < 4; arrival++) {
        token = __mbarrier_arrive(&mbarrier);
        *out++ = __mbarrier_test_wait(&mbarrier, token);
    }
    __mbarrier_inval(&mbarrier);
}
