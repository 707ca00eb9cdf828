/* The checker: an Observer that finds uses of unwritten memory (unwritten.c, taint.c, matrix.c) and
 * races in shared memory (race.c, async.c). Each block has its own Checker.
 *
 * A taint marks the bits of a value that came from unwritten memory. Time is logical: it advances
 * at each barrier, collective or fence. */
#pragma once

#include "interpreter/run/observer.h"

extern const Observer checker_observer;

/* An operation of the user's code and a thread of the block, in one word that is never 0. */
typedef uint32_t Culprit;

static inline Culprit culprit_of(const Warp *warp, const Op *op, uint32_t lane)
{
    uint32_t number = (uint32_t)(warp_users_op(warp, op, lane) - warp->kernel->ops.items);
    return (number + 1) * MACHINE_MAX_BLOCK_THREADS + thread_of(warp, lane);
}

static inline const Op *culprit_op(const MachineKernel *kernel, Culprit culprit)
{
    return &kernel->ops.items[culprit / MACHINE_MAX_BLOCK_THREADS - 1];
}

static inline uint32_t culprit_thread(Culprit culprit)
{
    return culprit % MACHINE_MAX_BLOCK_THREADS;
}

/* A row's shadow: which of its bits came from unwritten memory, and through which read. */
typedef struct {
    LaneRow bits;
    LaneRow origins; /* a Culprit for each lane; 0 for local memory that nothing has read yet */
} Taints;

/* One lane of Taints. */
typedef struct {
    uint32_t bits;
    Culprit origin;
} Taint;

/* Set in an origin that read local memory. */
#define ORIGIN_IS_LOCAL (1U << 31)

/* A recorded access to a byte of shared memory. All zeros means none. */
typedef struct {
    Culprit culprit;
    uint32_t time : 30;
    uint32_t is_strong : 1;
    uint32_t is_common : 1; /* several threads wrote this same value */
} ByteAccess;

typedef struct {
    Culprit origin;
    uint8_t tainted_bits;
    bool is_in_flight; /* its write is a cp.async that has not been waited for */
    ByteAccess write, reads[2];
} SharedByte;

/* For each warp, the time before which its accesses are known to have finished. */
typedef struct {
    uint32_t warps[MAX_WARPS];
} VectorClock;

typedef struct {
    Culprit culprit;
    PtxType type;
    uint64_t address;
} UnwrittenRead;

/* The ordering that an mbarrier has established between threads. */
typedef struct {
    uint32_t address;
    uint32_t phases, seen_phases; /* how many have ended, and have been seen to end */
    VectorClock arrived, completed;
} MbarrierOrder;

typedef struct {
    enum { COPY_STARTED, COPIES_COMMITTED, COPIES_TIED } kind;
    union {
        struct {
            uint32_t offset, size; /* in the block's memory */
        } copy;
        struct {
            uint32_t address, phase; /* of the mbarrier that waits for the earlier copies */
        } tie;
    };
} CopyEvent;

typedef LIST(CopyEvent) CopyQueue;

typedef struct {
    uint32_t now;
    uint32_t everyone_before; /* the time of the last barrier of the whole block */
    VectorClock known[MAX_WARPS];
    VectorClock barriers[BARRIER_COUNT];
    VectorClock released;    /* published by fences, and acquired by any later read of a flag */
    uint32_t has_lane_times; /* a bit for each warp whose `lane_times` are in use */
    Culprit misused;         /* the origin of the first tainted value that had an effect */
    bool has_raced;

    /* The fields above are zeroed for each block. Those below keep their memory. */
    LIST(UnwrittenRead) reads; /* of global and shared memory */
    LIST(SharedByte) shared;
    LIST(MbarrierOrder) mbarriers;
    CopyQueue copies[MACHINE_MAX_BLOCK_THREADS];
    LaneRow lane_times[MAX_WARPS][LANES]; /* for each lane, a vector clock over its warp */
} Checker;

static inline Checker *checker_of(const ThreadBlock *block)
{
    return block->observer_state;
}

static inline Taints *stack_taints(const Warp *warp, size_t row)
{
    return (Taints *)warp->shadow + row;
}

/* unwritten.c. These follow taints through an access, and report the first that had an effect. */
void unwritten_access(Warp *warp, const Op *op, uint32_t lane, const MemoryPlace *place,
                      uint32_t size);
void unwritten_report(ThreadBlock *block);

/* These pass the sources' taints on to the result. An OP_MMA needs both, in this order. */
void taint_operation(Warp *warp, const Op *op);
void taint_product(const Warp *warp, const Op *op);

/* Returns an operand's taints, or NULL if its bank cannot be tainted. */
Taints *taints_of(const Warp *warp, const Op *op, int operand);
/* Returns one lane's taint. For unwritten local memory, `op` becomes the origin. */
Taint taint_read(const Warp *warp, const Op *op, const Taints *taints, uint32_t lane);
/* Marks rows of local memory as unwritten. */
void taint_forget(Taints *taints, size_t rows, uint32_t lanes);
/* Notes that a value has had an effect, which is a fault if the value is tainted. */
void taint_note_use(Warp *warp, Taint taint);

static inline void taint_write(Taints *taints, uint32_t lane, Taint taint)
{
    taints->bits.lanes[lane] = taint.bits;
    taints->origins.lanes[lane] = taint.origin;
}

static inline SharedByte *shared_bytes(const ThreadBlock *block, const MemoryPlace *place)
{
    return &checker_of(block)->shared.items[place_host(place) - block->shared];
}

/* race.c. race_access reports any race. The others record synchronisation: race_meet that of a
 * collective, and race_release that of a fence. */
void race_access(Warp *warp, const Op *op, uint32_t lane, const MemoryPlace *place);
void race_meet(Warp *warp, uint32_t lanes);
void race_publish(Warp *warp, VectorClock *to);
void race_acquire(Warp *warp, const VectorClock *from);
void race_release(Warp *warp);
void race_reach_barrier(Warp *warp);
void race_open_barrier(ThreadBlock *block, uint32_t id);

/* async.c. These fail the worker if memory runs out. */
void async_start_copy(Warp *warp, uint32_t lane, const MemoryPlace *place, uint32_t size);
void async_reach_mbarrier(Warp *warp, uint32_t lane, uint32_t address, uint32_t flags,
                          bool completes);
void async_pass_mbarrier(Warp *warp, uint32_t address);
