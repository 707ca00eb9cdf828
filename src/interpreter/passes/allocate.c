/* Register allocation by linear scan. Reusing the rows of dead registers keeps a warp's state in
 * the cache, even for a kernel with tens of thousands of PTX registers.
 *
 * A register that is written and then read within one run of steps, with no label, branch or pause,
 * goes to the scratch bank. No other lane can need its old value, so it is written without a mask.
 * Any other register lives in the frame from its first use to its last, and throughout the loops
 * that contain those uses. */
#include "interpreter/address.h"
#include "interpreter/passes/passes.h"

/* Steps and registers are numbered from 1 here, so that 0 can mean none. */
typedef struct {
    uint32_t first, last;
    uint32_t run; /* the run of steps that contains every use; 0 if there is none */
    uint32_t row;
    uint32_t next_starting, next_ending, next_free;
} Lifetime;

typedef struct {
    uint32_t loop_start, loop_end; /* of the outermost loop around the step, or the step itself */
    uint32_t starting, ending;     /* lists of the registers whose lifetimes start or end here */
} StepLifetimes;

typedef struct {
    uint32_t end;
    uint32_t free[MAX_VALUE_ROWS + 1]; /* lists of dead registers, by size */
} RowPool;

typedef struct {
    IrFunction *function;
    Lifetime *lifetimes;
    StepLifetimes *at_step;
    RowPool scratch, frame;
} Allocator;

static void note_use(Allocator *allocator, IrValue value, uint32_t now, uint32_t run, bool writes)
{
    if (value.bank != BANK_VIRTUAL || !value.rows)
        return;
    Lifetime *lifetime = &allocator->lifetimes[value.id + 1];
    if (!lifetime->first) {
        lifetime->first = now;
        lifetime->run = writes ? run : 0;
    } else if (lifetime->run != run) {
        lifetime->run = 0;
    }
    lifetime->last = now;
}

static void find_lifetimes(Allocator *allocator, uint32_t *label_steps)
{
    uint32_t run = 1;
    for (uint32_t now = 1; now <= allocator->function->steps.count; now++) {
        const IrStep *step = &allocator->function->steps.items[now - 1];
        Flow flow = operation_info[step->code].flow;
        for (int i = OPERAND_COUNT; i-- > 0;)
            note_use(allocator, step->operands[i], now, run, i == RESULT);
        /* An INDEX may be fused with its load, which must not then overwrite the index. */
        if (step->code == OP_LOAD && now > 1 &&
            (step[-1].code == OP_INDEX_S || step[-1].code == OP_INDEX_U)) {
            note_use(allocator, step[-1].operands[SOURCE_A], now, run, false);
            note_use(allocator, step[-1].operands[SOURCE_B], now, run, false);
        }
        run += ends_run(step);
        if (step->code == OP_LABEL)
            label_steps[step->immediate] = now;
        bool repeats =
            (flow == FLOW_BRANCHES || flow == FLOW_JUMPS) && label_steps[step->immediate];
        allocator->at_step[now].loop_start = repeats ? label_steps[step->immediate] : now;
    }
}

/* On entry, only a loop's backward branch has the loop's start in `loop_start`. On return, every
 * step has the bounds of the outermost loop around it. */
static void find_outermost_loops(StepLifetimes *at_step, uint32_t count)
{
    for (uint32_t end = count; end;) {
        uint32_t start = end;
        for (uint32_t now = end; now >= start; now--)
            start = MIN(start, at_step[now].loop_start);
        for (uint32_t now = start; now <= end; now++) {
            at_step[now].loop_start = start;
            at_step[now].loop_end = end;
        }
        end = start - 1;
    }
}

static void list_by_step(Allocator *allocator)
{
    for (uint32_t id = 1; id <= allocator->function->virtual_rows.count; id++) {
        Lifetime *lifetime = &allocator->lifetimes[id];
        if (!lifetime->first)
            continue;
        StepLifetimes *first = &allocator->at_step[lifetime->first];
        StepLifetimes *last = &allocator->at_step[lifetime->last];
        if (!lifetime->run) {
            first = &allocator->at_step[first->loop_start];
            last = &allocator->at_step[last->loop_end];
        }
        lifetime->next_starting = first->starting;
        first->starting = id;
        lifetime->next_ending = last->ending;
        last->ending = id;
    }
}

