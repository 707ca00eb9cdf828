/* Translates texture reads, and surface loads and stores. */
#include "interpreter/translate/translator.h"

/* Reads `[handle, {coordinates}]`. Three coordinates come in a vector of four. */
static IrStep image_step(Translator *t, Opcode code, size_t index, PtxType coordinate, int mode)
{
    int rank = require_choice(t, "1d 2d 3d") + 1;
    const PtxOperand *brackets = operand(t, index);
    IrStep step = { .code = code, .immediate = IMAGE_ACCESS(rank, mode) };
    unsupported_if(t, brackets->kind != PTX_OPERAND_ADDRESS || brackets->count != 2 ||
                          brackets->items[0].kind != PTX_OPERAND_REGISTER ||
                          item_count(&brackets->items[1]) != 1U << (rank - 1));
    step.operands[SOURCE_A] = pack(t, &brackets->items[1], coordinate);
    step.operands[SOURCE_B] = read_operand(t, &brackets->items[0], PTX_U64);
    return step;
}

static MemoryAccess data_access(Translator *t, size_t index)
{
    enum { WIDEST = 16 };
    unsigned count = 1U << (take_choice(t, "v2 v4") + 1);
    unsigned size = count * ptx_type_size(t->types[0]);
    const PtxOperand *data = operand(t, index);
    unsupported_if(t, !size || size > WIDEST || data->kind == PTX_OPERAND_PAIR ||
                          item_count(data) != count);
    return (MemoryAccess){ .type = (uint8_t)t->types[0], .size = (uint8_t)size };
}

static void translate_read(Translator *t, TextureRead read, size_t operand_count)
{
    IrStep step = image_step(t, OP_TEXTURE, 1, t->types[1], (int)read);
    step.access = data_access(t, 0);
    unsupported_if(t, bits_of(t->types[0]) != 32 || is_half(t->types[0]) ||
                          step.access.size != 16 || bits_of(t->types[1]) != 32 ||
                          t->instruction->operand_count != operand_count);
    unpack(t, operand(t, 0), emit(t, step), t->types[0]);
}

/* Textures have no mipmaps, so the operands that would choose a level are ignored. */
static void translate_tex(Translator *t, UNUSED int variant)
{
    int level_operands = take_choice(t, "base level grad");
    translate_read(t, t->types[1] == PTX_F32 ? TEXTURE_SAMPLE : TEXTURE_FETCH,
                   2 + (size_t)MAX(level_operands, 0));
}

static void translate_tld4(Translator *t, UNUSED int variant)
{
    translate_read(t, TEXTURE_GATHER + require_choice(t, "r g b a"), 2);
}

static IrStep surface_step(Translator *t, Opcode code, size_t place_index, size_t data_index)
{
    require_choice(t, "b");
    take_choice(t, "ca cg cs cv wb wt");
    IrStep step = image_step(t, code, place_index, PTX_S32, require_choice(t, "trap clamp zero"));
    step.access = data_access(t, data_index);
    return step;
}

static void translate_suld(Translator *t, UNUSED int variant)
{
    unpack(t, operand(t, 0), emit(t, surface_step(t, OP_SURFACE_LOAD, 1, 0)), t->types[0]);
}

static void translate_sust(Translator *t, UNUSED int variant)
{
    IrStep step = surface_step(t, OP_SURFACE_STORE, 0, 1);
    step.operands[SOURCE_C] = pack(t, operand(t, 1), t->types[0]);
    emit(t, step);
}

const InstructionRule texture_rules[] = {
    { "tex", translate_tex, 0 },
    { "tld4", translate_tld4, 0 },
    { "suld", translate_suld, 0 },
    { "sust", translate_sust, 0 },
    { NULL, NULL, 0 },
};
