#include "interpreter/examine/costs.h"

#include "interpreter/examine/assembler.h"
#include "interpreter/run/observer.h"
#include "interpreter/simd.h"

#include <math.h>

enum { SECTOR = 32, BANKS = 32, BANK_WIDTH = 4 };

/* Work is counted, not timed, so that a report is the same on every run. A plain operation is 1. */
enum {
    WORK_LIMIT = 24 << 20, /* no block starts after this much, and at twice this one is stopped */
    WORK_OF_ACCESS = 16,
    WORK_OF_BLOCK = 64,
    WORK_OF_WARP = 8,
    FILLED_BYTES_PER_WORK = 4,
};

typedef struct {
    uint64_t requests, cost, ideal, edge_splits;
    AccessPattern pattern;
} Tally;

/* A cooperative launch runs on several threads, which then take `lock` to change the rest. */
typedef struct {
    ArrayFiller filler;
    AssembledSite *assembled;
    Tally *tallies; /* COST_KIND_COUNT for each site */
    size_t tally_count;
    uint64_t work;
    bool is_out_of_work;
    OsMutex lock;
} Counter;

/* The lanes of a request that access one kind of memory. */
typedef struct {
    uint32_t lanes, size;
    uint64_t addresses[LANES];
} WarpRequest;

/* Costs of one request */

/* Counts the distinct values of address / unit. */
static uint32_t count_distinct(const WarpRequest *request, uint32_t unit)
{
    uint64_t seen[LANES], highest = 0;
    uint32_t count = 0, shift = (uint32_t)__builtin_ctz(unit);
    FOR_EACH_BIT (lane, request->lanes) {
        uint64_t value = request->addresses[lane] >> shift;
        uint32_t at = value > highest ? 0 : count;
        while (at && seen[at - 1] != value)
            at--;
        if (!at)
            seen[count++] = value;
        highest = MAX(highest, value);
    }
    return count;
}

static Tally cost_in_sectors(const WarpRequest *request)
{
    uint64_t bytes = (uint64_t)count_distinct(request, request->size) * request->size;
    return (Tally){ .cost = count_distinct(request, SECTOR), .ideal = divide_up(bytes, SECTOR) };
}

static bool pairs_share_addresses(const WarpRequest *request, uint32_t distance)
{
    FOR_EACH_BIT (lane, request->lanes)
        if (request->lanes >> (lane ^ distance) & 1 &&
            request->addresses[lane] != request->addresses[lane ^ distance])
            return false;
    return true;
}

/* Returns the most distinct words that these lanes want from one bank. An access is aligned to its
 * size, so its first word tells. */
static uint32_t deepest_bank(const WarpRequest *request, uint32_t lanes)
{
    uint32_t words[BANKS][LANES], deepest = 0;
    uint8_t depths[BANKS] = { 0 };
    FOR_EACH_BIT (lane, lanes) {
        uint32_t word = (uint32_t)request->addresses[lane] / BANK_WIDTH, bank = word % BANKS;
        uint32_t at = depths[bank];
        while (at && words[bank][at - 1] != word)
            at--;
        if (!at)
            words[bank][depths[bank]++] = word;
        deepest = MAX(deepest, depths[bank]);
    }
    return deepest;
}

/* Accesses of 8 bytes are served half a warp at a time, and those of 16 a quarter at a time. A load
 * serves twice as many lanes if they come in pairs that read one address. */
static Tally cost_in_wavefronts(const WarpRequest *request, bool loads)
{
    uint32_t together = LANES * BANK_WIDTH / MAX(request->size, BANK_WIDTH);
    if (together < LANES && loads &&
        (pairs_share_addresses(request, 1) || pairs_share_addresses(request, 2)))
        together *= 2;
    Tally tally = { 0 };
    for (uint32_t first = 0; first < LANES; first += together) {
        uint32_t lanes = request->lanes & (ALL_LANES >> (LANES - together) << first);
        tally.cost += deepest_bank(request, lanes);
        tally.ideal += lanes != 0;
    }
    return tally;
}

