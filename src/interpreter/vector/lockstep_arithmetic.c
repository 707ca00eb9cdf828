/* The handlers of arithmetic for a block in lockstep. */
#include "interpreter/vector/rows.h"

/* `rows` has the number of rows of each operand. */
static ALWAYS_INLINE bool needs_care(const Lockstep *state, const LockstepOp *op,
                                     const unsigned char *rows)
{
    return lockstep_must_keep(state, op) || is_mixed(state, op, SOURCE_A, rows[SOURCE_A]) ||
           is_mixed(state, op, SOURCE_B, rows[SOURCE_B]) ||
           is_mixed(state, op, SOURCE_C, rows[SOURCE_C]);
}

static ALWAYS_INLINE WarpCursor source_cursor(const Lockstep *state, const LockstepOp *op,
                                              int operand, const unsigned char *rows)
{
    return rows[operand] ? row_cursor(state, op->rows[operand]) : (WarpCursor){ NULL, 0 };
}

/* If no source differs between warps, the result goes to the common copy. */
static ALWAYS_INLINE Warps running_warps(Lockstep *state, const LockstepOp *op,
                                         const unsigned char *rows)
{
    Warps warps = { .a = source_cursor(state, op, SOURCE_A, rows),
                    .b = source_cursor(state, op, SOURCE_B, rows),
                    .c = source_cursor(state, op, SOURCE_C, rows),
                    .count = state->running_count,
                    .n = op->immediate };
    warps.to =
        result_cursor(state, op, rows[RESULT], warps.a.stride | warps.b.stride | warps.c.stride);
    warps.lanes = running_lanes(state, warps.to.stride);
    return warps;
}

#define AS_HANDLER(name, R, A, B, C, value)                                             \
    static const LockstepOp *lockstep_##name(Lockstep *state, const LockstepOp *op)     \
    {                                                                                   \
        static const unsigned char rows[] = { TYPE_ROWS(R), TYPE_ROWS(A), TYPE_ROWS(B), \
                                              TYPE_ROWS(C) };                           \
        if (needs_care(state, op, rows))                                                \
            return VARIANT(lockstep_compute_with_care)(state, op);                      \
        Warps warps = running_warps(state, op, rows);                                   \
        FOR_EACH_WARP(row_##name, warps)                                                \
        return lockstep_go_on(state, op);                                               \
    }

VECTOR_OPERATIONS(AS_HANDLER)

static __attribute__((noinline)) void compute_shared(Lockstep *state, const LockstepOp *op)
{
    Warps warps = running_warps(state, op, op->original->rows);
    VARIANT(compute_for_warps)(op->original->code, &warps);
}

static const LockstepOp *lockstep_shared(Lockstep *state, const LockstepOp *op)
{
    if (needs_care(state, op, op->original->rows))
        return VARIANT(lockstep_compute_with_care)(state, op);
    compute_shared(state, op);
    return lockstep_go_on(state, op);
}

#define AS_ENTRY(name, R, A, ...) \
    [OP_##name] = HAS_OWN_HANDLERS(name, R, A) ? lockstep_##name : NULL,

LockstepHandler *VARIANT(lockstep_arithmetic)(const Op *op)
{
    static LockstepHandler *const handlers[OP_BRANCH_IF] = { VECTOR_OPERATIONS(AS_ENTRY) };
    if (op->code >= OP_BRANCH_IF)
        return NULL;
    return handlers[op->code] ? handlers[op->code] : lockstep_shared;
}
