/* The rewriter copies the PTX token by token. It changes only the tokens that name an imported
 * variable or take a function's address, and the calls through pointers. */
#include "program/rewrite.h"

#include "base/hash.h"
#include "program/describe.h"
#include "program/fingerprint.h"
#include "program/names.h"
#include "ptx/parser.h"

#include <inttypes.h>

#define FUNCTION_TABLE "__gpulua_functions"

/* A function's number is its offset in the table, and a pointer to it is that plus the module's
 * base. It is never odd, which in a pointer to a member function means a virtual one. */
enum { ENTRY_SIZE = sizeof(uint64_t) };

typedef struct NumberedFunction {
    size_t number;
    UT_hash_handle hh;
} NumberedFunction;

typedef struct {
    Import import;
    size_t global; /* its index in the program */
} VariableImport;

typedef struct {
    const Program *program;
    FunctionNumbers *numbers;
    unsigned edition;
    PtxModule module;
    VariableImport *variables; /* for each of the module's variables */
    size_t *function_numbers;  /* for each of its functions; 0 unless the address is taken */
    size_t table_size;         /* in bytes, without the null entry at the end */
    const char *table_space;   /* "const" or "global" */
    bool has_imports, has_function_pointers, traps;
    Rewritten *out;

    Writer text;
    const char *copied; /* the source before this has been dealt with */
} Rewriter;

void function_numbers_free(FunctionNumbers *numbers)
{
    HASH_CLEAR(hh, numbers->by_key);
    arena_free(&numbers->arena);
}

void rewritten_free(Rewritten *rewritten)
{
    LIST_FREE(rewritten->copied_constants);
    LIST_FREE(rewritten->patches);
    arena_free(&rewritten->arena);
    *rewritten = (Rewritten){ 0 };
}

bool program_may_use_function_pointers(const Program *program)
{
    for (size_t i = 0; i < program->kernel_count; i++)
        if (program->kernels[i].uses & USES_FUNCTION_POINTERS)
            return true;
    for (size_t i = 0; i < program->global_count; i++)
        if (program->globals[i].points_to_code)
            return true;
    return false;
}

/* Returns the number of the first key that has one, or else a new number, and gives that number to
 * the keys that have none. Returns 0 if memory runs out, which a NULL key also means. */
static size_t number_of(FunctionNumbers *numbers, const char *const *keys, size_t key_count)
{
    NumberedFunction *entry = NULL;
    for (size_t i = 0; i < key_count; i++) {
        if (!keys[i])
            return 0;
        if (!entry)
            HASH_FIND_STR(numbers->by_key, keys[i], entry);
    }
    size_t number = entry ? entry->number : ++numbers->count * ENTRY_SIZE;
    for (size_t i = 0; i < key_count; i++) {
        HASH_FIND_STR(numbers->by_key, keys[i], entry);
        if (entry)
            continue;
        const char *key = arena_format(&numbers->arena, "%s", keys[i]);
        entry = arena_alloc(&numbers->arena, 1, sizeof *entry);
        if (!key || !entry)
            return 0;
        entry->number = number;
        HASH_ADD_KEYPTR(hh, numbers->by_key, key, strlen(key), entry);
        if (!HASH_ADDED(entry))
            return 0;
    }
    return number;
}

/* A positional name is reliable only within one edition of the source. In another edition, the same
 * function is one that has the same code, and also the same name if several have that code.
 * `fingerprints` has an entry for each of the module's functions. */
static size_t number_of_function(Rewriter *rewriter, size_t index, const uint64_t *fingerprints)
{
    Arena *arena = &rewriter->out->arena;
    const char *name = symbol_lasting_part(arena, rewriter->module.functions.items[index]->name);
    uint64_t fingerprint = fingerprints[index];
    if (!name || !fingerprint)
        return number_of(rewriter->numbers, &name, 1);
    size_t alike = 0;
    for (size_t i = 0; i < rewriter->module.functions.count; i++)
        alike += fingerprints[i] == fingerprint;
    const char *keys[] = { arena_format(arena, "%s@%u", name, rewriter->edition),
                           arena_format(arena, "%s#%" PRIx64, name, fingerprint),
                           arena_format(arena, "#%" PRIx64, fingerprint) };
    return number_of(rewriter->numbers, keys, alike == 1 ? 3 : 2);
}

