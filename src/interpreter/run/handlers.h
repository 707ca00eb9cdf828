/* The function behind each operation. */
#ifndef GPULUA_INTERPRETER_RUN_HANDLERS_H
#define GPULUA_INTERPRETER_RUN_HANDLERS_H

#include "interpreter/kernel.h"

/* For one function's operations. `is_target` tells those that a branch leads to. */
void choose_handlers(Op *ops, size_t count, const bool *is_target, bool check);

#define AS_DECLARATION(name, handler, ...) Handler handler;
WARP_OPERATIONS(AS_DECLARATION)
#undef AS_DECLARATION

/* The files in vector/ are compiled once for any processor, and maybe again for AVX2. These give
 * NULL for an operation that they have nothing for. A fused handler does the next operations
 * too. */
typedef Handler *ArithmeticFinder(const Op *op, bool may_fuse);
typedef Handler *AccessFinder(const Op *op);
ArithmeticFinder arithmetic_handler_portable, arithmetic_handler_avx2;
AccessFinder access_handler_portable, access_handler_avx2;

#ifdef GPULUA_AVX2_VARIANT
#define VARIANT(name) name##_avx2
#else
#define VARIANT(name) name##_portable
#endif

#endif
