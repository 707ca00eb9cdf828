// Includes <thrust/complex.h> or <thrust/random.h>, whichever __GPULUA_THRUST_HEADER names. Both
// have __host__ functions for streams, which NVRTC refuses.

#ifndef __GPULUA_THRUST_STREAMS
#define __GPULUA_THRUST_STREAMS

#include <gpulua/cmath>
#include <gpulua/cstdint>
#include <gpulua/limits>

namespace std
{
#ifndef __GPULUA_STD_COMPLEX
template <class _Tp> class complex;
#endif
template <class...> class basic_istream;
template <class...> class basic_ostream;
} // namespace std
#endif

#pragma push_macro("__host__")
#undef __host__
#define __host__
// In CUDA 12.4 they have attributes that NVRTC ignores, which the prelude makes an error.
#pragma nv_diag_suppress 1866
#include __GPULUA_THRUST_HEADER
#pragma nv_diag_error 1866
#pragma pop_macro("__host__")
#undef __GPULUA_THRUST_HEADER