/* The base comes from the module's first code, and not from a counter, so that the rewritten PTX is
 * the same in every run and its cubin is found in the cache. A double can hold every pointer. */
static uint64_t base_for(const Program *program)
{
    enum { BASE_BITS = 20 };
    return (1 + XXH3_64bits(program->ptx.data, program->ptx.size) % (1 << BASE_BITS)) << 32;
}

static bool number_functions(Rewriter *rewriter)
{
    const PtxModule *module = &rewriter->module;
    size_t count = module->functions.count;
    uint64_t *fingerprints = arena_alloc(&rewriter->out->arena, count, sizeof *fingerprints);
    if (!fingerprints)
        return false;
    for (size_t i = 0; i < count; i++) {
        const PtxFunction *function = module->functions.items[i];
        rewriter->has_function_pointers |= function_involves_pointers(function);
        if (function_is_pointed_to(function) && symbol_is_positional(function->name) &&
            !ptx_fingerprint(module, (PtxSymbol){ .function = function }, &fingerprints[i], NULL))
            return false;
    }
    if (rewriter->has_function_pointers && !rewriter->numbers->base)
        rewriter->numbers->base = base_for(rewriter->program);
    rewriter->table_size = ENTRY_SIZE;
    for (size_t i = 0; i < count; i++) {
        if (!function_is_pointed_to(module->functions.items[i]))
            continue;
        size_t number = number_of_function(rewriter, i, fingerprints);
        if (!number)
            return false;
        rewriter->function_numbers[i] = number;
        rewriter->table_size = MAX(rewriter->table_size, number + ENTRY_SIZE);
        rewriter->out->function_set += XXH3_64bits(&number, sizeof number);
    }
    return true;
}

static bool note_imports(Rewriter *rewriter, const Import *imports)
{
    const Program *program = rewriter->program;
    for (size_t i = 0; i < program->global_count; i++) {
        const PtxVariable *variable =
            ptx_symbol_named(&rewriter->module, program->globals[i].symbol).variable;
        if (!variable || imports[i] == IMPORT_NONE)
            continue;
        rewriter->has_imports = true;
        rewriter->variables[variable->index] = (VariableImport){ imports[i], i };
        if (variable->space == PTX_CONST && !LIST_PUSH(rewriter->out->copied_constants, i))
            return false;
    }
    return true;
}

static VariableImport import_of(const Rewriter *rewriter, const PtxVariable *variable)
{
    return variable ? rewriter->variables[variable->index] : (VariableImport){ IMPORT_NONE, 0 };
}

/* Whether instructions reach the variable through the table of addresses. */
static bool is_redirected(const Rewriter *rewriter, const PtxVariable *variable)
{
    return variable && import_of(rewriter, variable).import != IMPORT_NONE &&
           variable->space == PTX_GLOBAL;
}

static bool keeps_storage(const Rewriter *rewriter, const PtxVariable *variable)
{
    return !variable || import_of(rewriter, variable).import != IMPORT_PLAIN ||
           variable->space == PTX_CONST;
}

/* An address within the constant bank is of the program's own copy, and needs no patch. */
static bool list_patches(Rewriter *rewriter, const PtxVariable *variable)
{
    const char *symbol = NULL;
    for (size_t i = 0; keeps_storage(rewriter, variable) && i < variable->relocation_count; i++) {
        const PtxRelocation *relocation = &variable->relocations[i];
        const PtxVariable *target = relocation->target.variable;
        VariableImport import = import_of(rewriter, target);
        if (!target || import.import == IMPORT_NONE ||
            (target->space == PTX_CONST && !relocation->is_generic))
            continue;
        if (!symbol)
            symbol = arena_format(&rewriter->out->arena, "%s", variable->name);
        AddressPatch patch = { symbol,        relocation->offset, relocation->size,
                               import.global, relocation->addend, relocation->shift };
        if (!symbol || !LIST_PUSH(rewriter->out->patches, patch))
            return false;
    }
    return true;
}

