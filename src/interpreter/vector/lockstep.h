/* What the handlers that run a block in lockstep (run/lockstep.h) share. */
#pragma once

#include "interpreter/run/lockstep.h"
#include "interpreter/simd.h"
#include "interpreter/vector/dispatch.h"

/* Goes through one operand's rows, for each of the running warps in turn. */
typedef struct {
    LaneRow *rows;
    size_t stride; /* in bytes; 0 if every warp uses the common copy */
} WarpCursor;

static ALWAYS_INLINE WarpCursor row_cursor(const Lockstep *state, size_t row)
{
    return (WarpCursor){ state->values[row], state->strides[row] };
}

static ALWAYS_INLINE void skip_warps(WarpCursor *cursor, size_t count)
{
    cursor->rows = (LaneRow *)((uintptr_t)cursor->rows + cursor->stride * count);
}

/* Returns the rows of one warp, and moves on to the next. */
static ALWAYS_INLINE LaneRow *next_warp(WarpCursor *cursor)
{
    LaneRow *rows = cursor->rows;
    skip_warps(cursor, 1);
    return rows;
}

/* Whether some of an operand's `count` rows are common and others are not. One cursor cannot go
 * through such rows until they are separated. */
static ALWAYS_INLINE bool is_mixed(const Lockstep *state, const LockstepOp *op, int operand,
                                   uint32_t count)
{
    const size_t *strides = &state->strides[op->rows[operand]];
    for (uint32_t i = 1; i < count; i++)
        if (strides[i] != strides[0])
            return true;
    return false;
}

/* Gives each warp its own copy of the operand's rows. */
void VARIANT(lockstep_separate)(Lockstep *state, const LockstepOp *op, int operand);

/* Also notes which copy will hold the result. So take the sources' cursors first. */
static ALWAYS_INLINE WarpCursor result_cursor(Lockstep *state, const LockstepOp *op, uint32_t count,
                                              size_t stride)
{
    size_t row = op->rows[RESULT];
    LaneRow *first = lockstep_place(state, row, stride);
    for (size_t i = 1; i < count; i++) {
        state->values[row + i] = first + i;
        state->strides[row + i] = stride;
    }
    return (WarpCursor){ first, stride };
}

/* The active lanes of each running warp; or for a stride of 0, those of the common copy. */
static ALWAYS_INLINE const uint32_t *running_lanes(const Lockstep *state, size_t stride)
{
    return stride ? state->active_mask.lanes : &state->any_lanes;
}

/* Whether suspended lanes may need their old value of the result. */
static ALWAYS_INLINE bool lockstep_must_keep(const Lockstep *state, const LockstepOp *op)
{
    return (uintptr_t)op->needed_until >= (uintptr_t)state->limit;
}

static ALWAYS_INLINE const LockstepOp *lockstep_go_on(Lockstep *state, const LockstepOp *op)
{
    return op->then(state, op + 1);
}

/* Runs arithmetic that has a mixed source, or that must keep some lanes of its result. */
LockstepHandler VARIANT(lockstep_compute_with_care);
/* Ends the block's time in lockstep, before this operation. */
LockstepHandler VARIANT(lockstep_stop);