static RowPool *pool_of(Allocator *allocator, uint32_t id)
{
    return allocator->lifetimes[id].run ? &allocator->scratch : &allocator->frame;
}

static void acquire_rows(Allocator *allocator, uint32_t id)
{
    RowPool *pool = pool_of(allocator, id);
    uint32_t rows = allocator->function->virtual_rows.items[id - 1];
    if (rows <= MAX_VALUE_ROWS && pool->free[rows]) {
        const Lifetime *dead = &allocator->lifetimes[pool->free[rows]];
        pool->free[rows] = dead->next_free;
        allocator->lifetimes[id].row = dead->row;
    } else {
        allocator->lifetimes[id].row = pool->end;
        pool->end = MIN(pool->end + rows, MAX_STACK_ROWS);
    }
}

static void release_rows(Allocator *allocator, uint32_t id)
{
    RowPool *pool = pool_of(allocator, id);
    uint32_t rows = allocator->function->virtual_rows.items[id - 1];
    if (rows <= MAX_VALUE_ROWS) {
        allocator->lifetimes[id].next_free = pool->free[rows];
        pool->free[rows] = id;
    }
}

/* Returns an index, which starts from 0. */
static uint32_t last_step_to_need(const Allocator *allocator, IrValue value)
{
    if (value.bank != BANK_VIRTUAL || !value.rows)
        return UINT32_MAX;
    return allocator->at_step[allocator->lifetimes[value.id + 1].last].loop_end - 1;
}

/* A result never shares rows with a source that dies at the same step. Loads rely on that. */
static void assign_rows(Allocator *allocator)
{
    const Lifetime *lifetimes = allocator->lifetimes;
    for (uint32_t now = 1; now <= allocator->function->steps.count; now++) {
        for (uint32_t id = allocator->at_step[now].starting; id; id = lifetimes[id].next_starting)
            acquire_rows(allocator, id);
        IrStep *step = &allocator->function->steps.items[now - 1];
        step->needed_until = last_step_to_need(allocator, step->operands[RESULT]);
        for (int i = 0; i < OPERAND_COUNT; i++) {
            IrValue *value = &step->operands[i];
            if (value->bank != BANK_VIRTUAL)
                continue;
            const Lifetime *lifetime = &lifetimes[value->id + 1];
            *value = bank_rows(lifetime->run ? BANK_SCRATCH : BANK_FRAME,
                               lifetime->row + value->row, value->rows);
        }
        for (uint32_t id = allocator->at_step[now].ending; id; id = lifetimes[id].next_ending)
            release_rows(allocator, id);
    }
}

void allocate_registers(Translator *t)
{
    IrFunction *function = &t->function;
    MachineKernel *kernel = t->kernel;
    Allocator allocator = {
        .function = function,
        .lifetimes = scratch_alloc(t, function->virtual_rows.count + 1, sizeof(Lifetime)),
        .at_step = scratch_alloc(t, function->steps.count + 1, sizeof(StepLifetimes)),
        .frame.end = function->frame_rows,
    };
    uint32_t *label_steps = scratch_alloc(t, function->label_count, sizeof *label_steps);
    find_lifetimes(&allocator, label_steps);
    find_outermost_loops(allocator.at_step, (uint32_t)function->steps.count);
    list_by_step(&allocator);
    assign_rows(&allocator);
    if (MAX(allocator.frame.end, allocator.scratch.end) >= MAX_STACK_ROWS)
        fail(t, "a function needs too many registers for the CPU device");

    uint32_t registers = allocator.frame.end - function->frame_rows + allocator.scratch.end;
    kernel->info.registers = MAX(kernel->info.registers, MAX(registers, 1));
    kernel->scratch_rows = MAX(kernel->scratch_rows, allocator.scratch.end);
    function->frame_rows = allocator.frame.end;
    kernel->frame_rows = MAX(kernel->frame_rows, function->frame_rows);
}
