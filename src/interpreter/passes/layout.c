/* Orders a function's basic blocks so that each loop's blocks are contiguous, and only a branch
 * that repeats a loop leads backward. A warp always runs the lanes that are earliest in the code,
 * so with this order lanes that diverge meet again at the first block that their paths share. */
#include "interpreter/passes/passes.h"

#define NONE UINT32_MAX

typedef struct {
    uint32_t first, end;     /* its steps */
    uint32_t successors[2];  /* the next block, and a branch's target; either may be NONE */
    uint32_t first_edge;     /* of a list of incoming edges, each 2 * block + successor */
    uint32_t next_edges[2];  /* continue the lists that this block's two edges are in */
    uint32_t rank;           /* in reverse postorder; NONE if it is never reached */
    uint32_t loop;           /* the header of the innermost loop, other than one it heads */
    uint32_t outermost;      /* union-find link to the outermost loop found so far */
    uint32_t child, sibling; /* the tree of loops; siblings are in order of rank */
    uint8_t visited;         /* how many successors the search has tried, plus one */
} BasicBlock;

typedef struct {
    const IrFunction *function;
    BasicBlock *blocks;
    uint32_t count;
    uint32_t *by_rank; /* the reached blocks, from first_rank on */
    uint32_t first_rank;
    uint32_t *stack;
} FlowGraph;

static Flow flow_of(const IrStep *step)
{
    return operation_info[step->code].flow;
}

static void find_blocks(FlowGraph *graph, uint32_t *block_of_label)
{
    const IrStep *steps = graph->function->steps.items;
    for (uint32_t i = 0; i < graph->function->steps.count; i++) {
        if (!i || steps[i].code == OP_LABEL || flow_of(&steps[i - 1]) >= FLOW_BRANCHES)
            graph->blocks[graph->count++] = (BasicBlock){ .first = i };
        graph->blocks[graph->count - 1].end = i + 1;
        if (steps[i].code == OP_LABEL)
            block_of_label[steps[i].immediate] = graph->count - 1;
    }
    for (uint32_t i = 0; i < graph->count; i++) {
        BasicBlock *block = &graph->blocks[i];
        const IrStep *last = &steps[block->end - 1];
        Flow flow = flow_of(last);
        bool has_target = flow == FLOW_BRANCHES || flow == FLOW_JUMPS;
        block->successors[0] = flow <= FLOW_BRANCHES ? i + 1 : NONE;
        block->successors[1] = has_target ? block_of_label[last->immediate] : NONE;
        block->first_edge = block->rank = block->loop = block->child = block->sibling = NONE;
        block->outermost = i;
    }
}

/* A depth-first search. Visiting a branch's target first ranks its fall-through block next. */
static void rank_blocks(FlowGraph *graph)
{
    uint32_t depth = 0;
    graph->first_rank = graph->count;
    graph->stack[depth++] = 0;
    graph->blocks[0].visited = 1;
    while (depth) {
        uint32_t index = graph->stack[depth - 1];
        BasicBlock *block = &graph->blocks[index];
        if (block->visited > 2) {
            block->rank = --graph->first_rank;
            graph->by_rank[block->rank] = index;
            depth--;
            continue;
        }
        uint32_t side = 2U - block->visited++;
        if (block->successors[side] == NONE)
            continue;
        BasicBlock *next = &graph->blocks[block->successors[side]];
        block->next_edges[side] = next->first_edge;
        next->first_edge = 2 * index + side;
        if (!next->visited) {
            next->visited = 1;
            graph->stack[depth++] = block->successors[side];
        }
    }
}

static uint32_t outermost_loop(FlowGraph *graph, uint32_t index)
{
    BasicBlock *blocks = graph->blocks;
    for (; blocks[index].outermost != index; index = blocks[index].outermost)
        blocks[index].outermost = blocks[blocks[index].outermost].outermost;
    return index;
}

/* Finds a loop's blocks by walking back from the branches to its header. Inner loops have been
 * found already, and each is crossed in one step. */
