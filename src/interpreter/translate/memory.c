/* Translates moves, loads, stores, atomics, and conversions between state spaces. */
#include "interpreter/address.h"
#include "interpreter/translate/translator.h"

enum { MAX_ACCESS_SIZE = 4 * MAX_VALUE_ROWS };

/* The base and the offset of `[base+offset]` or `array[index]`. */
typedef struct {
    PtxOperand base;
    uint64_t offset;
} AddressOperand;

/* mov also packs a list into a wider register, and unpacks one. */
static void translate_mov(Translator *t, UNUSED int variant)
{
    static const PtxType by_size[] = { [1] = PTX_B8, [2] = PTX_B16, [4] = PTX_B32, [8] = PTX_B64 };
    PtxType type = t->types[0];
    const PtxOperand *to = operand(t, 0), *from = operand(t, 1);
    size_t count = MAX(item_count(to), item_count(from));
    if (take_choice(t, "v2 v4") >= 0 && count <= 4 && rows_of(type) <= 2) {
        unpack(t, to, pack(t, from, type), type);
    } else if (count <= 1) {
        if (!translate_depot_copy(t))
            result(t, read_operand(t, from, type), type);
    } else if ((count != 2 && count != 4) || ptx_type_size(type) < count) {
        fail_unsupported(t);
    } else if (item_count(to) > 1) {
        unpack(t, to, read_operand(t, from, type), by_size[ptx_type_size(type) / count]);
    } else {
        result(t, pack(t, from, by_size[ptx_type_size(type) / count]), type);
    }
}

static IrValue generic_shared_address(Translator *t, IrValue address)
{
    return EMIT(t, OP_JOIN, address, high(literal(t, SHARED_WINDOW, 2)));
}

static void translate_cvta(Translator *t, UNUSED int variant)
{
    bool from_generic = take(t, "to");
    PtxSpace space = take_space(t);
    PtxType type = t->types[0];
    unsupported_if(t, space == PTX_GENERIC ||
                          (type != PTX_U64 && !(from_generic && space == PTX_SHARED)));
    if (space == PTX_SHARED && from_generic)
        result(t, source(t, 1, PTX_U32), PTX_U32);
    else if (space == PTX_SHARED)
        result(t, generic_shared_address(t, source(t, 1, PTX_U32)), type);
    else if (translate_depot_copy(t))
        return;
    else if (space == PTX_LOCAL && !from_generic) /* the address may have been cut to 32 bits */
        result(t, EMIT(t, OP_OR64, source(t, 1, type), literal(t, LOCAL_WINDOW, 2)), type);
    else
        result(t, source(t, 1, type), type);
}

static IrValue tag_of(Translator *t, IrValue address)
{
    return extract(t, high(address), TAG_SHIFT - 32, 8, false);
}

/* As on a GPU, constants and parameters lie within the global window. */
static void translate_isspacep(Translator *t, UNUSED int variant)
{
    PtxSpace space = take_space(t);
    IrValue address = source(t, 1, PTX_U64);
    IrValue tag = tag_of(t, address);
    if (space == PTX_SHARED || space == PTX_LOCAL)
        result(t, EMIT(t, OP_EQUAL, tag, word(t, space == PTX_SHARED ? TAG_SHARED : TAG_LOCAL)),
               PTX_PRED);
    else if (space == PTX_GLOBAL)
        result(t, EMIT(t, OP_LESS_U, tag, word(t, TAG_FUNCTION)), PTX_PRED);
    else
        result(t, EMIT_WITH(t, OP_IS_READ_ONLY, space == PTX_PARAM, address), PTX_PRED);
}

static AddressOperand read_address(Translator *t, size_t index)
{
    const PtxOperand *given = operand(t, index);
    if (given->kind == PTX_OPERAND_ADDRESS && given->count == 1)
        given = given->items;
    else if (!given->symbol.variable)
        fail(t, "an address is missing");
    AddressOperand address = { *given, given->constant.bits };
    address.base.constant.bits = 0;
    return address;
}

