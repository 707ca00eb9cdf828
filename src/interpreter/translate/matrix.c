/* Translates the tensor cores' instructions. Only the matrix product has an operation of its own.
 * Fragments move by ordinary loads, stores and shuffles, so they get the ordinary checks. */
#include "interpreter/fragment.h"
#include "interpreter/translate/translator.h"

#include <stdio.h>

enum { LINE_ALIGNMENT = 16, WMMA_HALF_ROWS = 8 };

/* Sets of Elements. */
enum {
    NIBBLES = 1 << ELEMENT_S4 | 1 << ELEMENT_U4,
    BITS = 1 << ELEMENT_B1,
    BYTES = 1 << ELEMENT_S8 | 1 << ELEMENT_U8,
    INTEGERS = NIBBLES | BITS | BYTES,
    HALVES = 1 << ELEMENT_F16,
    SHORT_FLOATS = HALVES | 1 << ELEMENT_BF16,
    TENSOR_FLOATS = 1 << ELEMENT_TF32,
    DOUBLES = 1 << ELEMENT_F64,
};

/* A shape that sm_80 supports, and the Elements that A and B may have in wmma and in mma. */
typedef struct {
    unsigned m, n, k;
    unsigned wmma_factors, mma_factors;
} MatrixShape;

static const MatrixShape shapes[] = {
    { 16, 16, 16, SHORT_FLOATS | BYTES, 0 },
    { 32, 8, 16, SHORT_FLOATS | BYTES, 0 },
    { 8, 32, 16, SHORT_FLOATS | BYTES, 0 },
    { 16, 16, 8, TENSOR_FLOATS, 0 },
    { 8, 8, 4, DOUBLES, DOUBLES | HALVES },
    { 8, 8, 16, 0, BYTES },
    { 8, 8, 32, NIBBLES, NIBBLES },
    { 8, 8, 128, BITS, BITS },
    { 16, 8, 4, 0, TENSOR_FLOATS },
    { 16, 8, 8, 0, SHORT_FLOATS | TENSOR_FLOATS },
    { 16, 8, 16, 0, SHORT_FLOATS | BYTES },
    { 16, 8, 32, 0, BYTES | NIBBLES },
    { 16, 8, 64, 0, NIBBLES },
    { 16, 8, 128, 0, BITS },
    { 16, 8, 256, 0, BITS },
};

static const MatrixShape *take_shape(Translator *t)
{
    for (const MatrixShape *shape = shapes; shape < shapes + COUNT_OF(shapes); shape++) {
        char name[32];
        snprintf(name, sizeof name, "m%un%uk%u", shape->m, shape->n, shape->k);
        if (take(t, name))
            return shape;
    }
    fail_unsupported(t);
}

static WarpProduct product_of(const MatrixShape *shape)
{
    return (WarpProduct){ .m = (uint8_t)shape->m,
                          .n = (uint8_t)shape->n,
                          .log2_k = (uint8_t)__builtin_ctz(shape->k) };
}

static unsigned accumulators_for(unsigned factors)
{
    return (factors & INTEGERS ? 1U << ELEMENT_S32 : 0) | (factors & (HALVES | DOUBLES)) |
           (factors & (SHORT_FLOATS | TENSOR_FLOATS) ? 1U << ELEMENT_F32 : 0);
}

static void require_element(Translator *t, Element element, unsigned allowed)
{
    unsupported_if(t, !(allowed >> element & 1));
}

static Element element_of(Translator *t, PtxType type)
{
    for (Element element = ELEMENT_S8; element < ELEMENT_COUNT; element++)
        if (element_type(element) == type)
            return element;
    fail_unsupported(t);
}

/* PtxType has nothing narrower than a byte, so such types arrive as modifiers. */
static Element take_element(Translator *t, PtxType otherwise)
{
    int narrow = take_choice(t, "s4 u4 b1");
    return narrow >= 0 ? (Element)narrow : element_of(t, otherwise);
}

/* Emits a check that all 32 lanes take part. Some may still be in a loop, so the warp synchronises
 * first. Call this last, after taking all other modifiers. */
static void require_whole_warp(Translator *t)
{
    require_choice(t, "sync");
    take(t, "aligned");
    unsupported_if(t, t->modifier_count);
    IrValue everyone = word(t, UINT32_MAX), zero = word(t, 0);
    EMIT_WITH(t, OP_COLLECTIVE, COLLECTIVE_SYNC, zero, word(t, 1), everyone);
    fault_if(t, EMIT(t, OP_XOR, emit(t, (IrStep){ .code = OP_ACTIVE_MASK }), everyone),
             MISUSE_PARTIAL_WARP);
}

