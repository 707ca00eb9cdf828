/* Each module is copied as it is, except for the few tokens that would clash with another
 * module's. So the result stays readable, and nothing here needs to know any instruction. */
#include "compiler/link/join.h"

typedef struct {
    Join *join;
    const Input *input;
    const PtxModule *module;
    PtxLexer lexer;
    const char *copied; /* the text before this has been copied or left out */
} ModuleCopy;

/* Copies up to `start`, and leaves out what lies from there to `end`. */
static void cut(ModuleCopy *copy, const char *start, const char *end)
{
    writer_add(&copy->join->text, bytes_between(copy->copied, start));
    copy->copied = end;
}

/* heading = (".version" | ".target" | ".address_size") value { "," value } */
static void drop_heading(ModuleCopy *copy)
{
    PtxLexer *lexer = &copy->lexer;
    const char *start = lexer->token.text.data, *end;
    ptx_advance(lexer);
    do {
        end = bytes_end(lexer->token.text);
        ptx_advance(lexer);
    } while (ptx_accept(lexer, ","));
    cut(copy, start, end);
}

/* place = (".file" | ".loc" | "inlined_at") file-number ... */
static void renumber_file(ModuleCopy *copy)
{
    ptx_advance(&copy->lexer);
    PtxToken number = copy->lexer.token;
    if (number.kind != PTX_TOKEN_INTEGER)
        return;
    cut(copy, number.text.data, bytes_end(number.text));
    writer_format(&copy->join->text, "%llu",
                  (unsigned long long)number.value + copy->join->file_count);
}

/* Returns the name of a function or variable, or NULL if the symbol is neither. */
static const char *name_of(PtxSymbol symbol)
{
    if (symbol.function)
        return symbol.function->name;
    return symbol.variable ? symbol.variable->name : NULL;
}

/* Whether the current token needs OWN_NAME_SUFFIX. Labels and stack frames do, after the first
 * module: every module numbers them from zero, and debug information refers to them by name. */
static bool needs_own_name(const ModuleCopy *copy)
{
    Bytes text = copy->lexer.token.text;
    const char *symbol = name_of(ptx_find_symbol(copy->module, text));
    if (symbol)
        return symbols_status(copy->join->symbols, copy->input, symbol).is_clashing_local;
    return copy->join->module_count &&
           (bytes_start_with(text, "$L__") || bytes_start_with(text, "__local_depot"));
}

static bool at_any(const PtxLexer *lexer, const char *marks)
{
    return lexer->token.kind == PTX_TOKEN_END ||
           (lexer->token.kind == PTX_TOKEN_PUNCTUATION && strchr(marks, *lexer->token.text.data));
}

/* statement = linkage header (";" | "=" initialiser ";" | body) */
typedef struct {
    Bytes linkage;
    const char *name; /* NULL if the module has no such symbol */
    const char *header_end, *end;
    bool is_function, is_definition;
} LinkedStatement;

static LinkedStatement read_statement(ModuleCopy ahead)
{
    LinkedStatement statement = { .linkage = ahead.lexer.token.text };
    PtxSymbol symbol = { 0 };
    for (; !at_any(&ahead.lexer, ";={"); ptx_advance(&ahead.lexer))
        if (!name_of(symbol))
            symbol = ptx_find_symbol(ahead.module, ahead.lexer.token.text);
    statement.name = name_of(symbol);
    if (!statement.name)
        return statement;
    Bytes own = symbol.function ? symbol.function->text : symbol.variable->text;
    statement.is_function = symbol.function != NULL;
    statement.is_definition =
        own.data == statement.linkage.data && (!symbol.function || symbol.function->body.size);
    statement.header_end = ahead.lexer.token.text.data;
    statement.end = bytes_end(statement.is_definition ? own : ahead.lexer.token.text);
    return statement;
}

static void reduce_to_declaration(ModuleCopy *copy, LinkedStatement statement, const char *linkage)
{
    cut(copy, statement.linkage.data, bytes_end(statement.linkage));
    writer_add_text(&copy->join->text, linkage);
    cut(copy, statement.header_end, statement.end);
    writer_add_text(&copy->join->text, ";");
}

/* Handles a statement that starts with a linkage, so that each name keeps only one definition.
 * ptxas requires a function's declaration to come before its definition, and to have the same
 * linkage. */
static void settle_linkage(ModuleCopy *copy)
{
    static const char *const spellings[] = {
        [LINKAGE_IMPORTED] = ".extern", [LINKAGE_WEAK] = ".weak", [LINKAGE_STRONG] = ".visible"
    };
    LinkedStatement statement = read_statement(*copy);
    ptx_advance(&copy->lexer);
    if (!statement.is_definition && !statement.is_function)
        return;
    SymbolStatus status = symbols_status(copy->join->symbols, copy->input, statement.name);
    if (statement.is_definition && !status.is_overridden)
        return;
    if (status.is_known_before)
        cut(copy, statement.linkage.data, statement.end);
    else
        reduce_to_declaration(copy, statement,
                              statement.is_function ? spellings[status.linkage] : ".extern");
    while (copy->lexer.token.kind != PTX_TOKEN_END && copy->lexer.token.text.data < statement.end)
        ptx_advance(&copy->lexer);
}

static void copy_token(ModuleCopy *copy)
{
    PtxToken token = copy->lexer.token;
    if (token.kind == PTX_TOKEN_NAME && needs_own_name(copy)) {
        cut(copy, bytes_end(token.text), bytes_end(token.text));
        writer_format(&copy->join->text, OWN_NAME_SUFFIX, copy->input->number);
    }
    ptx_advance(&copy->lexer);
}

Bytes join_rename(const Symbols *symbols, const Input *input, const PtxModule *module, Arena *arena)
{
    Join join = { .symbols = symbols };
    ModuleCopy copy = { &join, input, module, ptx_lexer(module->source), module->source.data };
    while (copy.lexer.token.kind != PTX_TOKEN_END)
        copy_token(&copy);
    cut(&copy, bytes_end(module->source), bytes_end(module->source));
    return writer_finish_bytes(&join.text, arena);
}

void join_add(Join *join, const Input *input, const PtxModule *module)
{
    ModuleCopy copy = { join, input, module, ptx_lexer(module->source), module->source.data };
    const PtxLexer *lexer = &copy.lexer;
    while (lexer->token.kind != PTX_TOKEN_END) {
        if (join->module_count && (ptx_at(lexer, ".version") || ptx_at(lexer, ".target") ||
                                   ptx_at(lexer, ".address_size")))
            drop_heading(&copy);
        else if (ptx_at(lexer, ".file") || ptx_at(lexer, ".loc") || ptx_at(lexer, "inlined_at"))
            renumber_file(&copy);
        else if (ptx_at(lexer, ".extern") || ptx_at(lexer, ".visible") || ptx_at(lexer, ".weak") ||
                 ptx_at(lexer, ".common"))
            settle_linkage(&copy);
        else
            copy_token(&copy);
    }
    cut(&copy, bytes_end(module->source), bytes_end(module->source));
    writer_add_text(&join->text, "\n");

    uint64_t highest = 0;
    for (size_t i = 0; i < module->files.count; i++)
        highest = MAX(highest, module->files.items[i].number);
    join->file_count += highest;
    join->module_count++;
}
