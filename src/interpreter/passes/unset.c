/* Finds the PTX registers that some path reads before any write, which is how a variable with no
 * initial value looks in unoptimised code. An OP_UNSET at the function's start marks each one, and
 * the checker reports it only if a thread does use the value. */
#include "interpreter/passes/passes.h"

/* A node of a linked list of basic blocks. */
typedef struct BlockLink {
    uint32_t block;
    struct BlockLink *next;
} BlockLink;

typedef struct {
    BlockLink *writers;
    BlockLink *readers; /* the blocks that read it before they write it */
} RegisterFlow;

/* The marks hold the number, plus 1, of the register that is being searched for. */
typedef struct {
    BlockLink *predecessors;
    uint32_t written_mark, visited_mark;
} BlockFlow;

typedef struct {
    RegisterFlow *registers;
    BlockFlow *blocks; /* by label; the first is the function's entry */
    uint32_t *stack;
} FlowSearch;

static bool starts_with_block(const BlockLink *list, uint32_t block)
{
    return list && list->block == block;
}

static void link_block(Translator *t, BlockLink **list, uint32_t block)
{
    if (starts_with_block(*list, block))
        return;
    BlockLink *link = scratch_alloc(t, 1, sizeof *link);
    *link = (BlockLink){ block, *list };
    *list = link;
}

/* After lay_out_steps, every block starts with a label. */
static void find_flow(Translator *t, FlowSearch *search)
{
    uint32_t block = 0;
    bool falls_through = false;
    for (size_t i = 0; i < t->function.steps.count; i++) {
        const IrStep *step = &t->function.steps.items[i];
        Flow flow = operation_info[step->code].flow;
        if (step->code == OP_LABEL ? falls_through : flow == FLOW_BRANCHES || flow == FLOW_JUMPS)
            link_block(t, &search->blocks[step->immediate].predecessors, block);
        if (step->code == OP_LABEL)
            block = (uint32_t)step->immediate;
        falls_through = flow <= FLOW_BRANCHES;
        for (int j = OPERAND_COUNT; j-- > 0;) {
            if (step->operands[j].bank != BANK_VIRTUAL || !step->operands[j].rows)
                continue;
            RegisterFlow *used = &search->registers[step->operands[j].id];
            if (!starts_with_block(used->writers, block))
                link_block(t, j == RESULT ? &used->writers : &used->readers, block);
        }
    }
}

/* Walks back from the register's reads, as far as its writes. */
static bool is_live_at_entry(FlowSearch *search, uint32_t id)
{
    uint32_t mark = id + 1, depth = 0;
    for (const BlockLink *link = search->registers[id].writers; link; link = link->next)
        search->blocks[link->block].written_mark = mark;
    for (const BlockLink *link = search->registers[id].readers; link; link = link->next) {
        search->blocks[link->block].visited_mark = mark;
        search->stack[depth++] = link->block;
    }
    while (depth) {
        uint32_t block = search->stack[--depth];
        if (!block)
            return true;
        for (const BlockLink *link = search->blocks[block].predecessors; link; link = link->next) {
            BlockFlow *earlier = &search->blocks[link->block];
            if (earlier->written_mark != mark && earlier->visited_mark != mark)
                search->stack[depth++] = link->block;
            earlier->visited_mark = mark;
        }
    }
    return false;
}

void mark_unset_registers(Translator *t)
{
    IrFunction *function = &t->function;
    FlowSearch search = { scratch_alloc(t, function->virtual_rows.count, sizeof(RegisterFlow)),
                          scratch_alloc(t, function->label_count, sizeof(BlockFlow)),
                          scratch_alloc(t, function->label_count, sizeof(uint32_t)) };
    find_flow(t, &search);
    size_t count = function->steps.count;
    for (uint32_t i = 0; i < function->body.register_count; i++) {
        IrValue value = function->registers[i].value;
        if (value.bank == BANK_VIRTUAL && is_live_at_entry(&search, value.id))
            PUSH_OR_FAIL(t, function->steps,
                         (IrStep){ .code = OP_UNSET, .immediate = i, .operands = { value } });
    }
    size_t added = function->steps.count - count;
    IrStep *steps = function->steps.items, *marks = scratch_alloc(t, added, sizeof *marks);
    memcpy(marks, steps + count, added * sizeof *steps);
    memmove(steps + added, steps, count * sizeof *steps);
    memcpy(steps, marks, added * sizeof *steps);
}
