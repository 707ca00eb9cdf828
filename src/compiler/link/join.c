/* Each module is copied as it is, but for the few tokens that would mean something else beside
 * another module. So lines stay readable, and nothing here needs to know an instruction. */
#include "compiler/link/join.h"

typedef struct {
    Join *join;
    const Input *input;
    const PtxModule *module;
    PtxLexer lexer;
    const char *copied; /* the text before this has been dealt with */
} Copying;

static const char *end_of(PtxText text)
{
    return text.data + text.size;
}

/* Copies up to `start`, and leaves out what lies from there to `end`. */
static void cut(Copying *copying, const char *start, const char *end)
{
    writer_add(&copying->join->text, bytes_between(copying->copied, start));
    copying->copied = end;
}

static void skip_to(Copying *copying, const char *position)
{
    while (copying->lexer.token.kind != PTX_TOKEN_END && copying->lexer.token.text.data < position)
        ptx_advance(&copying->lexer);
}

/* heading = (".version" | ".target" | ".address_size") value { "," value } */
static void drop_heading(Copying *copying)
{
    PtxLexer *lexer = &copying->lexer;
    const char *start = lexer->token.text.data, *end;
    ptx_advance(lexer);
    do {
        end = end_of(lexer->token.text);
        ptx_advance(lexer);
    } while (ptx_accept(lexer, ","));
    cut(copying, start, end);
}

/* place = (".file" | ".loc" | "inlined_at") file-number ... */
static void renumber_file(Copying *copying)
{
    ptx_advance(&copying->lexer);
    PtxToken number = copying->lexer.token;
    if (number.kind != PTX_TOKEN_INTEGER)
        return;
    cut(copying, number.text.data, end_of(number.text));
    writer_format(&copying->join->text, "%llu",
                  (unsigned long long)number.value + copying->join->file_count);
}

static const char *symbol_at(const Copying *copying)
{
    PtxSymbol symbol = ptx_find_symbol(copying->module, copying->lexer.token.text);
    if (symbol.function)
        return symbol.function->name;
    return symbol.variable ? symbol.variable->name : NULL;
}

/* Labels and stack frames are numbered afresh in each module, and debug info names them. */
static bool needs_own_name(const Copying *copying)
{
    const char *text = copying->lexer.token.text.data, *symbol = symbol_at(copying);
    if (symbol)
        return symbols_is_clashing_local(copying->join->symbols, copying->input, symbol);
    return copying->join->module_count &&
           (starts_with(text, "$L__") || starts_with(text, "__local_depot"));
}

static bool at_any(const PtxLexer *lexer, const char *marks)
{
    return lexer->token.kind == PTX_TOKEN_END ||
           (lexer->token.kind == PTX_TOKEN_PUNCTUATION && strchr(marks, *lexer->token.text.data));
}

/* statement = linkage header (";" | "=" initialiser ";" | body) */
typedef struct {
    PtxText linkage;
    const char *name; /* NULL if the module has no such symbol */
    const char *header_end, *end;
    bool is_function, is_definition;
} Statement;

static Statement read_statement(Copying ahead)
{
    Statement statement = { .linkage = ahead.lexer.token.text };
    PtxSymbol symbol = { 0 };
    for (; !at_any(&ahead.lexer, ";={"); ptx_advance(&ahead.lexer)) {
        if (!statement.name && (statement.name = symbol_at(&ahead)))
            symbol = ptx_find_symbol(ahead.module, ahead.lexer.token.text);
    }
    if (!symbol.function && !symbol.variable)
        return statement;
    PtxText own = symbol.function ? symbol.function->text : symbol.variable->text;
    statement.is_function = symbol.function != NULL;
    statement.is_definition =
        own.data == statement.linkage.data && (!symbol.function || symbol.function->body.size);
    statement.header_end = ahead.lexer.token.text.data;
    statement.end = end_of(statement.is_definition ? own : ahead.lexer.token.text);
    return statement;
}

static void reduce_to_declaration(Copying *copying, Statement statement, const char *linkage)
{
    cut(copying, statement.linkage.data, end_of(statement.linkage));
    writer_add(&copying->join->text, bytes_of(linkage));
    cut(copying, statement.header_end, statement.end);
    writer_add(&copying->join->text, bytes_of(";"));
}

/* One definition of each name survives. ptxas wants a function declared before its definition and
 * not after it, and with the same linkage. */
static void settle_linkage(Copying *copying)
{
    static const char *const spellings[] = {
        [LINKAGE_IMPORTED] = ".extern", [LINKAGE_WEAK] = ".weak", [LINKAGE_STRONG] = ".visible"
    };
    const Symbols *symbols = copying->join->symbols;
    Statement statement = read_statement(*copying);
    ptx_advance(&copying->lexer);
    if (statement.is_definition ? !symbols_is_overridden(symbols, copying->input, statement.name)
                                : !statement.is_function)
        return;
    if (symbols_is_known_before(symbols, copying->input, statement.name))
        cut(copying, statement.linkage.data, statement.end);
    else if (statement.is_function)
        reduce_to_declaration(copying, statement,
                              spellings[symbols_linkage(symbols, statement.name)]);
    else
        reduce_to_declaration(copying, statement, ".extern");
    skip_to(copying, statement.end);
}

static bool at_linkage(const PtxLexer *lexer)
{
    return ptx_at(lexer, ".extern") || ptx_at(lexer, ".visible") || ptx_at(lexer, ".weak") ||
           ptx_at(lexer, ".common");
}

static void copy_token(Copying *copying)
{
    PtxToken token = copying->lexer.token;
    if (token.kind == PTX_TOKEN_NAME && needs_own_name(copying)) {
        cut(copying, end_of(token.text), end_of(token.text));
        writer_format(&copying->join->text, OWN_NAME_SUFFIX, copying->input->number);
    }
    ptx_advance(&copying->lexer);
}

static bool at_heading(const PtxLexer *lexer)
{
    return ptx_at(lexer, ".version") || ptx_at(lexer, ".target") || ptx_at(lexer, ".address_size");
}

void join_add_renamed(Join *join, const Input *input, const PtxModule *module)
{
    Copying copying = { join, input, module, ptx_lexer(module->source), module->source.data };
    while (copying.lexer.token.kind != PTX_TOKEN_END)
        copy_token(&copying);
    cut(&copying, end_of(module->source), end_of(module->source));
}

void join_add(Join *join, const Input *input, const PtxModule *module)
{
    Copying copying = { join, input, module, ptx_lexer(module->source), module->source.data };
    const PtxLexer *lexer = &copying.lexer;
    while (lexer->token.kind != PTX_TOKEN_END) {
        if (join->module_count && at_heading(lexer))
            drop_heading(&copying);
        else if (ptx_at(lexer, ".file") || ptx_at(lexer, ".loc") || ptx_at(lexer, "inlined_at"))
            renumber_file(&copying);
        else if (at_linkage(lexer))
            settle_linkage(&copying);
        else
            copy_token(&copying);
    }
    cut(&copying, end_of(module->source), end_of(module->source));
    writer_add(&join->text, bytes_of("\n"));

    uint64_t highest = 0;
    for (size_t i = 0; i < module->files.count; i++)
        highest = MAX(highest, module->files.items[i].number);
    join->file_count += highest;
    join->module_count++;
}
