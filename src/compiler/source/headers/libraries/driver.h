// Replaces <cuda.h>, which is large, and of which most kernels use nothing.
#pragma once

#include <gpulua/cstdlib>
#include <gpulua/used/driver>

#ifndef CUDA_VERSION
#define CUDA_VERSION CUDART_VERSION
#endif
