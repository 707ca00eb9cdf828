#include "interpreter/vector/dispatch.h"

#include "interpreter/run/warp.h"

#define AS_ENTRY(name, handler, ...) [OP_##name] = handler,

static Handler *choose_handler(const Op *op, bool check)
{
    static Handler *const general[OP_COUNT] = { WARP_OPERATIONS(AS_ENTRY) };
    ArithmeticFinder *find_arithmetic = arithmetic_handler_portable;
    AccessFinder *find_access = access_handler_portable;
#ifdef GPULUA_HAS_AVX2_VARIANT
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
        __builtin_cpu_supports("bmi") && __builtin_cpu_supports("bmi2")) {
        find_arithmetic = arithmetic_handler_avx2;
        find_access = access_handler_avx2;
    }
#endif
    /* The checker must see every operation, and only the general loads and stores call it. */
    if (!general[op->code])
        return find_arithmetic(op, !check);
    Handler *fast = check ? NULL : find_access(op);
    return fast ? fast : general[op->code];
}

static const Op *back_to_loop(Warp *warp, const Op *op)
{
    (void)warp;
    return op;
}

/* Handlers tail-call each other in chains. A chain ends at a branch target, since only the warp's
 * loop can merge paths. It is kept short, since an unoptimised build has no tail calls. */
void choose_handlers(Op *ops, size_t count, const bool *is_target, bool check)
{
    enum { MAX_CHAIN = 64 };
    Handler *next = back_to_loop;
    for (size_t i = count; i-- > 0;) {
        ops[i].run = choose_handler(&ops[i], check);
        ops[i].then = next;
        next = check || is_target[i] || i % MAX_CHAIN == 0 ? back_to_loop : ops[i].run;
    }
}
