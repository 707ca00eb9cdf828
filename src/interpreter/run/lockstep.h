/* Runs all of a block's warps together, one operation at a time.
 *
 * A dispatch then does the work of a whole block, and the warps' instructions overlap in the
 * processor. A value that is the same in every warp, such as a loop's counter, is computed once.
 * Lanes that branch apart are suspended as paths, by the rule of warp.h, but across the block.
 *
 * A block stays in lockstep through arithmetic, branches, shuffles, ordinary loads and stores, and
 * any __syncthreads() that all its threads reach together. At anything else, faults included, it is
 * handed over to Warps, which finish it in turn. vector/lockstep.c has the loop itself. */
#pragma once

#include "interpreter/run/warp.h"

enum { MAX_LOCKSTEP_PATHS = 16 };

typedef struct Lockstep Lockstep;
typedef struct LockstepCode LockstepCode;
typedef struct LockstepOp LockstepOp;

/* Does the operation for the running warps, and returns the next operation to run. */
typedef const LockstepOp *LockstepHandler(Lockstep *state, const LockstepOp *op);

/* Stands for the Op that has the same index. Rows are numbered as LockstepCode says. */
struct LockstepOp {
    LockstepHandler *run, *then; /* as in Op */
    /* The last operation that may read the result; NULL for a scratch value. Lanes that are
     * suspended at that one or before it must keep their old value. */
    const LockstepOp *needed_until;
    uint16_t rows[OPERAND_COUNT]; /* each operand's first */
    uint8_t row_counts[OPERAND_COUNT];
    uint32_t immediate;
};

/* Runs a block from its start. Returns the operation at which it stopped, or NULL if it ended. */
typedef const LockstepOp *LockstepRun(Lockstep *state);

/* A kernel's entry function, as it runs in lockstep. All the banks are numbered as one series of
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
    LaneRow *rows; /* the common copies, followed by those of each warp */
    /* For each row: warp_bytes if the warps' own copies hold its value, or 0 if the common one does.
     * Either way, warp w's value is (w + 1) strides past the common copy. */
    uint32_t *strides;
    const LockstepOp *limit; /* the earliest suspended path, or the end of the code */
    /* The running path's lanes lie within these warps, though some between may have none. */
    uint32_t first_warp, running_count;
    uint32_t any_lanes; /* each lane that is active in some warp */
    uint32_t warp_count, warp_bytes;

    uint32_t turns; /* of loops */
    bool is_stopped;
    uint32_t blocks_to_skip; /* after a block that was handed over too soon to gain anything */

    const LockstepCode *code; /* NULL if the launch does not run in lockstep */
    const MachineKernel *kernel;
    ThreadBlock *block;
    size_t row_capacity;

    uint32_t path_count;
    const LockstepOp *path_ops[MAX_LOCKSTEP_PATHS]; /* the next to run is last */
    LaneRow path_masks[MAX_LOCKSTEP_PATHS];
    LaneRow thread_mask, live_mask, active_mask;
};

static inline const Op *lockstep_original(const Lockstep *state, const LockstepOp *op)
{
    return &state->kernel->ops.items[op - state->code->ops];
}

/* Numbers the rows of the kernel's first `count` operations, which are its entry function's.
 * `needed_until` has an index for each; see LockstepOp. Sets *out to NULL if there are too many rows.
 * Returns false if memory runs out. */
bool lockstep_code_create(const MachineKernel *kernel, size_t count, const uint32_t *needed_until,
                          LockstepCode **out);

/* Makes the worker ready for its launch. Returns false if memory runs out. */
bool lockstep_prepare(LaunchWorker *worker);
void lockstep_destroy(Lockstep *state);

/* Runs as much of a block that has just started as it can. block_run does what is left. */
void lockstep_run_block(ThreadBlock *block);
