/* Starts and runs a warp, and schedules its paths. */
#include "interpreter/run/observer.h"

#include <fenv.h>

enum { FUEL = 256 };

static void activate(Warp *warp, uint32_t frame, uint32_t lanes)
{
    warp->frame = frame;
    warp->active = lanes;
    warp->inactive = warp->live ^ lanes;
    warp->banks[BANK_WARP] = (char *)warp->stack;
    warp->banks[BANK_FRAME] = (char *)&warp->stack[frame];
    for (int bank = BANK_WARP; bank <= BANK_FRAME; bank++)
        warp->result_banks[bank] =
            warp->inactive ? (char *)warp->worker->staging : warp->banks[bank];
}

static const Op *end_of_code(const Warp *warp)
{
    return warp->kernel->ops.items + warp->kernel->ops.count;
}

/* Like realloc, for aligned rows. Returns false, and keeps the old rows, if memory runs out. */
static bool grow_rows(LaneRow **rows, size_t count, size_t wanted)
{
    LaneRow *grown = rows_alloc(wanted);
    if (!grown)
        return false;
    if (count)
        memcpy(grown, *rows, count * sizeof *grown);
    free(*rows);
    *rows = grown;
    return true;
}

static bool grow_stack(Warp *warp, uint32_t rows)
{
    size_t width = warp->shadow_width;
    if ((width && !grow_rows(&warp->shadow, warp->stack_rows * width, rows * width)) ||
        !grow_rows(&warp->stack, warp->stack_rows, rows))
        return false;
    warp->stack_rows = rows;
    activate(warp, warp->frame, warp->active);
    return true;
}

bool warp_reserve_frame(Warp *warp, uint32_t frame)
{
    uint32_t wanted = frame + warp->kernel->frame_rows;
    return wanted <= warp->stack_rows ||
           grow_stack(warp, MAX(wanted, MIN(2 * warp->stack_rows, MAX_STACK_ROWS)));
}

/* Sets the fields that stay the same while a launch reuses this Warp for many warps. */
static bool join_launch(Warp *warp, LaunchWorker *worker)
{
    const MachineKernel *kernel = worker->launch->kernel;
    warp->kernel = kernel;
    warp->launch = worker->launch;
    warp->ranges = &worker->launch->machine->ranges;
    warp->worker = worker;
    warp->observer = NULL;
    uint32_t width = worker->launch->observer ? worker->launch->observer->shadow_rows : 0;
    if (width != warp->shadow_width)
        warp->stack_rows = 0; /* so that the stack and its shadow are made anew */
    warp->shadow_width = width;
    warp->banks[BANK_CONSTANT] = (char *)kernel->constants;
    warp->banks[BANK_SCRATCH] = warp->result_banks[BANK_SCRATCH] = (char *)worker->scratch;
    warp->frame = kernel->warp_rows;
    warp->blocked = warp->parked = warp->at_collective = warp->barrier.lanes = warp->path_count = 0;
    return warp_reserve_frame(warp, kernel->warp_rows);
}

static void clear_shadow(Warp *warp, size_t rows)
{
    if (warp->shadow_width)
        memset(warp->shadow, 0, rows * warp->shadow_width * sizeof(LaneRow));
}

static __attribute__((noinline)) void follow_block(Warp *warp, const ThreadBlock *block)
{
    const MachineKernel *kernel = warp->launch->kernel;
    warp->observer = block->observer;
    warp->kernel = block->observer && kernel->watched_twin ? kernel->watched_twin : kernel;
    if (block->observer)
        clear_shadow(warp, kernel->warp_rows + kernel->frame_rows);
}

void warp_switch_to_twin(Warp *warp)
{
    const Op *from = warp->kernel->ops.items, *to = warp->kernel->watched_twin->ops.items;
    follow_block(warp, warp->block);
    clear_shadow(warp, warp->stack_rows);
    for (uint32_t i = 0; i < warp->path_count; i++)
        warp->paths[i].op = to + (warp->paths[i].op - from);
    if (warp->next_op)
        warp->next_op = to + (warp->next_op - from);
    warp->limit = to + (warp->limit - from);
}

bool warp_start(Warp *warp, ThreadBlock *block, uint32_t index)
{
    if (!warp->launch && !join_launch(warp, block->worker))
        return false;
    const Launch *launch = warp->launch;
    if (launch->observer)
        follow_block(warp, block);
    const MachineKernel *kernel = warp->kernel;
    warp->banks[BANK_BLOCK] = (char *)block->rows;
    warp->banks[BANK_THREAD] = (char *)launch->slot->thread_rows[index];
    warp->live = ALL_LANES >> (LANES - MIN(launch->thread_count - index * LANES, LANES));
    warp->fuel = FUEL;
    warp->patience = PATIENCE;
    warp->block = block;
    warp->index = index;
    warp->next_op = kernel->ops.items;
    activate(warp, kernel->warp_rows, warp->live);
    return true;
}

static bool runs_before(Path a, Path b)
{
    return a.frame != b.frame ? a.frame > b.frame : a.op < b.op;
}

void warp_suspend(Warp *warp, Path path)
{
    uint32_t at = warp->path_count;
    while (at && runs_before(warp->paths[at - 1], path))
        at--;
    if (at && !runs_before(path, warp->paths[at - 1])) {
        warp->paths[at - 1].lanes |= path.lanes;
        return;
    }
    for (uint32_t i = warp->path_count++; i > at; i--)
        warp->paths[i] = warp->paths[i - 1];
    warp->paths[at] = path;
}