static IrValue base_value(Translator *t, const AddressOperand *address, PtxSpace space)
{
    const PtxOperand *base = &address->base;
    if (space == PTX_SHARED)
        return read_operand(t, base, PTX_U32);
    if (base->symbol.variable && base->symbol.variable->space == PTX_SHARED)
        return generic_shared_address(t, read_operand(t, base, PTX_U32));
    if (space == PTX_LOCAL && base->kind == PTX_OPERAND_REGISTER && rows_of(base->type) == 1)
        return widen(t, read_operand(t, base, PTX_U32), false);
    return read_operand(t, base, PTX_U64);
}

IrValue address_operand(Translator *t, size_t index, PtxSpace space)
{
    AddressOperand address = read_address(t, index);
    IrValue base = base_value(t, &address, space);
    return address.offset ? integer_add(t, base, literal(t, address.offset, base.rows)) : base;
}

void fault_if(Translator *t, IrValue word, Misuse misuse)
{
    EMIT_WITH(t, OP_FAULT_IF, misuse, word);
}

void fault_if_misaligned(Translator *t, IrValue address, unsigned alignment, Misuse misuse)
{
    fault_if(t, EMIT(t, OP_AND, address, word(t, alignment - 1)), misuse);
}

IrValue shared_address_operand(Translator *t, size_t index, PtxSpace space, unsigned lanes)
{
    unsupported_if(t, space != PTX_SHARED && space != PTX_GENERIC);
    IrValue address = address_operand(t, index, space);
    if (space == PTX_GENERIC) {
        IrValue is_checked =
            EMIT(t, OP_LESS_U, bank_rows(BANK_THREAD, THREAD_LANE, 1), word(t, lanes));
        IrValue is_elsewhere = EMIT(t, OP_XOR, tag_of(t, address), word(t, TAG_SHARED));
        fault_if(t, EMIT(t, OP_AND, is_elsewhere, is_checked), MISUSE_NOT_SHARED);
    }
    return low(address);
}

/* If the access is to a parameter or local variable at a constant, valid offset, returns the rows
 * that hold its bytes, so that it can become a move. Otherwise returns an absent value. */
static IrValue known_rows(Translator *t, const AddressOperand *address, MemoryAccess access,
                          bool writes)
{
    PtxOperand base = address->base;
    if (base.kind == PTX_OPERAND_REGISTER) {
        base.symbol.variable = t->function.registers[base.index].depot;
        base.is_local_symbol = true;
    }
    const PtxVariable *variable = base.symbol.variable;
    /* Parameters are not memory on a GPU, so there an access may be wider than their alignment. */
    uint64_t align = MAX(access.space == PTX_PARAM ? MIN(access.size, 4) : access.size, 1);
    if (!variable || address->offset % align || address->offset >= variable->size ||
        round_up(variable->size, 4) - address->offset < access.size)
        return (IrValue){ 0 };
    const Storage *storage = storage_of(t, &base);
    if (storage)
        return part(storage->first_row, (uint32_t)(address->offset / 4), access_rows(access));
    uint64_t offset = variable->offset + address->offset;
    if (writes || variable->space != PTX_PARAM || !t->function.source->is_entry || offset % align)
        return (IrValue){ 0 };
    return argument_words(t, (uint32_t)(offset / 4 * 4), access_rows(access));
}

/* Returns the bit at which a narrow value starts within the rows from known_rows. */
static unsigned first_bit(const Translator *t, const AddressOperand *address)
{
    const PtxVariable *variable = address->base.symbol.variable;
    uint64_t start = variable && t->function.source->is_entry ? variable->offset : 0;
    return (unsigned)((start + address->offset) % 4 * 8);
}