static AccessPattern pattern_of(const WarpRequest *request)
{
    int64_t steps[LANES];
    uint32_t count = 0, previous = first_lane(request->lanes), alike = 0;
    FOR_EACH_BIT (lane, request->lanes & (request->lanes - 1)) {
        steps[count++] = (int64_t)(request->addresses[lane] - request->addresses[previous]);
        previous = lane;
    }
    for (uint32_t i = 0; i < count; i++)
        alike += steps[i] == steps[0];
    return (AccessPattern){ request->size, count + 1, 2 * alike > count, count ? steps[0] : 0 };
}

/* The observer */

static void add_tally(Tally *sum, Tally more)
{
    if (!sum->pattern.size)
        sum->pattern = more.pattern;
    sum->requests += more.requests;
    sum->cost += more.cost;
    sum->ideal += more.ideal;
    sum->edge_splits += more.edge_splits;
}

/* `request` is NULL unless some lane accesses memory. */
static void note(Warp *warp, size_t site, CostKind kind, Tally tally, const WarpRequest *request)
{
    Counter *counter = warp->launch->observer_state;
    Tally *sum = &counter->tallies[site * COST_KIND_COUNT + kind];
    if (warp->launch->cooperative)
        os_lock(&counter->lock);
    tally.requests = 1;
    if (request && tally.cost > tally.ideal && !sum->pattern.size)
        tally.pattern = pattern_of(request);
    add_tally(sum, tally);
    if (warp->launch->cooperative)
        os_unlock(&counter->lock);
}

static size_t users_site(const Warp *warp, const Op *op)
{
    return warp_users_op(warp, op, first_lane(warp->active))->site;
}

static bool fill_array(Warp *warp, const AccessGroup *group)
{
    Counter *counter = warp->launch->observer_state;
    uint64_t offsets[LANES], filled = 0;
    size_t count = 0;
    FOR_EACH_BIT (lane, group->lanes)
        offsets[count++] = group_offset(group, lane);
    bool ok = counter->filler.fill(counter->filler.user, group->place.range->address, offsets,
                                   count, &filled, &warp->worker->error);
    counter->work += filled / FILLED_BYTES_PER_WORK;
    if (!ok)
        worker_fail(warp->worker);
    return ok;
}

/* Returns false if the launch must stop. An atomic is not counted. */
static bool watch_access(Warp *warp, const Op *op)
{
    const Counter *counter = warp->launch->observer_state;
    const AssembledSite *assembled = &counter->assembled[op->site];
    WarpRequest global, shared;
    global.lanes = shared.lanes = 0;
    global.size = op->access.size;
    shared.size = MAX(op->access.size, assembled->merged_size);
    for (AccessGroup group = { .left = warp->active }; access_next_group(warp, op, &group);) {
        const MemoryPlace *place = &group.place;
        if (place->space != PTX_GLOBAL && place->space != PTX_SHARED)
            continue;
        bool is_global = place->space == PTX_GLOBAL;
        if (is_global && !warp->launch->cooperative && !fill_array(warp, &group))
            return false;
        WarpRequest *request = is_global ? &global : &shared;
        uint64_t start =
            is_global ? place->range->address : (uint64_t)(place->base - warp->block->shared);
        start -= assembled->merged_offset;
        request->lanes |= group.lanes;
        FOR_EACH_BIT (lane, group.lanes)
            request->addresses[lane] = start + group_offset(&group, lane);
    }
    bool loads = op->code == OP_LOAD;
    if (global.lanes && op->code != OP_ATOMIC)
        note(warp, users_site(warp, op), loads ? COST_GLOBAL_LOAD : COST_GLOBAL_STORE,
             cost_in_sectors(&global), &global);
    if (shared.lanes && op->code != OP_ATOMIC && assembled->shared != SHARED_ABSORBED)
        note(warp, users_site(warp, op), loads ? COST_SHARED_LOAD : COST_SHARED_STORE,
             cost_in_wavefronts(&shared, loads), &shared);
    return true;
}

