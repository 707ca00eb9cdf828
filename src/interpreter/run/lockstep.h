/* Runs all of a block's warps together, one operation at a time.
 *
 * A dispatch then does the work of a whole block, and the warps' instructions overlap in the
 * processor. A value that is the same in every warp, such as a loop's counter, is computed once.
 * Lanes that branch apart are suspended as paths, by the rule of warp.h, but across the block.
 *
 * A block stays in lockstep through arithmetic, branches, direct calls, shuffles, ordinary loads
 * and stores, and any __syncthreads() that all its threads reach together. At anything else, faults
 * included, it is handed over to Warps, which finish it in turn. vector/lockstep.c has the loop. */
#pragma once

#include "interpreter/run/warp.h"

enum { MAX_LOCKSTEP_PATHS = 16, MAX_LOCKSTEP_ROWS = 1024, STAGING_ROWS = 2 };

/* Fewer warps are faster by themselves, since their handlers pass results in registers. */
enum { MIN_LOCKSTEP_WARPS = 3 };

typedef struct Lockstep Lockstep;
typedef struct LockstepCode LockstepCode;
typedef struct LockstepOp LockstepOp;

/* Does the operation for the running warps, and returns the next operation to run. */
typedef const LockstepOp *LockstepHandler(Lockstep *state, const LockstepOp *op);

/* An operation of a kernel in which functions follow their calls. A call's `immediate` is the new
 * frame, or 0 if the function does not follow. A branch's or a return's is how far it jumps. */
typedef struct {
    const Op *op;
    uint32_t frame; /* in rows, from that of the entry function */
    uint32_t immediate;
    uint32_t needed_until; /* an index, as LockstepOp describes; it may lie past the end */
    bool is_target;
} FlatOp;

/* A FlatOp, ready to run. Rows are numbered as LockstepCode says. */
struct LockstepOp {
    LockstepHandler *run, *then; /* as in Op */
    /* The last operation that may read the result; NULL for a scratch value. Lanes that are
     * suspended at that one or before it must keep their old value. */
    const LockstepOp *needed_until;
    const Op *original;
    uint16_t rows[OPERAND_COUNT]; /* each operand's first */
    uint32_t frame, immediate;
};

/* Runs a block from its start. Returns the operation at which it stopped, or NULL if it ended. */
typedef const LockstepOp *LockstepRun(Lockstep *state);

/* A kernel, as it runs in lockstep. All the banks are numbered as one series of
 * rows, in the order of Bank, which ends with two rows for staging a result. */
struct LockstepCode {
    LockstepRun *run;
    uint32_t first_rows[BANK_COUNT], staging_row;
    uint32_t thread_rows; /* a bit for each row of BANK_THREAD that it reads */
    size_t op_count;
    LockstepOp ops[];
};

/* A worker's state for the block in hand. Each row has a common copy, and one for each warp. A
 * LaneRow named as a mask has a word for each warp, and in that a bit for each lane. */
struct Lockstep {
    LaneRow *rows;           /* the common copies, followed by those of each warp */
    const LockstepOp *limit; /* the earliest suspended path, or the end of the code */
    size_t running_count;    /* no warp past this many has active lanes */
    uint32_t any_lanes;      /* each lane that is active in some warp */
    size_t whole_count;      /* this many of the first warps have all 32 lanes active */
    uint32_t split_warps;    /* a bit for each of the running count that has suspended lanes */
    uint32_t warp_count, warp_bytes;

    bool is_sparse; /* few warps are running, or most of those that arithmetic covers are idle */
    uint32_t turns; /* of loops */
    uint32_t sparse_turns; /* the latest that were sparse, in a row */
    uint32_t
        kept_results; /* operations since the last poll that had to keep suspended lanes' values */
    bool is_stopped;
    uint32_t blocks_to_skip; /* after a block that was handed over too soon to gain anything */

    const LockstepCode *code; /* NULL if the launch does not run in lockstep */
    const MachineKernel *kernel;
    const Ranges *ranges;
    ThreadBlock *block;
    size_t row_capacity;

    uint32_t path_count;
    const LockstepOp *path_ops[MAX_LOCKSTEP_PATHS]; /* the next to run is last */
    LaneRow path_masks[MAX_LOCKSTEP_PATHS];
    LaneRow thread_mask, live_mask, active_mask;

    /* Where each row's value is: in the common copy with a stride of 0, or else in the first warp's
     * own copy, with a stride of warp_bytes. */
    LaneRow *values[MAX_LOCKSTEP_ROWS];
    size_t strides[MAX_LOCKSTEP_ROWS];
};

/* Notes which copy holds a row's value, and returns the first warp's. */
static inline LaneRow *lockstep_place(Lockstep *state, size_t row, size_t stride)
{
    state->strides[row] = stride;
    state->values[row] = (LaneRow *)((char *)&state->rows[row] + stride);
    return state->values[row];
}

/* Makes code that has no handlers yet, which the caller frees with free(). Sets *out to NULL if
 * there are too many rows. Returns false if memory runs out. */
bool lockstep_code_create(const MachineKernel *kernel, const FlatOp *ops, size_t count,
                          LockstepCode **out);

/* Makes the worker ready for its launch. Returns false if memory runs out. */
bool lockstep_prepare(LaunchWorker *worker);
void lockstep_destroy(Lockstep *state);

/* Runs as much of a block that has just started as it can. block_run does what is left. */
void lockstep_run_block(ThreadBlock *block);
