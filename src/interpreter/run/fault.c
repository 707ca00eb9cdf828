#include "interpreter/run/fault.h"

#include "interpreter/simd.h"
#include "interpreter/source.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

static void append_index(Error *err, const char *what, Dim3 extent, uint64_t number)
{
    error_append(err, "%s (%u, %u, %u)", what, (uint32_t)(number % extent.x),
                 (uint32_t)(number / extent.x % extent.y),
                 (uint32_t)(number / extent.x / extent.y));
}

void describe_thread(Error *err, Dim3 grid, Dim3 block, uint64_t block_number, uint32_t thread)
{
    append_index(err, "block", grid, block_number);
    append_index(err, ", thread", block, thread);
}

void fault_append_thread(LaunchWorker *worker, uint32_t thread)
{
    append_index(&worker->error, "thread", worker->launch->block, thread);
}

void fault_at(ThreadBlock *block, const Op *users_op, uint32_t thread, const char *what)
{
    LaunchWorker *worker = block->worker;
    const Launch *launch = worker->launch;
    error_set(&worker->error, ERROR_FAULT, "%s", what);
    source_append_site(&worker->error, launch->kernel, users_op->site);
    error_append(&worker->error, ", ");
    describe_thread(&worker->error, launch->grid, launch->block, block->number, thread);
    worker->access = (MachineAccess){ 0 };
    worker_fail(worker);
}

const Op *fault(Warp *warp, const Op *op, uint32_t lane, const char *format, ...)
{
    char what[1024];
    va_list args;
    va_start(args, format);
    vsnprintf(what, sizeof what, format, args);
    va_end(args);
    fault_at(warp->block, warp_users_op(warp, op, lane), thread_of(warp, lane), what);
    return warp_halt(warp, op);
}

const char *fault_space_name(PtxSpace space)
{
    static const char *const names[] = {
        [PTX_GENERIC] = "global", [PTX_GLOBAL] = "global", [PTX_CONST] = "constant",
        [PTX_SHARED] = "shared",  [PTX_LOCAL] = "local",   [PTX_PARAM] = "parameter",
    };
    return names[space];
}

static void append_object(Error *err, const MachineKernel *kernel, const MemoryPlace *place)
{
    const char *name =
        place->local_number && place->local_number <= kernel->locals.count
            ? source_local_name(kernel->code, kernel->locals.items[place->local_number - 1])
            : NULL;
    if (name) {
        error_append(err, "'%s'", name);
    } else if (place->variable) {
        source_append_name(err, place->variable->name);
    } else if (place->range && place->range->kind == RANGE_HEAP) {
        error_append(err, "an allocation from malloc");
    } else if (place->space == PTX_PARAM) {
        error_append(err, "the kernel's parameters");
    } else {
        error_append(err, "a %s variable", fault_space_name(place->space));
    }
}

/* PTX declares arrays as bytes, so elements are counted in the type that was accessed. */
void describe_place(Error *err, MachineAccess *access, const MachineKernel *kernel,
                    const MemoryPlace *place, PtxType element_type)
{
    const MappedRange *range = place->range;
    if (range || place->space == PTX_GENERIC)
        access->address = place->address;
    if (place->space == PTX_GENERIC || (range && !range->is_mapped))
        return;
    if (range && range->kind == RANGE_ARRAY) {
        access->range_address = range->address;
        access->range_size = place->object_size;
        access->name_position = strlen(err->message);
        return;
    }
    int64_t element_size = ptx_type_size(element_type);
    if (place->offset % element_size)
        element_size = 1;
    const char *unit = element_size > 1 ? "element" : "byte";
    uint64_t count = place->object_size / (uint64_t)element_size;
    error_append(err, ": %s %" PRId64 " of ", unit, place->offset / element_size);
    append_object(err, kernel, place);
    error_append(err, ", which has %" PRIu64 " %s%s", count, unit, count == 1 ? "" : "s");
}

void fault_append_place(LaunchWorker *worker, const MemoryPlace *place, PtxType element_type)
{
    describe_place(&worker->error, &worker->access, worker->launch->kernel, place, element_type);
}

static const Op *waiting_op(Warp *warp, uint32_t lane)
{
    const Path *path = warp->paths;
    while (!(path->lanes >> lane & 1))
        path++;
    return warp_waiting_op(warp, path, lane);
}

void fault_append_waiter(Warp *warp, uint32_t lane)
{
    fault_append_thread(warp->worker, thread_of(warp, lane));
    error_append(&warp->worker->error, " waits");
    source_append_site(&warp->worker->error, warp->kernel, waiting_op(warp, lane)->site);
}

