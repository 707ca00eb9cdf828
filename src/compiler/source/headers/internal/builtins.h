// GCC's built-in functions, for a source that misses one.
#pragma once

#define __builtin_popcount(x) __popc(x)
#define __builtin_popcountll(x) __popcll(x)
#define __builtin_parity(x) (__popc(x) & 1)
#define __builtin_parityll(x) (__popcll(x) & 1)
#define __builtin_clz(x) __clz((unsigned)(x))
#define __builtin_clzll(x) __clzll((unsigned long long)(x))
#define __builtin_ctz(x) __clz(__brev(x))
#define __builtin_ctzll(x) __clzll(__brevll(x))
#define __builtin_ffs(x) __ffs(x)
#define __builtin_ffsll(x) __ffsll(x)
#define __builtin_popcountl __builtin_popcountll
#define __builtin_parityl __builtin_parityll
#define __builtin_clzl __builtin_clzll
#define __builtin_ctzl __builtin_ctzll
#define __builtin_ffsl __builtin_ffsll
#define __builtin_bswap32(x) __byte_perm(x, 0, 0x0123)

#define __builtin_inff() INFINITY
#define __builtin_inf() HUGE_VAL
#define __builtin_huge_valf() HUGE_VALF
#define __builtin_huge_val() HUGE_VAL
#define __builtin_memcpy memcpy
#define __builtin_memset memset
#define __builtin_trap __trap
