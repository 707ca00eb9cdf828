#include "interpreter/examine/assembler.h"

enum {
    MAX_PREDICATED = 8, /* machine instructions on one side of a branch */
    MAX_MERGED = 16,    /* bytes */
    MERGE_DISTANCE = 256,
};

/* One function. Each array has an item for each instruction, except `alignments`. */
typedef struct {
    const MachineKernel *kernel;
    const PtxBody *body;
    const PtxInstruction *all;
    size_t count;
    uint32_t first_site;
    AssembledSite *sites;
    uint32_t *jumps_to;  /* how many branches lead to the instruction */
    uint8_t *alignments; /* for each register, a power of two that divides all its values */
} Function;

/* Whether the opcode starts with one of the words, each of which is followed by a space. */
static bool is_one_of(const PtxInstruction *instruction, const char *words)
{
    for (size_t size; (size = strcspn(words, " ")) != 0; words += size + 1)
        if (instruction->opcode.size >= size && !memcmp(instruction->opcode.data, words, size))
            return true;
    return false;
}

static bool ends_straight_code(const PtxInstruction *instruction)
{
    return is_one_of(instruction, "bra brx bar call ret exit trap membar fence shfl vote ");
}

/* Returns f->count unless the instruction is a branch. */
static size_t branch_target(const Function *f, const PtxInstruction *instruction)
{
    if (!is_one_of(instruction, "bra "))
        return f->count;
    return MIN(f->body->targets.items[instruction->operands->index], f->count);
}

/* Alignment */

static unsigned alignment_of_number(uint64_t number)
{
    number |= MAX_MERGED;
    return (unsigned)(number & -number);
}

/* The assembler packs shared variables in the order of their declarations. */
static unsigned alignment_of_variable(const Function *f, const PtxVariable *variable)
{
    uint64_t offset = 0;
    for (size_t i = 1; !variable->is_extern && i < f->kernel->shared.count; i++) {
        const PtxVariable *other = f->kernel->shared.items[i].variable;
        if (other && other->index < variable->index)
            offset += other->size;
    }
    return alignment_of_number(round_up(offset, MAX(variable->align, 1)));
}

static unsigned alignment_of_base(const Function *f, const PtxOperand *operand)
{
    if (operand->kind == PTX_OPERAND_REGISTER)
        return f->alignments[operand->index];
    return operand->symbol.variable ? alignment_of_variable(f, operand->symbol.variable) : 1;
}

static unsigned alignment_of_source(const Function *f, const PtxInstruction *instruction, size_t i)
{
    if (i >= instruction->operand_count)
        return 1;
    const PtxOperand *operand = &instruction->operands[i];
    unsigned of_constant = alignment_of_number(operand->constant.bits);
    return operand->kind == PTX_OPERAND_CONSTANT ? of_constant
                                                 : MIN(alignment_of_base(f, operand), of_constant);
}

static unsigned alignment_of_result(const Function *f, const PtxInstruction *instruction)
{
    unsigned a = alignment_of_source(f, instruction, 1), b = alignment_of_source(f, instruction, 2);
    if (is_one_of(instruction, "mov. cvt.u32.u cvt.u64. cvt.s64. "))
        return a;
    if (is_one_of(instruction, "add.s sub.s or. xor. selp. "))
        return MIN(a, b);
    if (is_one_of(instruction, "and. "))
        return MAX(a, b);
    if (is_one_of(instruction, "mul.lo mul.wide "))
        return a * b;
    if (is_one_of(instruction, "mad.lo mad.wide "))
        return MIN(a * b, alignment_of_source(f, instruction, 3));
    if (is_one_of(instruction, "shl. "))
        return a << MIN(instruction->operands[2].constant.bits, MAX_MERGED);
    return 1;
}

static bool lower_alignment(Function *f, const PtxOperand *result, unsigned alignment)
{
    if (result->kind != PTX_OPERAND_REGISTER || f->alignments[result->index] <= alignment)
        return false;
    f->alignments[result->index] = (uint8_t)alignment;
    return true;
}