static PtxType register_type(const Fragment *fragment)
{
    return element_bits(fragment->element) >= 32 && fragment->element != ELEMENT_TF32
               ? element_type(fragment->element)
               : PTX_B32;
}

static unsigned fragment_rows(const Fragment *fragment)
{
    return fragment->count * element_bits(fragment->element) / 32;
}

/* In wmma, an f16 fragment of A or B always has eight registers; a shorter one is repeated. */
static const PtxOperand *fragment_operand(Translator *t, size_t index, const Fragment *fragment)
{
    bool repeats = bytes_are(t->mnemonic, "wmma") && !fragment->is_accumulator &&
                   fragment->element == ELEMENT_F16;
    size_t count =
        repeats ? WMMA_HALF_ROWS : fragment_rows(fragment) / rows_of(register_type(fragment));
    if (item_count(operand(t, index)) != count)
        fail(t, "a fragment has the wrong length");
    return operand(t, index);
}

static IrValue read_fragment(Translator *t, size_t index, const Fragment *fragment)
{
    return pack(t, fragment_operand(t, index, fragment), register_type(fragment));
}

static void write_fragment(Translator *t, const Fragment *fragment, IrValue value)
{
    const PtxOperand *list = fragment_operand(t, 0, fragment);
    PtxOperand copy = *list;
    copy.count = fragment_rows(fragment) / rows_of(register_type(fragment));
    for (size_t first = 0; first < item_count(list); first += copy.count) {
        copy.items = item(list, first);
        unpack(t, &copy, value, register_type(fragment));
    }
}

/* The opcode lists the types of D, A, B and C, except that wmma omits A and B when they are f16. */
static void take_elements(Translator *t, WarpProduct *product, unsigned factors)
{
    bool names_factors = t->types[2];
    Element a = take_element(t, names_factors ? t->types[1] : PTX_F16);
    Element b = take_element(t, names_factors ? t->types[2] : PTX_F16);
    Element c = element_of(t, t->types[names_factors ? 3 : 1]), d = element_of(t, t->types[0]);
    require_element(t, a, factors);
    require_element(t, b, element_bits(a) == element_bits(b) ? factors : 0);
    require_element(t, c, accumulators_for(1U << a));
    require_element(t, d, accumulators_for(1U << b));
    product->elements[MATRIX_A] = (uint8_t)a;
    product->elements[MATRIX_B] = (uint8_t)b;
    product->elements[MATRIX_C] = (uint8_t)c;
    product->elements[MATRIX_D] = (uint8_t)d;
}

static WarpProduct take_product(Translator *t, bool is_wmma)
{
    const MatrixShape *shape = take_shape(t);
    WarpProduct product = product_of(shape);
    take_elements(t, &product, is_wmma ? shape->wmma_factors : shape->mma_factors);
    Element factor = product.elements[MATRIX_A];
    unsigned layouts = require_choice(t, "row col") ? PRODUCT_A_BY_COLUMNS : 0;
    layouts |= require_choice(t, "col row") ? PRODUCT_B_BY_ROWS : 0;
    if (factor == ELEMENT_F16 && shape->k == 4) {
        product.m = product.n = MAX_LINES;
        product.flags = (uint8_t)(PRODUCT_BY_QUADS | layouts);
    } else if (layouts && !is_wmma) {
        fail_unsupported(t);
    } else if (factor == ELEMENT_B1) {
        product.flags = require_choice(t, "and xor") ? PRODUCT_XORS : 0;
        require_choice(t, "popc");
    } else if (INTEGERS >> factor & 1 && take(t, "satfinite")) {
        product.flags = PRODUCT_SATURATES;
    }
    return product;
}

/* mma d, a, b, c */
static void translate_mma(Translator *t, int is_wmma)
{
    WarpProduct product = take_product(t, is_wmma);
    int rounding = product.elements[MATRIX_A] == ELEMENT_F64 ? take_choice(t, "rn rz rm rp") : -1;
    require_whole_warp(t);
    IrStep step = { .code = OP_MMA, .immediate = product.immediate };
    for (Matrix matrix = MATRIX_A; matrix < MATRIX_D; matrix++) {
        Fragment fragment = fragment_of(product, matrix);
        step.operands[SOURCE_A + matrix] = read_fragment(t, 1 + matrix, &fragment);
    }
    Fragment d = fragment_of(product, MATRIX_D);
    step.operands[RESULT] = new_register(t, fragment_rows(&d));
    emit_rounded(t, (Rounding)MAX(rounding, ROUND_NEAREST), step);
    write_fragment(t, &d, step.operands[RESULT]);
}

