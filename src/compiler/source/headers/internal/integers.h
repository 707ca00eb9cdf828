// The 64-bit types are long long, as the toolkit's headers declare them under NVRTC. A source that
// needs them to be long, as they are under nvcc on Linux, is compiled again that way.
#pragma once

typedef signed char int8_t;
typedef short int16_t;
typedef int int32_t;
typedef unsigned char uint8_t;
typedef unsigned short uint16_t;
typedef unsigned int uint32_t;
#ifdef __GPULUA_INT64_IS_LONG
typedef long int64_t;
typedef unsigned long uint64_t;
#else
typedef long long int64_t;
typedef unsigned long long uint64_t;
#endif
typedef long long intptr_t;
typedef unsigned long long uintptr_t;

typedef unsigned short ushort;
typedef unsigned int uint;
typedef unsigned long ulong;
typedef ptrdiff_t ssize_t;