static void find_alignments(Function *f)
{
    memset(f->alignments, MAX_MERGED, f->body->register_count);
    for (bool changed = true; changed;) {
        changed = false;
        for (const PtxInstruction *each = f->all; each < f->all + f->count; each++) {
            if (!each->operand_count)
                continue;
            const PtxOperand *results = each->operands;
            changed |= lower_alignment(f, results, alignment_of_result(f, each));
            for (size_t i = 0; results->kind != PTX_OPERAND_ADDRESS && i < results->count; i++)
                changed |= lower_alignment(f, &results->items[i], 1);
        }
    }
}

/* Merging */

typedef struct {
    const PtxOperand *base; /* NULL unless the access can be merged */
    uint64_t offset;
    unsigned size;
} SharedAccess;

static SharedAccess mergeable_access(const Function *f, size_t at)
{
    const PtxInstruction *instruction = &f->all[at];
    if (instruction->guard || f->sites[at].shared == SHARED_ABSORBED ||
        !is_one_of(instruction, "ld.shared. st.shared. "))
        return (SharedAccess){ 0 };
    Bytes type = bytes_between(instruction->opcode.data + strlen("ld.shared."),
                               bytes_end(instruction->opcode));
    unsigned size = ptx_type_size(ptx_type_named(type));
    const PtxOperand *address = &instruction->operands[f->sites[at].shared == SHARED_LOAD];
    if ((size != 4 && size != 8) || address->kind != PTX_OPERAND_ADDRESS)
        return (SharedAccess){ 0 };
    return (SharedAccess){ address->items, address->items->constant.bits, size };
}

static bool is_same_base(const PtxOperand *a, const PtxOperand *b)
{
    return a->kind == b->kind && a->index == b->index && a->symbol.variable == b->symbol.variable;
}

/* Whether the instruction at `later` keeps all from there on apart from the access at `at`. */
static bool separates(const Function *f, size_t at, size_t later, const PtxOperand *base)
{
    const PtxInstruction *instruction = &f->all[later];
    bool is_opposite = is_one_of(instruction, f->sites[at].shared == SHARED_LOAD
                                                  ? "st.shared st.volatile atom red "
                                                  : "ld.shared ld.volatile atom red ");
    return f->jumps_to[later] || ends_straight_code(instruction) || is_opposite ||
           (instruction->operand_count && is_same_base(instruction->operands, base));
}

/* A load of 16 bytes may fetch one word that is not wanted. */
static bool try_merge(Function *f, size_t at, SharedAccess first, unsigned size)
{
    size_t parts[MAX_MERGED / 4] = { 0 }, found = first.size;
    if (size <= first.size || alignment_of_base(f, first.base) < size)
        return false;
    for (size_t i = at + 1;
         i < MIN(at + MERGE_DISTANCE, f->count) && !separates(f, at, i, first.base); i++) {
        SharedAccess other = mergeable_access(f, i);
        if (!other.base || !is_same_base(other.base, first.base) || other.size != first.size ||
            other.offset / size != first.offset / size || other.offset == first.offset ||
            parts[other.offset % size / 4])
            continue;
        parts[other.offset % size / 4] = i;
        found += other.size;
    }
    if (found < size - (size == MAX_MERGED && f->sites[at].shared == SHARED_LOAD ? 4 : 0))
        return false;
    f->sites[at].merged_size = (uint8_t)size;
    f->sites[at].merged_offset = (uint8_t)(first.offset % size);
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        if (parts[i])
            f->sites[parts[i]].shared = SHARED_ABSORBED;
    return true;
}

/* Predication */

/* Moves usually vanish, and a shift becomes a part of the addition that uses it. */
static bool needs_machine_instruction(const Function *f, size_t at)
{
    return f->sites[at].shared != SHARED_ABSORBED &&
           !is_one_of(&f->all[at], "mov. shl. cvta. mul.wide ld.param ");
}