/* Copies the source up to `start`, and skips it from there to `end`. */
static void cut(Rewriter *rewriter, const char *start, const char *end)
{
    writer_add(&rewriter->text, bytes_between(rewriter->copied, start));
    rewriter->copied = end;
}

static void copy_up_to(Rewriter *rewriter, const char *position)
{
    cut(rewriter, position, position);
}

static PtxSymbol symbol_at(const Rewriter *rewriter, const PtxLexer *lexer)
{
    return lexer->token.kind == PTX_TOKEN_NAME
               ? ptx_find_symbol(&rewriter->module, lexer->token.text)
               : (PtxSymbol){ 0 };
}

/* Advances past the next token with this spelling. */
static void skip_past(PtxLexer *lexer, const char *spelling)
{
    while (lexer->token.kind != PTX_TOKEN_END && !ptx_accept(lexer, spelling))
        ptx_advance(lexer);
}

/* Replaces the current token with a function's number, if it names a function that has one. */
static void replace_function_address(Rewriter *rewriter, const PtxLexer *lexer)
{
    const PtxFunction *function = symbol_at(rewriter, lexer).function;
    if (!function || !rewriter->function_numbers[function->index])
        return;
    cut(rewriter, lexer->token.text.data, bytes_end(lexer->token.text));
    writer_format(&rewriter->text, "%" PRIu64,
                  rewriter->numbers->base + rewriter->function_numbers[function->index]);
}

/* The table comes before all other code, so its functions are declared ahead of it. */
static void write_function_table(Rewriter *rewriter)
{
    const PtxModule *module = &rewriter->module;
    size_t count = rewriter->table_size / ENTRY_SIZE;
    const char **names = arena_alloc(&rewriter->out->arena, count, sizeof *names);
    rewriter->text.failed |= !names;
    for (size_t i = 0; names && i < module->functions.count; i++) {
        const PtxFunction *function = module->functions.items[i];
        if (!rewriter->function_numbers[i])
            continue;
        names[rewriter->function_numbers[i] / ENTRY_SIZE] = function->name;
        const char *end = function->body.size ? function->body.data : bytes_end(function->text) - 1;
        writer_add(&rewriter->text, bytes_between(function->text.data, end));
        writer_add_text(&rewriter->text, ";\n");
    }
    writer_format(&rewriter->text, ".%s .align 8 .u64 " FUNCTION_TABLE "[%zu] = {",
                  rewriter->table_space, count + 1);
    for (size_t i = 0; names && i < count; i++)
        writer_format(&rewriter->text, "%s, ", names[i] ? names[i] : "0");
    writer_format(&rewriter->text, "0};\n");
}

/* Writes the tables, after the PTX's header. Initialisers and debug information may still name a
 * variable that needs no storage, so it is defined here with a size of one byte. */
static void write_preface(Rewriter *rewriter, PtxLexer *lexer)
{
    skip_past(lexer, ".address_size");
    copy_up_to(rewriter, bytes_end(lexer->token.text));
    writer_format(&rewriter->text, "\n");
    for (size_t i = 0; i < rewriter->module.variables.count; i++) {
        const PtxVariable *variable = rewriter->module.variables.items[i];
        if (!keeps_storage(rewriter, variable))
            writer_format(&rewriter->text, ".global .b8 %s[1];\n", variable->name);
    }
    if (rewriter->has_imports)
        writer_format(&rewriter->text,
                      ".visible .global .align 8 .u64 " REWRITE_ADDRESS_TABLE "[%zu];\n",
                      rewriter->program->global_count);
    if (rewriter->has_function_pointers)
        write_function_table(rewriter);
}

/* Lengthens the variable that the lexer is on, if it is a virtual table. A later version of the
 * class may have more methods, and calling one on an old object must find a null pointer. */
