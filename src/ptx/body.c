#include "ptx/body.h"

#include "ptx/parser.h"
#include "ptx/scope.h"

enum { MAX_REGISTERS = 1 << 22 };

/* An inlined `.loc` names its caller by source position. This maps one to its latest location. */
typedef struct {
    uint32_t position[3]; /* file, line, column */
    uint32_t location;
    UT_hash_handle hh;
} SourcePosition;

typedef struct {
    Bytes name;
    uint32_t target;
} UnresolvedName;

typedef struct {
    PtxParser parser;
    const PtxFunction *function;
    PtxBody *body;
    PtxScope scope;
    SourcePosition *positions;
    uint32_t location;
    bool is_generated;
    bool in_call; /* in a call, parentheses enclose a list and not an expression */
    LIST(UnresolvedName) unresolved;
    LIST(PtxOperand) operands; /* a stack of the lists that are being read */
} BodyReader;

static void bind_variable(BodyReader *reader, const PtxVariable *variable, uint64_t count)
{
    PtxBody *body = reader->body;
    PtxBinding binding = { .kind = PTX_BINDS_SYMBOL, .variable = variable };
    if (variable->space == PTX_REG) {
        if (count > MAX_REGISTERS || body->register_count + count * variable->width > MAX_REGISTERS)
            ptx_fail(&reader->parser, "the function has too many registers");
        binding.kind = PTX_BINDS_REGISTERS;
        binding.index = body->register_count;
        binding.count = (uint32_t)count;
        body->register_count += MAX(binding.count, 1) * variable->width;
    }
    ptx_scope_bind(&reader->parser, &reader->scope, bytes_of(variable->name), binding);
}

/* variables = [".extern"] specifiers variable { "," variable } ";"
 * variable = declarator ["<" integer ">"] initialiser */
static void variables(BodyReader *reader)
{
    PtxParser *parser = &reader->parser;
    bool is_extern = ptx_accept(&parser->lexer, ".extern");
    PtxVariable specifiers = ptx_specifiers(parser);
    specifiers.is_extern = is_extern;
    do {
        PtxVariable *declared = ptx_keep(parser, &specifiers, 1, sizeof specifiers);
        PtxShape shape = ptx_declarator(parser, declared);
        uint64_t count = 0;
        if (ptx_accept(&parser->lexer, "<")) {
            count = ptx_take(parser, PTX_TOKEN_INTEGER).value;
            ptx_expect(parser, ">");
        }
        declared->index = reader->body->variables.count;
        if (declared->space != PTX_REG)
            PTX_PUSH_OR_FAIL(parser, reader->body->variables, declared);
        bind_variable(reader, declared, count);
        ptx_initialiser(parser, declared, &shape);
    } while (ptx_accept(&parser->lexer, ","));
    ptx_expect(parser, ";");
}

/* position = integer integer integer */
static SourcePosition *position(BodyReader *reader)
{
    SourcePosition key = { .location = 0 }, *found;
    for (size_t i = 0; i < COUNT_OF(key.position); i++)
        key.position[i] = (uint32_t)ptx_take(&reader->parser, PTX_TOKEN_INTEGER).value;
    HASH_FIND(hh, reader->positions, key.position, sizeof key.position, found);
    if (found)
        return found;
    SourcePosition *added = ptx_keep(&reader->parser, &key, 1, sizeof key);
    HASH_ADD(hh, reader->positions, position, sizeof key.position, added);
    if (!HASH_ADDED(added))
        ptx_fail_no_memory(&reader->parser);
    return added;
}

static void add_location(BodyReader *reader, SourcePosition *at, uint32_t inlined_at)
{
    at->location = (uint32_t)reader->body->locations.count;
    PtxLocation added = { at->position[0], at->position[1], inlined_at };
    PTX_PUSH_OR_FAIL(&reader->parser, reader->body->locations, added);
}

