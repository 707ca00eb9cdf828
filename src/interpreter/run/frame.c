/* Calls, returns, and the local memory in a function's frame. */
#include "interpreter/run/fault.h"
#include "interpreter/run/observer.h"
#include "interpreter/simd.h"

static uint64_t aligned_row(const Warp *warp, uint64_t row)
{
    uint64_t mask = warp->kernel->frame_align - 1;
    return (row + mask) & ~mask;
}

/* Grows the stack to hold a frame at this row. Returns false after a fault. */
static bool reserve(Warp *warp, const Op *op, uint32_t lane, uint64_t frame)
{
    if (frame + warp->kernel->frame_rows > MAX_STACK_ROWS) {
        fault(warp, op, lane, "stack overflow");
        error_append(&warp->worker->error, ": a thread's stack holds %d bytes", 4 * MAX_STACK_ROWS);
        return false;
    }
    if (warp_reserve_frame(warp, (uint32_t)frame))
        return true;
    worker_fail_no_memory(warp->worker);
    return false;
}

/* Returns a function's first operation, or NULL if the address is not that of a function. */
static const Op *function_at(const MachineKernel *kernel, uint64_t address)
{
    uint64_t index = address - function_address(0);
    if (index >= kernel->code->module.functions.count || !kernel->function_starts[index])
        return NULL;
    return &kernel->ops.items[kernel->function_starts[index]];
}

/* a: the function; b: the rows that alloca has taken. The immediate is the caller's frame size. */
const Op *run_call(Warp *warp, const Op *op)
{
    /* Fuel is refilled only in warp_tick, because lanes can yield only in a loop. */
    if (warp->fuel > 0)
        warp->fuel--;
    else if (!warp->worker->poll(warp->block))
        return warp_halt(warp, op);
    uint32_t allocated = 0;
    if (op->banks[SOURCE_B] != BANK_CONSTANT)
        FOR_EACH_BIT (lane, warp->active)
            allocated = MAX(allocated, operand_rows(warp, op, SOURCE_B)->lanes[lane]);
    uint64_t frame = aligned_row(warp, warp->frame + (uint64_t)op->immediate + allocated);
    if (!reserve(warp, op, first_lane(warp->active), frame))
        return warp_halt(warp, op);
    uint32_t next = (uint32_t)(op + 1 - warp->kernel->ops.items);
    row_fill_lanes(&warp->stack[frame + FRAME_RETURN_OP], next, warp->active);
    row_fill_lanes(&warp->stack[frame + FRAME_CALLER], warp->frame, warp->active);

    const LaneRow *callees = operand_rows(warp, op, SOURCE_A);
    for (uint32_t left = warp->active, lanes; left; left ^= lanes) {
        lanes = rows_like_first(callees, left);
        const Op *start = function_at(warp->kernel, read_wide(callees, first_lane(lanes)));
        if (!start)
            return fault(warp, op, first_lane(lanes), "call through an invalid function pointer");
        warp_suspend(warp, (Path){ start, (uint32_t)frame, lanes });
    }
    return warp_abandon_path(warp, op);
}

const Op *run_return(Warp *warp, const Op *op)
{
    for (uint32_t left = warp->active; left;) {
        Path back = warp_caller(warp, warp->frame, first_lane(left));
        if (!back.op)
            return fault(warp, op, first_lane(left), "return through a corrupted stack");
        back.lanes = rows_like_first(&warp->stack[warp->frame], left);
        warp_suspend(warp, back);
        left ^= back.lanes;
    }
    return warp_abandon_path(warp, op);
}

static ALWAYS_INLINE void fill_active(const Warp *warp, LaneRow *rows, uint64_t value)
{
    if (warp->inactive) {
        rows_fill_lanes(rows, value, warp->active);
    } else {
        row_fill(&rows[0], (uint32_t)value);
        row_fill(&rows[1], (uint32_t)(value >> 32));
    }
}

/* a: the object's descriptor, to fill in; b: its size. The immediate is its frame offset. */
const Op *run_local_address(Warp *warp, const Op *op)
{
    LaneRow *descriptor = operand_rows(warp, op, SOURCE_A);
    uint32_t offset = 4 * warp->frame + (uint32_t)op->immediate;
    uint64_t size = operand_rows(warp, op, SOURCE_B)->lanes[0];
    fill_active(warp, descriptor, size << 32 | offset);
    fill_active(warp, operand_rows(warp, op, RESULT),
                local_address((uint32_t)(descriptor - warp->stack), offset));
    return op + 1;
}

/* a: the size; b: the rows taken so far. The result is the address, then the new count of rows. */
const Op *run_alloca(Warp *warp, const Op *op)
{
    uint64_t base = warp->frame + (uint64_t)op->immediate;
    FOR_EACH_BIT (lane, warp->active) {
        uint64_t size = MIN(read_lane(warp, op, SOURCE_A, lane), UINT32_MAX);
        uint64_t descriptor = base + read_lane(warp, op, SOURCE_B, lane);
        uint64_t start = aligned_row(warp, descriptor + 2);
        uint64_t end = start + divide_up(size, 4);
        if (!reserve(warp, op, lane, end))
            return warp_halt(warp, op);
        write_wide(&warp->stack[descriptor], lane, size << 32 | 4 * start);
        OBSERVE(warp->observer, allocate, warp, lane, start, end - start);
        LaneRow *result = operand_rows(warp, op, RESULT);
        write_wide(result, lane, local_address((uint32_t)descriptor, 4 * (uint32_t)start));
        result[2].lanes[lane] = (uint32_t)(end - base);
    }
    return op + 1;
}
