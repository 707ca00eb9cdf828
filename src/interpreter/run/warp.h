/* A warp: 32 threads, or lanes, that run each operation together. A set of lanes is a bit mask.
 *
 * Lanes that branch apart are suspended as separate paths. The path that is deepest in calls, and
 * then earliest in the code, always runs next. Paths that reach the same operation merge. */
#pragma once

#include "interpreter/kernel.h"
#include "interpreter/ranges.h"

#define ALL_LANES UINT32_MAX

/* Runs the next statement with `index` at each set bit of the mask, from the lowest. */
/* NOLINTBEGIN(bugprone-macro-parentheses): it declares its argument. */
#define FOR_EACH_BIT(index, mask)                                               \
    for (uint32_t index##_left = (mask), index;                                 \
         index##_left && (index = (uint32_t)__builtin_ctz(index##_left), true); \
         index##_left &= index##_left - 1)
/* NOLINTEND(bugprone-macro-parentheses) */

typedef struct ThreadBlock ThreadBlock;
typedef struct Launch Launch;

typedef struct {
    const Op *op;
    uint32_t frame; /* its first row in the stack */
    uint32_t lanes;
} Path;

typedef struct {
    uint32_t lanes;
    uint32_t id, thread_count; /* 0 threads means the whole block */
    uint32_t votes;
    BarrierKind kind;
    bool is_split; /* the lanes name different barriers, so none will ever leave */
} BarrierWait;

struct Warp {
    char *banks[BANK_COUNT];
    /* Where vector operations write. They write every lane, so while some lanes are inactive, a
     * result goes to the worker's staging rows, and only its active lanes are copied back. */
    char *result_banks[BANK_COUNT];
    uint32_t inactive; /* live, but not active */
    const Op *limit;   /* the running path stops here, where it may meet another */
    uint32_t active;   /* the running path's lanes */
    uint32_t live;     /* those that have not exited */
    uint32_t frame;
    int32_t fuel;     /* loop turns and calls until the next warp_tick */
    int32_t patience; /* at 0, the running path is assumed to be spinning, and yields */

    uint32_t blocked;       /* lanes that may not run, for one of the three reasons that follow */
    uint32_t parked;        /* have yielded to other lanes and warps */
    uint32_t at_collective; /* wait at a collective */
    BarrierWait barrier;
    const Op *next_op; /* where the whole warp resumes, if it has no paths */

    const MachineKernel *kernel;
    const Launch *launch; /* NULL between launches */
    const Ranges *ranges; /* for the fast accesses; stall.c may swap in an empty table */
    LaunchWorker *worker;
    ThreadBlock *block;
    uint32_t index; /* in the block */

    LaneRow *stack;
    const Observer *observer; /* the block's */
    LaneRow *shadow;          /* see Observer.shadow_rows */
    uint32_t shadow_width;    /* its rows for each row of the stack */
    uint32_t stack_rows;
    struct Warp *next_spare;

    uint32_t path_count;
    Path paths[LANES]; /* the next to run is last */
};

/* The handlers of WARP_OPERATIONS. Those that only the checker needs are defined in check/. */
#define AS_DECLARATION(name, handler, ...) Handler handler;
WARP_OPERATIONS(AS_DECLARATION)
#undef AS_DECLARATION

static inline LaneRow *operand_rows(const Warp *warp, const Op *op, int operand)
{
    return (LaneRow *)(warp->banks[op->banks[operand]] + op->offsets[operand]);
}

static inline uint64_t read_wide(const LaneRow *rows, uint32_t lane)
{
    return (uint64_t)rows[1].lanes[lane] << 32 | rows[0].lanes[lane];
}

static inline void write_wide(LaneRow *rows, uint32_t lane, uint64_t value)
{
    rows[0].lanes[lane] = (uint32_t)value;
    rows[1].lanes[lane] = (uint32_t)(value >> 32);
}

/* An operand of one row or two. */
static inline uint64_t read_lane(const Warp *warp, const Op *op, int operand, uint32_t lane)
{
    const LaneRow *rows = operand_rows(warp, op, operand);
    return op->rows[operand] > 1 ? read_wide(rows, lane) : rows->lanes[lane];
}

static inline uint32_t thread_of(const Warp *warp, uint32_t lane)
{
    return warp->index * LANES + lane;
}

static inline const Op *go_on(Warp *warp, const Op *op)
{
    return op->then(warp, op + 1);
}

/* Each of these ends the running path's turn. A handler returns the result. */

static inline const Op *warp_pause(Warp *warp, const Op *next)
{
    warp->limit = next;
    return next;
}

static inline const Op *warp_block(Warp *warp, const Op *next)
{
    warp->blocked |= warp->active;
    return warp_pause(warp, next);
}

static inline const Op *warp_abandon_path(Warp *warp, const Op *op)
{
    warp->active = 0;
    return warp_pause(warp, op);
}

/* Ends the block's run, and with it the launch. */
const Op *warp_halt(Warp *warp, const Op *op);

/* For a loop that is out of fuel. Halts if the launch is over; yields if patience is spent. */
const Op *warp_tick(Warp *warp, const Op *next);

static inline const Op *warp_go_to(Warp *warp, const Op *from, const Op *target)
{
    return target <= from && --warp->fuel < 0 ? warp_tick(warp, target) : target;
}

/* Splits the running path at a branch that only the lanes in `taken` take. */
const Op *warp_diverge(Warp *warp, const Op *op, uint32_t taken);

/* A warp's initial patience, and the cost of each sign that it waits for another thread. */
enum { PATIENCE = 1 << 12, TICK_COST = 1, UPDATE_COST = 4, POLL_COST = 64, RETRY_COST = 1024 };

static inline void warp_spend_patience(Warp *warp, int32_t cost)
{
    warp->patience = MAX(warp->patience - cost, 0);
    if (!warp->patience)
        warp->fuel = 0;
}

/* Prepares the warp to run from the kernel's start. Returns false if memory runs out. */
bool warp_start(Warp *warp, ThreadBlock *block, uint32_t index);
/* Runs until every lane has exited or is blocked. Returns true if the whole warp stopped at
 * __syncthreads(), in which case its arrival is already recorded. */
bool warp_run(Warp *warp);
void warp_suspend(Warp *warp, Path path);
/* Makes a started warp an observed one, which runs the kernel's watched twin. */
void warp_switch_to_twin(Warp *warp);
/* Runs the running path of an observed warp, from `op` until its turn ends. */
const Op *warp_run_observed(Warp *warp, const Op *op);
/* Grows, and may move, the stack to hold a frame at this row. Returns false if out of memory. */
bool warp_reserve_frame(Warp *warp, uint32_t frame);

/* Returns where a lane goes when the frame's function returns. Its `op` is NULL if there is no
 * valid caller. */
Path warp_caller(const Warp *warp, uint32_t frame, uint32_t lane);
/* Returns the operation to name in a message: `op`, or if that is inside a toolkit function, the
 * user's call that led to it. */
const Op *warp_users_op(const Warp *warp, const Op *op, uint32_t lane);
/* The same for the operation at which a lane of a blocked path waits. */
const Op *warp_waiting_op(Warp *warp, const Path *path, uint32_t lane);

/* Gives each of `lanes` its partner's offer. Reading from a lane outside the group gives 0. */
static inline void shuffle(LaneRow *answers, const LaneRow *offers, const LaneRow *partners,
                           uint32_t lanes, uint32_t group)
{
    FOR_EACH_BIT (lane, lanes) {
        uint32_t partner = partners->lanes[lane] % LANES;
        answers->lanes[lane] = group >> partner & 1 ? offers->lanes[partner] : 0;
    }
}

/* Unblocks the lanes whose collective has all its members. */
void collective_release(Warp *warp);
