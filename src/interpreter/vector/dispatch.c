#include "interpreter/vector/dispatch.h"

#include "interpreter/run/warp.h"

#define AS_ENTRY(name, handler, ...) [OP_##name] = handler,

static Handler *choose_handler(const Op *op, bool may_fuse)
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
    if (!general[op->code])
        return find_arithmetic(op, may_fuse);
    Handler *fast = find_access(op);
    return fast ? fast : general[op->code];
}

static const Op *back_to_loop(Warp *warp, const Op *op)
{
    (void)warp;
    return op;
}

/* Handlers tail-call each other in chains. A chain ends at a branch target, since only the warp's
 * loop can merge paths. It is kept short, since an unoptimised build has no tail calls. */
void choose_handlers(Op *ops, size_t count, const bool *is_target, Handler *(*wrap)(const Op *))
{
    enum { MAX_CHAIN = 64 };
    Handler *next = back_to_loop;
    for (size_t i = count; i-- > 0;) {
        bool may_fuse = i + 1 < count && !ops[i].is_watched && !ops[i + 1].is_watched;
        ops[i].run = choose_handler(&ops[i], may_fuse);
        if (wrap)
            ops[i].run = wrap(&ops[i]);
        ops[i].then = next;
        next = ops[i].is_watched || is_target[i] || i % MAX_CHAIN == 0 ? back_to_loop : ops[i].run;
    }
}
