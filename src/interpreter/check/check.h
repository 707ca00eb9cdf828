/* The checker: an Observer that finds races (race.c, volatile.c, clocks.c, async.c), uses of
 * unwritten memory (unwritten.c, taint.c, matrix.c), mistakes in warps (lanes.c) and writes outside
 * a view (views.c). footprint.c finds races between launches, and built_in.c serves gpulua's own
 * kernels.
 *
 * Each launch has a LaunchCheck, and each block a Checker. A taint marks the bits of a value that
 * came from unwritten memory. */
#pragma once

#include "interpreter/check/shadow.h"
#include "interpreter/run/observer.h"

/* Makes the checker the launch's observer. Returns false if memory runs out. */
bool check_begin(Launch *launch, const MachineLaunch *request);
/* If `footprint` is not NULL, it is set as in MachineLaunch. */
void check_end(Launch *launch, MachineFootprint **footprint);
/* Whether the checker has to see the operation, whose `taintable` is set. */
bool check_must_watch(const Op *op);
/* Returns the handler for an operation of a built-in kernel that is not yet observed. */
Handler *built_in_handler(const Op *op);

/* Typically; narrow accesses take more. */
enum { CHECK_BYTES_PER_SHARED_BYTE = 12 };

/* The culprit of lane 0; add a lane's number for its own. All active lanes are taken to have come
 * from the same call as `lane`. */
static inline Culprit culprit_base(const Warp *warp, const Op *op, uint32_t lane)
{
    if (!warp->kernel->sites.items[op->site].path)
        op = warp_users_op(warp, op, lane);
    uint32_t number = (uint32_t)(op - warp->kernel->ops.items);
    return (number + 1) * MACHINE_MAX_BLOCK_THREADS + thread_of(warp, 0);
}

static inline Culprit culprit_of(const Warp *warp, const Op *op, uint32_t lane)
{
    return culprit_base(warp, op, lane) + lane;
}

/* Where a taint came from: an OriginKind, above the Culprit that first read the value.
 *
 * Until something has read it, the culprit says what the value is. Its operation is the OP_FORGET
 * or the OP_UNSET that made the taint, or none. In place of a thread it has the row within the
 * forgotten variable, up to UNKNOWN_ROW, or the absent lane. */
typedef uint32_t Origin;
enum { UNKNOWN_ROW = MACHINE_MAX_BLOCK_THREADS - 1 };
typedef enum { ORIGIN_LOCAL, ORIGIN_MEMORY, ORIGIN_UNSET, ORIGIN_ABSENT_LANE } OriginKind;

static inline Origin origin_of(OriginKind kind, Culprit culprit)
{
    return (uint32_t)kind << CULPRIT_BITS | culprit;
}

static inline OriginKind origin_kind(Origin origin)
{
    return (OriginKind)(origin >> CULPRIT_BITS);
}

static inline Culprit origin_culprit(Origin origin)
{
    return origin % (1U << CULPRIT_BITS);
}

/* A row's shadow: which of its bits are tainted, and each lane's Origin. */
typedef struct {
    LaneRow bits, origins;
} Taints;

/* One lane of Taints. */
typedef struct {
    uint32_t bits;
    Origin origin;
} Taint;

/* What is known to have finished. clocks.c explains times and stamps. */
typedef struct {
    uint32_t warps[MAX_WARPS]; /* each warp's accesses before this time */
    uint32_t stamp;            /* what other blocks have published, up to this stamp */
} VectorClock;

