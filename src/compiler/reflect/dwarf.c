#include "compiler/reflect/dwarf.h"

#include "program/names.h"

enum {
    AT_LOCATION = 0x02,
    AT_NAME = 0x03,
    AT_BYTE_SIZE = 0x0b,
    AT_BIT_OFFSET = 0x0c,
    AT_BIT_SIZE = 0x0d,
    AT_LOW_PC = 0x11,
    AT_HIGH_PC = 0x12,
    AT_CONST_VALUE = 0x1c,
    AT_UPPER_BOUND = 0x2f,
    AT_ABSTRACT_ORIGIN = 0x31,
    AT_COUNT = 0x37,
    AT_MEMBER_LOCATION = 0x38,
    AT_DECL_FILE = 0x3a,
    AT_DECL_LINE = 0x3b,
    AT_ENCODING = 0x3e,
    AT_TYPE = 0x49,
    AT_CALL_FILE = 0x58,
    AT_CALL_LINE = 0x59,
    AT_LINKAGE_NAME = 0x6e,
    AT_MIPS_LINKAGE_NAME = 0x2007,
};

enum {
    FORM_ADDR = 0x01,
    FORM_BLOCK2 = 0x03,
    FORM_BLOCK4 = 0x04,
    FORM_DATA2 = 0x05,
    FORM_DATA4 = 0x06,
    FORM_DATA8 = 0x07,
    FORM_STRING = 0x08,
    FORM_BLOCK = 0x09,
    FORM_BLOCK1 = 0x0a,
    FORM_DATA1 = 0x0b,
    FORM_FLAG = 0x0c,
    FORM_SDATA = 0x0d,
    FORM_UDATA = 0x0f,
    FORM_REF_ADDR = 0x10,
    FORM_REF4 = 0x13,
};

enum { MAX_NAME_PARTS = 8192 };

typedef struct {
    unsigned tag;
    bool has_children;
    Bytes attributes; /* pairs of a name and a form, ended by two zeros */
} Abbreviation;

typedef LIST(Abbreviation) Abbreviations;

typedef struct {
    uint64_t number;
    Bytes bytes; /* a string or a block */
} AttributeValue;

/* section = { (".b8" | ".b16" | ".b32" | ".b64") value { "," value } | label ":" }
 * Turns that text into bytes. A symbol's address counts as zero, so `symbol+8` gives 8. With
 * `numbers_labels`, a DWARF_LABEL gives its dwarf_label_number. */
static void assemble(Writer *out, Bytes section, bool numbers_labels)
{
    size_t width = 0;
    bool wants_value = false;
    for (PtxLexer lexer = ptx_lexer(section); lexer.token.kind != PTX_TOKEN_END;
         ptx_advance(&lexer)) {
        PtxToken token = lexer.token;
        if (wants_value) {
            bool is_negative = ptx_accept(&lexer, "-");
            uint64_t value = lexer.token.kind == PTX_TOKEN_INTEGER ? lexer.token.value
                             : numbers_labels ? dwarf_label_number(lexer.token.text.data)
                                              : 0;
            value = is_negative ? -value : value;
            if (lexer.cursor < lexer.end && *lexer.cursor == '+') {
                ptx_advance(&lexer);
                ptx_advance(&lexer);
                value += lexer.token.value;
            }
            writer_add(out, (Bytes){ (const char *)&value, width });
            wants_value = false;
        } else if (token.kind == PTX_TOKEN_DIRECTIVE) {
            PtxType type = ptx_type_named((Bytes){ token.text.data + 1, token.text.size - 1 });
            wants_value = type != PTX_NO_TYPE;
            width = wants_value ? MIN(ptx_type_size(type), sizeof(uint64_t)) : width;
        } else {
            wants_value = ptx_at(&lexer, ",");
        }
    }
}

static uint64_t take_leb128(Cursor *cursor, bool is_signed)
{
    uint64_t number = 0, byte;
    unsigned shift = 0;
    do {
        byte = take_integer(cursor, 1);
        number |= shift < 64 ? (byte & 0x7f) << shift : 0;
        shift += 7;
    } while (byte & 0x80);
    return is_signed && (byte & 0x40) && shift < 64 ? number | UINT64_MAX << shift : number;
}

static uint64_t take_unsigned(Cursor *cursor)
{
    return take_leb128(cursor, false);
}

