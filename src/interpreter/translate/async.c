/* Translates cp.async and mbarrier. A copy is done at once, as a load and a store, which PTX
 * allows. Commits and waits therefore matter only to the checker (check/async.c). */
#include "interpreter/mbarrier.h"
#include "interpreter/translate/translator.h"

static const MemoryAccess mbarrier_access = {
    .space = PTX_SHARED, .type = PTX_B64, .size = 8, .flags = ACCESS_STRONG | ACCESS_IN_BLOCK
};

static IrValue mbarrier_operand(Translator *t, size_t index)
{
    PtxSpace space = take_space(t);
    unsupported_if(t, t->modifier_count || t->types[0] != PTX_B64);
    return shared_address_operand(t, index, space, LANES);
}

static IrValue arrive(Translator *t, IrValue address, IrValue count, unsigned flags)
{
    return emit(
        t, (IrStep){ .code = OP_ARRIVE,
                     .operands = { [SOURCE_A] = address, widen(t, count, false), word(t, flags) },
                     .access = mbarrier_access });
}

/* mbarrier.arrive token, [p]{, count} */
static void translate_arrive(Translator *t, unsigned flags)
{
    flags |= take(t, "noComplete") ? ARRIVAL_MUST_NOT_COMPLETE : 0;
    IrValue address = mbarrier_operand(t, 1);
    IrValue count = t->instruction->operand_count > 2 ? source(t, 2, PTX_U32) : word(t, 1);
    result(t, arrive(t, address, count, flags), PTX_B64);
}

/* mbarrier.init [p], count. This is a plain store, so the checker reports a race if no barrier
 * separates it from an arrival. */
static void translate_init(Translator *t)
{
    IrValue address = mbarrier_operand(t, 0), count = source(t, 1, PTX_U32);
    fault_if(t, EMIT(t, OP_LESS_U, word(t, MBARRIER_MAX_COUNT), count), MISUSE_MBARRIER_COUNT);
    MemoryAccess plain = mbarrier_access;
    plain.flags = 0;
    IrValue state = EMIT(t, OP_JOIN, count, EMIT(t, OP_OR, count, word(t, MBARRIER_MARK)));
    emit_store(t, address, 0, plain, state);
}

/* mbarrier.test_wait done, [p], token; mbarrier.test_wait.parity done, [p], parity */
static void translate_test_wait(Translator *t)
{
    bool has_parity = take(t, "parity");
    IrValue address = mbarrier_operand(t, 1);
    IrValue phase =
        has_parity ? source(t, 2, PTX_U32)
                   : EMIT(t, OP_SHR_U, low(source(t, 2, PTX_B64)), word(t, MBARRIER_COUNT_BITS));
    IrValue state = emit(t, load_step(address, 0, mbarrier_access));
    result(t, EMIT(t, OP_TEST_PHASE, address, state, phase), PTX_PRED);
}

static void translate_mbarrier(Translator *t, UNUSED int variant)
{
    enum { INIT, INVAL, ARRIVE, ARRIVE_DROP, TEST_WAIT, PENDING_COUNT };
    int action = require_choice(t, "init inval arrive arrive_drop test_wait pending_count");
    take_choice(t, "release acquire");
    take(t, "cta");
    if (action == INIT)
        translate_init(t);
    else if (action == INVAL)
        emit_store(t, mbarrier_operand(t, 0), 0, mbarrier_access, literal(t, 0, 2));
    else if (action == TEST_WAIT)
        translate_test_wait(t);
    else if (action == PENDING_COUNT)
        result(t, extract(t, low(source(t, 1, PTX_B64)), 0, MBARRIER_COUNT_BITS, false), PTX_U32);
    else
        translate_arrive(t, action == ARRIVE_DROP ? ARRIVAL_DROPS : 0);
}

static void skip_unless_more(Translator *t, IrValue count, unsigned than, uint32_t label)
{
    EMIT_WITH(t, OP_BRANCH_UNLESS, label, EMIT(t, OP_LESS_U, word(t, than), count));
}

/* Loads `count` bytes and pads them with zeros. No more may be read: the array can end right after
 * those bytes, and if `count` is 0 the address can be invalid. */
