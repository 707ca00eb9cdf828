// cuFFT's names for the types of cuComplex.h.
#pragma once

typedef cuComplex cufftComplex;
typedef cuDoubleComplex cufftDoubleComplex;
