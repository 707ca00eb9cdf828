/* Chooses the fastest handler for each operation.
 *
 * The other files of this folder are compiled once for any processor, and on x86-64 again for AVX2
 * with FMA, and for AVX-512.
 *
 * Many results are read only by the next operation, and need never be written to a row. Either one
 * handler does both operations (a comparison and its branch, an index and its load or store), or
 * the first handler passes the result to the second in vector registers. */
#pragma once

#include "interpreter/run/lockstep.h"

/* Sets `run` and `then` in one function's operations. `is_target` marks the targets of branches.
 * No handler runs into an operation that has `is_watched`. If `wrap` is not NULL, it sees each
 * operation with its `run` set, and returns the handler to use. */
void choose_handlers(Op *ops, size_t count, const bool *is_target, Handler *(*wrap)(const Op *));

/* Gives the code its handlers. `ops` are those that it was made from, and must have their own.
 * Returns false if this processor has none. */
bool choose_lockstep_handlers(LockstepCode *code, const FlatOp *ops);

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

/* Each returns NULL if the operation is not of its kind, but the last takes any. */
typedef LockstepHandler *LockstepFinder(const Op *op);
LockstepFinder lockstep_arithmetic_portable, lockstep_arithmetic_avx2, lockstep_arithmetic_avx512;
LockstepFinder lockstep_access_portable, lockstep_access_avx2, lockstep_access_avx512;
LockstepFinder lockstep_handler_portable, lockstep_handler_avx2, lockstep_handler_avx512;
LockstepRun run_lockstep_portable, run_lockstep_avx2, run_lockstep_avx512;

/* A handler that only returns to the loop. */
LockstepHandler lockstep_back_to_loop;

#if defined(GPULUA_AVX512_VARIANT)
#define VARIANT(name) name##_avx512
#elif defined(GPULUA_AVX2_VARIANT)
#define VARIANT(name) name##_avx2
#else
#define VARIANT(name) name##_portable
#endif

/* Few x86-64 processors lack AVX2, so the code for those is kept small. */
#ifdef GPULUA_HAS_AVX2_VARIANT
#define IS_FALLBACK_VARIANT true
#else
#define IS_FALLBACK_VARIANT false
#endif
