/* Translates calls and returns. Arguments and results pass through the warp's transfer rows, so a
 * caller need not know the layout of its callee's frame. */
#include "interpreter/address.h"
#include "interpreter/translate/translator.h"

/* Returns the operation that implements a function of CUDA's runtime, or else OP_COUNT. */
static Opcode builtin_opcode(const PtxFunction *function)
{
    static const struct {
        const char *name;
        Opcode code;
    } builtins[] = {
        { "vprintf", OP_PRINT },
        { "__assertfail", OP_ASSERT },
        { "malloc", OP_MALLOC },
        { "__cuda_syscall_aligned_malloc", OP_MALLOC }, /* every block suits any alignment */
        { "free", OP_FREE },
    };
    for (size_t i = 0; i < COUNT_OF(builtins); i++)
        if (strcmp(function->name, builtins[i].name) == 0)
            return builtins[i].code;
    return OP_COUNT;
}

static bool is_callable(const PtxFunction *function)
{
    return !function->is_entry && (function->body.size || builtin_opcode(function) != OP_COUNT);
}

void reach(Translator *t, const PtxFunction *function)
{
    if (!t->is_reached[function->index])
        PUSH_OR_FAIL(t, t->reached, function);
    t->is_reached[function->index] = true;
}

static IrValue transfer_rows(Translator *t, uint32_t first, unsigned rows)
{
    t->kernel->warp_rows = MAX(t->kernel->warp_rows, WARP_TRANSFER + first + rows);
    if (t->kernel->warp_rows > MAX_STACK_ROWS)
        fail(t, "a call has too many arguments");
    return bank_rows(BANK_WARP, WARP_TRANSFER + first, rows);
}

typedef enum { SEND, RECEIVE } Direction;

/* Copies rows to or from the transfer rows at `*next`, and advances `*next` past them. */
static void transfer(Translator *t, Direction direction, uint32_t *next, IrValue first,
                     uint32_t rows)
{
    for (uint32_t row = 0; row < rows; row += 2) {
        unsigned count = MIN(rows - row, 2);
        IrValue own = part(first, row, count), passed = transfer_rows(t, *next + row, count);
        move(t, direction == SEND ? passed : own, direction == SEND ? own : passed);
    }
    *next += rows;
}

void translate_builtin(Translator *t)
{
    Opcode code = builtin_opcode(t->function.source);
    const OperationInfo *info = &operation_info[code];
    IrValue answer = EMIT(t, code, transfer_rows(t, 0, info->rows[SOURCE_A]));
    uint32_t next = 0;
    t->first_temporary = UINT32_MAX;
    transfer(t, SEND, &next, answer, answer.rows);
    emit_bare(t, OP_RETURN, 0);
}

/* Transfers the current function's parameters or results. Those declared `.reg` are the registers
 * from `next_register` on. */
static void transfer_own(Translator *t, Direction direction, const PtxVariable *variables,
                         const Storage *storage, size_t count, uint32_t next_register)
{
    uint32_t next = 0;
    for (size_t i = 0; i < count; i++) {
        const PtxVariable *variable = &variables[i];
        if (variable->space != PTX_REG)
            transfer(t, direction, &next, storage[i].first_row, variable_rows(variable));
        for (unsigned j = 0; variable->space == PTX_REG && j < variable->width; j++) {
            IrValue value = register_value(t, next_register++, variable->type);
            transfer(t, direction, &next, value, value.rows);
        }
    }
}

static bool uses_alloca(const PtxBody *body)
{
    for (size_t i = 0; i < body->instructions.count; i++)
        if (find_choice("alloca.u32 alloca.u64 stacksave.u32 stacksave.u64",
                        body->instructions.items[i].opcode) >= 0)
            return true;
    return false;
}

void translate_prologue(Translator *t)
{
    IrFunction *function = &t->function;
    const PtxFunction *header = function->source;
    t->first_temporary = UINT32_MAX;
    function->stack_top = word(t, 0);
    if (uses_alloca(&function->body)) {
        function->stack_top = new_register(t, 1);
        move(t, function->stack_top, word(t, 0));
    }
    function->carry = new_register(t, 1);
    if (header->is_entry)
        return;
    uint32_t result_registers = 0;
    for (size_t i = 0; i < header->result_count; i++)
        result_registers += header->results[i].space == PTX_REG ? header->results[i].width : 0;
    transfer_own(t, RECEIVE, header->parameters, function->parameters, header->parameter_count,
                 result_registers);
}

void translate_return(Translator *t)
{
    const PtxFunction *header = t->function.source;
    t->first_temporary = UINT32_MAX;
    if (!header->is_entry)
        transfer_own(t, SEND, header->results, t->function.results, header->result_count, 0);
    emit_bare(t, header->is_entry ? OP_EXIT : OP_RETURN, 0);
}

