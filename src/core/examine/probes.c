#include "core/examine/probes.h"

#include "compiler/reflect/dwarf_types.h"
#include "interpreter/source.h"
#include "ptx/body.h"

enum { MAX_VARIABLE_SIZE = 4096 };

typedef struct {
    DwarfPlace place;
    size_t variable;
} Home;

typedef struct {
    Probed *out;
    const PtxModule *module;
    LIST(Home) homes;   /* of the variables of the function at hand */
    const char *copied; /* the PTX before this is in out->ptx */
    Error *err;
} Prober;

static bool add_home(void *user, DwarfPlace place)
{
    Prober *prober = user;
    size_t variable = prober->out->traced.count - 1;
    prober->out->traced.items[variable].is_in_depot |= !place.register_name[0];
    prober->out->traced.items[variable].depot_offset = (uint32_t)place.depot_offset;
    return LIST_PUSH(prober->homes, (Home){ place, variable });
}

/* The handles of cooperative groups hold nothing that a user would recognise. */
static bool is_group_handle(const Prober *prober, const Die *type)
{
    const PtxFile *file =
        die_is_record(type) ? ptx_file_numbered(prober->module, type->file) : NULL;
    return file && strstr(file->path, "cooperative_groups") && source_is_in_toolkit(file->path);
}

static bool add_variable(Prober *prober, const Die *die)
{
    Probed *out = prober->out;
    const Die *declared = die->origin ? die->origin : die;
    const PtxFile *file = ptx_file_numbered(prober->module, declared->file);
    const Type *type;
    if (!declared->name || !file || source_is_in_toolkit(file->path))
        return true;
    Die *shown = die_unwrap(declared->type);
    bool is_reference = die_is_pointer(shown) && shown->tag != TAG_POINTER;
    if (is_reference)
        shown = die_unwrap(shown->type);
    if (is_group_handle(prober, shown))
        return true;
    if (!dwarf_type(out->types, shown, &type, prober->err))
        return false;
    if (!type->size || type->size > MAX_VARIABLE_SIZE)
        return true;
    return (LIST_PUSH(out->traced, (TracedVariable){ .size = (uint32_t)type->size,
                                                     .is_reference = is_reference }) &&
            LIST_PUSH(out->named, (NamedVariable){ declared->name, type }) &&
            dwarf_visit_places(&out->dwarf, die, add_home, prober)) ||
           FAIL_NO_MEMORY(prober->err);
}

static bool add_variables_within(Prober *prober, const Die *scope)
{
    for (const Die *die = scope->child; die; die = die->sibling) {
        bool is_variable = die->tag == TAG_VARIABLE || die->tag == TAG_PARAMETER;
        bool is_scope = die->tag == TAG_BLOCK || die->tag == TAG_INLINED_FUNCTION;
        if ((is_variable && !add_variable(prober, die)) ||
            (is_scope && !add_variables_within(prober, die)))
            return false;
    }
    return true;
}

static void copy_up_to(Prober *prober, const char *end)
{
    writer_add(&prober->out->ptx, bytes_between(prober->copied, end));
    prober->copied = end;
}

/* The instruction that ends at `end` has written the register. */
static void probe_register(Prober *prober, Bytes name, PtxType type, const char *end)
{
    unsigned size = ptx_type_size(type);
    for (size_t i = 0; type != PTX_PRED && i < prober->homes.count; i++) {
        const Home *home = &prober->homes.items[i];
        TracedVariable traced = prober->out->traced.items[home->variable];
        bool matches = traced.is_in_depot ? bytes_are(name, "%SP") && !home->place.register_name[0]
                                          : bytes_are(name, home->place.register_name) &&
                                                (traced.is_reference || traced.size <= size);
        if (!matches)
            continue;
        copy_up_to(prober, end);
        writer_format(&prober->out->ptx, " " TRACE_PROBE ".b%u [%zu], %.*s;", 8 * size,
                      home->variable, PTX_TEXT_ARGUMENTS(name));
    }
}

/* An instruction's results are its first operand: a register, or a list or a pair of them. The
 * reader keeps no register's name, so those come from the text. */
static void probe_instruction(Prober *prober, const PtxInstruction *instruction)
{
    const PtxOperand *results = instruction->operands;
    size_t count = instruction->operand_count ? 1 : 0;
    if (count && (results->kind == PTX_OPERAND_LIST || results->kind == PTX_OPERAND_PAIR)) {
        count = results->count;
        results = results->items;
    }
    Bytes rest = bytes_between(bytes_end(instruction->opcode), bytes_end(prober->module->source));
    PtxLexer lexer = ptx_lexer(rest), semicolon = lexer;
    while (semicolon.token.kind != PTX_TOKEN_END && !ptx_at(&semicolon, ";"))
        ptx_advance(&semicolon);
    for (size_t i = 0; i < count; i++, ptx_advance(&lexer)) {
        while (lexer.token.kind == PTX_TOKEN_PUNCTUATION)
            ptx_advance(&lexer);
        if (results[i].kind == PTX_OPERAND_REGISTER)
            probe_register(prober, lexer.token.text, results[i].type,
                           bytes_end(semicolon.token.text));
    }
}

static bool probe_function(Prober *prober, const PtxFunction *function)
{
    const Die *die = dwarf_find_definition(&prober->out->dwarf, function->name);
    PtxBody body;
    prober->homes.count = 0;
    if (die && !add_variables_within(prober, die))
        return false;
    if (!prober->homes.count)
        return true;
    if (!ptx_body_read(&body, prober->module, function, prober->err))
        return false;
    for (size_t i = 0; i < body.instructions.count; i++)
        probe_instruction(prober, &body.instructions.items[i]);
    ptx_body_free(&body);
    return true;
}

static int by_position(const void *a, const void *b)
{
    return COMPARE((uintptr_t)(*(PtxFunction *const *)a)->body.data,
                   (uintptr_t)(*(PtxFunction *const *)b)->body.data);
}

bool probes_add(Bytes ptx, Probed *out, Error *err)
{
    PtxModule module;
    out->types = type_set_create();
    if (!out->types)
        return FAIL_NO_MEMORY(err);
    if (!ptx_module_read(&module, ptx, err))
        return false;
    Prober prober = { .out = out, .module = &module, .copied = ptx.data, .err = err };
    PtxFunction **functions = module.functions.items;
    if (module.functions.count)
        qsort((void *)functions, module.functions.count, sizeof(PtxFunction *), by_position);
    bool ok = dwarf_read(&out->dwarf, &module, err) && dwarf_read_places(&out->dwarf, &module, err);
    for (size_t i = 0; ok && i < module.functions.count; i++)
        ok = !functions[i]->body.size || probe_function(&prober, functions[i]);
    copy_up_to(&prober, bytes_end(ptx));
    LIST_FREE(prober.homes);
    ptx_module_free(&module);
    return ok && (!out->ptx.failed || FAIL_NO_MEMORY(err));
}

void probed_free(Probed *probed)
{
    writer_free(&probed->ptx);
    LIST_FREE(probed->traced);
    LIST_FREE(probed->named);
    dwarf_free(&probed->dwarf);
    type_set_release(probed->types);
    probed->types = NULL;
}
