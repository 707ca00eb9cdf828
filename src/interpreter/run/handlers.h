/* The function behind each operation. */
#ifndef GPULUA_INTERPRETER_RUN_HANDLERS_H
#define GPULUA_INTERPRETER_RUN_HANDLERS_H

#include "interpreter/kernel.h"

Handler *choose_handler(const Op *op, bool check);

#define AS_DECLARATION(name, handler, ...) Handler handler;
WARP_OPERATIONS(AS_DECLARATION)
#undef AS_DECLARATION

/* The files in vector/ are compiled once for any processor, and maybe again for AVX2. These give
 * NULL for an operation that they have nothing for. */
typedef Handler *HandlerFinder(const Op *op);
HandlerFinder arithmetic_handler_portable, arithmetic_handler_avx2;
HandlerFinder access_handler_portable, access_handler_avx2;

#ifdef GPULUA_AVX2_VARIANT
#define VARIANT(name) name##_avx2
#else
#define VARIANT(name) name##_portable
#endif

#endif