/* The first read of a tainted value. */
typedef struct {
    Origin origin;
    PtxType type;     /* for ORIGIN_MEMORY */
    uint64_t address; /* for ORIGIN_MEMORY */
    Culprit unread;   /* for the others, the origin's culprit before this read */
    uint32_t detail;  /* the byte within a local row, or the mask of a shuffle */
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

/* A warp's read of shared memory that has not been recorded in the shadow. */
typedef struct {
    uint32_t addresses[LANES]; /* a lane's offset in the block's memory is this plus `origin` */
    uint32_t origin, lanes, size;
    Touch touch; /* of lane 0 */
} DeferredRead;

/* A block's fences of device scope, oldest first: each one's stamp, and all that it published. */
typedef LIST(VectorClock) FenceLog;

typedef LIST(MachineSpan) ViewList;

enum { OBJECT_CACHE_SIZE = 64, FLAG_LOCK_COUNT = 32 };

typedef struct {
    Shadow shadow;                                    /* of global memory */
    ShadowObject *_Atomic objects[OBJECT_CACHE_SIZE]; /* those that were used last */
    bool marks_footprint; /* the kernel is built in, and its footprint is wanted */
    bool is_built_in;     /* only taints are followed, and nothing is reported */
    const char *caller;   /* as in MachineLaunch */
    ViewList views;       /* those in arrays of which the launch was given only a part */

    /* Each makes a strong access and its effect on the shadow and the clocks one step. */
    OsMutex flag_locks[FLAG_LOCK_COUNT];
    uint32_t grid_arrivals; /* the highest stamp that has reached a grid-wide barrier */

    OsMutex log_lock; /* guards what follows */
    uint32_t stamp;   /* the latest */
    FenceLog *logs;   /* by block; NULL until the first fence */
} LaunchCheck;

/* What one warp of another block had published, by some stamp. */
typedef struct {
    uint32_t block, warp, stamp, time;
} Horizon;

enum { HORIZON_CACHE_SIZE = 16 };
/* Twice the limit, to allow for the padding between variables. */
enum { MAX_SHARED_PAGES = 2 * MACHINE_MAX_SHARED / PAGE_BYTES };

typedef struct {
    VectorClock known[MAX_WARPS];
    VectorClock barriers[BARRIER_COUNT];
    VectorClock released; /* published by fences, and acquired by any later read of a flag */
    uint32_t unacquired[MAX_WARPS]; /* the stamps that relaxed reads have seen */
    uint32_t fence_stamp;           /* of the block's latest fence of device scope */
    uint32_t last_poll;      /* the time of its latest atomic, or strong load that may be a poll */
    uint32_t has_lane_times; /* a bit for each warp whose `lane_times` are in use */
    const Op *barrier_ops[MAX_WARPS]; /* where some lanes wait at an aligned barrier */
    Origin misused;                   /* of the first tainted value that had an effect */
    bool has_raced, has_copies;

    /* The fields above are zeroed for each block, and these for each launch. */
    uint64_t launch_number;
    uint32_t now;
    uint32_t everyone_before; /* the time of the last barrier of the whole block, or of its start */
    Horizon horizons[HORIZON_CACHE_SIZE];
    ShadowObject *shared_object;
    struct {
        uint32_t write, deferred_read;
    } latest[MAX_SHARED_PAGES]; /* times, for each page of shared memory */

    /* The rest keep their memory. */
    Shadow shadow;               /* of shared memory */
    LIST(uint8_t) shared_taints; /* the tainted bits of each byte */
    LIST(Origin) shared_origins; /* for each word */
    LIST(UnwrittenRead) reads;
    LIST(DeferredRead) deferred; /* since the last barrier of the whole block; see race.c */
    LIST(MbarrierOrder) mbarriers;
    CopyQueue copies[MACHINE_MAX_BLOCK_THREADS];
    LaneRow lane_times[MAX_WARPS][LANES]; /* for each lane, a vector clock over its warp */
} Checker;

static inline Checker *checker_of(const ThreadBlock *block)
{
    return block->observer_state;
}

static inline LaunchCheck *launch_check(const Warp *warp)
{
    return warp->launch->observer_state;
}

static inline Taints *stack_taints(const Warp *warp, size_t row)
{
    return (Taints *)warp->shadow + row;
}

/* Returns an operand's taints, or NULL if it cannot be tainted. */
static inline Taints *taints_of(const Warp *warp, const Op *op, int operand)
{
    if (!(op->taintable >> operand & 1))
        return NULL;
    const LaneRow *rows = operand_rows(warp, op, operand);
    return op->banks[operand] == BANK_SCRATCH
               ? (Taints *)warp->worker->scratch_shadow + op->offsets[operand] / sizeof(LaneRow)
               : stack_taints(warp, (size_t)(rows - warp->stack));
}

/* Where a group's object starts within its block's shared memory. */
static inline size_t shared_start(const ThreadBlock *block, const MemoryPlace *place)
{
    return (size_t)(place->base - block->shared);
}

/* unwritten.c. These follow taints through an access or a printf, and report the first taint that
 * had an effect. taint_operation must have seen the operation. */
void unwritten_access(Warp *warp, const Op *op, const AccessGroup *group);
/* A quicker form, for an offset from local_find_offset. Returns false, having done nothing, if the
 * access moves a taint. */
bool unwritten_try_local(const Warp *warp, const Op *op, uint32_t offset);
void unwritten_print(Warp *warp, const Op *op, uint32_t lane, const MemoryPlace *place,
                     uint32_t size);
void unwritten_report(ThreadBlock *block);
/* Keeps a read, in case its value is misused. */
void unwritten_remember(const Warp *warp, UnwrittenRead read);
/* Whether all the global memory that the group touches is written. */
bool group_is_written(const AccessGroup *group, uint32_t size);
void group_set_written(const AccessGroup *group, uint32_t size);

/* taint.c and matrix.c. These pass the sources' taints on to the result. An OP_MMA needs both. */
void taint_operation(Warp *warp, const Op *op);
void taint_product(const Warp *warp, const Op *op);
void taint_collective(Warp *warp, CollectiveKind kind, uint32_t lanes, uint32_t group,
                      const LaneRow *details);

/* Returns the active lanes in which any row of the operand is tainted. */
uint32_t tainted_lanes(const Warp *warp, const Op *op, int operand);
/* Returns one lane's taint. If nothing has read the value yet, `op` becomes its origin. */
Taint taint_read(const Warp *warp, const Op *op, const Taints *taints, uint32_t lane);
/* The same for a value that starts at this byte of a row of local memory. */
Taint taint_read_at(const Warp *warp, const Op *op, const Taints *taints, uint32_t lane,
                    uint32_t byte);
/* Taints all the bits of some rows, with an origin that nothing has read. */
void taint_forget(Taints *taints, size_t rows, uint32_t lanes, Origin origin);
/* Notes that a value has had an effect, which is a fault if the value is tainted. */
void taint_note_use(Warp *warp, Taint taint);

static inline void taint_write(Taints *taints, uint32_t lane, Taint taint)
{
    taints->bits.lanes[lane] = taint.bits;
    taints->origins.lanes[lane] = taint.origin;
}

/* race.c. Records a group's accesses to shared or global memory, and reports any race. */
void race_access(Warp *warp, const Op *op, const AccessGroup *group);
/* Ends the flight of the cp.async that wrote these bytes. It then counts as written at `time`, or
 * if that is 0, when it started. */
void race_finish_copy(Checker *checker, uint32_t offset, uint32_t size, uint32_t time);
/* Returns the shadow of the group's array or variable. Fails the worker if it returns NULL. */
ShadowObject *race_global_object(Warp *warp, const AccessGroup *group);

/* clocks.c. These record synchronisation. Those that need memory fail the worker without it. */
void clock_meet(Warp *warp, uint32_t lanes); /* at a collective */
void clock_publish(Warp *warp, VectorClock *to);
void clock_acquire(Warp *warp, const VectorClock *from);
void clock_fence(Warp *warp, FenceScope scope);
void clock_reach_barrier(Warp *warp);
void clock_open_barrier(ThreadBlock *block, uint32_t id);
/* Runs a strong access through `run`, and follows what it publishes and acquires. */
const Op *clock_strong_access(Warp *warp, const Op *op, Handler *run);
/* Whether an access by another block is known to this warp to have finished. */
bool clock_knows_foreign(const Warp *warp, Touch earlier);
void clock_free_logs(LaunchCheck *check, const Launch *launch);

/* A block whose clock has run out is no longer checked for races. */
static inline bool clock_has_run_out(const Checker *checker)
{
    return checker->now >> TIME_BITS;
}

/* async.c. These fail the worker if memory runs out. */
void async_start_copies(Warp *warp, const AccessGroup *group, uint32_t size);
void async_reach_mbarrier(Warp *warp, uint32_t lane, uint32_t address, uint32_t flags,
                          bool completes);
void async_pass_mbarrier(Warp *warp, uint32_t address);
/* Finishes the copies that the checker's last block never waited for. */
void async_forget_copies(Checker *checker);

/* built_in.c. Marks what a group touches in global memory, for the launch's footprint. */
void built_in_mark(Warp *warp, const Op *op, const AccessGroup *group);

/* lanes.c. These report a wrong mask: before a collective, and when its lanes have all arrived. */
void lanes_check_masks(Warp *warp, const Op *op);
void lanes_check_group(Warp *warp, uint32_t lanes, uint32_t group);

/* views.c. Lists the views whose arrays the launch was not given whole. False means no memory. */
bool views_list(ViewList *out, const Launch *launch, const MachineLaunch *request);
/* Reports a write to global memory that is outside its view. The launch must have listed some. */
void views_check_write(Warp *warp, const Op *op, const AccessGroup *group);
/* If a fault's access lies within a view, makes that view the array that the message describes. */
void views_narrow(const ViewList *views, MachineAccess *access);

/* footprint.c. Takes over the check's shadow and views. Returns NULL without memory. */
MachineFootprint *footprint_of_launch(const Launch *launch, LaunchCheck *check);