static void find_loop(FlowGraph *graph, uint32_t header)
{
    BasicBlock *blocks = graph->blocks;
    uint32_t depth = 0;
    graph->stack[depth++] = header;
    while (depth) {
        uint32_t edge = blocks[graph->stack[--depth]].first_edge;
        for (; edge != NONE; edge = blocks[edge / 2].next_edges[edge % 2]) {
            uint32_t member = outermost_loop(graph, edge / 2);
            if (blocks[member].rank > blocks[header].rank) {
                blocks[member].loop = blocks[member].outermost = header;
                graph->stack[depth++] = member;
            }
        }
    }
}

/* The first block is the root of the tree of loops, whether or not it heads one. */
static void nest_loops(FlowGraph *graph)
{
    for (uint32_t rank = graph->count; rank-- > graph->first_rank;)
        find_loop(graph, graph->by_rank[rank]);
    for (uint32_t rank = graph->count; --rank > graph->first_rank;) {
        BasicBlock *block = &graph->blocks[graph->by_rank[rank]];
        if (block->loop == NONE)
            block->loop = 0;
        block->sibling = graph->blocks[block->loop].child;
        graph->blocks[block->loop].child = graph->by_rank[rank];
    }
}

static uint32_t next_in_layout(const FlowGraph *graph, uint32_t index)
{
    if (graph->blocks[index].child != NONE)
        return graph->blocks[index].child;
    while (index && graph->blocks[index].sibling == NONE)
        index = graph->blocks[index].loop;
    return graph->blocks[index].sibling;
}

/* Copies a block's steps to `out`, and returns their end. Labels become block numbers. The final
 * branch is dropped, inverted or followed by a jump, to suit the block that comes next. */
static IrStep *write_block(const FlowGraph *graph, uint32_t index, uint32_t next, IrStep *out)
{
    const BasicBlock *block = &graph->blocks[index];
    const IrStep *steps = graph->function->steps.items;
    *out++ = (IrStep){ .code = OP_LABEL, .immediate = index };
    for (uint32_t i = block->first; i < block->end; i++)
        if (steps[i].code != OP_LABEL)
            *out++ = steps[i];

    IrStep *last = out - 1;
    uint32_t following = block->successors[0], target = block->successors[1];
    if (target == next && following == NONE && target != NONE)
        return last;
    if (target == next && target != NONE) {
        last->code = last->code == OP_BRANCH_IF ? OP_BRANCH_UNLESS : OP_BRANCH_IF;
        target = following;
        following = next;
    }
    if (target != NONE)
        last->immediate = target;
    if (following != NONE && following != next)
        *out++ = (IrStep){ .code = OP_JUMP, .immediate = following, .site = last->site };
    return out;
}

void lay_out_steps(Translator *t)
{
    IrFunction *function = &t->function;
    size_t step_count = function->steps.count, block_count = 1;
    for (size_t i = 0; i < step_count; i++)
        block_count += function->steps.items[i].code == OP_LABEL ||
                       flow_of(&function->steps.items[i]) >= FLOW_BRANCHES;
    FlowGraph graph = { .function = function,
                        .blocks = scratch_alloc(t, block_count, sizeof(BasicBlock)),
                        .by_rank = scratch_alloc(t, block_count, sizeof(uint32_t)),
                        .stack = scratch_alloc(t, block_count, sizeof(uint32_t)) };
    uint32_t *block_of_label = scratch_alloc(t, function->label_count, sizeof(uint32_t));
    size_t capacity = step_count + 2 * block_count;
    IrStep *steps = malloc(capacity * sizeof *steps);
    if (!steps)
        fail_no_memory(t);
    find_blocks(&graph, block_of_label);
    rank_blocks(&graph);
    nest_loops(&graph);
    IrStep *end = steps;
    for (uint32_t index = 0, next; index != NONE; index = next) {
        next = next_in_layout(&graph, index);
        end = write_block(&graph, index, next, end);
    }
    free(function->steps.items);
    function->steps.items = steps;
    function->steps.count = (size_t)(end - steps);
    function->steps.capacity = capacity;
    function->label_count = graph.count;
}
