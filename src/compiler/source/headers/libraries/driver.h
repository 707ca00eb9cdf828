// Replaces <cuda.h>, which is large, and of which most kernels use nothing.
#pragma once

#include <gpulua/cstdlib>
#include <gpulua/used/driver>

// Sources test the real header's guard to see that it is included.
#ifndef __cuda_cuda_h__
#define __cuda_cuda_h__
#endif

#ifndef CUDA_VERSION
#define CUDA_VERSION CUDART_VERSION
#endif