static IrValue lane_bits(Translator *t, unsigned first_bit, unsigned width)
{
    return extract(t, bank_rows(BANK_THREAD, THREAD_LANE, 1), first_bit, width, false);
}

static IrValue lane_line(Translator *t)
{
    return lane_bits(t, 2, 3);
}

static IrValue lane_in_line(Translator *t)
{
    return lane_bits(t, 0, 2);
}

static IrValue advance(Translator *t, IrValue address, IrValue count, IrValue step)
{
    return address.rows == 1 ? EMIT(t, OP_MAD, count, step, address)
                             : integer_add(t, address, EMIT(t, OP_MUL_WIDE_U, count, step));
}

/* A matrix in memory, as one lane sees it. */
typedef struct {
    Fragment fragment;
    bool has_whole_lines; /* each line of the fragment is contiguous in memory */
    unsigned step;        /* elements that one access moves */
    MemoryAccess access;
    IrValue first;  /* the address of the lane's first element */
    IrValue stride; /* in bytes */
} StoredMatrix;

static StoredMatrix take_stored_matrix(Translator *t, Matrix matrix)
{
    const MatrixShape *shape = take_shape(t);
    WarpProduct product = product_of(shape);
    Element element = take_element(t, t->types[0]);
    unsigned factors = shape->wmma_factors;
    require_element(t, element, matrix < MATRIX_C ? factors : accumulators_for(factors));
    product.elements[matrix] = (uint8_t)element;
    StoredMatrix stored = { .fragment = fragment_of(product, matrix) };
    stored.has_whole_lines = require_choice(t, "col row") == stored.fragment.lines_are_rows;
    stored.step = stored.has_whole_lines ? stored.fragment.run : 1;
    stored.access = (MemoryAccess){ .space = (uint8_t)take_space(t),
                                    .type = (uint8_t)element_type(element),
                                    .size = (uint8_t)(stored.step * element_bits(element) / 8) };
    unsupported_if(t, !stored.access.size);
    return stored;
}

static void locate_lane(Translator *t, StoredMatrix *stored, size_t address_index)
{
    const Fragment *fragment = &stored->fragment;
    unsigned bits = element_bits(fragment->element);
    unsigned extent = stored->has_whole_lines ? fragment->length : fragment->lines;
    IrValue stride = t->instruction->operand_count > 2 ? source(t, 2, PTX_U32) : word(t, extent);
    stored->stride = bits < 8 ? EMIT(t, OP_SHR_U, stride, word(t, 3 - __builtin_ctz(bits)))
                              : EMIT(t, OP_MUL, stride, word(t, bits / 8));
    IrValue address = address_operand(t, address_index, stored->access.space);
    fault_if_misaligned(t, EMIT(t, OP_OR, low(address), stored->stride),
                        MIN(LINE_ALIGNMENT, extent * bits / 8), MISUSE_MATRIX_ALIGNMENT);
    IrValue line = lane_line(t), position = lane_in_line(t);
    if (!stored->has_whole_lines)
        position = EMIT(t, OP_MUL, position, word(t, fragment->run));
    IrValue size = word(t, stored->access.size);
    address = advance(t, address, line, stored->has_whole_lines ? stored->stride : size);
    stored->first = advance(t, address, position, stored->has_whole_lines ? size : stored->stride);
}

/* Returns the load or store that starts at this element of the fragment. */
static IrStep element_step(Translator *t, const StoredMatrix *stored, Opcode code, unsigned index)
{
    Cell cell = fragment_element_cell(&stored->fragment, index);
    unsigned across = stored->has_whole_lines ? cell.line : cell.position;
    unsigned along = stored->has_whole_lines ? cell.position : cell.line;
    IrValue address =
        across ? advance(t, stored->first, word(t, across), stored->stride) : stored->first;
    return (IrStep){ .code = code,
                     .operands[SOURCE_A] = address,
                     .immediate = along * element_bits(stored->fragment.element) / 8,
                     .access = stored->access };
}

static void load_fragment(Translator *t, const StoredMatrix *stored)
{
    const Fragment *fragment = &stored->fragment;
    IrValue value = new_register(t, fragment_rows(fragment));
    for (unsigned index = 0; index < fragment->count; index += stored->step)
        load_into(t, value, index * element_bits(fragment->element),
                  element_step(t, stored, OP_LOAD, index));
    write_fragment(t, fragment, value);
}

