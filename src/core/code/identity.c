/* Tells whether a variable in edited source is still the variable that had its symbol before.
 *
 * For most variables the name and the type settle that. But the compiler gives no type for a
 * function's static variables, and some symbols tell only a position (see program/fingerprint.h).
 * So each variable gets an identity: a hash of whatever else must stay the same. A reload keeps a
 * variable's contents only if its identity has not changed. */
#include "core/code/loaded_program.h"

#include "base/hash.h"
#include "compiler/source/scanner.h"
#include "program/builder.h"
#include "program/fingerprint.h"
#include "program/names.h"

#include <stdio.h>

/* symbol = "_ZZ" function "E" length name ["_" number]
 * Returns the name of a function's static variable, or NULL if the symbol may come to mean another
 * variable: the function has only a position, or it has several statics of this name. */
static const char *unique_static_name(const LoadedProgram *loaded, const GlobalInfo *global)
{
    const NameKey *key, *end = loaded->global_names.items + loaded->global_names.count;
    size_t count = name_index_find(&loaded->global_names, global->name, &key);
    if (key + count < end && starts_with(key[count].name, global->name))
        return NULL;
    if (mangling_is_positional(global->symbol + strlen("_ZZ")))
        return NULL;
    for (const char *c = strchr(global->name, 'E'); c; c = strchr(c + 1, 'E')) {
        char *name;
        size_t length = strtoul(c + 1, &name, 10);
        if (length && length == strlen(name))
            return name;
    }
    return NULL;
}

static bool at_built_in_type(const Scanner *scanner)
{
    char word[32];
    snprintf(word, sizeof word, "%.*s", (int)scanner->token.size, scanner->token.data);
    return type_find(word) || scanner_at(scanner, "signed") || scanner_at(scanner, "unsigned") ||
           scanner_at(scanner, "const") || scanner_at(scanner, "volatile");
}

/* Hashes the type that the source spells in "static TYPE name". Returns 0 unless there is such a
 * declaration, and every one has the same type, which is built in. */
static uint64_t hash_declared_type(const char *source, const char *name)
{
    uint64_t found = 0;
    for (Scanner scanner = scanner_start(source); scanner.token.size; scanner_advance(&scanner)) {
        if (!scanner_at(&scanner, "static"))
            continue;
        uint64_t hash = 0;
        bool is_built_in = true;
        for (scanner_advance(&scanner); !strchr(";={", scanner.token.data[0]);
             scanner_advance(&scanner)) {
            if (scanner_at(&scanner, name)) {
                if (!is_built_in || (found && found != hash))
                    return 0;
                found = hash;
            }
            is_built_in = is_built_in && at_built_in_type(&scanner);
            hash = XXH3_64bits_withSeed(scanner.token.data, scanner.token.size, hash);
        }
    }
    return found;
}

/* Whether the variable is one number, whose PTX type says all but its sign. A 64-bit integer does
 * not count, since it may be a pointer. */
static bool is_plain_number(const Type *type)
{
    return type_is_scalar(type) && !(type_is_integer(type) && type->size == sizeof(uint64_t));
}

/* Sets the identity from the variable's declaration. Returns false if that is not enough. Machine
 * code has no types to compare, so there a name that is unique is enough, as it is for a global. */
static bool identify_by_declaration(Variable *variable, const char *source, bool is_machine_code)
{
    const GlobalInfo *global = variable->global;
    if (!symbol_is_function_static(global->symbol))
        return !symbol_is_positional(global->symbol);
    const char *name = unique_static_name(variable->home, global);
    if (!name || is_machine_code)
        return name;
    variable->identity = hash_declared_type(source, name);
    return variable->identity || is_plain_number(global->type);
}

static bool points_to_positional_function(const PtxVariable *variable)
{
    for (size_t i = 0; i < variable->relocation_count; i++) {
        const PtxFunction *function = variable->relocations[i].target.function;
        if (function && symbol_is_positional(function->name))
            return true;
    }
    return false;
}

/* `doubtful` has an entry for each variable of the PTX: NULL if its declaration identifies it. Each
 * other one gets the fingerprint of every kernel, or target of a function pointer, that reaches it.
 * While none of that code changes, the variable's bytes keep their meaning. */
static bool identify_by_users(const PtxModule *ptx, Variable *const *doubtful)
{
    bool ok = true;
    for (size_t i = 0; ok && i < ptx->functions.count; i++) {
        const PtxFunction *function = ptx->functions.items[i];
        if (!function->is_entry && !function->is_address_taken)
            continue;
        uint64_t fingerprint;
        PtxSymbolList reached = { 0 };
        ok = ptx_fingerprint(ptx, (PtxSymbol){ .function = function }, &fingerprint, &reached);
        for (size_t j = 0; ok && j < reached.count; j++) {
            const PtxVariable *variable = reached.items[j].variable;
            if (variable && doubtful[variable->index])
                doubtful[variable->index]->identity += fingerprint;
        }
        LIST_FREE(reached);
    }
    return ok;
}

/* Returns false when memory runs out. */
static bool identify(LoadedProgram *loaded, const char *source, const PtxModule *ptx,
                     Variable **doubtful)
{
    const Program *program = loaded->program;
    bool has_doubts = false;
    for (size_t i = 0; i < program->global_count; i++) {
        Variable *variable = &loaded->variables[i];
        const char *symbol = variable->global->symbol;
        const PtxVariable *definition = ptx_symbol_named(ptx, symbol).variable;
        bool is_machine_code = !definition || definition->is_extern;
        bool is_declared = identify_by_declaration(variable, source, is_machine_code);
        if (is_machine_code) {
            /* Machine code can be compared only as a whole. */
            if (!is_declared)
                variable->identity = XXH3_64bits(program->cubin.data, program->cubin.size);
        } else if (!is_declared && !symbol_is_virtual_table(symbol)) {
            doubtful[definition->index] = variable;
            has_doubts = true;
        } else if ((!is_declared || points_to_positional_function(definition)) &&
                   !ptx_fingerprint(ptx, (PtxSymbol){ .variable = definition }, &variable->identity,
                                    NULL)) {
            return false;
        }
    }
    return !has_doubts || identify_by_users(ptx, doubtful);
}

bool identify_variables(LoadedProgram *loaded, const char *source, Error *err)
{
    const Program *program = loaded->program;
    bool is_needed = false;
    for (size_t i = 0; i < program->global_count; i++)
        is_needed |=
            program->globals[i].points_to_code || symbol_is_positional(program->globals[i].symbol);
    if (!is_needed)
        return true;

    PtxModule ptx = { 0 };
    if (program->ptx.size && !program_read_ptx(program, &ptx, err))
        return false;
    Variable **doubtful = (Variable **)calloc(ptx.variables.count + 1, sizeof(Variable *));
    bool ok = doubtful && identify(loaded, source, &ptx, doubtful);
    free((void *)doubtful);
    ptx_module_free(&ptx);
    return ok || FAIL_NO_MEMORY(err);
}
