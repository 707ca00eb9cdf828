#include "compiler/link/symbols.h"

#include "base/hash.h"
#include "program/names.h"

/* One input's declaration or definition of a name. */
typedef struct Mention {
    const Input *input;
    Linkage linkage;
    uint64_t size; /* of a variable, or of a function's parameters and results; 0 if not known */
    struct Mention *next;
} Mention;

typedef struct LinkSymbol {
    const char *name;
    Mention *mentions;
    const Mention *definition; /* the definition that the link uses; NULL if there is none */
    UT_hash_handle hh;
} LinkSymbol;

static bool is_in_device_runtime(const char *name)
{
    return starts_with(name, "__cudaCDP") || starts_with(name, "cuda");
}

static bool is_provided_by_cuda(const char *name)
{
    return is_in_device_runtime(name) || symbol_is_the_compilers(name) ||
           starts_with(name, "cnp") || !strcmp(name, "vprintf") || !strcmp(name, "malloc") ||
           !strcmp(name, "free");
}

static void start_error(Error *err, const char *lead, const char *symbol)
{
    Arena arena = { 0 };
    const char *name = symbol_name(&arena, symbol), *parameters = symbol_parameters(&arena, symbol);
    error_set(err, ERROR_COMPILE, "%s '%s%s'", lead, name ? name : symbol,
              parameters ? parameters : "");
    arena_free(&arena);
}

static bool fail_unresolved(Error *err, const char *symbol, const char *user)
{
    start_error(err, "unresolved symbol", symbol);
    if (user)
        error_append(err, ", used by %s", user);
    error_append(err,
                 "\nnote: define it, or add the module or file that defines it to link = { ... }. "
                 "Its definition must not be static or inline, and must agree on the "
                 "parameters and on extern \"C\". Files from nvcc need -rdc=true.");
    return false;
}

static bool fail_duplicate(Error *err, const char *symbol, const char *first, const char *second)
{
    start_error(err, "duplicate symbol", symbol);
    if (first)
        error_append(err, ", defined in %s and in %s", first, second);
    error_append(err, "\nnote: keep one definition and declare it extern elsewhere, or make it "
                      "static or inline.");
    return false;
}

static LinkSymbol *find(const Symbols *symbols, const char *name)
{
    LinkSymbol *symbol;
    HASH_FIND_STR(symbols->table, name, symbol);
    return symbol;
}

/* Finds or adds the symbol. Returns NULL when memory runs out. */
static LinkSymbol *intern(Symbols *symbols, const char *name)
{
    LinkSymbol *symbol = find(symbols, name);
    if (symbol)
        return symbol;
    symbol = arena_alloc(&symbols->arena, 1, sizeof *symbol);
    if (!symbol)
        return NULL;
    symbol->name = name;
    HASH_ADD_KEYPTR(hh, symbols->table, name, strlen(name), symbol);
    return HASH_ADDED(symbol) ? symbol : NULL;
}

static bool check_sizes(const LinkSymbol *symbol, Error *err)
{
    const Mention *definition = symbol->definition;
    for (const Mention *use = symbol->mentions; definition && use; use = use->next) {
        if (use->linkage != LINKAGE_IMPORTED || !use->size || !definition->size ||
            use->size == definition->size)
            continue;
        start_error(err, "the symbol", symbol->name);
        error_append(err, " is declared with one type in %s, and defined with another type in %s",
                     use->input->name, definition->input->name);
        return false;
    }
    return true;
}

static bool add(Symbols *symbols, const char *name, Mention model, Error *err)
{
    LinkSymbol *symbol = intern(symbols, name);
    Mention *mention = arena_alloc(&symbols->arena, 1, sizeof *mention);
    if (!symbol || !mention)
        return FAIL_NO_MEMORY(err);
    *mention = model;
    mention->next = symbol->mentions;
    symbol->mentions = mention;

    const Mention *earlier = symbol->definition;
    if (model.linkage == LINKAGE_STRONG && earlier && earlier->linkage == LINKAGE_STRONG)
        return fail_duplicate(err, name, earlier->input->name, model.input->name);
    if (model.linkage == LINKAGE_STRONG || (model.linkage == LINKAGE_WEAK && !earlier))
        symbol->definition = mention;
    return check_sizes(symbol, err);
}

static Linkage linkage_of_definition(Bytes text)
{
    PtxLexer lexer = ptx_lexer(text);
    if (ptx_at(&lexer, ".weak") || ptx_at(&lexer, ".common"))
        return LINKAGE_WEAK;
    return ptx_at(&lexer, ".visible") ? LINKAGE_STRONG : LINKAGE_LOCAL;
}

bool symbols_add_ptx(Symbols *symbols, const Input *input, const PtxModule *module, Error *err)
{
    for (size_t i = 0; i < module->functions.count; i++) {
        const PtxFunction *function = module->functions.items[i];
        Linkage linkage =
            function->body.size ? linkage_of_definition(function->text) : LINKAGE_IMPORTED;
        uint64_t size =
            function->parameter_size + (function->result_count ? function->results->size : 0);
        if (!add(symbols, function->name, (Mention){ input, linkage, size, NULL }, err))
            return false;
    }
    for (size_t i = 0; i < module->variables.count; i++) {
        const PtxVariable *variable = module->variables.items[i];
        /* An extern __shared__ array is no import: the launch provides it to every input. */
        Linkage if_extern = variable->space == PTX_SHARED ? LINKAGE_LOCAL : LINKAGE_IMPORTED;
        Linkage linkage = variable->is_extern ? if_extern : linkage_of_definition(variable->text);
        if (!add(symbols, variable->name, (Mention){ input, linkage, variable->size, NULL }, err))
            return false;
    }
    return true;
}