/* location = ".loc" position ["," "function_name" ... "inlined_at" position] */
static void location(BodyReader *reader)
{
    SourcePosition *at = position(reader), *caller = NULL;
    if (ptx_accept(&reader->parser.lexer, ",")) {
        ptx_skip_past(&reader->parser, "inlined_at");
        caller = position(reader);
        if (!caller->location)
            add_location(reader, caller, 0);
    }
    add_location(reader, at, caller ? caller->location : 0);
    /* Compiler-generated code has line 0. It keeps the previous location, as the best guess. */
    reader->is_generated = !at->position[1];
    if (!reader->is_generated)
        reader->location = at->location;
}

/* Moves the operands from `first` on from the stack to the arena, and makes them `out`'s items. */
static void pop_items(BodyReader *reader, size_t first, PtxOperand *out)
{
    out->count = reader->operands.count - first;
    out->items = ptx_keep(&reader->parser, reader->operands.items + first, out->count, sizeof *out);
    reader->operands.count = first;
}

/* A vector register is read as a list of scalar registers. A suffix such as `.x` picks one. */
static void register_operand(BodyReader *reader, PtxBinding binding, Bytes suffix, PtxOperand *out)
{
    static const char components[] = "xyzwrgba";
    unsigned width = binding.variable->width;
    out->kind = PTX_OPERAND_REGISTER;
    out->type = binding.variable->type;
    out->index = binding.index;
    if (width == 1) {
        out->text = suffix;
    } else if (suffix.size) {
        const char *component = suffix.size == 1 ? strchr(components, *suffix.data) : NULL;
        unsigned element = component ? (unsigned)(component - components) % 4 : width;
        if (element >= width)
            ptx_fail(&reader->parser, "the vector has no such element");
        out->index += element;
    } else {
        for (unsigned i = 0; i < width; i++, out->index++)
            PTX_PUSH_OR_FAIL(&reader->parser, reader->operands, *out);
        out->kind = PTX_OPERAND_LIST;
        pop_items(reader, reader->operands.count - width, out);
    }
}

static void resolve_name(BodyReader *reader, Bytes name, PtxOperand *out)
{
    const char *dot = memchr(name.data, '.', name.size), *end = bytes_end(name);
    PtxBinding binding;
    bool is_bound =
        ptx_scope_find(&reader->scope, bytes_between(name.data, dot ? dot : end), &binding);
    if (is_bound && binding.kind == PTX_BINDS_REGISTERS) {
        register_operand(reader, binding, bytes_between(dot ? dot + 1 : end, end), out);
        return;
    }
    out->kind = PTX_OPERAND_SYMBOL;
    out->text = name;
    out->is_local_symbol = is_bound && binding.depth > 0;
    out->symbol = is_bound ? (PtxSymbol){ binding.function, binding.variable }
                           : ptx_find_symbol(reader->parser.module, name);
    if (out->symbol.variable || out->symbol.function)
        return;
    out->kind = PTX_OPERAND_NAME;
    out->index = (uint32_t)reader->body->targets.count;
    PTX_PUSH_OR_FAIL(&reader->parser, reader->body->targets, PTX_NO_TARGET);
    PTX_PUSH_OR_FAIL(&reader->parser, reader->unresolved, (UnresolvedName){ name, out->index });
}

/* named = "_" | name ["[" integer "]" | ("+" | "-") integer] */
static void named(BodyReader *reader, PtxOperand *out)
{
    PtxParser *parser = &reader->parser;
    if (ptx_accept(&parser->lexer, "_"))
        return;
    resolve_name(reader, ptx_take(parser, PTX_TOKEN_NAME).text, out);
    if (ptx_at(&parser->lexer, "+") || ptx_at(&parser->lexer, "-")) {
        out->constant.bits = ptx_integer(parser);
    } else if (out->symbol.variable && ptx_accept(&parser->lexer, "[")) {
        out->constant.bits = ptx_integer(parser) * ptx_type_size(out->symbol.variable->type);
        ptx_expect(parser, "]");
    }
}

static void operands(BodyReader *reader, const char *closer, int depth, PtxOperand *out);

