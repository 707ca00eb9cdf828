// Replaces ATen's KernelUtils.h and DeviceUtils.cuh. Extensions that include neither often define
// these names themselves.
#pragma once

#include <gpulua/libraries/torch.h>

#define CUDA_KERNEL_LOOP_TYPE(i, n, index_type)                        \
    int64_t __at_##i = (int64_t)blockIdx.x * blockDim.x + threadIdx.x; \
    for (index_type i = __at_##i; __at_##i < (n); i = __at_##i += blockDim.x * gridDim.x)
#define CUDA_KERNEL_LOOP(i, n) CUDA_KERNEL_LOOP_TYPE(i, n, int)

#define __GPULUA_SHUFFLE(name, builtin)                                              \
    template <class _Tp>                                                             \
    _Tp name(_Tp __value, int __lane, int __width = warpSize, unsigned __mask = ~0u) \
    {                                                                                \
        return builtin(__mask, __value, __lane, __width);                            \
    }
__GPULUA_SHUFFLE(WARP_SHFL, __shfl_sync)
__GPULUA_SHUFFLE(WARP_SHFL_DOWN, __shfl_down_sync)
__GPULUA_SHUFFLE(WARP_SHFL_UP, __shfl_up_sync)
__GPULUA_SHUFFLE(WARP_SHFL_XOR, __shfl_xor_sync)
#undef __GPULUA_SHUFFLE