static void pad_virtual_table(Rewriter *rewriter, PtxLexer lexer)
{
    enum { SPARE_BYTES = 64 * ENTRY_SIZE };
    const PtxVariable *variable = symbol_at(rewriter, &lexer).variable;
    if (!variable || !symbol_is_virtual_table(variable->name) || !keeps_storage(rewriter, variable))
        return;
    ptx_advance(&lexer);
    if (!ptx_accept(&lexer, "[") || lexer.token.kind != PTX_TOKEN_INTEGER)
        return;
    cut(rewriter, lexer.token.text.data, bytes_end(lexer.token.text));
    writer_format(&rewriter->text, "%zu",
                  (size_t)(variable->size + SPARE_BYTES) / ptx_type_size(variable->type));
}

/* The lexer is on the variable's name, and is left after the definition. */
static void rewrite_definition(Rewriter *rewriter, PtxLexer *lexer, const PtxVariable *variable)
{
    const char *end = bytes_end(variable->text);
    bool is_kept = keeps_storage(rewriter, variable);
    if (!is_kept)
        cut(rewriter, variable->text.data, end);
    pad_virtual_table(rewriter, *lexer);
    for (; lexer->token.kind != PTX_TOKEN_END && lexer->token.text.data < end; ptx_advance(lexer))
        if (is_kept)
            replace_function_address(rewriter, lexer);
}

/* declaration = ".extern" ... ";", which is dropped if its variable is. */
static void rewrite_declaration(Rewriter *rewriter, PtxLexer *lexer)
{
    const char *start = lexer->token.text.data;
    bool is_kept = true;
    for (; lexer->token.kind != PTX_TOKEN_END && !ptx_at(lexer, ";"); ptx_advance(lexer)) {
        is_kept = is_kept && keeps_storage(rewriter, symbol_at(rewriter, lexer).variable);
        pad_virtual_table(rewriter, *lexer);
    }
    if (!is_kept)
        cut(rewriter, start, bytes_end(lexer->token.text));
}

static void write_address_load(Rewriter *rewriter, size_t global)
{
    writer_format(&rewriter->text,
                  " .reg .b64 %%gpulua_address%zu; ld.global.nc.u64 %%gpulua_address%zu, "
                  "[" REWRITE_ADDRESS_TABLE "+%zu];",
                  global, global, global * sizeof(uint64_t));
}

/* call = ["@" predicate] "call" ["(" results ")" ","] callee ... ";"
 * The lexer is on the opcode, and is left on the callee. A null pointer, or another module's, lies
 * past the table, and is clamped to the null entry at its end. */
static void rewrite_call(Rewriter *rewriter, PtxLexer *lexer, const char *statement)
{
    ptx_advance(lexer);
    if (ptx_at(lexer, "(")) {
        skip_past(lexer, ")");
        ptx_accept(lexer, ",");
    }
    if (symbol_at(rewriter, lexer).function)
        return;
    Bytes callee = lexer->token.text;
    copy_up_to(rewriter, statement);
    writer_format(&rewriter->text,
                  "sub.u64 %%gpulua_callee, %.*s, %" PRIu64 "; "
                  "min.u64 %%gpulua_callee, %%gpulua_callee, %zu; "
                  "mov.u64 %%gpulua_table, " FUNCTION_TABLE "; "
                  "add.u64 %%gpulua_callee, %%gpulua_callee, %%gpulua_table; "
                  "ld.%s.u64 %%gpulua_callee, [%%gpulua_callee]; ",
                  PTX_TEXT_ARGUMENTS(callee), rewriter->numbers->base, rewriter->table_size,
                  rewriter->table_space);
    bool is_predicated = *statement == '@'; /* its pointer may be null when it is not taken */
    if (rewriter->traps && !is_predicated)
        writer_format(&rewriter->text,
                      "setp.eq.u64 %%gpulua_is_null, %%gpulua_callee, 0; @%%gpulua_is_null trap; ");
    cut(rewriter, callee.data, bytes_end(callee));
    writer_format(&rewriter->text, "%%gpulua_callee");
}

