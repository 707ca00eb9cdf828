/* Declarations of variables and parameters, and their initialisers. */
#include "ptx/parser.h"

#define MAX_VARIABLE_SIZE ((uint64_t)1 << 40)
#define MAX_ALIGN MIB

static Bytes directive_word(const PtxLexer *lexer)
{
    Bytes text = lexer->token.text;
    bool is_directive = lexer->token.kind == PTX_TOKEN_DIRECTIVE;
    return (Bytes){ text.data + is_directive, is_directive ? text.size - 1 : 0 };
}

PtxSpace ptx_space_at(const PtxLexer *lexer)
{
    return ptx_space_named(directive_word(lexer));
}

static uint32_t alignment(PtxParser *parser)
{
    uint64_t bytes = ptx_take(parser, PTX_TOKEN_INTEGER).value;
    if (!bytes || bytes > MAX_ALIGN || bytes & (bytes - 1))
        ptx_fail(parser, "an alignment must be a power of two, up to %zu", MAX_ALIGN);
    return (uint32_t)bytes;
}

/* pointer = ".ptr" [space] [".align" integer]. It is only a hint, and is ignored. */
static void pointer(PtxParser *parser)
{
    if (ptx_space_at(&parser->lexer) != PTX_GENERIC)
        ptx_advance(&parser->lexer);
    if (ptx_accept(&parser->lexer, ".align"))
        alignment(parser);
}

/* attribute = ".attribute" "(" ... ")". It is ignored. */
static void attribute(PtxParser *parser)
{
    PtxLexer *lexer = &parser->lexer;
    ptx_expect(parser, "(");
    for (size_t depth = 1; depth; ptx_advance(lexer)) {
        if (lexer->token.kind == PTX_TOKEN_END)
            ptx_fail_unexpected(parser, ")");
        depth = depth + ptx_at(lexer, "(") - ptx_at(lexer, ")");
    }
}

static PtxType type(PtxParser *parser)
{
    PtxType named = ptx_type_named(directive_word(&parser->lexer));
    if (!named)
        ptx_fail_unexpected(parser, "a type");
    ptx_advance(&parser->lexer);
    return named;
}

/* specifiers = space { ".align" integer | pointer | attribute | vector | type } */
PtxVariable ptx_specifiers(PtxParser *parser)
{
    PtxLexer *lexer = &parser->lexer;
    PtxVariable variable = { .space = ptx_space_at(lexer), .width = 1 };
    if (variable.space == PTX_GENERIC)
        ptx_fail_unexpected(parser, "a state space");
    ptx_advance(lexer);
    while (lexer->token.kind == PTX_TOKEN_DIRECTIVE) {
        Bytes word = directive_word(lexer);
        if (ptx_accept(lexer, ".align"))
            variable.align = alignment(parser);
        else if (ptx_accept(lexer, ".ptr"))
            pointer(parser);
        else if (ptx_accept(lexer, ".attribute"))
            attribute(parser);
        else if (ptx_accept(lexer, ".v2") || ptx_accept(lexer, ".v4") || ptx_accept(lexer, ".v8"))
            variable.width = (unsigned)(word.data[1] - '0');
        else
            variable.type = type(parser);
    }
    if (!variable.type)
        ptx_fail_unexpected(parser, "a type");
    variable.align = MAX(variable.align, ptx_type_size(variable.type) * variable.width);
    return variable;
}

/* declarator = name { "[" [integer] "]" } */
PtxShape ptx_declarator(PtxParser *parser, PtxVariable *variable)
{
    PtxShape shape = { .rank = 0 };
    variable->name = ptx_take_text(parser, PTX_TOKEN_NAME);
    variable->size = (uint64_t)ptx_type_size(variable->type) * variable->width;
    while (ptx_accept(&parser->lexer, "[")) {
        uint64_t extent = ptx_at(&parser->lexer, "]") ? 0 : ptx_integer(parser);
        ptx_expect(parser, "]");
        if (shape.rank == PTX_MAX_RANK - 1 ||
            __builtin_mul_overflow(variable->size, extent, &variable->size) ||
            variable->size > MAX_VARIABLE_SIZE)
            ptx_fail(parser, "%s is too large", variable->name);
        shape.extents[shape.rank++] = extent;
    }
    variable->is_array = shape.rank > 0;
    if (variable->width > 1)
        shape.extents[shape.rank++] = variable->width;
    return shape;
}

/* parameters = ["(" [specifiers declarator { "," specifiers declarator }] ")"]
 *
 * Returns the size of the packed parameters. */
static uint64_t parameters(PtxParser *parser, const PtxVariable **out, size_t *count)
{
    uint64_t size = 0;
    if (!ptx_accept(&parser->lexer, "("))
        return 0;
    parser->parameters.count = 0;
    while (!ptx_accept(&parser->lexer, ")")) {
        if (parser->parameters.count)
            ptx_expect(parser, ",");
        PtxVariable parameter = ptx_specifiers(parser);
        ptx_declarator(parser, &parameter);
        parameter.index = parser->parameters.count;
        parameter.offset = round_up(size, parameter.align);
        size = parameter.offset + parameter.size;
        if (size > UINT32_MAX)
            ptx_fail(parser, "the parameters are too large");
        PTX_PUSH_OR_FAIL(parser, parser->parameters, parameter);
    }
    *count = parser->parameters.count;
    *out = ptx_keep(parser, parser->parameters.items, *count, sizeof **out);
    return size;
}