static void load_padded(Translator *t, IrValue data, IrStep whole, IrValue count)
{
    IrValue address = whole.operands[SOURCE_A];
    unsigned size = whole.access.size;
    uint32_t by_bytes = new_label(t), done = new_label(t);
    fault_if(t, EMIT(t, OP_LESS_U, word(t, size), count), MISUSE_COPY_SIZE);
    for (unsigned row = 0; row < data.rows; row++)
        move(t, part(data, row, 1), word(t, 0));
    skip_unless_more(t, count, 0, done);
    skip_unless_more(t, count, size - 1, by_bytes);
    load_into(t, data, 0, whole);
    emit_bare(t, OP_JUMP, done);
    emit_bare(t, OP_LABEL, by_bytes);
    fault_if_misaligned(t, low(address), size, MISUSE_COPY_ALIGNMENT);
    for (unsigned byte = 0; byte < size - 1; byte++) {
        MemoryAccess access = { .space = PTX_GLOBAL, .type = PTX_B8, .size = 1 };
        skip_unless_more(t, count, byte, done);
        load_into(t, data, 8 * byte, load_step(address, byte, access));
    }
    emit_bare(t, OP_LABEL, done);
}

static IrValue source_size(Translator *t, unsigned size, bool is_given)
{
    if (!is_given)
        return word(t, size);
    if (operand(t, 3)->type == PTX_PRED)
        return choose_value(t, word(t, 0), word(t, size), source(t, 3, PTX_PRED));
    return source(t, 3, PTX_U32);
}

/* cp.async [to], [from], size{, source size or ignore-source}{, cache policy} */
static void translate_copy(Translator *t)
{
    bool has_cache_policy = take(t, "L2::cache_hint");
    size_t operand_count = t->instruction->operand_count - has_cache_policy;
    require_choice(t, "ca cg");
    take_choice(t, "L2::64B L2::128B L2::256B");
    PtxSpace to = take_space(t), from = take_space(t);
    uint64_t size = operand(t, 2)->constant.bits;
    unsupported_if(t, t->modifier_count || to != PTX_SHARED || from != PTX_GLOBAL ||
                          (size != 4 && size != 8 && size != 16));
    MemoryAccess access = { .space = PTX_GLOBAL, .type = PTX_B32, .size = (uint8_t)size };
    IrStep whole = load_step(address_operand(t, 1, from), 0, access);
    IrValue count = source_size(t, access.size, operand_count > 3);
    IrValue data = new_register(t, access_rows(access));
    if (count.is_literal && literal_bits(t, count) == size)
        load_into(t, data, 0, whole);
    else
        load_padded(t, data, whole, count);
    access.space = PTX_SHARED;
    access.flags = ACCESS_ASYNC;
    emit_store(t, address_operand(t, 0, to), 0, access, data);
}

static void translate_cp(Translator *t, UNUSED int variant)
{
    require_choice(t, "async");
    enum { COPY = -1, MBARRIER, COMMIT_GROUP, WAIT_ALL, WAIT_GROUP };
    int action = take_choice(t, "mbarrier commit_group wait_all wait_group");
    if (action == COPY) {
        translate_copy(t);
    } else if (action == MBARRIER) {
        /* Without .noinc, the instruction also raises the pending count, so the net count is 0. */
        require_choice(t, "arrive");
        IrValue count = word(t, take(t, "noinc"));
        arrive(t, mbarrier_operand(t, 0), count, ARRIVAL_FOLLOWS_COPIES);
    } else if (t->mode == CODE_CHECKED) {
        if (action != WAIT_GROUP)
            emit_bare(t, OP_COPIES_COMMIT, 0);
        if (action != COMMIT_GROUP)
            EMIT(t, OP_COPIES_WAIT, action == WAIT_ALL ? word(t, 0) : source(t, 0, PTX_U32));
    }
}

const InstructionRule async_rules[] = {
    { "cp", translate_cp, 0 },
    { "mbarrier", translate_mbarrier, 0 },
    { NULL, NULL, 0 },
};