/* abbreviation = code tag has-children { name form } 0 0, with codes that count up from 1 */
static bool read_abbreviations(Abbreviations *list, Bytes section)
{
    Cursor cursor = { .rest = section };
    while (take_unsigned(&cursor) == list->count + 1) {
        Abbreviation abbreviation = { .tag = (unsigned)take_unsigned(&cursor) };
        abbreviation.has_children = take_integer(&cursor, 1);
        abbreviation.attributes = cursor.rest;
        while (take_unsigned(&cursor))
            take_unsigned(&cursor);
        take_unsigned(&cursor);
        if (!LIST_PUSH(*list, abbreviation))
            return false;
    }
    return true;
}

static AttributeValue take_value(Cursor *cursor, uint64_t form)
{
    static const uint8_t number_sizes[] = {
        [FORM_DATA1] = 1, [FORM_FLAG] = 1,  [FORM_DATA2] = 2, [FORM_DATA4] = 4,
        [FORM_REF4] = 4,  [FORM_DATA8] = 8, [FORM_ADDR] = 8,  [FORM_REF_ADDR] = 8,
    };
    if (form < COUNT_OF(number_sizes) && number_sizes[form])
        return (AttributeValue){ .number = take_integer(cursor, number_sizes[form]) };
    switch (form) {
    case FORM_SDATA:
    case FORM_UDATA:
        return (AttributeValue){ .number = take_leb128(cursor, form == FORM_SDATA) };
    case FORM_STRING:
        return (AttributeValue){ .bytes = take_raw(cursor, strlen(cursor->rest.data) + 1) };
    case FORM_BLOCK:
        return (AttributeValue){ .bytes = take_raw(cursor, take_unsigned(cursor)) };
    case FORM_BLOCK1:
        return (AttributeValue){ .bytes = take_raw(cursor, take_integer(cursor, 1)) };
    case FORM_BLOCK2:
        return (AttributeValue){ .bytes = take_raw(cursor, take_integer(cursor, 2)) };
    case FORM_BLOCK4:
        return (AttributeValue){ .bytes = take_raw(cursor, take_integer(cursor, 4)) };
    default:
        cursor->failed = true;
        return (AttributeValue){ 0 };
    }
}

/* location = number | block of DW_OP_plus_uconst number */
static uint64_t member_location(AttributeValue value)
{
    if (!value.bytes.size)
        return value.number;
    Cursor operand = { .rest = { value.bytes.data + 1, value.bytes.size - 1 } };
    return take_unsigned(&operand);
}

static const char *past_renamed_mark(const char *name)
{
    return name && starts_with(name, RENAMED_MARK) ? name + strlen(RENAMED_MARK) : name;
}

static void set_attribute(Die *die, uint64_t name, AttributeValue value)
{
    /* The attributes whose 64-bit number is stored as it is. */
    static const struct {
        uint64_t name;
        size_t offset;
    } numbers[] = {
        { AT_TYPE, offsetof(Die, type_offset) },
        { AT_BYTE_SIZE, offsetof(Die, size) },
        { AT_BIT_OFFSET, offsetof(Die, bit_offset) },
        { AT_BIT_SIZE, offsetof(Die, bit_count) },
        { AT_CONST_VALUE, offsetof(Die, value) },
        { AT_COUNT, offsetof(Die, count) },
        { AT_DECL_FILE, offsetof(Die, file) },
        { AT_DECL_LINE, offsetof(Die, line) },
        { AT_ENCODING, offsetof(Die, encoding) },
        { AT_ABSTRACT_ORIGIN, offsetof(Die, origin_offset) },
        { AT_LOW_PC, offsetof(Die, first_label) },
        { AT_HIGH_PC, offsetof(Die, end_label) },
        { AT_CALL_FILE, offsetof(Die, call_file) },
        { AT_CALL_LINE, offsetof(Die, call_line) },
    };
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        if (name == numbers[i].name)
            memcpy((char *)die + numbers[i].offset, &value.number, sizeof value.number);
    if (name == AT_NAME)
        die->name = past_renamed_mark(value.bytes.data);
    else if (name == AT_LINKAGE_NAME || name == AT_MIPS_LINKAGE_NAME)
        die->symbol = value.bytes.data;
    else if (name == AT_UPPER_BOUND)
        die->count = value.number + 1;
    else if (name == AT_MEMBER_LOCATION)
        die->location = member_location(value);
    else if (name == AT_LOCATION && value.bytes.data)
        die->place = value.bytes;
    else if (name == AT_LOCATION)
        die->place_list = value.number + 1;
}

/* entry = 0 | code { value }. The 0 that ends a list of children becomes an entry with no tag.
 * The list of entries moves as it grows, so until link_entries, `child` is only a placeholder that
 * says whether the entry has children. */
