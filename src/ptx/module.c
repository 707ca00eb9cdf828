#include "ptx/module.h"

#include "ptx/parser.h"

typedef struct {
    PtxParser parser;
    PtxModule *module;
    bool in_call;               /* the statement that is being scanned is a call */
    LIST(PtxSymbol) references; /* of the body that is being scanned */
} ModuleReader;

/* Finds the name's entry, or adds an empty one. */
static PtxSymbolEntry *intern(ModuleReader *reader, const char *name)
{
    PtxSymbolEntry *entry = ptx_find_entry(reader->module, bytes_of(name));
    if (entry)
        return entry;
    entry = ptx_keep(&reader->parser, &(PtxSymbolEntry){ 0 }, 1, sizeof *entry);
    HASH_ADD_KEYPTR(hh, reader->module->symbols, name, strlen(name), entry);
    if (!HASH_ADDED(entry))
        ptx_fail_no_memory(&reader->parser);
    return entry;
}

/* A definition overwrites an earlier declaration in place, so that pointers to it stay valid. */
static PtxVariable *declare_variable(ModuleReader *reader, PtxVariable variable)
{
    PtxSymbolEntry *entry = intern(reader, variable.name);
    PtxVariable *earlier = entry->variable;
    if (entry->function || (earlier && !earlier->is_extern && !variable.is_extern))
        ptx_fail(&reader->parser, "%s is defined twice", variable.name);
    variable.index = earlier ? earlier->index : reader->module->variables.count;
    if (!earlier) {
        entry->variable = ptx_keep(&reader->parser, &variable, 1, sizeof variable);
        PTX_PUSH_OR_FAIL(&reader->parser, reader->module->variables, entry->variable);
    } else if (earlier->is_extern) {
        *earlier = variable;
    }
    return entry->variable;
}

static void note_function_pointers(PtxModule *module, const PtxVariable *variable)
{
    for (size_t i = 0; i < variable->relocation_count; i++) {
        const PtxFunction *target = variable->relocations[i].target.function;
        if (target)
            module->functions.items[target->index]->is_address_taken = true;
    }
}

/* variables = specifiers declarator initialiser { "," declarator initialiser } ";" */
static void variables(ModuleReader *reader, const char *start, bool is_extern)
{
    PtxParser *parser = &reader->parser;
    PtxVariable variable = ptx_specifiers(parser);
    variable.is_extern = is_extern;
    do {
        PtxShape shape = ptx_declarator(parser, &variable);
        PtxVariable *declared = declare_variable(reader, variable);
        ptx_initialiser(parser, declared, &shape);
        note_function_pointers(reader->module, declared);
        if (!is_extern)
            declared->text = bytes_between(start, parser->lexer.cursor);
    } while (ptx_accept(&parser->lexer, ","));
    ptx_expect(parser, ";");
}

/* extent = [integer { "," integer }] */
static Dim3 extent(PtxLexer *lexer)
{
    uint32_t sizes[3] = { 1, 1, 1 };
    for (size_t i = 0; i < COUNT_OF(sizes) && lexer->token.kind == PTX_TOKEN_INTEGER; i++) {
        sizes[i] = (uint32_t)MIN(lexer->token.value, UINT32_MAX);
        ptx_advance(lexer);
        ptx_accept(lexer, ",");
    }
    return (Dim3){ sizes[0], sizes[1], sizes[2] };
}

/* tuning = { ".pragma" strings ";" | directive extent } */
static void tuning(PtxParser *parser, PtxFunction *function)
{
    PtxLexer *lexer = &parser->lexer;
    while (lexer->token.kind == PTX_TOKEN_DIRECTIVE) {
        Bytes directive = lexer->token.text;
        ptx_advance(lexer);
        Dim3 sizes = extent(lexer);
        if (bytes_are(directive, ".maxntid"))
            function->max_block = sizes;
        else if (bytes_are(directive, ".reqntid"))
            function->required_block = sizes;
        else if (bytes_are(directive, ".reqnctapercluster"))
            function->required_cluster = sizes;
        else if (bytes_are(directive, ".pragma"))
            ptx_skip_past(parser, ";");
    }
}

