/* Translates the video instructions, which work on the bytes and halves of a word. They are rare,
 * so all are computed in signed 64-bit arithmetic, where no intermediate value overflows. */
#include "interpreter/translate/translator.h"

enum { ADD, SUBTRACT, DISTANCE, MINIMUM, MAXIMUM, AVERAGE, SHIFT_LEFT, SHIFT_RIGHT, SET };

typedef struct {
    int operation;
    const char *relation; /* of a SET */
    bool wraps, sat;
    bool is_signed[3]; /* d, a and b */
} VideoMode;

typedef struct {
    unsigned first_bit, width;
} BitField;

static VideoMode take_video_mode(Translator *t, int operation)
{
    static const char *const relations[] = { "eq", "ne", "lt", "le", "gt", "ge" };
    VideoMode mode = { .operation = operation, .sat = take(t, "sat") };
    if (operation == SET)
        mode.relation = relations[require_choice(t, "eq ne lt le gt ge")];
    if (operation == SHIFT_LEFT || operation == SHIFT_RIGHT)
        mode.wraps = require_choice(t, "clamp wrap");
    /* The opcode of vset has no type for its result. */
    for (int i = operation == SET; i < 3; i++)
        mode.is_signed[i] = is_signed(t->types[i - (operation == SET)]);
    return mode;
}

/* An average that ends in .5 is rounded away from zero. */
static IrValue average(Translator *t, IrValue a, IrValue b)
{
    IrValue sum = integer_add(t, a, b);
    IrValue is_negative = EMIT(t, OP_SHR_S64, sum, word(t, 63));
    sum = integer_add(t, integer_add(t, sum, is_negative), literal(t, 1, 2));
    return EMIT(t, OP_SHR_S64, sum, word(t, 1));
}

/* The hardware keeps 34 bits of a left shift. */
static IrValue shift(Translator *t, const VideoMode *mode, IrValue a, IrValue b)
{
    IrValue count = EMIT(t, mode->wraps ? OP_AND : OP_MIN_U, b, word(t, mode->wraps ? 31 : 32));
    if (mode->operation == SHIFT_RIGHT)
        return EMIT(t, OP_SHR_S64, a, count);
    return EMIT(t, OP_FIELD_S, EMIT(t, OP_SHL64, a, count), word(t, 0), word(t, 34));
}

static IrValue operate(Translator *t, const VideoMode *mode, IrValue a, IrValue b)
{
    switch (mode->operation) {
    case ADD:
        return integer_add(t, a, b);
    case SUBTRACT:
        return integer_subtract(t, a, b);
    case DISTANCE:
        return integer_subtract(t, EMIT(t, OP_MAX_S64, a, b), EMIT(t, OP_MIN_S64, a, b));
    case MINIMUM:
        return EMIT(t, OP_MIN_S64, a, b);
    case MAXIMUM:
        return EMIT(t, OP_MAX_S64, a, b);
    case AVERAGE:
        return average(t, a, b);
    case SET:
        return widen(t, extract(t, compare_integers(t, mode->relation, a, b, true), 0, 1, false),
                     false);
    default:
        return shift(t, mode, a, b);
    }
}

static Bytes selector_of(Translator *t, size_t index)
{
    const PtxOperand *named = operand(t, index);
    return named->kind == PTX_OPERAND_REGISTER ? named->text : (Bytes){ "", 0 };
}

/* Returns the part that a suffix such as `.b2` or `.h1` picks, or else the whole word. */
static BitField selected_part(Translator *t, size_t index)
{
    Bytes selector = selector_of(t, index);
    int choice = find_choice("b0 b1 b2 b3 h0 h1", selector);
    if (choice < 0 && selector.size)
        fail(t, "there is no part .%.*s", PTX_TEXT_ARGUMENTS(selector));
    if (choice < 0)
        return (BitField){ 0, 32 };
    return choice < 4 ? (BitField){ 8 * (unsigned)choice, 8 }
                      : (BitField){ 16 * ((unsigned)choice - 4), 16 };
}

static IrValue wide_part(Translator *t, size_t index, BitField part, bool is_signed)
{
    IrValue value = extract(t, source(t, index, PTX_B32), part.first_bit, part.width, is_signed);
    return widen(t, value, is_signed);
}

static IrValue selected_source(Translator *t, size_t index, bool is_signed)
{
    return wide_part(t, index, selected_part(t, index), is_signed);
}

static IrValue merge(Translator *t, IrValue into, IrValue value, BitField part)
{
    return EMIT_WITH(t, OP_INSERT, FIELD(part.first_bit, part.width), into, value);
}

/* vop d{.part}, a{.part}, b{.part}{, c}, where c is merged with the result or combined with it. */
static void translate_scalar(Translator *t, const VideoMode *mode)
{
    static const Opcode combiners[] = { OP_ADD64, OP_MIN_S64, OP_MAX_S64 };
    BitField to = selected_part(t, 0);
    IrValue value = operate(t, mode, selected_source(t, 1, mode->is_signed[1]),
                            selected_source(t, 2, mode->is_signed[2]));
    if (mode->sat)
        value = saturate(t, value, to.width, mode->is_signed[0]);
    int second = take_choice(t, "add min max");
    if (second >= 0)
        value =
            EMIT(t, combiners[second], value, widen(t, source(t, 3, PTX_B32), mode->is_signed[0]));
    else if (to.width < 32)
        value = merge(t, source(t, 3, PTX_B32), value, to);
    result(t, value, PTX_B32);
}