static Die take_entry(Cursor *cursor, const Abbreviations *abbreviations, const char *unit)
{
    static Die some_child;
    Die die = { .offset = (uint64_t)(cursor->rest.data - unit) };
    uint64_t code = take_unsigned(cursor);
    cursor->failed |= code > abbreviations->count;
    if (!code || cursor->failed)
        return die;
    const Abbreviation *abbreviation = &abbreviations->items[code - 1];
    die.tag = abbreviation->tag;
    die.child = abbreviation->has_children ? &some_child : NULL;
    Cursor attributes = { .rest = abbreviation->attributes };
    for (uint64_t name; (name = take_unsigned(&attributes));)
        set_attribute(&die, name, take_value(cursor, take_unsigned(&attributes)));
    return die;
}

/* unit = length version abbreviations-offset address-size { entry } */
static bool read_entries(Dwarf *dwarf, const Abbreviations *abbreviations, Error *err)
{
    Bytes info = writer_bytes(&dwarf->info);
    if (!info.size)
        return true;
    Cursor cursor = { .rest = info };
    cursor.rest = take_raw(&cursor, take_integer(&cursor, 4));
    uint64_t version = take_integer(&cursor, 2);
    take_raw(&cursor, 4 + 1);
    while (cursor.rest.size && !cursor.failed)
        if (!LIST_PUSH(dwarf->entries, take_entry(&cursor, abbreviations, info.data)))
            return FAIL_NO_MEMORY(err);
    return !cursor.failed ||
           FAIL(err, ERROR_UNAVAILABLE, "cannot read this NVRTC's debug information (DWARF %u)",
                (unsigned)version);
}

/* Links a run of siblings, and all their descendants. Returns the entry after the end of the
 * run. */
static Die *link_siblings(Die **link, Die *die, const Die *end)
{
    while (die < end && die->tag) {
        *link = die;
        link = &die->sibling;
        die = die->child ? link_siblings(&die->child, die + 1, end) : die + 1;
    }
    *link = NULL;
    return die < end ? die + 1 : die;
}

static int compare_offsets(const void *a, const void *b)
{
    return COMPARE(((const Die *)a)->offset, ((const Die *)b)->offset);
}

static int compare_symbols(const void *a, const void *b)
{
    return strcmp((*(Die *const *)a)->symbol, (*(Die *const *)b)->symbol);
}

static bool link_entries(Dwarf *dwarf)
{
    Die *entries = dwarf->entries.items, *root;
    size_t count = dwarf->entries.count;
    if (!count)
        return true;
    for (Die *die = entries; die < entries + count;)
        die = link_siblings(&root, die, entries + count);
    for (Die *die = entries; die < entries + count; die++) {
        Die key = { .offset = die->type_offset };
        if (key.offset)
            die->type = bsearch(&key, entries, count, sizeof key, compare_offsets);
        key.offset = die->origin_offset;
        if (key.offset)
            die->origin = bsearch(&key, entries, count, sizeof key, compare_offsets);
        if (die->symbol && !LIST_PUSH(dwarf->by_symbol, die))
            return false;
    }
    if (dwarf->by_symbol.count)
        qsort(dwarf->by_symbol.items, dwarf->by_symbol.count, sizeof(Die *), compare_symbols);
    return true;
}

/* Counts the entries that are visited to spell this type's name. The count passes MAX_NAME_PARTS if
 * the entries form a cycle. Structs may still refer to each other, since a struct is spelt by
 * its name alone. */
static unsigned count_name_parts(Die *die, unsigned depth)
{
    if (!die || die->name_parts)
        return die ? die->name_parts : 0;
    if (depth > MAX_NAME_PARTS)
        return depth;
    unsigned count = 1 + count_name_parts(die->type, depth + 1);
    Die *parameter = die->tag == TAG_FUNCTION_TYPE ? die->child : NULL;
    for (; parameter && count <= MAX_NAME_PARTS; parameter = parameter->sibling)
        count += count_name_parts(parameter, depth + 1);
    die->name_parts = count;
    return count;
}

bool dwarf_read(Dwarf *dwarf, const PtxModule *module, Error *err)
{
    Writer section = { 0 };
    Abbreviations abbreviations = { 0 };
    for (size_t i = 0; i < module->sections.count; i++) {
        if (!strcmp(module->sections.items[i].name, ".debug_abbrev"))
            assemble(&section, module->sections.items[i].text, false);
        else if (!strcmp(module->sections.items[i].name, ".debug_info"))
            assemble(&dwarf->info, module->sections.items[i].text, true);
    }
    bool ok = !section.failed && !dwarf->info.failed &&
              read_abbreviations(&abbreviations, writer_bytes(&section));
    ok = ok ? read_entries(dwarf, &abbreviations, err) : FAIL_NO_MEMORY(err);
    LIST_FREE(abbreviations);
    writer_free(&section);
    ok = ok && (link_entries(dwarf) || FAIL_NO_MEMORY(err));
    for (size_t i = 0; ok && i < dwarf->entries.count; i++)
        if (count_name_parts(&dwarf->entries.items[i], 0) > MAX_NAME_PARTS)
            return FAIL(err, ERROR_INVALID, "a type is made of more than %d other types",
                        MAX_NAME_PARTS);
    return ok;
}

