/* Chooses the fastest handler for each operation.
 *
 * arithmetic.c and access.c are compiled once for any processor, and on x86-64 again for AVX2 and
 * FMA, which is up to 8 times faster. AVX-512 was measured too, and gained nothing. */
#pragma once

#include "interpreter/kernel.h"

/* Sets `run` and `then` in one function's operations. `is_target` marks the targets of branches.
 * No handler runs into an operation that has `is_watched`. If `wrap` is not NULL, it sees each
 * operation with its `run` set, and returns the handler to use. */
void choose_handlers(Op *ops, size_t count, const bool *is_target, Handler *(*wrap)(const Op *));

/* These return NULL if they have no handler for the operation. With `may_fuse`, the handler may
 * also do the operation that follows. */
typedef Handler *ArithmeticFinder(const Op *op, bool may_fuse);
typedef Handler *AccessFinder(const Op *op);
ArithmeticFinder arithmetic_handler_portable, arithmetic_handler_avx2;
AccessFinder access_handler_portable, access_handler_avx2;

#ifdef GPULUA_AVX2_VARIANT
#define VARIANT(name) name##_avx2
#else
#define VARIANT(name) name##_portable
#endif
