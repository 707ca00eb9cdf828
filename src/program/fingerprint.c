#include "program/fingerprint.h"

#include "base/hash.h"
#include "program/names.h"

#define DIGITS "0123456789"

/* In the Itanium mangling, "Z" opens a local name, "Ul" a lambda and "Ut" an unnamed type. The loop
 * steps over identifiers, which follow their length, and over the other things that hold digits:
 * substitutions ("S1_"), template parameters ("T0_"), array bounds ("A4_") and literals ("Li8E").
 */
bool mangling_is_positional(const char *mangling)
{
    for (const char *c = mangling; *c;) {
        if (*c == 'Z' || starts_with(c, "Ul") || starts_with(c, "Ut"))
            return true;
        if (isdigit((unsigned char)*c)) {
            char *identifier;
            size_t length = strtoul(c, &identifier, 10);
            c = identifier + strnlen(identifier, length);
        } else if (strchr("STA", *c) && c[1 + strspn(c + 1, DIGITS)] == '_') {
            c += 1 + strspn(c + 1, DIGITS);
        } else if (*c == 'L' && islower((unsigned char)c[1])) {
            c += 2 + strspn(c + 2, "n" DIGITS);
        } else {
            c++;
        }
    }
    return false;
}

typedef struct {
    const PtxModule *module;
    PtxSymbolList reached;
    size_t *ranks; /* positions in `reached`, from 1: of the functions, then of the variables */
    Arena names;
    uint64_t hash;
    bool is_out_of_memory;
} Fingerprinter;

static void add_bytes(Fingerprinter *printer, const void *bytes, size_t size)
{
    printer->hash = XXH3_64bits_withSeed(bytes, size, printer->hash);
}

static void add_name(Fingerprinter *printer, const char *symbol)
{
    const char *name = symbol_lasting_part(&printer->names, symbol);
    if (name)
        add_bytes(printer, name, strlen(name));
    printer->is_out_of_memory |= !name;
}

/* A symbol counts as the order in which it was first reached. Its contents are hashed later. */
static void add_reference(Fingerprinter *printer, PtxSymbol symbol)
{
    size_t index = symbol.function ? symbol.function->index
                                   : printer->module->functions.count + symbol.variable->index;
    size_t *rank = &printer->ranks[index];
    if (!*rank) {
        printer->is_out_of_memory |= !LIST_PUSH(printer->reached, symbol);
        *rank = printer->reached.count;
    }
    add_bytes(printer, rank, sizeof *rank);
}

/* Parameters are named after their function, and labels and the like are numbered through the whole
 * module. Only the number of a basic block within its function is kept. */
static Bytes lasting_part_of_token(Bytes token, const PtxFunction *function)
{
    if (bytes_start_with(token, "$L__BB") ||
        (bytes_start_with(token, function->name) && bytes_find(token, "_param_")))
        return bytes_between(memrchr(token.data, '_', token.size), bytes_end(token));
    if (bytes_start_with(token, "$L__") || bytes_start_with(token, "prototype_") ||
        bytes_start_with(token, "__local_depot"))
        token.size = 0;
    return token;
}

static void add_function(Fingerprinter *printer, const PtxFunction *function)
{
    if (!function->body.size) {
        add_name(printer, function->name);
        return;
    }
    const char *line_info_end = function->text.data;
    for (PtxLexer lexer = ptx_lexer(function->text); lexer.token.kind != PTX_TOKEN_END;
         ptx_advance(&lexer)) {
        Bytes token = lexer.token.text;
        if (ptx_at(&lexer, ".loc"))
            line_info_end = token.data + strcspn(token.data, "\n");
        if (token.data < line_info_end)
            continue;
        PtxSymbol symbol = ptx_find_symbol(printer->module, token);
        if (symbol.function || symbol.variable) {
            add_reference(printer, symbol);
        } else {
            token = lasting_part_of_token(token, function);
            add_bytes(printer, token.data, token.size);
        }
    }
}

/* The compiler's own variables, such as string literals, are numbered. */
static void add_variable(Fingerprinter *printer, const PtxVariable *variable)
{
    if (!symbol_is_the_compilers(variable->name) || symbol_is_virtual_table(variable->name))
        add_name(printer, variable->name);
    add_bytes(printer, variable->initial, variable->initial_size);
    for (size_t i = 0; i < variable->relocation_count; i++)
        add_reference(printer, variable->relocations[i].target);
}

bool ptx_fingerprint(const PtxModule *module, PtxSymbol root, uint64_t *out, PtxSymbolList *reached)
{
    Fingerprinter printer = { .module = module };
    printer.ranks = calloc(module->functions.count + module->variables.count, sizeof(size_t));
    if (!printer.ranks)
        return false;
    add_reference(&printer, root);
    for (size_t i = 0; i < printer.reached.count; i++) {
        PtxSymbol symbol = printer.reached.items[i];
        if (symbol.function)
            add_function(&printer, symbol.function);
        else
            add_variable(&printer, symbol.variable);
    }
    *out = printer.hash;
    if (reached)
        *reached = printer.reached;
    else
        LIST_FREE(printer.reached);
    free(printer.ranks);
    arena_free(&printer.names);
    return !printer.is_out_of_memory;
}
