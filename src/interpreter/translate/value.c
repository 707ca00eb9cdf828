/* Reports the translator's failures, makes values and constants, and emits steps. */
#include "base/hash.h"
#include "interpreter/source.h"
#include "interpreter/translate/translator.h"

#include <stdarg.h>
#include <stdio.h>

enum { MAX_CONSTANT_ROWS = 1 << 20 };

typedef struct ConstantEntry {
    uint64_t key[2];
    IrValue value;
    UT_hash_handle hh;
} ConstantEntry;

void fail(Translator *t, const char *format, ...)
{
    char reason[1024];
    va_list args;
    va_start(args, format);
    vsnprintf(reason, sizeof reason, format, args);
    va_end(args);
    error_set(t->err, ERROR_COMPILE, "%s", reason);
    if (t->instruction)
        error_append(t->err, " in '%.*s'", PTX_TEXT_ARGUMENTS(t->instruction->opcode));
    source_append_site(t->err, t->kernel, t->site);
    longjmp(t->on_failure, 1);
}

void fail_unsupported(Translator *t)
{
    error_set(t->err, ERROR_UNAVAILABLE, "the CPU device does not support the instruction '%.*s'",
              PTX_TEXT_ARGUMENTS(t->instruction->opcode));
    source_append_site(t->err, t->kernel, t->site);
    longjmp(t->on_failure, 1);
}

void unsupported_if(Translator *t, bool condition)
{
    if (condition)
        fail_unsupported(t);
}

void fail_no_memory(Translator *t)
{
    (void)FAIL_NO_MEMORY(t->err);
    longjmp(t->on_failure, 1);
}

void *scratch_alloc(Translator *t, size_t count, size_t size)
{
    void *memory = arena_alloc(&t->arena, count, size);
    if (!memory)
        fail_no_memory(t);
    return memory;
}

IrValue bank_rows(Bank bank, uint32_t row, unsigned rows)
{
    return (IrValue){ .bank = (uint8_t)bank, .row = row, .rows = (uint8_t)rows };
}

IrValue new_register(Translator *t, uint32_t rows)
{
    uint32_t id = (uint32_t)t->function.virtual_rows.count;
    PUSH_OR_FAIL(t, t->function.virtual_rows, rows);
    return (IrValue){ .bank = BANK_VIRTUAL, .id = id, .rows = (uint8_t)MIN(rows, MAX_VALUE_ROWS) };
}

IrValue part(IrValue value, uint32_t row, unsigned rows)
{
    value.row += row;
    value.rows = (uint8_t)rows;
    return value;
}

IrValue low(IrValue value)
{
    return part(value, 0, value.rows >= 1);
}

IrValue high(IrValue value)
{
    return part(value, 1, value.rows >= 2);
}

unsigned access_rows(MemoryAccess access)
{
    return (access.size + 3U) / 4;
}

IrValue constant_rows(Translator *t, ConstantKind kind, uint64_t key, unsigned rows, bool *is_new)
{
    ConstantEntry wanted = { .key = { key, (uint64_t)kind << 8 | rows } };
    ConstantEntry *entry;
    HASH_FIND(hh, t->constant_table, wanted.key, sizeof wanted.key, entry);
    *is_new = !entry;
    if (entry)
        return entry->value;

    uint32_t row = (uint32_t)t->constant_words.count;
    if (row > MAX_CONSTANT_ROWS)
        fail(t, "the kernel has too many constants");
    for (unsigned i = 0; i < rows; i++)
        PUSH_OR_FAIL(t, t->constant_words, 0);
    entry = scratch_alloc(t, 1, sizeof *entry);
    *entry = wanted;
    entry->value = bank_rows(BANK_CONSTANT, row, rows);
    entry->value.is_literal = kind == CONSTANT_LITERAL;
    HASH_ADD(hh, t->constant_table, key, sizeof entry->key, entry);
    if (!HASH_ADDED(entry))
        fail_no_memory(t);
    return entry->value;
}

void free_constant_table(Translator *t)
{
    HASH_CLEAR(hh, t->constant_table);
}

IrValue literal(Translator *t, uint64_t bits, unsigned rows)
{
    bool is_new;
    IrValue value =
        constant_rows(t, CONSTANT_LITERAL, rows > 1 ? bits : (uint32_t)bits, rows, &is_new);
    if (is_new)
        memcpy(t->constant_words.items + value.row, &bits, MIN(rows, 2) * sizeof(uint32_t));
    return value;
}

