#include "interpreter/run/handlers.h"

typedef struct {
    ArithmeticFinder *arithmetic;
    AccessFinder *access;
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

static Handler *choose_handler(Variant variant, const Op *op, bool check)
{
    static Handler *const general[OP_COUNT] = { WARP_OPERATIONS(AS_ENTRY) };
    /* `check` has to see every operation, and only the general accesses keep its records. */
    if (!general[op->code])
        return variant.arithmetic(op, !check);
    Handler *fast = check ? NULL : variant.access(op);
    return fast ? fast : general[op->code];
}

static const Op *back_to_loop(Warp *warp, const Op *op)
{
    (void)warp;
    return op;
}

/* Only the warp's loop lets paths meet, which they do at branch targets. A chain is also kept
 * short, as an unoptimised build makes each jump a call. */
void choose_handlers(Op *ops, size_t count, const bool *is_target, bool check)
{
    enum { MAX_CHAIN = 64 };
    Variant variant = best_variant();
    Handler *next = back_to_loop;
    for (size_t i = count; i-- > 0;) {
        ops[i].run = choose_handler(variant, &ops[i], check);
        ops[i].then = next;
        next = check || is_target[i] || i % MAX_CHAIN == 0 ? back_to_loop : ops[i].run;
    }
}