/* Writes code that corrects the result of a conversion if its operand is at the end of the imported
 * constant (comparison "eq"), or within it ("lt"). */
static void write_constant_case(Rewriter *rewriter, size_t global, Bytes result, bool to_generic,
                                const char *comparison)
{
    const GlobalInfo *constant = &rewriter->program->globals[global];
    const char *copy = "%gpulua_copy", *home = "%gpulua_home";
    writer_format(&rewriter->text,
                  " mov.u64 %s, %s; ld.global.nc.u64 %s, [" REWRITE_ADDRESS_TABLE "+%zu];"
                  " sub.u64 %%gpulua_offset, %%gpulua_given, %s;"
                  " setp.%s.u64 %%gpulua_is_within, %%gpulua_offset, %zu;"
                  " @%%gpulua_is_within add.u64 %.*s, %s, %%gpulua_offset;",
                  copy, constant->symbol, home, global * sizeof(uint64_t), to_generic ? copy : home,
                  comparison, constant->type->size, PTX_TEXT_ARGUMENTS(result),
                  to_generic ? home : copy);
}

/* conversion = ("cvta.const.u64" | "cvta.to.const.u64") result "," address ";"
 * The generic address of an imported constant may be stored or compared, so it must be that of the
 * variable itself, whereas its address in the constant bank is that of the copy. The lexer is on
 * the opcode, and is left on the ";". */
static void rewrite_constant_conversion(Rewriter *rewriter, PtxLexer *lexer)
{
    bool to_generic = ptx_at(lexer, "cvta.const.u64");
    copy_up_to(rewriter, lexer->token.text.data);
    ptx_advance(lexer);
    Bytes result = lexer->token.text;
    skip_past(lexer, ",");
    Bytes address = lexer->token.text;
    ptx_advance(lexer);

    writer_format(&rewriter->text,
                  "{ .reg .b64 %%gpulua_given, %%gpulua_offset, %%gpulua_copy, %%gpulua_home; "
                  ".reg .pred %%gpulua_is_within; mov.u64 %%gpulua_given, %.*s; ",
                  PTX_TEXT_ARGUMENTS(address));
    copy_up_to(rewriter, bytes_end(lexer->token.text));
    /* One constant's end may be the next one's start. The later case, "lt", then decides. */
    __auto_type constants = &rewriter->out->copied_constants;
    for (size_t i = 0; i < constants->count; i++)
        write_constant_case(rewriter, constants->items[i], result, to_generic, "eq");
    for (size_t i = 0; i < constants->count; i++)
        write_constant_case(rewriter, constants->items[i], result, to_generic, "lt");
    writer_format(&rewriter->text, " }");
}

static bool at_constant_conversion(const Rewriter *rewriter, const PtxLexer *lexer)
{
    return rewriter->out->copied_constants.count &&
           (ptx_at(lexer, "cvta.const.u64") || ptx_at(lexer, "cvta.to.const.u64"));
}

/* The lexer is on the opening brace, and is left after the closing one. */
static void rewrite_body(Rewriter *rewriter, PtxLexer *lexer, const PtxFunction *function)
{
    copy_up_to(rewriter, bytes_end(lexer->token.text));
    if (function_involves_pointers(function))
        writer_format(&rewriter->text,
                      " .reg .b64 %%gpulua_callee, %%gpulua_table; .reg .pred %%gpulua_is_null;");
    for (size_t i = 0; i < function->reference_count; i++)
        if (is_redirected(rewriter, function->references[i].variable))
            write_address_load(rewriter,
                               import_of(rewriter, function->references[i].variable).global);

    const char *predicate = NULL; /* of the current statement */
    for (; lexer->token.kind != PTX_TOKEN_END && lexer->token.text.data < bytes_end(function->body);
         ptx_advance(lexer)) {
        Bytes token = lexer->token.text;
        const PtxVariable *variable = symbol_at(rewriter, lexer).variable;
        if (ptx_at(lexer, "@")) {
            predicate = token.data;
        } else if (ptx_is_call(token)) {
            rewrite_call(rewriter, lexer, predicate ? predicate : token.data);
        } else if (!predicate && at_constant_conversion(rewriter, lexer)) {
            rewrite_constant_conversion(rewriter, lexer);
        } else if (is_redirected(rewriter, variable)) {
            cut(rewriter, token.data, bytes_end(token));
            writer_format(&rewriter->text, "%%gpulua_address%zu",
                          import_of(rewriter, variable).global);
        } else {
            replace_function_address(rewriter, lexer);
        }
        predicate = ptx_at(lexer, ";") ? NULL : predicate;
    }
}