/* signature = [attribute] parameters name parameters */
PtxFunction ptx_signature(PtxParser *parser, bool is_entry)
{
    PtxFunction function = { .is_entry = is_entry };
    if (ptx_accept(&parser->lexer, ".attribute"))
        attribute(parser);
    if (!is_entry)
        parameters(parser, &function.results, &function.result_count);
    function.name = ptx_take_text(parser, PTX_TOKEN_NAME);
    function.parameter_size = parameters(parser, &function.parameters, &function.parameter_count);
    return function;
}

typedef struct {
    PtxParser *parser;
    PtxType type;
    const PtxShape *shape;
    uint64_t size; /* in bytes so far, counting each short inner list at its full length */
} Initialiser;

static void store(Initialiser *init, uint64_t bits)
{
    for (unsigned i = 0; i < ptx_type_size(init->type); i++, bits >>= 8)
        PTX_PUSH_OR_FAIL(init->parser, init->parser->initial, (uint8_t)bits);
    init->size += ptx_type_size(init->type);
}

/* address = ("generic" "(" name ")" | name) [("+" | "-") integer] */
static void address(Initialiser *init, unsigned shift)
{
    PtxParser *parser = init->parser;
    PtxRelocation relocation = { .offset = parser->initial.count,
                                 .size = MIN(ptx_type_size(init->type), 8),
                                 .shift = shift,
                                 .is_generic = ptx_accept(&parser->lexer, "generic") };
    if (relocation.is_generic)
        ptx_expect(parser, "(");
    Bytes name = ptx_take(parser, PTX_TOKEN_NAME).text;
    if (relocation.is_generic)
        ptx_expect(parser, ")");
    relocation.target = ptx_find_symbol(parser->module, name);
    if (!relocation.target.function && !relocation.target.variable)
        ptx_fail(parser, "%.*s is not declared", PTX_TEXT_ARGUMENTS(name));
    if (ptx_at(&parser->lexer, "+") || ptx_at(&parser->lexer, "-"))
        relocation.addend = ptx_integer(parser);
    PTX_PUSH_OR_FAIL(parser, parser->relocations, relocation);
    store(init, 0);
}

/* scalar = address | constant | mask "(" (address | constant) ")" */
static void scalar(Initialiser *init)
{
    PtxParser *parser = init->parser;
    if (ptx_at_name(&parser->lexer)) {
        address(init, 0);
        return;
    }
    PtxConstant constant = ptx_constant(parser);
    if (!constant.bits || !ptx_accept(&parser->lexer, "(")) {
        store(init, ptx_constant_as(constant, init->type));
        return;
    }
    unsigned shift = (unsigned)__builtin_ctzll(constant.bits);
    if (ptx_at_name(&parser->lexer))
        address(init, shift);
    else
        store(init, ptx_integer(parser) >> shift & 0xff);
    ptx_expect(parser, ")");
}

/* Returns the size of a subarray that has this axis and the later ones, or 0 if it is unknown. */
static uint64_t part_size(const Initialiser *init, unsigned axis)
{
    uint64_t size = ptx_type_size(init->type);
    for (; axis < init->shape->rank; axis++)
        if (__builtin_mul_overflow(size, init->shape->extents[axis], &size))
            return MAX_VARIABLE_SIZE;
    return MIN(size, MAX_VARIABLE_SIZE);
}

/* value = scalar | "{" [value { "," value }] "}"
 *
 * The PTX manual pads a short inner list with zeros. Like ptxas, this packs the lists instead. */
static void value(Initialiser *init, unsigned axis)
{
    PtxLexer *lexer = &init->parser->lexer;
    if (axis >= init->shape->rank || !ptx_accept(lexer, "{")) {
        scalar(init);
        return;
    }
    uint64_t end = init->size + part_size(init, axis);
    while (!ptx_accept(lexer, "}")) {
        value(init, axis + 1);
        if (!ptx_at(lexer, "}"))
            ptx_expect(init->parser, ",");
    }
    init->size = MAX(init->size, end);
    if (init->size > MAX_VARIABLE_SIZE)
        ptx_fail(init->parser, "the array is too large");
}

/* initialiser = ["=" value] */
void ptx_initialiser(PtxParser *parser, PtxVariable *variable, const PtxShape *shape)
{
    if (!ptx_accept(&parser->lexer, "="))
        return;
    if (ptx_type_kind(variable->type) == PTX_OPAQUE) {
        ptx_skip_past(parser, "}");
        return;
    }
    Initialiser init = { .parser = parser, .type = variable->type, .shape = shape };
    parser->initial.count = parser->relocations.count = 0;
    value(&init, 0);
    if (!variable->size)
        variable->size = init.size;
    if (init.size > variable->size)
        ptx_fail(parser, "%s has too many initial values", variable->name);
    variable->initial_size = parser->initial.count;
    variable->initial = ptx_keep(parser, parser->initial.items, variable->initial_size, 1);
    variable->relocation_count = parser->relocations.count;
    variable->relocations = ptx_keep(parser, parser->relocations.items, variable->relocation_count,
                                     sizeof(PtxRelocation));
}