void fault_missing_lane(Warp *warp, uint32_t lane, uint32_t missing)
{
    static const char *const names[] = {
        [COLLECTIVE_SYNC] = "__syncwarp()", [COLLECTIVE_SHUFFLE] = "shuffle",
        [COLLECTIVE_BALLOT] = "vote",       [COLLECTIVE_MATCH] = "match",
        [COLLECTIVE_REDUCE] = "reduction",
    };
    Error *err = &warp->worker->error;
    const Op *op = waiting_op(warp, lane);
    uint32_t kind = warp->stack[WARP_KIND].lanes[lane];
    bool is_matrix = kind == COLLECTIVE_SYNC && warp->stack[WARP_DETAIL].lanes[lane];
    fault_at(warp->block, op, thread_of(warp, lane),
             is_matrix ? "partial warp" : "wrong warp mask");
    if (is_matrix)
        error_append(err, ": a matrix instruction needs all 32 lanes, but ");
    else
        error_append(err, ": this %s's mask 0x%08x names lane %u, but ", names[kind],
                     warp->stack[WARP_MEMBERS].lanes[lane], missing);
    fault_append_waiter(warp, missing);
    error_append(err, warp->at_collective >> missing & 1
                          ? " in another operation, or with another mask"
                          : " for a barrier, so neither can go on");
}

/* Reports a collective that waits for a lane which is at a barrier, if there is one. */
static bool fault_stuck_collective(Warp *warp)
{
    FOR_EACH_BIT (lane, warp->at_collective) {
        uint32_t missing =
            warp->stack[WARP_MEMBERS].lanes[lane] & warp->live & ~warp->at_collective;
        if (missing) {
            fault_missing_lane(warp, lane, first_lane(missing));
            return true;
        }
    }
    return false;
}

static bool append_other_waiter(ThreadBlock *block, const Op *first)
{
    LaunchWorker *worker = block->worker;
    FOR_EACH_BIT (index, block->live) {
        Warp *warp = block->warps[index];
        for (const Path *path = warp->paths; path < warp->paths + warp->path_count; path++) {
            const Op *op = warp_waiting_op(warp, path, first_lane(path->lanes));
            if (op == first)
                continue;
            error_append(&worker->error, ": ");
            fault_append_thread(worker, thread_of(warp, first_lane(path->lanes)));
            error_append(&worker->error, " is waiting");
            source_append_site(&worker->error, warp->kernel, op->site);
            return true;
        }
    }
    return false;
}

void fault_deadlock(ThreadBlock *block)
{
    FOR_EACH_BIT (index, block->live) {
        Warp *whole = block->warps[index];
        if (fault_stuck_collective(whole))
            return;
        if (whole->next_op)
            warp_suspend(whole, (Path){ whole->next_op, whole->frame, whole->live });
    }
    Warp *warp = block->warps[first_lane(block->live)];
    const Op *op = waiting_op(warp, first_lane(warp->live));
    fault_at(block, op, thread_of(warp, first_lane(warp->live)), "barrier deadlock");
    if (!append_other_waiter(block, op))
        error_append(&block->worker->error, ": it waits for threads that will never arrive");
}

/* a: non-zero in the lanes that fault. The immediate is the Misuse. */
const Op *run_fault_if(Warp *warp, const Op *op)
{
    static const struct {
        const char *what, *rule;
    } misuses[] = {
        [MISUSE_PARTIAL_WARP] = { "matrix instruction in a partial warp",
                                  "all 32 lanes must run it together" },
        [MISUSE_MATRIX_ALIGNMENT] = { "misaligned matrix",
                                      "its rows or columns must start at multiples of 16 bytes" },
        [MISUSE_NOT_SHARED] = { "invalid address", "the instruction works only on shared memory" },
        [MISUSE_COPY_ALIGNMENT] = { "misaligned cp.async",
                                    "its source must be aligned to the size of the copy" },
        [MISUSE_COPY_SIZE] = { "invalid cp.async", "its source is larger than the copy" },
        [MISUSE_MBARRIER_COUNT] = { "invalid mbarrier", "its count must be below 2^29" },
        [MISUSE_DIVISION] = { "integer division by zero", "a GPU goes on, with any result" },
        [MISUSE_NOT_FINITE] = { "NaN or infinity", "it was computed from finite numbers" },
    };
    uint32_t lanes = warp->active & ~row_lanes_equal(operand_rows(warp, op, SOURCE_A), 0);
    if (!lanes)
        return op + 1;
    const Op *next = fault(warp, op, first_lane(lanes), "%s", misuses[op->immediate].what);
    error_append(&warp->worker->error, ": %s", misuses[op->immediate].rule);
    return next;
}

const Op *run_trap(Warp *warp, const Op *op)
{
    const Op *next = fault(warp, op, first_lane(warp->active), "trap");
    if (warp->kernel->uses_grid_workspace && !warp->launch->cooperative)
        error_append(&warp->worker->error, ": a grid can sync only in a cooperative launch");
    return next;
}
