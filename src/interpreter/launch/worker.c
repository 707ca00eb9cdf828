/* One thread's share of a launch.
 *
 * A worker normally runs each block to its end before it begins the next. When blocks wait for one
 * another, as at a grid-wide barrier, it keeps several resident and runs them in turn. */
#include "interpreter/launch/worker.h"

#include "interpreter/run/lockstep.h"
#include "interpreter/run/observer.h"
#include "os/clock.h"
#include "os/float_mode.h"

enum {
    HELP_DELAY_NANOSECONDS = 30000,
    /* A short observed launch runs its blocks in order, so that its report is always the same. */
    OBSERVED_HELP_DELAY_NANOSECONDS = 3000000,
    MAX_CLAIM = 128,
    CLAIMS_PER_SHARE = 256, /* claims shrink with the blocks left, so workers end together */
    /* Only a cooperative launch guarantees that its blocks run at once. Other kernels rely on it in
     * practice, so they get more resident blocks too, but slowly, as most waits end unaided. */
    MAX_UNPROMISED_RESIDENTS = 512,
    ROUNDS_BEFORE_ADMISSION = 64,
    ROUNDS_PER_YIELD = 8,
    KEPT_STACK_ROWS = 1 << 15,
};

/* Frees spare blocks and warps. Keeps one block, and as many warps as fit in `rows` of stack. */
static void trim(LaunchWorker *worker, int64_t rows)
{
    Warp **warp = &worker->spare_warps;
    for (int i = 0; *warp && i < MAX_WARPS && rows > (*warp)->stack_rows; i++) {
        rows -= (*warp)->stack_rows;
        (*warp)->launch = NULL;
        warp = &(*warp)->next_spare;
    }
    while (*warp) {
        Warp *surplus = *warp;
        *warp = surplus->next_spare;
        free(surplus->stack);
        free(surplus->shadow);
        free(surplus);
    }
    while (worker->spare_blocks && worker->spare_blocks->next) {
        ThreadBlock *surplus = worker->spare_blocks;
        worker->spare_blocks = surplus->next;
        block_destroy(surplus);
    }
}

void worker_destroy(LaunchWorker *worker)
{
    if (!worker)
        return;
    trim(worker, 0);
    if (worker->spare_blocks)
        block_destroy(worker->spare_blocks);
    lockstep_destroy(worker->lockstep);
    free(worker->scratch);
    free(worker);
}

void workers_free(Machine *machine)
{
    os_thread_pool_destroy(machine->helpers);
    for (size_t i = 0; i < COUNT_OF(machine->helper_workers); i++)
        worker_destroy(machine->helper_workers[i]);
}

int machine_thread_count(const Machine *machine)
{
    int cores = os_core_count();
    return machine->options.threads ? MIN(machine->options.threads, cores) : cores;
}

static bool is_interrupted(const Launch *launch)
{
    const volatile sig_atomic_t *interrupt = launch->machine->options.interrupt;
    return launch->background ? atomic_load_explicit(launch->background->stop, memory_order_relaxed)
                              : interrupt && *interrupt;
}

/* Halts the worker, and returns false, if the launch must end early. */
static bool may_go_on(LaunchWorker *worker, uint64_t block_number)
{
    const Launch *launch = worker->launch;
    double limit = launch->machine->options.time_limit;
    if (block_number > atomic_load_explicit(&launch->failed_block, memory_order_relaxed)) {
        worker->is_halted = true;
    } else if (is_interrupted(launch)) {
        error_set(&worker->error, ERROR_INTERRUPTED, "interrupted");
        worker_fail(worker);
    } else if (limit > 0 && (double)(os_nanoseconds() - launch->start_time) > limit * 1e9) {
        error_set(&worker->error, ERROR_FAULT, "ran for longer than the time limit of %g s", limit);
        worker_fail(worker);
    }
    return !worker->is_halted;
}

static bool run_worker(Launch *launch, LaunchWorker **own);

static void help_with_launch(void *argument, int helper)
{
    Launch *launch = argument;
    run_worker(launch, &launch->machine->helper_workers[helper]);
}

static bool reserve_helpers(Launch *launch)
{
    launch->has_reserved_helpers = !atomic_exchange(&launch->machine->are_helpers_taken, true);
    return launch->has_reserved_helpers;
}

/* Starts the helper threads, if the launch has lasted long enough to be worth waking them, and no
 * other launch has them. */
static void seek_help(LaunchWorker *worker)
{
    Launch *launch = worker->launch;
    Machine *machine = launch->machine;
    uint64_t delay = launch->observer && !launch->kernel->watched_twin
                         ? OBSERVED_HELP_DELAY_NANOSECONDS
                         : HELP_DELAY_NANOSECONDS;
    if (worker != launch->slot->worker || launch->has_started_helpers ||
        launch->next_block >= launch->block_count || os_nanoseconds() - launch->start_time < delay)
        return;
    if (!launch->has_reserved_helpers && !reserve_helpers(launch))
        return;
    launch->has_started_helpers = true;
    os_thread_pool_start(&machine->helpers, machine_thread_count(machine) - 1,
                         (OsJob){ .run = help_with_launch, .argument = launch });
}

static bool poll_launch(ThreadBlock *block)
{
    seek_help(block->worker);
    return may_go_on(block->worker, block->number);
}