/* Activates the first path that has unblocked lanes. Returns its operation, or NULL if none has. */
static const Op *resume(Warp *warp)
{
    if (warp->blocked == warp->live)
        return NULL;
    uint32_t at = warp->path_count - 1;
    while (!(warp->paths[at].lanes & ~warp->blocked))
        at--;
    Path *path = &warp->paths[at];
    const Op *op = path->op;
    activate(warp, path->frame, path->lanes & ~warp->blocked);
    bool may_meet = at && path[-1].frame == path->frame;
    warp->limit = may_meet ? path[-1].op : end_of_code(warp);
    path->lanes &= warp->blocked;
    if (!path->lanes)
        for (warp->path_count--; at < warp->path_count; at++)
            warp->paths[at] = warp->paths[at + 1];
    return op;
}

static const Op *run_path(Warp *warp, const Op *op)
{
    do
        op = op->run(warp, op);
    while (op < warp->limit);
    return op;
}

const Op *warp_run_observed(Warp *warp, const Op *op)
{
    Handler *step = warp->observer->step;
    do
        op = op->is_watched ? step(warp, op) : op->run(warp, op);
    while (op < warp->limit && !warp->worker->is_halted);
    return warp_pause(warp, op);
}

bool warp_run(Warp *warp)
{
    const Op *op = warp->next_op;
    warp->next_op = NULL;
    warp->limit = end_of_code(warp);
    /* Lockstep may have left values in scratch rows, whose shadow the last warp has since used. */
    if (warp->observer && warp->kernel->lockstep)
        memset(warp->worker->scratch_shadow, 0,
               (size_t)warp->kernel->scratch_rows * warp->shadow_width * sizeof(LaneRow));
    for (op = op ? op : resume(warp); op; op = resume(warp)) {
        op = warp->observer ? warp_run_observed(warp, op) : run_path(warp, op);
        if (warp->next_op)
            return true;
        if (!warp->live || warp->worker->is_halted)
            break;
        if (warp->active)
            warp_suspend(warp, (Path){ op, warp->frame, warp->active });
        /* The lanes that a collective was waiting for may have exited instead. */
        if (warp->blocked == warp->live && warp->at_collective) {
            collective_release(warp);
            if (warp->worker->is_halted)
                break;
        }
    }
    return false;
}

const Op *warp_halt(Warp *warp, const Op *op)
{
    warp->worker->is_halted = true;
    return warp_abandon_path(warp, op);
}

const Op *warp_tick(Warp *warp, const Op *next)
{
    if (!warp->worker->poll(warp->block))
        return warp_halt(warp, next);
    warp->fuel = FUEL;
    warp->patience -= TICK_COST;
    if (warp->patience > 0)
        return next;
    warp->patience = PATIENCE;
    warp->parked |= warp->active;
    return warp_block(warp, next);
}

const Op *warp_diverge(Warp *warp, const Op *op, uint32_t taken)
{
    const Op *target = op + op->immediate;
    bool repeats = target <= op;
    Path later = { repeats ? op + 1 : target, warp->frame, repeats ? warp->active ^ taken : taken };
    warp_suspend(warp, later);
    activate(warp, warp->frame, warp->active ^ later.lanes);
    warp->limit = MIN(warp->limit, later.op);
    return warp_go_to(warp, op, repeats ? target : op + 1);
}

/* A stray local store can change a frame's header, so what is read from it is checked. */
Path warp_caller(const Warp *warp, uint32_t frame, uint32_t lane)
{
    uint32_t number = warp->stack[frame + FRAME_RETURN_OP].lanes[lane];
    uint32_t caller = warp->stack[frame + FRAME_CALLER].lanes[lane];
    const MachineKernel *kernel = warp->kernel;
    if (caller >= frame || caller < kernel->warp_rows || !number || number >= kernel->ops.count ||
        kernel->ops.items[number - 1].code != OP_CALL)
        return (Path){ .op = NULL };
    return (Path){ .op = &kernel->ops.items[number], .frame = caller };
}

const Op *warp_users_op(const Warp *warp, const Op *op, uint32_t lane)
{
    const Site *sites = warp->kernel->sites.items;
    const Op *best = op;
    for (uint32_t frame = warp->frame; !sites[op->site].path;) {
        Path back = warp_caller(warp, frame, lane);
        if (!back.op)
            return best;
        op = back.op - 1;
        frame = back.frame;
        if (!best->site)
            best = op;
    }
    return op;
}

/* A blocked path points just past the operation that it waits at. */
const Op *warp_waiting_op(Warp *warp, const Path *path, uint32_t lane)
{
    uint32_t running_frame = warp->frame;
    warp->frame = path->frame;
    const Op *op = warp_users_op(warp, path->op - 1, lane);
    warp->frame = running_frame;
    return op;
}

const Op *run_jump(Warp *warp, const Op *op)
{
    return warp_go_to(warp, op, op + op->immediate);
}

const Op *run_exit(Warp *warp, const Op *op)
{
    warp->live &= ~warp->active;
    return warp_abandon_path(warp, op);
}

const Op *run_sleep(Warp *warp, const Op *op)
{
    warp_spend_patience(warp, RETRY_COST);
    return op + 1;
}

/* Sets the host's rounding mode. The translator sets it back after one operation, before the warp
 * can pause. */
const Op *run_rounding(Warp *warp, const Op *op)
{
    static const int modes[] = { [ROUND_NEAREST] = FE_TONEAREST,
                                 [ROUND_TO_ZERO] = FE_TOWARDZERO,
                                 [ROUND_DOWN] = FE_DOWNWARD,
                                 [ROUND_UP] = FE_UPWARD };
    (void)warp;
    fesetround(modes[op->immediate]);
    return op + 1;
}