static bool follows_global_load(const Function *f, size_t at)
{
    for (; at && !f->jumps_to[at] && !ends_straight_code(&f->all[at - 1]); at--)
        if (is_one_of(&f->all[at - 1], "ld.global "))
            return true;
    return false;
}

static bool is_jump(const Function *f, size_t at)
{
    return at < f->count && !f->all[at].guard && is_one_of(&f->all[at], "bra ");
}

/* Returns the side of the branch that begins at `start`, if that is predicated. A load from global
 * memory keeps its branch, unless it can overlap with an earlier one. */
static SiteRange predicated_side(const Function *f, size_t branch, size_t start)
{
    const SiteRange none = { 0 };
    if (start == branch + 1 && is_jump(f, start))
        start = branch_target(f, &f->all[start]);
    if (start <= branch || start >= f->count)
        return none;
    bool is_fallen_into = !is_jump(f, start - 1);
    if (f->jumps_to[start] + is_fallen_into != 1)
        return none;
    size_t end = start, length = 0;
    for (; end < f->count && !is_jump(f, end) && (end == start || !f->jumps_to[end]); end++) {
        length += needs_machine_instruction(f, end);
        if (length > MAX_PREDICATED || ends_straight_code(&f->all[end]) ||
            is_one_of(&f->all[end], "div. rem. sqrt.rn rcp.rn atom red ") ||
            (is_one_of(&f->all[end], "ld.global ") && !follows_global_load(f, branch)))
            return none;
    }
    size_t next = is_jump(f, end) ? branch_target(f, &f->all[end]) : end;
    if (next <= branch || next >= f->count || is_one_of(&f->all[next], "ret exit "))
        return none;
    return (SiteRange){ f->first_site + (uint32_t)start, f->first_site + (uint32_t)end };
}

static void predict_function(Function *f)
{
    for (size_t i = 0; i < f->count; i++) {
        f->jumps_to[branch_target(f, &f->all[i])]++;
        if (is_one_of(&f->all[i], "ld.shared ld.volatile.shared "))
            f->sites[i].shared = SHARED_LOAD;
        else if (is_one_of(&f->all[i], "st.shared st.volatile.shared "))
            f->sites[i].shared = SHARED_STORE;
    }
    find_alignments(f);
    for (size_t i = 0; i < f->count; i++) {
        SharedAccess access = mergeable_access(f, i);
        if (access.base && !try_merge(f, i, access, MAX_MERGED))
            try_merge(f, i, access, MAX_MERGED / 2);
    }
    for (size_t i = 0; i < f->count; i++) {
        size_t target = branch_target(f, &f->all[i]);
        if (!f->all[i].guard || target <= i || target == f->count)
            continue;
        f->sites[i].when_taken = predicated_side(f, i, target);
        f->sites[i].when_not_taken = predicated_side(f, i, i + 1);
    }
}

/* After site 0, the kernel has a site for each instruction of each body, in order. */
AssembledSite *assembler_predict(const MachineKernel *kernel)
{
    AssembledSite *sites = calloc(kernel->sites.count, sizeof *sites);
    uint32_t first_site = 1;
    for (size_t i = 0; sites && i < kernel->bodies.count; i++) {
        const PtxBody *body = &kernel->bodies.items[i];
        Function f = { .kernel = kernel,
                       .body = body,
                       .all = body->instructions.items,
                       .count = body->instructions.count,
                       .first_site = first_site,
                       .sites = sites + first_site,
                       .jumps_to = calloc(body->instructions.count + 1, sizeof(uint32_t)),
                       .alignments = malloc(body->register_count + 1) };
        if (f.jumps_to && f.alignments) {
            predict_function(&f);
        } else {
            free(sites);
            sites = NULL;
        }
        free(f.jumps_to);
        free(f.alignments);
        first_site += (uint32_t)f.count;
    }
    return sites;
}