/* Blocks are begun in order, so a block that waits for an earlier one cannot deadlock. */
static bool claim_block(LaunchWorker *worker, uint64_t *number)
{
    Launch *launch = worker->launch;
    if (worker->next_block == worker->end_block) {
        uint64_t claimed = launch->next_block;
        if (claimed >= launch->block_count)
            return false;
        if (claimed)
            seek_help(worker);
        uint64_t fair = (launch->block_count - claimed) / CLAIMS_PER_SHARE + 1;
        worker->claim_size = MIN(MIN(2 * worker->claim_size, MAX_CLAIM), fair);
        uint64_t first = atomic_fetch_add(&launch->next_block, worker->claim_size);
        if (first >= launch->block_count)
            return false;
        worker->next_block = first;
        worker->end_block = MIN(first + worker->claim_size, launch->block_count);
    }
    uint64_t position = worker->next_block++;
    *number = launch->chosen_blocks ? launch->chosen_blocks[position] : position;
    return true;
}

/* The launch reports the failure of the lowest-numbered block, whichever failed first. */
static void report_failure(LaunchWorker *worker, uint64_t block_number)
{
    Launch *launch = worker->launch;
    if (!worker->has_failed)
        return;
    worker->has_failed = false;
    os_lock(&launch->machine->lock);
    if (block_number < launch->failed_block) {
        launch->failed_block = block_number;
        *launch->err = worker->error;
        *launch->access = worker->access;
    }
    os_unlock(&launch->machine->lock);
}

/* Begins the next block and runs it. If it stops to wait, it joins `residents`. Returns false if
 * there is no block to begin. */
static bool admit_block(LaunchWorker *worker, ThreadBlock **residents)
{
    uint64_t number;
    if (worker->is_halted || !claim_block(worker, &number))
        return false;
    ThreadBlock *block = may_go_on(worker, number) ? block_start(worker, number) : NULL;
    if (!block && !worker->is_halted)
        worker_fail_no_memory(worker);
    if (block)
        lockstep_run_block(block);
    if (block && !block_run(block)) {
        block->next = *residents;
        *residents = block;
    } else if (block) {
        block_end(block);
    }
    report_failure(worker, number);
    return true;
}

/* Gives each resident block a turn, and returns how many remain. Once any block has failed, the
 * others are abandoned, since they may be waiting for it. */
static size_t run_residents(LaunchWorker *worker, ThreadBlock **residents, unsigned round)
{
    /* The blocks may be waiting for another host thread that needs this core. */
    if (round % ROUNDS_PER_YIELD == 0)
        os_yield();
    size_t count = 0;
    while (*residents) {
        ThreadBlock *block = *residents;
        worker->is_halted |= worker->launch->failed_block != NO_BLOCK;
        if (worker->is_halted || block_run(block)) {
            report_failure(worker, block->number);
            *residents = block->next;
            block_end(block);
        } else {
            residents = &block->next;
            count++;
        }
    }
    return count;
}

static void run_blocks(LaunchWorker *worker)
{
    ThreadBlock *residents = NULL;
    const Launch *launch = worker->launch;
    uint64_t limit = launch->cooperative ? UINT64_MAX : MAX_UNPROMISED_RESIDENTS;
    for (uint64_t admitted = 1; admit_block(worker, &residents); admitted++)
        for (unsigned rounds = 1; residents && admitted >= launch->eager_blocks; rounds++)
            if (run_residents(worker, &residents, rounds) < limit &&
                rounds >= ROUNDS_BEFORE_ADMISSION)
                break;
    for (unsigned rounds = 1; residents; rounds++)
        run_residents(worker, &residents, rounds);
}

static bool reserve_rows(LaunchWorker *worker, const Launch *launch)
{
    const MachineKernel *kernel = launch->kernel;
    size_t shadow_rows = launch->observer ? launch->observer->shadow_rows : 0;
    size_t staging_rows = MAX(kernel->frame_rows, kernel->warp_rows);
    size_t rows = kernel->scratch_rows * (1 + shadow_rows) + staging_rows;
    if (!worker->scratch || rows > worker->row_capacity) {
        free(worker->scratch);
        worker->row_capacity = rows;
        worker->scratch = rows_alloc(rows);
        if (!worker->scratch)
            return false;
    }
    worker->staging = worker->scratch + kernel->scratch_rows;
    worker->scratch_shadow = worker->staging + staging_rows;
    return true;
}

/* Runs blocks until none is left. Returns false, having run none, if memory is short. */
static bool run_worker(Launch *launch, LaunchWorker **own)
{
    if (!*own)
        *own = calloc(1, sizeof **own);
    LaunchWorker *worker = *own;
    if (!worker)
        return false;
    worker->launch = launch;
    if (!reserve_rows(worker, launch) || !lockstep_prepare(worker))
        return false;
    worker->poll = poll_launch;
    worker->is_halted = false;
    worker->next_block = worker->end_block = 0;
    worker->claim_size = 1;
    worker->access = (MachineAccess){ 0 };
    OsFloatMode host_mode = os_float_mode_reset();
    run_blocks(worker);
    os_float_mode_restore(&host_mode);
    trim(worker, KEPT_STACK_ROWS);
    return true;
}

bool workers_run(Launch *launch)
{
    Machine *machine = launch->machine;
    /* A cooperative launch's blocks are shared out evenly, because a block never moves to another
     * worker. */
    launch->eager_blocks = 1;
    if (launch->cooperative)
        launch->eager_blocks =
            divide_up(launch->block_count,
                      reserve_helpers(launch) ? (uint64_t)machine_thread_count(machine) : 1);
    bool has_run = run_worker(launch, &launch->slot->worker);
    if (launch->has_started_helpers)
        os_thread_pool_finish(machine->helpers);
    if (launch->has_reserved_helpers)
        machine->are_helpers_taken = false;
    return has_run ? launch->failed_block == NO_BLOCK : FAIL_NO_MEMORY(launch->err);
}