/* A suffix such as `.b7654` picks a part for each result, starting with the highest. The parts of a
 * are numbered first, and those of b after them. */
static IrValue packed_source(Translator *t, const VideoMode *mode, size_t index, unsigned part,
                             unsigned parts)
{
    Bytes selector = selector_of(t, index);
    unsigned picked = (unsigned)(index - 1) * parts + part, width = 32 / parts;
    if (selector.size)
        picked =
            selector.size == parts + 1 ? (unsigned)(selector.data[parts - part] - '0') : UINT32_MAX;
    if (picked >= 2 * parts)
        fail(t, "there are no parts .%.*s", PTX_TEXT_ARGUMENTS(selector));
    return wide_part(t, 1 + (picked >= parts), (BitField){ picked % parts * width, width },
                     mode->is_signed[index]);
}

/* vop2 d{.mask}, a{.parts}, b{.parts}, c, where the results are merged into c or added to it. */
static void translate_packed(Translator *t, const VideoMode *mode, unsigned parts)
{
    Bytes mask = selector_of(t, 0);
    bool accumulates = take(t, "add");
    unsigned width = 32 / parts;
    IrValue total = source(t, 3, PTX_B32);
    for (unsigned part = 0; part < parts; part++) {
        if (mask.size && !memchr(mask.data, '0' + (int)part, mask.size))
            continue;
        IrValue value = operate(t, mode, packed_source(t, mode, 1, part, parts),
                                packed_source(t, mode, 2, part, parts));
        if (mode->sat)
            value = saturate(t, value, width, mode->is_signed[0]);
        total = accumulates ? EMIT(t, OP_ADD, total, value)
                            : merge(t, total, value, (BitField){ part * width, width });
    }
    result(t, total, PTX_B32);
}

/* A mnemonic that ends in 2 or 4 works on that many parts at once. */
static void translate_video(Translator *t, int operation)
{
    VideoMode mode = take_video_mode(t, operation);
    char last = t->mnemonic.data[t->mnemonic.size - 1];
    if (last == '2' || last == '4')
        translate_packed(t, &mode, (unsigned)(last - '0'));
    else
        translate_scalar(t, &mode);
}

/* vmad d, {-}a{.part}, {-}b{.part}, {-}c */
static void translate_vmad(Translator *t, UNUSED int variant)
{
    bool negates_product = operand(t, 1)->is_negated != operand(t, 2)->is_negated;
    bool negates_addend = operand(t, 3)->is_negated;
    bool a_signed = is_signed(t->types[1]), b_signed = is_signed(t->types[2]);
    bool to_signed = a_signed || b_signed || negates_product || negates_addend;
    IrValue product =
        EMIT(t, OP_MUL64, selected_source(t, 1, a_signed), selected_source(t, 2, b_signed));
    IrValue addend = widen(t, source(t, 3, PTX_B32), to_signed);
    IrValue sum = negates_product  ? integer_subtract(t, addend, product)
                  : negates_addend ? integer_subtract(t, product, addend)
                                   : integer_add(t, product, addend);
    if (take(t, "po"))
        sum = integer_add(t, sum, literal(t, 1, 2));
    int scale = take_choice(t, "shr7 shr15");
    if (scale >= 0)
        sum = EMIT(t, to_signed ? OP_SHR_S64 : OP_SHR_U64, sum, word(t, scale ? 15 : 7));
    if (take(t, "sat"))
        sum = to_signed ? saturate(t, sum, 32, true)
                        : EMIT(t, OP_MIN_U64, sum, literal(t, UINT32_MAX, 2));
    result(t, sum, PTX_B32);
}

const InstructionRule video_rules[] = {
    { "vadd", translate_video, ADD },
    { "vadd2", translate_video, ADD },
    { "vadd4", translate_video, ADD },
    { "vsub", translate_video, SUBTRACT },
    { "vsub2", translate_video, SUBTRACT },
    { "vsub4", translate_video, SUBTRACT },
    { "vabsdiff", translate_video, DISTANCE },
    { "vabsdiff2", translate_video, DISTANCE },
    { "vabsdiff4", translate_video, DISTANCE },
    { "vmin", translate_video, MINIMUM },
    { "vmin2", translate_video, MINIMUM },
    { "vmin4", translate_video, MINIMUM },
    { "vmax", translate_video, MAXIMUM },
    { "vmax2", translate_video, MAXIMUM },
    { "vmax4", translate_video, MAXIMUM },
    { "vset", translate_video, SET },
    { "vset2", translate_video, SET },
    { "vset4", translate_video, SET },
    { "vavrg2", translate_video, AVERAGE },
    { "vavrg4", translate_video, AVERAGE },
    { "vshl", translate_video, SHIFT_LEFT },
    { "vshr", translate_video, SHIFT_RIGHT },
    { "vmad", translate_vmad, 0 },
    { NULL, NULL, 0 },
};