IrValue word(Translator *t, uint32_t bits)
{
    return literal(t, bits, 1);
}

IrValue float_literal(Translator *t, double number, unsigned rows)
{
    return literal(t, ptx_constant_as(ptx_float(number), rows == 2 ? PTX_F64 : PTX_F32), rows);
}

uint64_t literal_bits(const Translator *t, IrValue value)
{
    uint64_t bits = 0;
    memcpy(&bits, t->constant_words.items + value.row, MIN(value.rows, 2) * sizeof(uint32_t));
    return bits;
}

IrValue emit(Translator *t, IrStep step)
{
    const OperationInfo *info = &operation_info[step.code];
    if (info->rows[RESULT] && !step.operands[RESULT].rows)
        step.operands[RESULT] =
            new_register(t, step.access.size ? access_rows(step.access) : info->rows[RESULT]);
    for (int i = 0; i < OPERAND_COUNT; i++) {
        if (step.operands[i].rows < info->rows[i])
            fail(t, "an operand has the wrong size");
        if (!step.access.size)
            step.operands[i].rows = info->rows[i];
    }
    if (t->kernel->ops.count + t->function.steps.count >= MAX_OPS / 2)
        fail(t, "the kernel is too long for the CPU device");
    step.site = t->site;
    PUSH_OR_FAIL(t, t->function.steps, step);
    return step.operands[RESULT];
}

void emit_bare(Translator *t, Opcode code, int64_t immediate)
{
    emit(t, (IrStep){ .code = code, .immediate = immediate });
}

uint32_t new_label(Translator *t)
{
    return t->function.label_count++;
}

/* Saves a move, by making the step that computed a temporary write to the destination instead. */
static bool redirect_last_step(Translator *t, IrValue to, IrValue from)
{
    if (from.bank != BANK_VIRTUAL || from.id < t->first_temporary || !t->function.steps.count)
        return false;
    IrStep *last = &t->function.steps.items[t->function.steps.count - 1];
    IrValue written = last->operands[RESULT];
    if (written.bank != BANK_VIRTUAL || written.id != from.id || written.row != from.row ||
        written.rows != from.rows || t->function.virtual_rows.items[from.id] != from.rows)
        return false;
    /* Only arithmetic reads all its sources before it writes, so only it may overwrite one. */
    for (int i = SOURCE_A; i < OPERAND_COUNT && last->code >= OP_BRANCH_IF; i++)
        if (last->operands[i].bank == to.bank && last->operands[i].id == to.id)
            return false;
    last->operands[RESULT] = to;
    return true;
}

void move(Translator *t, IrValue to, IrValue from)
{
    if (from.rows < to.rows)
        fail(t, "an operand has the wrong size");
    from.rows = to.rows;
    if (redirect_last_step(t, to, from))
        return;
    for (unsigned row = 0; row < to.rows; row += 2) {
        unsigned rows = MIN(to.rows - row, 2);
        emit(t, (IrStep){ .code = rows == 2 ? OP_MOVE64 : OP_MOVE,
                          .operands = { part(to, row, rows), part(from, row, rows) } });
    }
}

IrValue choose_value(Translator *t, IrValue if_true, IrValue if_false, IrValue predicate)
{
    return EMIT(t, if_true.rows == 2 ? OP_SELECT64 : OP_SELECT, if_true, if_false, predicate);
}

IrValue invert(Translator *t, IrValue value)
{
    return EMIT(t, value.rows == 2 ? OP_XOR64 : OP_XOR, value, literal(t, UINT64_MAX, 2));
}

IrValue extract(Translator *t, IrValue word, unsigned first_bit, unsigned width, bool is_signed)
{
    if (width >= 32)
        return word;
    return EMIT_WITH(t, is_signed ? OP_EXTRACT_S : OP_EXTRACT_U, FIELD(first_bit, width), word);
}

IrValue widen(Translator *t, IrValue value, bool is_signed)
{
    if (value.rows == 2)
        return value;
    return is_signed ? EMIT(t, OP_SIGN_EXTEND, value) : EMIT(t, OP_JOIN, value, word(t, 0));
}

IrValue integer_add(Translator *t, IrValue a, IrValue b)
{
    return EMIT(t, a.rows == 2 ? OP_ADD64 : OP_ADD, a, b);
}

IrValue integer_subtract(Translator *t, IrValue a, IrValue b)
{
    return EMIT(t, a.rows == 2 ? OP_SUB64 : OP_SUB, a, b);
}
