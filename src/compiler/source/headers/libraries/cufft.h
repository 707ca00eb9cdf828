// What kernels take from cuFFT's headers.
#pragma once

#include <gpulua/internal/host.h>
#include <gpulua/used/complex>

typedef float cufftReal;
typedef double cufftDoubleReal;

#define CUFFT_FORWARD -1
#define CUFFT_INVERSE 1
