// These overloads take a tenth of a small compile, so only a source that may call one gets them.
// In C++, sqrt(2) and fmax(x, 0.0) compute in double. NVRTC alone finds them ambiguous.
#pragma once

#include <gpulua/internal/maths.h>

#define __GPULUA_UNARY(f)                                                                \
    template <class _Tp> __device__ typename __gpulua_number<_Tp>::__promoted f(_Tp __x) \
    {                                                                                    \
        return f((double)__x);                                                           \
    }
__GPULUA_UNARY(sqrt)
__GPULUA_UNARY(exp)
__GPULUA_UNARY(exp2)
__GPULUA_UNARY(log)
__GPULUA_UNARY(log2)
__GPULUA_UNARY(log10)
__GPULUA_UNARY(sin)
__GPULUA_UNARY(cos)
__GPULUA_UNARY(tan)
__GPULUA_UNARY(acos)
__GPULUA_UNARY(atan)
__GPULUA_UNARY(fabs)
__GPULUA_UNARY(floor)
__GPULUA_UNARY(ceil)
__GPULUA_UNARY(round)
#undef __GPULUA_UNARY

#define __GPULUA_BINARY(f)                                                             \
    template <class _Tp, class _Up, class = typename __gpulua_number<_Up>::__promoted> \
    __device__ typename __gpulua_number<_Tp>::__promoted f(_Tp __x, _Up __y)           \
    {                                                                                  \
        return f((double)__x, (double)__y);                                            \
    }
__GPULUA_BINARY(pow)
__GPULUA_BINARY(fmin)
__GPULUA_BINARY(fmax)
__GPULUA_BINARY(fmod)
__GPULUA_BINARY(atan2)
__GPULUA_BINARY(hypot)
__GPULUA_BINARY(copysign)
#undef __GPULUA_BINARY
