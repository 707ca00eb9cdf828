// Macros that give a maths function the overloads that it has under nvcc. library_names.c says
// which function gets which.
#pragma once

template <class _Tp> struct __gpulua_number {
};
#define __GPULUA_NUMBER(_Tp)                  \
    template <> struct __gpulua_number<_Tp> { \
        typedef double __promoted;            \
    };
__GPULUA_NUMBER(bool)
__GPULUA_NUMBER(char)
__GPULUA_NUMBER(signed char)
__GPULUA_NUMBER(short)
__GPULUA_NUMBER(unsigned short)
__GPULUA_NUMBER(unsigned char)
__GPULUA_NUMBER(int)
__GPULUA_NUMBER(unsigned)
__GPULUA_NUMBER(long)
__GPULUA_NUMBER(unsigned long)
__GPULUA_NUMBER(long long)
__GPULUA_NUMBER(unsigned long long)
__GPULUA_NUMBER(float)
__GPULUA_NUMBER(double)
#undef __GPULUA_NUMBER

// In C++, a maths function computes in double unless all its arguments are floats. This template
// loses to every exact overload, the user's own included.
#define __GPULUA_PROMOTE(f)                                                                    \
    template <class... _Tp>                                                                    \
    __device__ auto f(_Tp... __x)->decltype(f(typename __gpulua_number<_Tp>::__promoted()...)) \
    {                                                                                          \
        return f((double)__x...);                                                              \
    }

// The same where only the first argument is promoted, as in ldexp(1, n).
#define __GPULUA_PROMOTE_FIRST(f)                                                  \
    template <class _Tp, class _Up, _Tp = 0> __device__ double f(_Tp __x, _Up __y) \
    {                                                                              \
        return f((double)__x, __y);                                                \
    }

// NVRTC has pow(float, int) and pow(double, int), which nvcc lacks, and its isnan and the like
// return int. A built-in overload cannot be hidden. So these define the right overloads under
// another name, and a macro then gives that name to every use of the function's.
#define __GPULUA_REPLACE_POW(other)                                 \
    __device__ __forceinline__ float other(float __x, float __y)    \
    {                                                               \
        return powf(__x, __y);                                      \
    }                                                               \
    __device__ __forceinline__ double other(double __x, double __y) \
    {                                                               \
        return pow(__x, __y);                                       \
    }                                                               \
    __GPULUA_PROMOTE(other)
#define __GPULUA_REPLACE_PREDICATE(f, other)               \
    __device__ __forceinline__ bool other(float __x)       \
    {                                                      \
        return f(__x);                                     \
    }                                                      \
    __device__ __forceinline__ bool other(double __x)      \
    {                                                      \
        return f(__x);                                     \
    }                                                      \
    __device__ __forceinline__ bool other(long double __x) \
    {                                                      \
        return f((double)__x);                             \
    }
