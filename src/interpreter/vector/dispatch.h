/* Chooses the fastest handler for each operation.
 *
 * arithmetic.c and access.c are compiled once for any processor, and on x86-64 again for AVX2 with
 * FMA, and for AVX-512.
 *
 * Many results are read only by the next operation, and need never be written to a row. Either one
 * handler does both operations (a comparison and its branch, an index and its load or store), or
 * the first handler passes the result to the second in vector registers. */
#pragma once

#include "interpreter/kernel.h"

/* Sets `run` and `then` in one function's operations. `is_target` marks the targets of branches.
 * No handler runs into an operation that has `is_watched`. If `wrap` is not NULL, it sees each
 * operation with its `run` set, and returns the handler to use. */
void choose_handlers(Op *ops, size_t count, const bool *is_target, Handler *(*wrap)(const Op *));

/* How an operation's handler is joined to those of its neighbours. */
typedef struct {
    bool may_fuse; /* only the next operation reads the result, and only as its operand a */
    bool sends;    /* it passes its result to `then` in registers */
    /* The operand that it is passed in registers, or 0. Such a handler takes more parameters than a
     * Handler does, so it can only be the `then` of one that sends. */
    int received;
} Linkage;

/* These return NULL if they have no handler for the operation with that linkage. */
typedef Handler *HandlerFinder(const Op *op, Linkage linkage);
HandlerFinder arithmetic_handler_portable, arithmetic_handler_avx2, arithmetic_handler_avx512;
HandlerFinder access_handler_portable, access_handler_avx2, access_handler_avx512;

/* These do an arithmetic operation by itself, for a fused handler that cannot do both. */
Handler run_unfused_portable, run_unfused_avx2, run_unfused_avx512;

#if defined(GPULUA_AVX512_VARIANT)
#define VARIANT(name) name##_avx512
#elif defined(GPULUA_AVX2_VARIANT)
#define VARIANT(name) name##_avx2
#else
#define VARIANT(name) name##_portable
#endif