/* term = ["!" | "-"] named | "[" operands "]" | "{" operands "}" | "(" operands ")" | constant */
static PtxOperand term(BodyReader *reader, int depth)
{
    PtxLexer *lexer = &reader->parser.lexer, next = *lexer;
    PtxOperand read = { .constant.kind = PTX_TOKEN_INTEGER };
    if ((ptx_accept(&next, "!") || ptx_accept(&next, "-")) && ptx_at_name(&next)) {
        *lexer = next;
        read.is_negated = true;
    }
    if (ptx_at_name(lexer)) {
        named(reader, &read);
    } else if (ptx_accept(lexer, "[")) {
        operands(reader, "]", depth + 1, &read);
        read.kind = PTX_OPERAND_ADDRESS;
    } else if (ptx_accept(lexer, "{")) {
        operands(reader, "}", depth + 1, &read);
    } else if (reader->in_call && !depth && ptx_accept(lexer, "(")) {
        operands(reader, ")", depth + 1, &read);
    } else {
        read.kind = PTX_OPERAND_CONSTANT;
        read.constant = ptx_constant(&reader->parser);
    }
    return read;
}

/* operand = term ["|" term] */
static PtxOperand operand(BodyReader *reader, int depth)
{
    PtxOperand first = term(reader, depth);
    if (!ptx_accept(&reader->parser.lexer, "|"))
        return first;
    PtxOperand both[2] = { first, term(reader, depth) };
    return (PtxOperand){ .kind = PTX_OPERAND_PAIR,
                         .items = ptx_keep(&reader->parser, both, 2, sizeof *both),
                         .count = 2 };
}

/* operands = [operand { "," operand }] closer. Makes `out` a list of them. */
static void operands(BodyReader *reader, const char *closer, int depth, PtxOperand *out)
{
    enum { MAX_DEPTH = 3 };
    if (depth > MAX_DEPTH)
        ptx_fail(&reader->parser, "the operand is nested too deeply");
    size_t first = reader->operands.count;
    while (!ptx_accept(&reader->parser.lexer, closer)) {
        if (reader->operands.count > first && !ptx_accept(&reader->parser.lexer, ","))
            ptx_fail_unexpected(&reader->parser, closer);
        PtxOperand item = operand(reader, depth);
        PTX_PUSH_OR_FAIL(&reader->parser, reader->operands, item);
    }
    out->kind = PTX_OPERAND_LIST;
    pop_items(reader, first, out);
}

/* instruction = opcode operands ";" */
static void instruction(BodyReader *reader, Bytes opcode, const PtxOperand *guard)
{
    PtxOperand list;
    reader->in_call = ptx_is_call(opcode);
    operands(reader, ";", 0, &list);
    PtxInstruction read = { opcode,           guard,
                            list.items,       list.count,
                            reader->location, reader->is_generated };
    PTX_PUSH_OR_FAIL(&reader->parser, reader->body->instructions, read);
}

/* guarded = "@" term instruction */
static void guarded(BodyReader *reader)
{
    PtxOperand guard = term(reader, 0);
    Bytes opcode = ptx_take(&reader->parser, PTX_TOKEN_NAME).text;
    instruction(reader, opcode, ptx_keep(&reader->parser, &guard, 1, sizeof guard));
}

/* label = name ":" [".callprototype" signature ... ";" | ".calltargets" name ... ";"]
 *
 * With a directive, the name is bound to a function with the parameters of an indirect call. */
static void label(BodyReader *reader, Bytes name)
{
    PtxParser *parser = &reader->parser;
    PtxBinding binding = { .kind = PTX_BINDS_SYMBOL };
    if (ptx_accept(&parser->lexer, ".callprototype")) {
        PtxFunction prototype = ptx_signature(parser, false);
        binding.function = ptx_keep(parser, &prototype, 1, sizeof prototype);
        ptx_skip_past(parser, ";");
    } else if (ptx_accept(&parser->lexer, ".calltargets")) {
        binding.function = ptx_find_symbol(parser->module, parser->lexer.token.text).function;
        ptx_skip_past(parser, ";");
    } else {
        binding.kind = PTX_BINDS_LABEL;
        binding.index = (uint32_t)reader->body->instructions.count;
    }
    ptx_scope_bind(parser, &reader->scope, name, binding);
}

