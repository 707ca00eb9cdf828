/* Takes apart the current instruction: its modifiers, its types and its list of operands. */
#include "interpreter/translate/translator.h"

void split_opcode(Translator *t)
{
    Bytes rest = t->instruction->opcode;
    size_t type_count = 0;
    memset(t->types, 0, sizeof t->types);
    t->modifier_count = 0;
    for (bool first = true;; first = false) {
        const char *dot = memchr(rest.data, '.', rest.size);
        Bytes name = { rest.data, dot ? (size_t)(dot - rest.data) : rest.size };
        PtxType type = ptx_type_named(name);
        if (first)
            t->mnemonic = name;
        else if (type && ptx_type_kind(type) != PTX_OPAQUE && type_count < MAX_TYPES)
            t->types[type_count++] = type;
        else if (t->modifier_count < MAX_MODIFIERS)
            t->modifiers[t->modifier_count++] = name;
        else
            fail_unsupported(t);
        if (!dot)
            return;
        rest = (Bytes){ dot + 1, rest.size - name.size - 1 };
    }
}

int find_choice(const char *choices, Bytes word)
{
    for (int index = 0; *choices; index++) {
        size_t size = strcspn(choices, " ");
        if (size == word.size && memcmp(choices, word.data, size) == 0)
            return index;
        choices += size + (choices[size] == ' ');
    }
    return -1;
}

static void drop_modifier(Translator *t, size_t index)
{
    t->modifier_count--;
    memmove(&t->modifiers[index], &t->modifiers[index + 1],
            (t->modifier_count - index) * sizeof *t->modifiers);
}

int take_choice(Translator *t, const char *choices)
{
    for (size_t i = 0; i < t->modifier_count; i++) {
        int choice = find_choice(choices, t->modifiers[i]);
        if (choice >= 0) {
            drop_modifier(t, i);
            return choice;
        }
    }
    return -1;
}

bool take(Translator *t, const char *modifier)
{
    return take_choice(t, modifier) >= 0;
}

int require_choice(Translator *t, const char *choices)
{
    int choice = take_choice(t, choices);
    unsupported_if(t, choice < 0);
    return MAX(choice, 0);
}

PtxSpace take_space(Translator *t)
{
    for (size_t i = 0; i < t->modifier_count; i++) {
        PtxSpace space = ptx_space_named(t->modifiers[i]);
        if (space != PTX_GENERIC && space != PTX_REG) {
            drop_modifier(t, i);
            return space;
        }
    }
    return PTX_GENERIC;
}

unsigned rows_of(PtxType type)
{
    return MAX((ptx_type_size(type) + 3) / 4, 1);
}

unsigned bits_of(PtxType type)
{
    return type == PTX_PRED || type == PTX_NO_TYPE ? 32 : 8 * ptx_type_size(type);
}

bool is_signed(PtxType type)
{
    return ptx_type_kind(type) == PTX_SIGNED;
}

bool is_integer(PtxType type)
{
    return ptx_type_kind(type) <= PTX_SIGNED && type != PTX_B128;
}

bool is_number(PtxType type)
{
    return is_integer(type) || ptx_type_kind(type) == PTX_FLOAT;
}

PtxType part_type(PtxType type)
{
    return type == PTX_F16X2 ? PTX_F16 : type == PTX_BF16X2 ? PTX_BF16 : type;
}

unsigned part_count(PtxType type)
{
    return part_type(type) == type ? 1 : 2;
}

bool is_half(PtxType type)
{
    return part_type(type) == PTX_F16 || part_type(type) == PTX_BF16;
}

static const PtxOperand absent = { .kind = PTX_OPERAND_NONE };

const PtxOperand *operand(Translator *t, size_t index)
{
    return index < t->instruction->operand_count ? &t->instruction->operands[index] : &absent;
}

static bool has_items(const PtxOperand *operand)
{
    return operand->kind == PTX_OPERAND_LIST || operand->kind == PTX_OPERAND_PAIR;
}

size_t item_count(const PtxOperand *operand)
{
    return has_items(operand) ? operand->count : 1;
}

const PtxOperand *item(const PtxOperand *operand, size_t index)
{
    if (index >= item_count(operand))
        return &absent;
    return has_items(operand) ? &operand->items[index] : operand;
}