/* Counts the accesses to shared memory that a warp issues with none of its lanes taking part. */
static void note_predicated(Warp *warp, const Op *branch, SiteRange range)
{
    const Counter *counter = warp->launch->observer_state;
    for (uint32_t site = range.first; site < range.end; site++) {
        bool loads = counter->assembled[site].shared == SHARED_LOAD;
        if (loads || counter->assembled[site].shared == SHARED_STORE)
            note(warp, warp->kernel->sites.items[site].path ? site : users_site(warp, branch),
                 loads ? COST_SHARED_LOAD : COST_SHARED_STORE, (Tally){ 0 }, NULL);
    }
}

/* See LineCost.edge_splits. `early` are the lanes that go the same way as lane 0. */
static bool is_edge_split(const Warp *warp, uint32_t early)
{
    bool is_outer_warp = !warp->index || (warp->index + 1) * LANES >= warp->launch->thread_count;
    return early == 1 || (is_outer_warp && !(early & (early + 1)));
}

/* The translator also makes branches of its own, as around a predicated instruction. */
static void watch_branch(Warp *warp, const Op *op)
{
    const char *ptx = warp->kernel->sites.items[op->site].ptx;
    if (!ptx || !(starts_with(ptx, "bra") || starts_with(ptx, "brx")))
        return;
    uint32_t taken = row_true_lanes(operand_rows(warp, op, SOURCE_A)) & warp->active;
    if (op->code == OP_BRANCH_UNLESS)
        taken ^= warp->active;
    bool splits = taken && taken != warp->active;
    bool is_edge = splits && is_edge_split(warp, taken & 1 ? taken : taken ^ warp->active);
    note(warp, users_site(warp, op), COST_BRANCH, (Tally){ .cost = splits, .edge_splits = is_edge },
         NULL);
    const Counter *counter = warp->launch->observer_state;
    const AssembledSite *assembled = &counter->assembled[op->site];
    if (!splits)
        note_predicated(warp, op, taken ? assembled->when_not_taken : assembled->when_taken);
}

static const Op *step(Warp *warp, const Op *op)
{
    Counter *counter = warp->launch->observer_state;
    bool accesses = op->code == OP_LOAD || op->code == OP_STORE || op->code == OP_ATOMIC;
    if (!warp->launch->cooperative) {
        counter->work += accesses ? WORK_OF_ACCESS : 1;
        if (counter->work > 2ULL * WORK_LIMIT) {
            counter->is_out_of_work = true;
            error_set(&warp->worker->error, ERROR_INTERRUPTED, "the block ran too long");
            worker_fail(warp->worker);
            return warp_halt(warp, op);
        }
    }
    if (accesses && !watch_access(warp, op))
        return warp_halt(warp, op);
    if (op->code == OP_BRANCH_IF || op->code == OP_BRANCH_UNLESS)
        watch_branch(warp, op);
    return op->run(warp, op);
}

/* Sampling */

static uint64_t common_divisor(uint64_t a, uint64_t b)
{
    return b ? common_divisor(b, a % b) : a;
}

/* Steps of this size visit every block once, and those visited so far are always spread evenly. */
static uint64_t spreading_step(uint64_t block_count)
{
    uint64_t step = (uint64_t)((double)block_count * 0.6180339887498949); /* the golden ratio */
    while (common_divisor(step, block_count) != 1)
        step++;
    return step;
}

/* Runs one block at a time, so that all the work is on this thread. */
static bool run_sample(Machine *machine, MachineLaunch job, LaunchCosts *out, MachineAccess *access,
                       Error *err)
{
    Counter *counter = job.observer_state;
    uint64_t total = dim3_total(job.grid), number = 0, step = 1;
    uint64_t overhead = WORK_OF_BLOCK + WORK_OF_WARP * divide_up(dim3_total(job.block), LANES);
    bool is_spread = false;
    job.blocks = &number;
    job.block_count = 1;
    while (out->blocks_run < total && counter->work < WORK_LIMIT) {
        counter->work += overhead;
        if (!machine_launch(machine, &job, access, err) && !counter->is_out_of_work)
            return false;
        out->blocks_run++;
        if (counter->is_out_of_work)
            break;
        /* A grid that looks small runs in order, as its blocks may wait for earlier ones. */
        if (out->blocks_run == 1 && counter->work > WORK_LIMIT / 16 / total) {
            is_spread = true;
            step = spreading_step(total);
        }
        number = (number + step) % total;
    }
    out->is_cut_short = counter->is_out_of_work || (!is_spread && out->blocks_run < total);
    return true;
}

