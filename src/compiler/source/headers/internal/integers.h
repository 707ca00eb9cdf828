// With __GPULUA_INT64_IS_LONG the 64-bit types are long, as under nvcc on Linux. Without it they
// are long long, as the toolkit's headers declare them under NVRTC.
#pragma once

typedef signed char int8_t;
typedef short int16_t;
typedef int int32_t;
typedef unsigned char uint8_t;
typedef unsigned short uint16_t;
typedef unsigned int uint32_t;
#ifdef __GPULUA_INT64_IS_LONG
#define __GPULUA_INT64 long
#define __GPULUA_INT64_C(x) x##L
#define __GPULUA_UINT64_C(x) x##UL
#define __GPULUA_PRI64 "l"
#else
#define __GPULUA_INT64 long long
#define __GPULUA_INT64_C(x) x##LL
#define __GPULUA_UINT64_C(x) x##ULL
#define __GPULUA_PRI64 "ll"
#endif
typedef __GPULUA_INT64 int64_t;
typedef unsigned __GPULUA_INT64 uint64_t;
typedef __GPULUA_INT64 intptr_t;
typedef unsigned __GPULUA_INT64 uintptr_t;

typedef unsigned short ushort;
typedef unsigned int uint;
typedef unsigned long ulong;
typedef ptrdiff_t ssize_t;