static void store_fragment(Translator *t, const StoredMatrix *stored)
{
    const Fragment *fragment = &stored->fragment;
    IrValue value = read_fragment(t, 1, fragment);
    for (unsigned index = 0; index < fragment->count; index += stored->step) {
        unsigned first_bit = index * element_bits(fragment->element);
        IrValue data = part(value, first_bit / 32, access_rows(stored->access));
        IrStep store = element_step(t, stored, OP_STORE, index);
        store.operands[SOURCE_B] =
            extract(t, data, first_bit % 32, 8U * stored->access.size, false);
        emit(t, store);
    }
}

/* wmma.load.x r, [p]{, stride}; wmma.store.d [p], r{, stride}; wmma.mma d, a, b, c */
static void translate_wmma(Translator *t, UNUSED int variant)
{
    if (take(t, "mma")) {
        translate_mma(t, true);
        return;
    }
    Matrix matrix = (Matrix)require_choice(t, "a b c d");
    bool stores = matrix == MATRIX_D;
    require_choice(t, stores ? "store" : "load");
    StoredMatrix stored = take_stored_matrix(t, matrix);
    require_whole_warp(t);
    locate_lane(t, &stored, stores ? 0 : 1);
    if (stores)
        store_fragment(t, &stored);
    else
        load_fragment(t, &stored);
}

static IrValue read_from_lane(Translator *t, IrValue value, IrValue lane)
{
    EMIT_WITH(t, OP_COLLECTIVE, COLLECTIVE_SHUFFLE, value, lane, word(t, UINT32_MAX));
    return EMIT(t, OP_MOVE, bank_rows(BANK_WARP, WARP_ANSWER, 1));
}

/* Transposes an 8 by 8 tile of 16-bit values. Each lane takes its two values from the same position
 * in two neighbouring lines. */
static IrValue transpose_tile(Translator *t, IrValue tile)
{
    enum { LOW_HALVES = 0x5410, TO_HIGH_HALVES = 0x2222 };
    IrValue lane =
        EMIT(t, OP_MAD, lane_in_line(t), word(t, 2 * LANES_PER_LINE), lane_bits(t, 3, 2));
    IrValue first = read_from_lane(t, tile, lane);
    IrValue second = read_from_lane(t, tile, EMIT(t, OP_ADD, lane, word(t, LANES_PER_LINE)));
    IrValue halves =
        EMIT(t, OP_MAD, lane_bits(t, 2, 1), word(t, TO_HIGH_HALVES), word(t, LOW_HALVES));
    return EMIT(t, OP_PERMUTE, first, second, halves);
}

static void require_tile_of_halves(Translator *t)
{
    require_choice(t, "m8n8");
    unsupported_if(t, t->types[0] != PTX_B16);
    require_whole_warp(t);
}

/* ldmatrix {r, ...}, [p]. Lanes 8i to 8i + 7 have the addresses of tile i's lines. */
static void translate_ldmatrix(Translator *t, UNUSED int variant)
{
    unsigned count = 1U << require_choice(t, "x1 x2 x4");
    bool transposes = take(t, "trans");
    PtxSpace space = take_space(t);
    require_tile_of_halves(t);
    if (item_count(operand(t, 0)) != count)
        fail(t, "the vector has the wrong length");
    IrValue given = shared_address_operand(t, 1, space, TILE_LINES * count);
    IrValue tiles = new_register(t, count);
    for (unsigned i = 0; i < count; i++) {
        IrValue giver = EMIT(t, OP_ADD, lane_line(t), word(t, TILE_LINES * i));
        IrValue line = read_from_lane(t, given, giver), tile = part(tiles, i, 1);
        fault_if_misaligned(t, line, LINE_ALIGNMENT, MISUSE_MATRIX_ALIGNMENT);
        load_into(t, tile, 0,
                  load_step(advance(t, line, lane_in_line(t), word(t, 4)), 0,
                            (MemoryAccess){ .space = PTX_SHARED, .type = PTX_B16, .size = 4 }));
        if (transposes)
            move(t, tile, transpose_tile(t, tile));
    }
    unpack(t, operand(t, 0), tiles, PTX_B32);
}

static void translate_movmatrix(Translator *t, UNUSED int variant)
{
    require_choice(t, "trans");
    require_tile_of_halves(t);
    result(t, transpose_tile(t, source(t, 1, PTX_B32)), PTX_B32);
}

const InstructionRule matrix_rules[] = {
    { "mma", translate_mma, false },
    { "wmma", translate_wmma, 0 },
    { "ldmatrix", translate_ldmatrix, 0 },
    { "movmatrix", translate_movmatrix, 0 },
    { NULL, NULL, 0 },
};