void dwarf_free(Dwarf *dwarf)
{
    LIST_FREE(dwarf->entries);
    LIST_FREE(dwarf->by_symbol);
    writer_free(&dwarf->info);
    writer_free(&dwarf->place_lists);
}

Die *dwarf_find(const Dwarf *dwarf, const char *symbol)
{
    if (!dwarf->by_symbol.count)
        return NULL;
    const Die *key = &(Die){ .symbol = symbol };
    Die **found = bsearch(&key, dwarf->by_symbol.items, dwarf->by_symbol.count, sizeof(Die *),
                          compare_symbols);
    return found ? *found : NULL;
}

/* A function that is also inlined has its body in a later entry, whose origin has the symbol. */
const Die *dwarf_find_definition(const Dwarf *dwarf, const char *symbol)
{
    const Die *declared = dwarf_find(dwarf, symbol);
    for (const Die *die = declared; die; die = die->sibling)
        if (die->tag == TAG_FUNCTION && die->origin == declared)
            return die;
    return declared;
}

bool dwarf_read_places(Dwarf *dwarf, const PtxModule *module, Error *err)
{
    for (size_t i = 0; i < module->sections.count; i++)
        if (!strcmp(module->sections.items[i].name, ".debug_loc"))
            assemble(&dwarf->place_lists, module->sections.items[i].text, false);
    return !dwarf->place_lists.failed || FAIL_NO_MEMORY(err);
}

/* place = DW_OP_regx number | DW_OP_addr depot DW_OP_plus_uconst offset
 * A register's number is the characters of its name, with the first one highest. */
static bool read_place(Bytes expression, DwarfPlace *out)
{
    enum { OP_ADDR = 0x03, OP_PLUS_UCONST = 0x23, OP_REGX = 0x90 };
    Cursor cursor = { .rest = expression };
    uint64_t operation = take_integer(&cursor, 1);
    *out = (DwarfPlace){ 0 };
    if (operation == OP_REGX) {
        for (uint64_t number = take_unsigned(&cursor); number; number >>= 8) {
            memmove(out->register_name + 1, out->register_name, sizeof number - 1);
            out->register_name[0] = (char)number;
        }
        return out->register_name[0] && !cursor.rest.size;
    }
    take_raw(&cursor, sizeof(uint64_t));
    if (operation != OP_ADDR || take_integer(&cursor, 1) != OP_PLUS_UCONST)
        return false;
    out->depot_offset = take_unsigned(&cursor);
    return !cursor.rest.size && !cursor.failed;
}

/* list = { start end length place } 0 0
 * The addresses are labels, which all count as zero, so a list is known to end by what follows:
 * the next list's first address, or the section's end, where a length would be. */
bool dwarf_visit_places(const Dwarf *dwarf, const Die *variable,
                        bool (*visit)(void *user, DwarfPlace place), void *user)
{
    DwarfPlace place;
    if (!variable->place_list)
        return !variable->place.size || !read_place(variable->place, &place) || visit(user, place);
    Cursor cursor = { .rest = writer_bytes(&dwarf->place_lists) };
    take_raw(&cursor, variable->place_list - 1);
    for (;;) {
        take_raw(&cursor, 2 * sizeof(uint64_t));
        Bytes expression = take_raw(&cursor, take_integer(&cursor, 2));
        if (!expression.size)
            return true;
        if (read_place(expression, &place) && !visit(user, place))
            return false;
    }
}

Die *die_unwrap(Die *type)
{
    while (type && (type->tag == TAG_TYPEDEF || die_is_qualifier(type)))
        type = type->type;
    return type;
}

bool die_is_const(const Die *type)
{
    for (; type && (type->tag == TAG_TYPEDEF || type->tag == TAG_ARRAY || die_is_qualifier(type));
         type = type->type)
        if (type->tag == TAG_CONST)
            return true;
    return false;
}

bool die_is_embedded(const Die *member)
{
    return die_is_record(die_unwrap(member->type)) &&
           (!member->name || starts_with(member->name, "__b_") ||
            starts_with(member->name, "__v_"));
}
