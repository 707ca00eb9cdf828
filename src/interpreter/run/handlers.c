#include "interpreter/run/handlers.h"

typedef struct {
    HandlerFinder *arithmetic, *access;
} Variant;

static Variant best_variant(void)
{
#ifdef GPULUA_HAS_AVX2_VARIANT
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
        __builtin_cpu_supports("bmi") && __builtin_cpu_supports("bmi2"))
        return (Variant){ arithmetic_handler_avx2, access_handler_avx2 };
#endif
    return (Variant){ arithmetic_handler_portable, access_handler_portable };
}

#define AS_ENTRY(name, handler, ...) [OP_##name] = handler,

Handler *choose_handler(const Op *op, bool check)
{
    static Handler *const general[OP_COUNT] = { WARP_OPERATIONS(AS_ENTRY) };
    Variant variant = best_variant();
    if (!general[op->code])
        return variant.arithmetic(op);
    /* Only the general handlers keep the records that `check` needs. */
    Handler *fast = check ? NULL : variant.access(op);
    return fast ? fast : general[op->code];
}