typedef struct {
    Symbols *symbols;
    const Input *input;
    Error *err;
} CubinVisit;

static bool add_cubin_symbol(void *user, const char *name, Linkage linkage)
{
    const CubinVisit *visit = user;
    return add(visit->symbols, name, (Mention){ .input = visit->input, .linkage = linkage },
               visit->err);
}

bool symbols_add_cubin(Symbols *symbols, const Input *input, Bytes cubin, Error *err)
{
    return cubin_visit_symbols(cubin, add_cubin_symbol, &(CubinVisit){ symbols, input, err });
}

void symbols_free(Symbols *symbols)
{
    HASH_CLEAR(hh, symbols->table);
    arena_free(&symbols->arena);
}

/* Returns an input that imports the symbol, or NULL. */
static const Input *user_of(const LinkSymbol *symbol)
{
    for (const Mention *use = symbol->mentions; use; use = use->next)
        if (use->linkage == LINKAGE_IMPORTED)
            return use->input;
    return NULL;
}

bool symbols_check_resolved(const Symbols *symbols, Error *err)
{
    for (const LinkSymbol *symbol = symbols->table; symbol; symbol = symbol->hh.next) {
        const Input *user = user_of(symbol);
        if (user && !symbol->definition && !is_provided_by_cuda(symbol->name))
            return fail_unresolved(err, symbol->name, user->name);
    }
    return true;
}

/* Users may define a function whose name starts with "cuda", so such a name counts only if it is
 * undefined. The reserved names, which launches use, always count. */
const Input *symbols_runtime_user(const Symbols *symbols, bool *is_missing)
{
    for (const LinkSymbol *symbol = symbols->table; symbol; symbol = symbol->hh.next) {
        if (is_in_device_runtime(symbol->name) && user_of(symbol) &&
            (!symbol->definition || symbol_is_the_compilers(symbol->name))) {
            *is_missing = !symbol->definition;
            return user_of(symbol);
        }
    }
    return NULL;
}

static bool is_mentioned_as(const LinkSymbol *symbol, const Input *input, Linkage linkage)
{
    for (const Mention *mention = symbol->mentions; mention; mention = mention->next)
        if (mention->input == input)
            return mention->linkage == linkage;
    return false;
}

bool symbols_connect(const Symbols *symbols, const Input *user, const Input *definer)
{
    for (const LinkSymbol *symbol = symbols->table; symbol; symbol = symbol->hh.next)
        if (symbol->definition && symbol->definition->input == definer &&
            is_mentioned_as(symbol, user, LINKAGE_IMPORTED))
            return true;
    return false;
}

SymbolStatus symbols_status(const Symbols *symbols, const Input *input, const char *name)
{
    const LinkSymbol *symbol = find(symbols, name);
    SymbolStatus status = { .exists = symbol != NULL, .linkage = LINKAGE_IMPORTED };
    if (!symbol)
        return status;
    status.is_local = is_mentioned_as(symbol, input, LINKAGE_LOCAL);
    status.is_clashing_local = status.is_local && symbol->mentions->next;
    for (const Mention *mention = symbol->mentions; mention; mention = mention->next)
        status.is_known_before |= mention->input < input && mention->linkage != LINKAGE_LOCAL;
    if (symbol->definition) {
        status.linkage = symbol->definition->linkage;
        status.is_overridden =
            symbol->definition->input != input && is_mentioned_as(symbol, input, LINKAGE_WEAK);
    }
    return status;
}

bool symbols_check_alone(const PtxModule *module, Error *err)
{
    Symbols symbols = { 0 };
    const Input input = { 0 };
    bool ok =
        symbols_add_ptx(&symbols, &input, module, err) && symbols_check_resolved(&symbols, err);
    symbols_free(&symbols);
    return ok;
}

/* Returns the name that follows the words, up to its closing quote; NULL if the log lacks the
 * words. */
static const char *quoted_after(const char *log, const char *words, Arena *arena)
{
    const char *found = strstr(log, words);
    const char *name = found ? found + strlen(words) : NULL;
    return name ? arena_copy(arena, name, strcspn(name, "'\n")) : NULL;
}

bool symbols_explain_log(const char *log, Error *err)
{
    Arena arena = { 0 };
    const char *unresolved = quoted_after(log, "Undefined reference to '", &arena);
    if (!unresolved)
        unresolved = quoted_after(log, "Unresolved extern function '", &arena);
    const char *duplicate = quoted_after(log, "Linking globals named '", &arena);
    bool is_unresolved = unresolved && !is_provided_by_cuda(unresolved);
    if (is_unresolved)
        fail_unresolved(err, unresolved, NULL);
    else if (duplicate)
        fail_duplicate(err, duplicate, NULL, NULL);
    arena_free(&arena);
    return is_unresolved || duplicate;
}
