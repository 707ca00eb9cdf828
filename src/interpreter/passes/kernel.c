/* Builds a kernel, by running the passes on its entry function and every function it can call. */
#include "interpreter/check/check.h"
#include "interpreter/machine.h"
#include "interpreter/passes/passes.h"
#include "interpreter/vector/dispatch.h"
#include "os/float_mode.h"

static Op make_op(const Translator *t, const IrStep *step)
{
    Op op = { .code = (uint16_t)step->code,
              .immediate = step->immediate,
              .access = step->access,
              .site = step->site,
              .taintable = step->taintable,
              .kept_lanes = step->operands[RESULT].bank == BANK_SCRATCH ? 0 : UINT32_MAX };
    for (int i = 0; i < OPERAND_COUNT; i++) {
        op.banks[i] = step->operands[i].bank;
        op.rows[i] = step->operands[i].rows;
        op.offsets[i] = step->operands[i].row * (uint32_t)sizeof(LaneRow);
    }
    if (operation_info[step->code].flow == FLOW_BRANCHES)
        op.inverted_lanes = step->code == OP_BRANCH_UNLESS ? UINT32_MAX : 0;
    if (step->code == OP_CALL || step->code == OP_ALLOCA)
        op.immediate = t->function.frame_rows;
    return op;
}

static void watch(Op *op, CodeMode mode)
{
    op->is_watched = mode == CODE_OBSERVED || check_must_watch(op);
    op->access.flags &= ~ACCESS_FOLLOWED; /* or one handler would do several loads */
}

static void give_handlers(Translator *t, size_t first, const bool *is_target)
{
    Op *ops = &t->kernel->ops.items[first], *watched = ops;
    size_t count = t->kernel->ops.count - first;
    MachineKernel *twin = t->kernel->watched_twin;
    if (twin) {
        if (!LIST_RESERVE(twin->ops, first + count))
            fail_no_memory(t);
        watched = memcpy(&twin->ops.items[first], ops, count * sizeof *ops);
        choose_handlers(ops, count, is_target, built_in_handler);
    }
    for (size_t i = 0; i < count && t->mode != CODE_PLAIN; i++)
        watch(&watched[i], t->mode);
    choose_handlers(watched, count, is_target, NULL);
}

static FunctionOps append_ops(Translator *t)
{
    MachineKernel *kernel = t->kernel;
    const IrFunction *function = &t->function;
    size_t first = kernel->ops.count;
    size_t *label_ops = scratch_alloc(t, function->label_count, sizeof *label_ops);
    bool *is_target = scratch_alloc(t, function->steps.count, sizeof *is_target);
    if (!LIST_RESERVE(kernel->ops, first + function->steps.count))
        fail_no_memory(t);
    uint32_t *step_ops = scratch_alloc(t, function->steps.count, sizeof *step_ops);
    uint32_t *needed_until = scratch_alloc(t, function->steps.count, sizeof *needed_until);
    kernel->function_starts[function->source->index] = (uint32_t)first;
    for (size_t i = 0; i < function->steps.count; i++) {
        const IrStep *step = &function->steps.items[i];
        step_ops[i] = (uint32_t)(kernel->ops.count - first);
        needed_until[step_ops[i]] = step->needed_until;
        if (step->code == OP_LABEL)
            label_ops[step->immediate] = kernel->ops.count;
        else
            kernel->ops.items[kernel->ops.count++] = make_op(t, step);
    }
    for (size_t i = first; i < kernel->ops.count; i++) {
        Op *op = &kernel->ops.items[i];
        if (needed_until[i - first] != UINT32_MAX)
            needed_until[i - first] = step_ops[needed_until[i - first]];
        Flow flow = operation_info[op->code].flow;
        if (flow != FLOW_BRANCHES && flow != FLOW_JUMPS)
            continue;
        size_t target = label_ops[op->immediate];
        is_target[target - first] = true;
        op->immediate = (int64_t)target - (int64_t)i;
    }
    if (t->mode == CODE_CHECKED && kernel->ops.count >= MAX_CHECKED_OPS)
        fail(t, "the kernel is too long to check");
    give_handlers(t, first, is_target);
    return (FunctionOps){ (uint32_t)first, (uint32_t)(kernel->ops.count - first), is_target,
                          needed_until };
}

static void add_lockstep_code(Translator *t, const FunctionOps *functions)
{
    flatten_calls(t, functions);
    LockstepCode *code;
    if (!lockstep_code_create(t->kernel, t->flat_ops.items, t->flat_ops.count, &code))
        fail_no_memory(t);
    if (code && choose_lockstep_handlers(code, t->flat_ops.items))
        t->kernel->lockstep = code;
    else
        free(code);
}

static void free_function(IrFunction *function)
{
    free(function->registers);
    function->registers = NULL;
    LIST_FREE(function->steps);
    LIST_FREE(function->virtual_rows);
    LIST_FREE(function->depot_objects);
}

static FunctionOps add_function(Translator *t, const PtxFunction *source)
{
    translate_function(t, source);
    t->instruction = NULL;
    t->site = 0;
    lay_out_steps(t);
    if (t->mode == CODE_PLAIN || t->mode == CODE_BUILT_IN)
        remove_copies(t);
    if (t->mode != CODE_OBSERVED)
        improve_steps(t);
    if (t->mode == CODE_CHECKED)
        mark_unset_registers(t);
    if (t->mode == CODE_CHECKED || t->mode == CODE_BUILT_IN)
        find_taintable_operands(t);
    allocate_registers(t);
    FunctionOps added = append_ops(t);
    t->kernel->info.local_size = MAX(t->kernel->info.local_size, t->function.local_size);
    free_function(&t->function);
    return added;
}

