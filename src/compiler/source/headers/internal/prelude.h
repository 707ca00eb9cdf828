// What nvcc gives a source that includes nothing. Every compile reads it, so it stays small.
// The shims use reserved names, because users define macros like T and N.
#pragma once

// NVRTC names the symbols in anonymous namespaces after the source's first external definition, or
// after the process if there is none. This definition makes the names the same in every compile.
// It adds no code.
__device__ void __gpulua_anchor()
{
}

#include <gpulua/cfloat>
#include <gpulua/climits>
#include <gpulua/internal/integers.h>
#ifndef __GPULUA_SKIP_SYSTEM_MACROS
#include <gpulua/internal/system.h>
#endif

// A condition in the user's files has this in place of __GNUC__.
#define __GPULUA_GNUC 12

// NVRTC only warns that it ignores an attribute, although that may change a struct's layout.
#pragma nv_diag_error 1835, 1866

#define INFINITY __INFINITY__
#define NAN __NAN__
#define HUGE_VALF __INFINITY__
#define HUGE_VAL ((double)__INFINITY__)

#define M_PI 3.14159265358979323846
#define M_E 2.7182818284590452354
#define M_LOG2E 1.4426950408889634074
#define M_LOG10E 0.43429448190325182765
#define M_LN2 0.69314718055994530942
#define M_LN10 2.30258509299404568402
#define M_PI_2 1.57079632679489661923
#define M_PI_4 0.78539816339744830962
#define M_1_PI 0.31830988618379067154
#define M_2_PI 0.63661977236758134308
#define M_2_SQRTPI 1.12837916709551257390
#define M_SQRT2 1.41421356237309504880
#define M_SQRT1_2 0.70710678118654752440

// C++17 removed this keyword, but nvcc still accepts it.
#define register

#define offsetof(type, member) ((size_t)__INTADDR__(&((type *)0)->member))
