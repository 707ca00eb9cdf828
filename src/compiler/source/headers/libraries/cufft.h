// What kernels take from cuFFT's headers.
#pragma once

#include <cuComplex.h>
#include <gpulua/internal/host.h>

typedef float cufftReal;
typedef double cufftDoubleReal;
typedef cuComplex cufftComplex;
typedef cuDoubleComplex cufftDoubleComplex;

#define CUFFT_FORWARD -1
#define CUFFT_INVERSE 1