static void note_reference(ModuleReader *reader, const char *body)
{
    Bytes name = reader->parser.lexer.token.text;
    reader->in_call |= ptx_is_call(name);
    PtxSymbolEntry *entry = *name.data == '%' ? NULL : ptx_find_entry(reader->module, name);
    if (entry && entry->function && !reader->in_call)
        entry->function->is_address_taken = true;
    if (!entry || entry->last_named_in == body)
        return;
    entry->last_named_in = body;
    PTX_PUSH_OR_FAIL(&reader->parser, reader->references,
                     (PtxSymbol){ entry->function, entry->variable });
}

/* Skips a block in braces, and returns its text. Lists the module's symbols that it names. */
static Bytes block(ModuleReader *reader)
{
    PtxLexer *lexer = &reader->parser.lexer;
    const char *start = lexer->token.text.data, *end = start;
    reader->references.count = 0;
    ptx_expect(&reader->parser, "{");
    for (size_t depth = 1; depth; ptx_advance(lexer)) {
        if (lexer->token.kind == PTX_TOKEN_END)
            ptx_fail_unexpected(&reader->parser, "}");
        if (lexer->token.kind == PTX_TOKEN_NAME)
            note_reference(reader, start);
        reader->in_call &= !ptx_at(lexer, ";");
        depth = depth + ptx_at(lexer, "{") - ptx_at(lexer, "}");
        end = lexer->cursor;
    }
    return bytes_between(start, end);
}

static PtxFunction *declare_function(ModuleReader *reader, PtxFunction function)
{
    PtxSymbolEntry *entry = intern(reader, function.name);
    PtxFunction *earlier = entry->function;
    bool has_body = !ptx_at(&reader->parser.lexer, ";");
    if (entry->variable || (earlier && earlier->body.size && has_body))
        ptx_fail(&reader->parser, "%s is defined twice", function.name);
    function.index = earlier ? earlier->index : reader->module->functions.count;
    if (!earlier) {
        entry->function = ptx_keep(&reader->parser, &function, 1, sizeof function);
        PTX_PUSH_OR_FAIL(&reader->parser, reader->module->functions, entry->function);
    } else if (!earlier->body.size) {
        function.is_address_taken = earlier->is_address_taken;
        *earlier = function;
    }
    return entry->function;
}

/* function = (".entry" | ".func") signature tuning (";" | block) */
static void function(ModuleReader *reader, const char *start, bool is_entry)
{
    PtxParser *parser = &reader->parser;
    PtxFunction declaration = ptx_signature(parser, is_entry);
    tuning(parser, &declaration);
    declaration.text = bytes_between(start, parser->lexer.cursor);
    PtxFunction *declared = declare_function(reader, declaration);
    if (ptx_accept(&parser->lexer, ";"))
        return;
    declared->body = block(reader);
    declared->text = bytes_between(start, bytes_end(declared->body));
    declared->reference_count = reader->references.count;
    declared->references =
        ptx_keep(parser, reader->references.items, reader->references.count, sizeof(PtxSymbol));
}

static bool is_octal(char c)
{
    return c >= '0' && c <= '7';
}

/* Drops a string's quotes and undoes its escapes, in place. */
static void unquote(char *string)
{
    char *out = string;
    for (const char *c = string + 1; c[1]; c++) {
        if (*c == '\\' && is_octal(c[1]) && is_octal(c[2]) && is_octal(c[3])) {
            *out++ = (char)((c[1] & 7) << 6 | (c[2] & 7) << 3 | (c[3] & 7));
            c += 3;
        } else {
            c += *c == '\\';
            *out++ = *c;
        }
    }
    *out = '\0';
}

/* file = ".file" integer string ["," integer "," integer] */
static void file(ModuleReader *reader)
{
    PtxParser *parser = &reader->parser;
    uint64_t number = ptx_take(parser, PTX_TOKEN_INTEGER).value;
    char *path = ptx_take_text(parser, PTX_TOKEN_STRING);
    unquote(path);
    if (ptx_accept(&parser->lexer, ","))
        extent(&parser->lexer);
    PTX_PUSH_OR_FAIL(parser, reader->module->files, (PtxFile){ number, path });
}

