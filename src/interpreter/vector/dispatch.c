#include "interpreter/vector/dispatch.h"

#include "interpreter/run/warp.h"

enum { MAX_CHAIN = 64 };

typedef struct {
    HandlerFinder *arithmetic, *access;
    LockstepFinder *lockstep;
    LockstepRun *run_lockstep; /* NULL in the fallback for an x86-64 processor without AVX2 */
} Finders;

static Finders finders_for_processor(void)
{
#ifdef GPULUA_HAS_AVX512_VARIANT
    /* VBMI2 is not used. It rules out the first processors with AVX-512, which slow down for it. */
    if (__builtin_cpu_supports("avx512vbmi2") && __builtin_cpu_supports("avx512dq") &&
        __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl"))
        return (Finders){ arithmetic_handler_avx512, access_handler_avx512, lockstep_handler_avx512,
                          run_lockstep_avx512 };
#endif
#ifdef GPULUA_HAS_AVX2_VARIANT
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
        __builtin_cpu_supports("bmi") && __builtin_cpu_supports("bmi2"))
        return (Finders){ arithmetic_handler_avx2, access_handler_avx2, lockstep_handler_avx2,
                          run_lockstep_avx2 };
    return (Finders){ arithmetic_handler_portable, access_handler_portable, NULL, NULL };
#else
    return (Finders){ arithmetic_handler_portable, access_handler_portable,
                      lockstep_handler_portable, run_lockstep_portable };
#endif
}

#define AS_ENTRY(name, handler, ...) [OP_##name] = handler,

static Handler *choose_handler(Finders find, const Op *op, Linkage linkage)
{
    static Handler *const general[OP_COUNT] = { WARP_OPERATIONS(AS_ENTRY) };
    Handler *access = find.access(op, linkage);
    return access ? access : general[op->code] ? general[op->code] : find.arithmetic(op, linkage);
}

/* A set of scratch rows has a bit for each of the first 63. The last bit stands for the rest. */
#define HIGH_ROWS (1ULL << 63)

static uint64_t scratch_rows_of(const Op *op, int operand)
{
    uint64_t rows = 0, first = op->offsets[operand] / sizeof(LaneRow);
    for (unsigned i = 0; op->banks[operand] == BANK_SCRATCH && i < op->rows[operand]; i++)
        rows |= 1ULL << MIN(first + i, 63);
    return rows;
}

/* Given the scratch rows that may be read after an operation, returns those before it. */
static uint64_t live_before(const Op *op, uint64_t live)
{
    /* Other operations may read more rows than their operands show. */
    if (op->code > OP_BRANCH_UNLESS && op->code != OP_LOAD && op->code != OP_STORE &&
        op->code != OP_SYNC_THREADS && op->code != OP_ROUNDING)
        return operation_info[op->code].flow >= FLOW_JUMPS ? HIGH_ROWS : UINT64_MAX;
    live = (live & ~scratch_rows_of(op, RESULT)) | HIGH_ROWS;
    for (int operand = SOURCE_A; operand < OPERAND_COUNT; operand++)
        live |= scratch_rows_of(op, operand);
    return live;
}

/* Returns the next operation's operand that is the only reader of the result, or 0. `live` has the
 * scratch rows that may be read after that next operation. */
static int only_reader(const Op *op, uint64_t live)
{
    uint64_t result = scratch_rows_of(op, RESULT);
    int reader = 0;
    for (int operand = SOURCE_A; operand < OPERAND_COUNT; operand++) {
        if (!(scratch_rows_of(op + 1, operand) & result))
            continue;
        if (reader || op[1].offsets[operand] != op->offsets[RESULT] ||
            op[1].rows[operand] > op->rows[RESULT])
            return 0;
        reader = operand;
    }
    return result & live ? 0 : reader;
}

static const Op *back_to_loop(Warp *warp, const Op *op)
{
    (void)warp;
    return op;
}

/* Handlers tail-call each other in chains. A chain ends at a branch target, since only the warp's
 * loop can merge paths, but a short forward branch checks for that itself. A chain is kept short,
 * since an unoptimised build has no tail calls. */
void choose_handlers(Op *ops, size_t count, const bool *is_target, Handler *(*wrap)(const Op *))
{
    Finders find = finders_for_processor();
    Handler *next = back_to_loop;
    Linkage next_linkage = { 0 };
    bool is_next_plain = false; /* it is neither watched nor wrapped */
    uint64_t live = HIGH_ROWS, live_after_next = HIGH_ROWS;
    for (size_t i = count; i-- > 0;) {
        Op *op = &ops[i];
        int reader = is_next_plain && !op->is_watched ? only_reader(op, live_after_next) : 0;
        Linkage linkage = { .may_fuse = reader == SOURCE_A };
        op->may_fuse = i + 1 < count && only_reader(op, live_after_next) == SOURCE_A;
        next_linkage.received = reader;
        Handler *receiver =
            reader && next != back_to_loop ? find.arithmetic(op + 1, next_linkage) : NULL;
        linkage.sends = receiver && find.arithmetic(op, (Linkage){ .sends = true });
        op->then = linkage.sends ? receiver : next;
        op->runs_target = operation_info[op->code].flow == FLOW_BRANCHES && op->immediate > 0 &&
                          i % MAX_CHAIN + (size_t)op->immediate < MAX_CHAIN && !op->is_watched &&
                          !op[op->immediate].is_watched;
        Handler *chosen = op->run = choose_handler(find, op, linkage);
        if (wrap)
            op->run = wrap(op);

        next = op->is_watched || is_target[i] || i % MAX_CHAIN == 0 ? back_to_loop : op->run;
        next_linkage = linkage;
        is_next_plain = !op->is_watched && op->run == chosen;
        /* No scratch value outlives a branch, a pause or a label. */
        live_after_next = operation_info[op->code].flow == FLOW_GOES_ON ? live : HIGH_ROWS;
        live = is_target[i] ? HIGH_ROWS : live_before(op, live_after_next);
    }
}

const LockstepOp *lockstep_back_to_loop(Lockstep *state, const LockstepOp *op)
{
    (void)state;
    return op;
}

bool choose_lockstep_handlers(LockstepCode *code, const FlatOp *ops)
{
    Finders find = finders_for_processor();
    code->run = find.run_lockstep;
    LockstepHandler *next = lockstep_back_to_loop;
    for (size_t i = code->op_count; code->run && i-- > 0;) {
        code->ops[i].then = next;
        code->ops[i].run = find.lockstep(ops[i].op);
        next = ops[i].is_target || i % MAX_CHAIN == 0 ? lockstep_back_to_loop : code->ops[i].run;
    }
    return code->run != NULL;
}