static void expand_constants(Translator *t)
{
    LaneRow *rows = rows_alloc(t->constant_words.count);
    t->kernel->constants = rows;
    if (!rows)
        fail_no_memory(t);
    for (size_t i = 0; i < t->constant_words.count; i++)
        for (int lane = 0; lane < LANES; lane++)
            rows[i].lanes[lane] = t->constant_words.items[i];
}

static void describe_entry(Translator *t)
{
    const PtxFunction *entry = t->kernel->function;
    Dim3 bound = dim3_is_empty(entry->required_block) ? entry->max_block : entry->required_block;
    uint64_t threads = dim3_is_empty(bound) ? UINT64_MAX : dim3_total(bound);
    t->kernel->info.max_threads = (uint32_t)MIN(threads, MACHINE_MAX_BLOCK_THREADS);
    t->kernel->info.required_block = entry->required_block;
    if (entry->parameter_size > MAX_ARGUMENT_SIZE)
        fail(t, "the kernel's parameters take more than %d bytes", MAX_ARGUMENT_SIZE);
}

/* The first site, the first shared variable and the first constants have fixed meanings. */
static void reserve_first_items(Translator *t)
{
    for (int i = 0; i < CONSTANT_LAUNCH_ROWS; i++)
        PUSH_OR_FAIL(t, t->constant_words, 0);
    PUSH_OR_FAIL(t, t->kernel->sites, (Site){ 0 });
    PUSH_OR_FAIL(t, t->kernel->shared, (SharedVariable){ 0 });
}

/* Gives the twin all that the kernel has, except its operations. */
static void finish_twin(MachineKernel *kernel)
{
    MachineKernel twin = *kernel;
    twin.ops.items = kernel->watched_twin->ops.items;
    twin.watched_twin = NULL;
    *kernel->watched_twin = twin;
}

static bool translate_kernel(Translator *t)
{
    if (setjmp(t->on_failure))
        return false;
    reserve_first_items(t);
    t->is_reached = scratch_alloc(t, t->module->functions.count, sizeof(bool));
    t->kernel->function_starts = calloc(t->module->functions.count, sizeof(uint32_t));
    if (!t->kernel->function_starts)
        fail_no_memory(t);
    if (t->mode == CODE_BUILT_IN && !(t->kernel->watched_twin = calloc(1, sizeof *t->kernel)))
        fail_no_memory(t);
    describe_entry(t);
    reach(t, t->kernel->function);
    FunctionOps *functions = scratch_alloc(t, t->module->functions.count, sizeof *functions);
    for (size_t i = 0; i < t->reached.count; i++) {
        const PtxFunction *function = t->reached.items[i];
        functions[function->index] = add_function(t, function);
    }
    lay_out_shared(t);
    expand_constants(t);
    t->kernel->warp_rows = (uint32_t)round_up(t->kernel->warp_rows, t->kernel->frame_align);
    if (t->kernel->warp_rows + t->kernel->frame_rows > MAX_STACK_ROWS)
        fail(t, "the kernel needs too much local memory");
    if (t->mode == CODE_PLAIN || t->mode == CODE_BUILT_IN)
        add_lockstep_code(t, functions);
    if (t->kernel->watched_twin)
        finish_twin(t->kernel);
    return true;
}

MachineKernel *kernel_build(const MachineCode *code, const PtxFunction *entry,
                            uint64_t arguments_address, Error *err)
{
    MachineKernel *kernel = malloc(sizeof *kernel);
    if (!kernel) {
        (void)FAIL_NO_MEMORY(err);
        return NULL;
    }
    *kernel = (MachineKernel){ .code = code,
                               .function = entry,
                               .arguments_address = arguments_address,
                               .warp_rows = WARP_TRANSFER,
                               .frame_align = MIN_FRAME_ALIGN };
    Translator t = { .kernel = kernel, .module = &code->module, .mode = code->mode, .err = err };
    OsFloatMode host_mode = os_float_mode_reset();
    bool ok = translate_kernel(&t);
    os_float_mode_restore(&host_mode);
    free_function(&t.function);
    free_constant_table(&t);
    LIST_FREE(t.constant_words);
    LIST_FREE(t.reached);
    LIST_FREE(t.flat_ops);
    arena_free(&t.arena);
    if (!ok)
        kernel_destroy(kernel);
    return ok ? kernel : NULL;
}

void kernel_destroy(MachineKernel *kernel)
{
    if (!kernel)
        return;
    for (size_t i = 0; i < COUNT_OF(kernel->background_copies); i++)
        kernel_destroy(kernel->background_copies[i]);
    for (size_t i = 0; i < kernel->bodies.count; i++)
        ptx_body_free(&kernel->bodies.items[i]);
    LIST_FREE(kernel->bodies);
    LIST_FREE(kernel->ops);
    if (kernel->watched_twin)
        LIST_FREE(kernel->watched_twin->ops);
    free(kernel->watched_twin);
    free(kernel->lockstep);
    LIST_FREE(kernel->sites);
    LIST_FREE(kernel->locals);
    LIST_FREE(kernel->argument_words);
    LIST_FREE(kernel->shared);
    free(kernel->function_starts);
    free(kernel->constants);
    free(kernel);
}
