// What kernels take from PyTorch's headers, with the same layouts and arithmetic.
#pragma once

#include <gpulua/internal/host.h>
#include <gpulua/used/floats>

#define C10_HOST_DEVICE __host__ __device__
#define C10_DEVICE __device__
#define C10_HOST __host__
#define C10_ALWAYS_INLINE inline
#define C10_RESTRICT __restrict__
#define C10_UNUSED [[maybe_unused]]
#define C10_LIKELY(condition) (condition)
#define C10_UNLIKELY(condition) (condition)
#define C10_WARP_SIZE 32
#define C10_LAUNCH_BOUNDS_1(threads) __launch_bounds__(threads)
#define C10_LAUNCH_BOUNDS_2(threads, blocks) __launch_bounds__(threads)
#define CUDA_KERNEL_ASSERT(condition) assert(condition);

namespace c10
{
}
namespace at
{
using namespace c10;
}
namespace torch
{
using namespace at;
}

#include <gpulua/used/torch>
#if defined(__CUDA_FP16_H__) || defined(__CUDA_BF16_H__)
#include <gpulua/libraries/torch_numbers.h>
#endif
