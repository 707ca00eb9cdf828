// The part of <cmath> that NVRTC lacks. Libraries that know this define the constants themselves,
// so only a source that misses them gets it.
#pragma once

enum { FP_NAN, FP_INFINITE, FP_ZERO, FP_SUBNORMAL, FP_NORMAL };

template <class _Tp> int fpclassify(_Tp __x)
{
    const double __least = sizeof(_Tp) == sizeof(float) ? FLT_MIN : DBL_MIN;
    const double __size = fabs((double)__x);
    return isnan(__size)      ? FP_NAN
           : isinf(__size)    ? FP_INFINITE
           : __size == 0      ? FP_ZERO
           : __size < __least ? FP_SUBNORMAL
                              : FP_NORMAL;
}
template <class _Tp> bool isnormal(_Tp __x)
{
    return ::fpclassify(__x) == FP_NORMAL;
}

namespace std
{
using ::fpclassify;
using ::isnormal;
} // namespace std