static void block(BodyReader *reader);

static void statement(BodyReader *reader)
{
    PtxLexer *lexer = &reader->parser.lexer;
    PtxToken first = lexer->token;
    if (first.kind == PTX_TOKEN_NAME || ptx_at(lexer, ".branchtargets")) {
        ptx_advance(lexer);
        if (ptx_accept(lexer, ":"))
            label(reader, first.text);
        else
            instruction(reader, first.text, NULL);
    } else if (ptx_accept(lexer, ".loc")) {
        location(reader);
    } else if (ptx_accept(lexer, "@")) {
        guarded(reader);
    } else if (ptx_at(lexer, "{")) {
        block(reader);
    } else if (ptx_at(lexer, ".extern") || ptx_space_at(lexer) != PTX_GENERIC) {
        variables(reader);
    } else if (ptx_at(lexer, ".pragma") || ptx_at(lexer, ";")) {
        ptx_skip_past(&reader->parser, ";");
    } else {
        ptx_fail_unexpected(&reader->parser, "an instruction");
    }
}

/* A label may be used before it is declared, so its uses are resolved at the end of its block. */
static void resolve_labels(BodyReader *reader, size_t first_use)
{
    size_t left = first_use;
    for (size_t i = first_use; i < reader->unresolved.count; i++) {
        UnresolvedName use = reader->unresolved.items[i];
        PtxBinding binding;
        if (ptx_scope_find(&reader->scope, use.name, &binding) && binding.kind == PTX_BINDS_LABEL)
            reader->body->targets.items[use.target] = binding.index;
        else
            reader->unresolved.items[left++] = use;
    }
    reader->unresolved.count = left;
}

/* block = "{" { statement } "}" */
static void block(BodyReader *reader)
{
    size_t first_use = reader->unresolved.count;
    if (++reader->scope.depth > PTX_MAX_NESTING)
        ptx_fail(&reader->parser, "the blocks are nested too deeply");
    ptx_expect(&reader->parser, "{");
    while (!ptx_accept(&reader->parser.lexer, "}"))
        statement(reader);
    resolve_labels(reader, first_use);
    ptx_scope_leave(&reader->scope);
}

static void read_body(void *context)
{
    BodyReader *reader = context;
    const PtxFunction *function = reader->function;
    if (!LIST_PUSH(reader->body->locations, (PtxLocation){ 0 }) ||
        !LIST_RESERVE(reader->operands, 8))
        ptx_fail_no_memory(&reader->parser);
    for (size_t i = 0; i < function->result_count; i++)
        bind_variable(reader, &function->results[i], 0);
    for (size_t i = 0; i < function->parameter_count; i++)
        bind_variable(reader, &function->parameters[i], 0);
    block(reader);
}

bool ptx_body_read(PtxBody *body, const PtxModule *module, const PtxFunction *function, Error *err)
{
    *body = (PtxBody){ .register_count = 0 };
    BodyReader reader = { .parser = { .module = module, .arena = &body->arena, .err = err },
                          .function = function,
                          .body = body };
    reader.parser.lexer = ptx_lexer(function->body);
    bool ok = ptx_parse(&reader.parser, read_body, &reader);
    HASH_CLEAR(hh, reader.positions);
    ptx_scope_free(&reader.scope);
    LIST_FREE(reader.unresolved);
    LIST_FREE(reader.operands);
    if (!ok)
        ptx_body_free(body);
    return ok;
}

void ptx_body_free(PtxBody *body)
{
    LIST_FREE(body->instructions);
    LIST_FREE(body->targets);
    LIST_FREE(body->locations);
    LIST_FREE(body->variables);
    arena_free(&body->arena);
}