/* section = ".section" directive block */
static void section(ModuleReader *reader)
{
    const char *name = ptx_take_text(&reader->parser, PTX_TOKEN_DIRECTIVE);
    Bytes text = block(reader);
    PtxSection kept = { name, { text.data + 1, text.size - 2 } };
    PTX_PUSH_OR_FAIL(&reader->parser, reader->module->sections, kept);
}

/* target = ".target" name { "," name } */
static void target(ModuleReader *reader)
{
    do {
        const char *name = ptx_take_text(&reader->parser, PTX_TOKEN_NAME);
        if (!reader->module->target && strcmp(name, "debug") != 0)
            reader->module->target = name;
    } while (ptx_accept(&reader->parser.lexer, ","));
}

/* alias = ".alias" name "," name ";", where the first name becomes an alias of the second */
static void alias(ModuleReader *reader)
{
    PtxParser *parser = &reader->parser;
    PtxSymbolEntry *entry = ptx_find_entry(reader->module, ptx_take(parser, PTX_TOKEN_NAME).text);
    ptx_expect(parser, ",");
    PtxSymbol original = ptx_find_symbol(reader->module, ptx_take(parser, PTX_TOKEN_NAME).text);
    if (!entry || !entry->function || !original.function)
        ptx_fail(parser, "an alias needs two declared functions");
    PtxFunction copy = *original.function;
    copy.name = entry->function->name;
    copy.index = entry->function->index;
    *entry->function = copy;
    ptx_expect(parser, ";");
}

/* definition = { linkage } (function | variables) */
static void definition(ModuleReader *reader)
{
    PtxLexer *lexer = &reader->parser.lexer;
    const char *start = lexer->token.text.data;
    bool is_extern = false;
    while (ptx_at(lexer, ".extern") || ptx_at(lexer, ".visible") || ptx_at(lexer, ".weak") ||
           ptx_at(lexer, ".common")) {
        is_extern |= ptx_at(lexer, ".extern");
        ptx_advance(lexer);
    }
    if (ptx_accept(lexer, ".entry"))
        function(reader, start, true);
    else if (ptx_accept(lexer, ".func"))
        function(reader, start, false);
    else if (ptx_space_at(lexer) != PTX_GENERIC)
        variables(reader, start, is_extern);
    else
        ptx_fail_unexpected(&reader->parser, "a declaration");
}

static void statement(ModuleReader *reader)
{
    PtxLexer *lexer = &reader->parser.lexer;
    if (ptx_accept(lexer, ".target"))
        target(reader);
    else if (ptx_accept(lexer, ".address_size"))
        reader->module->address_size = (unsigned)ptx_take(&reader->parser, PTX_TOKEN_INTEGER).value;
    else if (ptx_accept(lexer, ".file"))
        file(reader);
    else if (ptx_accept(lexer, ".section"))
        section(reader);
    else if (ptx_accept(lexer, ".alias"))
        alias(reader);
    else if (ptx_at(lexer, ".pragma") || ptx_at(lexer, ";"))
        ptx_skip_past(&reader->parser, ";");
    else
        definition(reader);
}

/* module = ".version" number { statement } */
static void read_module(void *context)
{
    ModuleReader *reader = context;
    ptx_expect(&reader->parser, ".version");
    ptx_constant(&reader->parser);
    while (reader->parser.lexer.token.kind != PTX_TOKEN_END)
        statement(reader);
    if (!reader->module->target)
        ptx_fail_unexpected(&reader->parser, ".target");
}

bool ptx_module_read(PtxModule *module, Bytes source, Error *err)
{
    *module = (PtxModule){ .source = source, .address_size = 32 };
    ModuleReader reader = { .parser = { .module = module, .arena = &module->arena, .err = err },
                            .module = module };
    reader.parser.lexer = ptx_lexer(source);
    bool ok = ptx_parse(&reader.parser, read_module, &reader);
    LIST_FREE(reader.references);
    if (!ok)
        ptx_module_free(module);
    return ok;
}

void ptx_module_free(PtxModule *module)
{
    HASH_CLEAR(hh, module->symbols);
    LIST_FREE(module->functions);
    LIST_FREE(module->variables);
    LIST_FREE(module->files);
    LIST_FREE(module->sections);
    arena_free(&module->arena);
    *module = (PtxModule){ 0 };
}