static void translate_ret(Translator *t, UNUSED int variant)
{
    take(t, "uni");
    translate_return(t);
}

/* A register is passed as its own type, and a constant as the type that the callee declares. */
static void transfer_scalars(Translator *t, Direction direction, uint32_t *next,
                             const PtxOperand *passed, PtxType declared)
{
    for (size_t i = 0; i < item_count(passed); i++) {
        const PtxOperand *scalar = item(passed, i);
        PtxType type = scalar->kind == PTX_OPERAND_REGISTER ? scalar->type : declared;
        if (direction == SEND) {
            transfer(t, SEND, next, read_operand(t, scalar, type), rows_of(type));
        } else {
            write_operand(t, scalar, transfer_rows(t, *next, rows_of(type)), type);
            *next += rows_of(type);
        }
    }
}

static void transfer_list(Translator *t, Direction direction, const PtxOperand *list,
                          const PtxVariable *declared, size_t declared_count)
{
    size_t count = list->kind == PTX_OPERAND_LIST ? list->count : 0;
    if (count != declared_count && !(count + 1 == declared_count && is_variadic(&declared[count])))
        fail(t, "the call has the wrong number of %s", direction == SEND ? "arguments" : "results");
    uint32_t next = 0;
    for (size_t i = 0; i < count; i++) {
        const PtxOperand *passed = &list->items[i];
        const PtxVariable *variable = passed->symbol.variable;
        const Storage *storage = storage_of(t, passed);
        if (!storage)
            transfer_scalars(t, direction, &next, passed, declared[i].type);
        else if (direction == SEND && is_variadic(&declared[i]))
            transfer(t, SEND, &next, address_of_copy(t, variable, storage->first_row), 2);
        else
            transfer(t, direction, &next, storage->first_row, variable_rows(variable));
    }
}

static void reach_indirect_callees(Translator *t)
{
    for (size_t i = 0; i < t->module->functions.count && !t->calls_indirectly; i++) {
        const PtxFunction *function = t->module->functions.items[i];
        if (function->is_address_taken && is_callable(function))
            reach(t, function);
    }
    t->calls_indirectly = true;
}

/* An indirect call's last operand is a prototype or a table of functions. Returns a function with
 * the callee's parameters, or NULL if the operand is neither. */
static const PtxFunction *prototype_of(Translator *t)
{
    PtxSymbol last = operand(t, t->instruction->operand_count - 1)->symbol;
    return last.variable && last.variable->relocation_count
               ? last.variable->relocations->target.function
               : last.function;
}

/* call [(results),] callee [, (arguments)] [, prototype] */
static void translate_call(Translator *t, UNUSED int variant)
{
    take(t, "uni");
    size_t callee_index = operand(t, 0)->kind == PTX_OPERAND_LIST;
    const PtxFunction *callee = operand(t, callee_index)->symbol.function;
    if (!callee)
        reach_indirect_callees(t);
    else if (is_callable(callee) && !operand(t, callee_index)->is_local_symbol)
        reach(t, callee);
    else
        fail(t, "the function %s is not defined", callee->name);
    callee = callee ? callee : prototype_of(t);
    if (!callee)
        fail(t, "the indirect call has no prototype");
    t->first_temporary = UINT32_MAX;
    transfer_list(t, SEND, operand(t, callee_index + 1), callee->parameters,
                  callee->parameter_count);
    EMIT(t, OP_CALL, source(t, callee_index, PTX_U64), t->function.stack_top);
    transfer_list(t, RECEIVE, operand(t, 0), callee->results, callee->result_count);
}

/* alloca d, size{, alignment}. The memory gets the alignment of the kernel's frames. */
static void translate_alloca(Translator *t, UNUSED int variant)
{
    unsupported_if(t, t->function.stack_top.is_literal);
    align_frames(t, operand(t, 2)->constant.bits);
    IrValue size = widen(t, source(t, 1, t->types[0]), false);
    IrValue answer = EMIT(t, OP_ALLOCA, size, t->function.stack_top);
    move(t, t->function.stack_top, part(answer, 2, 1));
    result(t, part(answer, 0, 2), t->types[0]);
}

static void translate_stack_mark(Translator *t, int restores)
{
    unsupported_if(t, t->function.stack_top.is_literal);
    if (restores)
        move(t, t->function.stack_top, source(t, 0, PTX_U32));
    else
        result(t, t->function.stack_top, PTX_U32);
}

const InstructionRule call_rules[] = {
    { "call", translate_call, 0 },
    { "ret", translate_ret, 0 },
    { "alloca", translate_alloca, 0 },
    { "stacksave", translate_stack_mark, false },
    { "stackrestore", translate_stack_mark, true },
    { NULL, NULL, 0 },
};
