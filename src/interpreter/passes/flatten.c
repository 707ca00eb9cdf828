/* Lays out a kernel for lockstep, with each small function's operations in place of its calls. */
#include "interpreter/address.h"
#include "interpreter/passes/passes.h"

/* A call that would pass one of these limits stays a call, and ends lockstep. */
enum { MAX_CALL_DEPTH = 4, MAX_FLAT_OPS = 1 << 14, MAX_FLAT_FRAME_ROWS = 256 };

/* Returns the function that the operation calls, if that is known and may be put in its place. */
static const FunctionOps *callee_of(const Translator *t, const FunctionOps *functions, const Op *op,
                                    uint32_t frame)
{
    if (op->code != OP_CALL || op->banks[SOURCE_A] != BANK_CONSTANT ||
        op->banks[SOURCE_B] != BANK_CONSTANT || frame + t->kernel->frame_rows > MAX_FLAT_FRAME_ROWS)
        return NULL;
    /* The row of an argument is 0 until a launch fills it, and 0 is no function's address. */
    const LaneRow *address = &t->kernel->constants[op->offsets[SOURCE_A] / sizeof(LaneRow)];
    uint64_t index = read_wide(address, 0) - function_address(0);
    if (index >= t->module->functions.count || !t->kernel->function_starts[index])
        return NULL;
    return t->flat_ops.count + functions[index].count <= MAX_FLAT_OPS ? &functions[index] : NULL;
}

/* Turns the indices in a function's own operations into those of the flat ones. */
static void link_function(Translator *t, const FunctionOps *function, const uint32_t *places,
                          int depth)
{
    for (uint32_t i = 0; i < function->count; i++) {
        FlatOp *flat = &t->flat_ops.items[places[i]];
        Flow flow = operation_info[flat->op->code].flow;
        if (flow == FLOW_BRANCHES || flow == FLOW_JUMPS)
            flat->immediate = places[i + flat->op->immediate] - places[i];
        else if (flat->op->code == OP_RETURN)
            flat->immediate = depth ? (uint32_t)t->flat_ops.count - places[i] : 0;
        uint32_t until = function->needed_until[i];
        flat->needed_until = until < function->count ? places[until] : UINT32_MAX;
    }
}

static void add_function(Translator *t, const FunctionOps *functions, const FunctionOps *function,
                         uint32_t frame, int depth)
{
    const MachineKernel *kernel = t->kernel;
    uint32_t *places = scratch_alloc(t, function->count, sizeof *places);
    for (uint32_t i = 0; i < function->count; i++) {
        const Op *op = &kernel->ops.items[function->first + i];
        uint32_t next_frame =
            (uint32_t)round_up(frame + (uint32_t)op->immediate, kernel->frame_align);
        const FunctionOps *callee =
            depth < MAX_CALL_DEPTH ? callee_of(t, functions, op, next_frame) : NULL;
        FlatOp flat = { .op = op,
                        .frame = frame,
                        .immediate = (uint32_t)op->immediate,
                        .is_target = function->is_target[i] || (i && op[-1].code == OP_CALL) };
        if (op->code == OP_CALL)
            flat.immediate = callee ? next_frame : 0;
        places[i] = (uint32_t)t->flat_ops.count;
        PUSH_OR_FAIL(t, t->flat_ops, flat);
        if (callee)
            add_function(t, functions, callee, next_frame, depth + 1);
    }
    link_function(t, function, places, depth);
}

void flatten_calls(Translator *t, const FunctionOps *functions)
{
    add_function(t, functions, &functions[t->kernel->function->index], 0, 0);
}