static bool lies_in(const PtxLexer *lexer, Bytes text)
{
    return text.size && lexer->token.text.data >= text.data &&
           lexer->token.text.data < bytes_end(text);
}

/* A definition is found by its name, which also appears in declarations and debug information. */
static void rewrite_text(Rewriter *rewriter)
{
    PtxLexer lexer = ptx_lexer(rewriter->module.source);
    rewriter->copied = rewriter->module.source.data;
    write_preface(rewriter, &lexer);
    while (lexer.token.kind != PTX_TOKEN_END) {
        PtxSymbol symbol = symbol_at(rewriter, &lexer);
        const PtxFunction *function = symbol.function;
        if (ptx_at(&lexer, ".extern")) {
            rewrite_declaration(rewriter, &lexer);
        } else if (symbol.variable && lies_in(&lexer, symbol.variable->text)) {
            rewrite_definition(rewriter, &lexer, symbol.variable);
        } else if (function && function->body.size && lies_in(&lexer, function->text)) {
            while (!lies_in(&lexer, function->body))
                ptx_advance(&lexer);
            rewrite_body(rewriter, &lexer, function);
        } else {
            ptx_advance(&lexer);
        }
    }
    copy_up_to(rewriter, bytes_end(rewriter->module.source));
}

/* The table of functions is faster to read from constant memory than from global memory. */
static bool has_room_for_constant_table(const Rewriter *rewriter)
{
    enum { CONSTANT_BANK_SIZE = 64 * KIB };
    uint64_t size = rewriter->table_size + ENTRY_SIZE;
    for (size_t i = 0; i < rewriter->module.variables.count; i++) {
        const PtxVariable *variable = rewriter->module.variables.items[i];
        size += variable->space == PTX_CONST ? variable->size + variable->align : 0;
    }
    return size <= CONSTANT_BANK_SIZE;
}

/* Returns false when memory runs out. */
static bool rewrite(Rewriter *rewriter, const Import *imports)
{
    const PtxModule *module = &rewriter->module;
    Rewritten *out = rewriter->out;
    rewriter->variables = arena_alloc(&out->arena, module->variables.count, sizeof(VariableImport));
    rewriter->function_numbers = arena_alloc(&out->arena, module->functions.count, sizeof(size_t));
    if (!rewriter->variables || !rewriter->function_numbers || !note_imports(rewriter, imports) ||
        !number_functions(rewriter))
        return false;
    if (!rewriter->has_imports && !rewriter->has_function_pointers)
        return true;
    for (size_t i = 0; i < module->variables.count; i++)
        if (!list_patches(rewriter, module->variables.items[i]))
            return false;
    rewriter->table_space = has_room_for_constant_table(rewriter) ? "const" : "global";
    rewrite_text(rewriter);
    out->ptx = writer_finish_bytes(&rewriter->text, &out->arena);
    return out->ptx.data != NULL;
}

bool program_rewrite(const Program *program, const Import *imports, FunctionNumbers *numbers,
                     unsigned edition, bool traps, Rewritten *out, Error *err)
{
    Rewriter rewriter = {
        .program = program, .numbers = numbers, .edition = edition, .traps = traps, .out = out
    };
    *out = (Rewritten){ 0 };
    if (!program_read_ptx(program, &rewriter.module, err))
        return false;
    bool ok = rewrite(&rewriter, imports);
    ptx_module_free(&rewriter.module);
    return ok || FAIL_NO_MEMORY(err);
}