static void skip_cache_hints(Translator *t)
{
    while (take_choice(t, "nc ca cg cs lu wb wt L1::evict_normal L1::evict_unchanged "
                          "L1::evict_first L1::evict_last L1::no_allocate L2::evict_normal "
                          "L2::evict_first L2::evict_last L2::cache_hint L2::64B L2::128B "
                          "L2::256B mmio weak gpu sys") >= 0)
        continue;
}

static MemoryAccess read_access(Translator *t, size_t data_index)
{
    enum { WEAK = -1, RELEASE, ACQUIRE_RELEASE, ACQUIRE, RELAXED };
    MemoryAccess access = { .space = (uint8_t)take_space(t), .type = (uint8_t)t->types[0] };
    int order = take_choice(t, "release acq_rel acquire relaxed volatile cv");
    access.flags = order == WEAK              ? 0
                   : order <= ACQUIRE_RELEASE ? ACCESS_STRONG | ACCESS_RELEASE
                                              : ACCESS_STRONG;
    if (order == RELAXED || order == RELEASE)
        access.flags |= ACCESS_RELAXED;
    if (take(t, "cta"))
        access.flags |= ACCESS_IN_BLOCK;
    else if (access.flags & ACCESS_RELEASE)
        t->kernel->has_device_fence = true;
    skip_cache_hints(t);
    unsigned count = 1U << (take_choice(t, "v2 v4 v8") + 1);
    unsigned size = count * ptx_type_size(t->types[0]);
    unsupported_if(t, !size || size > MAX_ACCESS_SIZE || t->types[0] == PTX_PRED);
    if (item_count(operand(t, data_index)) != count)
        fail(t, "the vector has the wrong length");
    access.size = (uint8_t)size;
    return access;
}

void emit_store(Translator *t, IrValue address, int64_t offset, MemoryAccess access, IrValue data)
{
    emit(t, (IrStep){ .code = OP_STORE,
                      .operands = { [SOURCE_A] = address, data },
                      .immediate = offset,
                      .access = access });
}

IrStep load_step(IrValue address, int64_t offset, MemoryAccess access)
{
    return (IrStep){
        .code = OP_LOAD, .operands[SOURCE_A] = address, .immediate = offset, .access = access
    };
}

void load_into(Translator *t, IrValue value, unsigned first_bit, IrStep load)
{
    IrValue place = part(value, first_bit / 32, access_rows(load.access));
    load.operands[RESULT] = first_bit % 32 ? new_register(t, 1) : place;
    IrValue loaded = emit(t, load);
    if (first_bit % 32)
        move(t, place,
             EMIT_WITH(t, OP_INSERT, FIELD(first_bit % 32, 8U * load.access.size), place, loaded));
}

/* Unoptimised code makes it a call, of a function such as atomicCAS or __iAtomicCAS. */
static bool compares_and_swaps(const PtxInstruction *instruction)
{
    Bytes opcode = instruction->opcode;
    if (bytes_start_with(opcode, "atom."))
        return memmem(opcode.data, opcode.size, ".cas.", strlen(".cas.")) != NULL;
    const PtxFunction *callee = bytes_start_with(opcode, "call") && instruction->operand_count > 1
                                    ? instruction->operands[1].symbol.function
                                    : NULL;
    return callee && (strstr(callee->name, "tomicCAS") || strstr(callee->name, "compare_exchange"));
}

/* A compare-and-swap loop starts from a plain load, whose value may safely be out of date. This
 * guesses whether the instruction is such a load. */
static bool precedes_compare_and_swap(const Translator *t)
{
    enum { LOOK_AHEAD = 100 };
    const PtxInstruction *all = t->function.body.instructions.items;
    size_t at = (size_t)(t->instruction - all);
    for (size_t i = at; i < MIN(at + LOOK_AHEAD, t->function.body.instructions.count); i++)
        if (compares_and_swaps(&all[i]))
            return true;
    return false;
}