/* The report */

static int by_place(const void *first, const void *second)
{
    const LineCost *a = first, *b = second;
    int order = strcmp(a->path ? a->path : "", b->path ? b->path : "");
    return order                ? order
           : a->line != b->line ? COMPARE(a->line, b->line)
                                : COMPARE(a->kind, b->kind);
}

static int worst_first(const void *first, const void *second)
{
    const LineCost *a = first, *b = second;
    int order = COMPARE(b->cost - b->ideal, a->cost - a->ideal);
    return order ? order : by_place(a, b);
}

static uint64_t scaled(uint64_t count, double factor)
{
    return (uint64_t)fmin(round((double)count * factor), 0x1p62);
}

static void merge_lines(LaunchCosts *costs, double factor)
{
    LineCost *lines = costs->lines.items;
    size_t count = 0;
    qsort(lines, costs->lines.count, sizeof *lines, by_place);
    for (size_t i = 0; i < costs->lines.count; i++) {
        LineCost more = lines[i];
        if (!count || by_place(&lines[count - 1], &more)) {
            lines[count++] = more;
            continue;
        }
        LineCost *sum = &lines[count - 1];
        if (more.cost - more.ideal > sum->cost - sum->ideal)
            sum->pattern = more.pattern;
        sum->requests += more.requests;
        sum->cost += more.cost;
        sum->ideal += more.ideal;
        sum->edge_splits += more.edge_splits;
    }
    costs->lines.count = count;
    for (LineCost *line = lines; line < lines + count; line++) {
        line->requests = scaled(line->requests, factor);
        line->cost = scaled(line->cost, factor);
        line->ideal = scaled(line->ideal, factor);
        line->edge_splits = scaled(line->edge_splits, factor);
    }
    qsort(lines, count, sizeof *lines, worst_first);
}

static bool list_lines(const Counter *counter, const MachineLaunch *launch, LaunchCosts *out,
                       Error *err)
{
    const MachineKernel *kernel = launch->kernel;
    for (size_t i = 0; i < counter->tally_count; i++) {
        Tally tally = counter->tallies[i];
        Site site = kernel->sites.items[i / COST_KIND_COUNT];
        if (!tally.requests)
            continue;
        if (!site.path && site.ptx)
            site.line = (uint32_t)ptx_line_of(&kernel->code->module, site.ptx);
        if (!LIST_PUSH(out->lines,
                       (LineCost){ site.path, site.line, (CostKind)(i % COST_KIND_COUNT),
                                   tally.requests, tally.cost, tally.ideal, tally.edge_splits,
                                   tally.pattern }))
            return FAIL_NO_MEMORY(err);
    }
    if (out->lines.count)
        merge_lines(out, (double)dim3_total(launch->grid) / (double)out->blocks_run);
    return true;
}

bool machine_count_costs(Machine *machine, const MachineLaunch *launch, ArrayFiller filler,
                         LaunchCosts *out, MachineAccess *access, Error *err)
{
    static const Observer observer = { .step = step };
    Counter counter = { .filler = filler,
                        .tally_count = launch->kernel->sites.count * COST_KIND_COUNT,
                        .lock = OS_MUTEX_INIT };
    counter.tallies = calloc(counter.tally_count, sizeof(Tally));
    counter.assembled = assembler_predict(launch->kernel);
    MachineLaunch job = *launch;
    job.observer = &observer;
    job.observer_state = &counter;
    if (job.cooperative)
        out->blocks_run = dim3_total(job.grid);
    bool ok = ((counter.tallies && counter.assembled) || FAIL_NO_MEMORY(err)) &&
              (job.cooperative ? machine_launch(machine, &job, access, err)
                               : run_sample(machine, job, out, access, err)) &&
              list_lines(&counter, launch, out, err);
    free(counter.tallies);
    free(counter.assembled);
    return ok;
}