static void translate_ld(Translator *t, UNUSED int variant)
{
    MemoryAccess access = read_access(t, 0);
    if (t->mode == CODE_CHECKED && access.space != PTX_PARAM && precedes_compare_and_swap(t))
        access.flags |= ACCESS_GUESS;
    AddressOperand address = read_address(t, 1);
    IrValue loaded = known_rows(t, &address, access, false);
    if (!loaded.rows)
        loaded = emit(
            t, load_step(base_value(t, &address, access.space), (int64_t)address.offset, access));
    else if (first_bit(t, &address))
        loaded = extract(t, loaded, first_bit(t, &address), 8U * access.size, false);
    unpack(t, operand(t, 0), loaded, access.type);
}

/* Guesses whether this store is part of a struct copy, which NVRTC turns into several stores, or a
 * loop, with a single source location. */
static bool copies_a_struct(const Translator *t)
{
    enum { NEIGHBOURS = 4 };
    const PtxInstruction *all = t->function.body.instructions.items;
    size_t at = (size_t)(t->instruction - all);
    size_t end = MIN(at + NEIGHBOURS + 1, t->function.body.instructions.count);
    for (size_t i = at - MIN(at, NEIGHBOURS); i < end; i++) {
        bool stores =
            bytes_start_with(all[i].opcode, "st.") && !bytes_start_with(all[i].opcode, "st.param");
        bool loops = i > at && all[i].guard && bytes_are(all[i].opcode, "bra");
        if (i != at && all[i].location == all[at].location && (stores || loops))
            return true;
    }
    return false;
}

static void translate_st(Translator *t, UNUSED int variant)
{
    MemoryAccess access = read_access(t, 1);
    AddressOperand address = read_address(t, 0);
    if (item_count(operand(t, 1)) > 1 || copies_a_struct(t))
        access.flags |= ACCESS_COPY_PART;
    IrValue value = pack(t, operand(t, 1), access.type);
    IrValue place = known_rows(t, &address, access, true);
    if (!place.rows)
        emit_store(t, base_value(t, &address, access.space), (int64_t)address.offset, access,
                   value);
    else if (access.size < 4)
        move(
            t, place,
            EMIT_WITH(t, OP_INSERT, FIELD(first_bit(t, &address), 8U * access.size), place, value));
    else
        move(t, place, value);
}

/* atom d, [a], b{, c}; red [a], b */
static void translate_atomic(Translator *t, int has_result)
{
    size_t first = has_result ? 1 : 0;
    MemoryAccess access = read_access(t, first + 1);
    access.combiner = (uint8_t)require_choice(t, "add min max and or xor inc dec exch cas");
    access.flags |= ACCESS_STRONG;
    take(t, "noftz");
    PtxType type = access.type;
    unsupported_if(t, access.size != ptx_type_size(type) || access.size > 8 || type == PTX_TF32 ||
                          (!is_integer(type) && access.combiner != COMBINE_ADD));
    AddressOperand address = read_address(t, first);
    IrValue base = base_value(t, &address, access.space), b = source(t, first + 1, type);
    IrValue c = access.combiner == COMBINE_COMPARE_AND_SWAP ? source(t, first + 2, type) : b;
    IrValue old = emit(t, (IrStep){ .code = OP_ATOMIC,
                                    .operands = { [SOURCE_A] = base, b, c },
                                    .immediate = (int64_t)address.offset,
                                    .access = access });
    if (has_result)
        result(t, old, type);
}

const InstructionRule memory_rules[] = {
    { "mov", translate_mov, 0 },
    { "ld", translate_ld, 0 },
    { "ldu", translate_ld, 0 },
    { "st", translate_st, 0 },
    { "cvta", translate_cvta, 0 },
    { "isspacep", translate_isspacep, 0 },
    { "atom", translate_atomic, true },
    { "red", translate_atomic, false },
    { NULL, NULL, 0 },
};
