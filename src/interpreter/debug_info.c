#include "interpreter/debug_info.h"

#include "compiler/reflect/dwarf.h"

#include <inttypes.h>

struct DebugInfo {
    Dwarf dwarf;
};

bool debug_info_read(MachineCode *code, Error *err)
{
    code->debug_info = calloc(1, sizeof *code->debug_info);
    if (!code->debug_info)
        return FAIL_NO_MEMORY(err);
    Dwarf *dwarf = &code->debug_info->dwarf;
    if (dwarf_read(dwarf, &code->module, err) && dwarf_read_places(dwarf, &code->module, err))
        return true;
    dwarf_free(dwarf);
    return err->kind != ERROR_HOST_MEMORY;
}

void debug_info_free(MachineCode *code)
{
    if (code->debug_info)
        dwarf_free(&code->debug_info->dwarf);
    free(code->debug_info);
}

static bool is_scope(const Die *die)
{
    return die->tag == TAG_BLOCK || die->tag == TAG_INLINED_FUNCTION;
}

/* Variables */

static uint64_t size_of(Die *type)
{
    type = die_unwrap(type);
    if (!type || type->tag != TAG_ARRAY)
        return !type ? 0 : die_is_pointer(type) ? sizeof(uint64_t) : type->size;
    uint64_t size = size_of(type->type);
    for (const Die *axis = type->child; axis; axis = axis->sibling)
        size *= axis->count;
    return size;
}

typedef struct {
    const Dwarf *dwarf;
    Bytes register_name; /* empty to look in the depot */
    uint64_t depot_offset;
    DebugVariable found;
} VariableSearch;

/* Returns false, which ends the visit, if the place is the wanted one. */
static bool is_other_place(void *user, DwarfPlace place)
{
    VariableSearch *search = user;
    if (search->register_name.size || place.register_name[0])
        return !search->register_name.size ||
               !bytes_are(search->register_name, place.register_name);
    search->found.offset = search->depot_offset - place.depot_offset;
    return search->found.offset >= size_of(search->found.type);
}

static bool search_scope(VariableSearch *search, const Die *scope)
{
    for (const Die *die = scope ? scope->child : NULL; die; die = die->sibling) {
        if (is_scope(die) && search_scope(search, die))
            return true;
        const Die *declared = die->origin ? die->origin : die;
        search->found = (DebugVariable){ declared->name, declared->type, 0 };
        if ((die->tag == TAG_VARIABLE || die->tag == TAG_PARAMETER) && search->found.name &&
            !dwarf_visit_places(search->dwarf, die, is_other_place, search))
            return true;
    }
    return false;
}

static DebugVariable find_variable(const MachineCode *code, const PtxFunction *function,
                                   Bytes register_name, uint64_t depot_offset)
{
    VariableSearch search = { &code->debug_info->dwarf, register_name, depot_offset, { 0 } };
    return search_scope(&search, dwarf_find_definition(&code->debug_info->dwarf, function->name))
               ? search.found
               : (DebugVariable){ 0 };
}

DebugVariable debug_variable_in_depot(const MachineCode *code, const PtxFunction *function,
                                      uint64_t offset)
{
    return find_variable(code, function, bytes_of(""), offset);
}

static const PtxBody *body_of(const MachineKernel *kernel, const PtxFunction *function)
{
    for (size_t i = 0; i < kernel->bodies.count; i++) {
        const PtxBody *body = &kernel->bodies.items[i];
        if (body->instructions.count && (size_t)(body->instructions.items->opcode.data -
                                                 function->body.data) < function->body.size)
            return body;
    }
    return NULL;
}

static bool is_register(const PtxOperand *operand, uint32_t index)
{
    return operand->kind == PTX_OPERAND_REGISTER && operand->index == index;
}

/* The reader keeps no register's name, so it comes from the text of a move. */
DebugVariable debug_variable_from_register(const MachineKernel *kernel, const PtxFunction *function,
                                           uint32_t index)
{
    enum { MAX_MOVES = 8 };
    const PtxBody *body = body_of(kernel, function);
    for (int moves = 0; body && moves < MAX_MOVES; moves++) {
        uint32_t next = index;
        for (size_t i = 0; i < body->instructions.count; i++) {
            const PtxInstruction *move = &body->instructions.items[i];
            if (!bytes_start_with(move->opcode, "mov.") || move->operand_count != 2 ||
                move->operands[0].kind != PTX_OPERAND_REGISTER ||
                !is_register(&move->operands[1], index))
                continue;
            PtxLexer lexer =
                ptx_lexer(bytes_between(bytes_end(move->opcode), bytes_end(function->body)));
            DebugVariable found = find_variable(kernel->code, function, lexer.token.text, 0);
            if (found.name)
                return found;
            next = move->operands[0].index;
        }
        index = next;
    }
    return (DebugVariable){ 0 };
}

void debug_append_variable(Error *err, DebugVariable variable)
{
    if (!variable.name)
        return;
    error_append(err, ": ");
    Die *type = die_unwrap(variable.type), *element = type;
    while (element && element->tag == TAG_ARRAY)
        element = die_unwrap(element->type);
    uint64_t element_size = size_of(element);
    if (element != type && element_size)
        error_append(err, "element %" PRIu64 " of ", variable.offset / element_size);
    for (const Die *member = die_is_record(type) ? type->child : NULL; member;
         member = member->sibling) {
        if (member->tag == TAG_MEMBER && !die_is_embedded(member) && member->name &&
            !die_is_padding(member) && variable.offset - member->location < size_of(member->type)) {
            error_append(err, "field '%s' of ", member->name);
            break;
        }
    }
    error_append(err, "'%s'", variable.name);
}

/* Inlined calls */

typedef struct {
    uint64_t number;
    const char *text;
} Label;

typedef struct {
    const MachineCode *code;
    LIST(Label) labels; /* the function's DWARF_LABELs, which come in rising order */
    void (*visit)(void *user, Bytes ptx, Site call);
    void *user;
} CallSearch;

static int by_number(const void *a, const void *b)
{
    return COMPARE(((const Label *)a)->number, ((const Label *)b)->number);
}

static const char *label_text(const CallSearch *search, uint64_t number)
{
    const Label *label = bsearch(&(Label){ .number = number }, search->labels.items,
                                 search->labels.count, sizeof(Label), by_number);
    return label ? label->text : NULL;
}

static void visit_calls(const CallSearch *search, const Die *scope)
{
    const PtxModule *module = &search->code->module;
    for (const Die *die = scope->child; die; die = die->sibling) {
        const PtxFile *file = die->call_line ? ptx_file_numbered(module, die->call_file) : NULL;
        if (file && !search->code->is_toolkit_file[file - module->files.items]) {
            const char *start = label_text(search, die->first_label);
            const char *end = label_text(search, die->end_label);
            if (start && end > start)
                search->visit(search->user, bytes_between(start, end),
                              (Site){ .path = file->path, .line = (uint32_t)die->call_line });
        }
        if (is_scope(die))
            visit_calls(search, die);
    }
}

bool debug_visit_inlined_calls(const MachineCode *code, const PtxFunction *function,
                               void (*visit)(void *user, Bytes ptx, Site call), void *user)
{
    const Die *die = dwarf_find_definition(&code->debug_info->dwarf, function->name);
    CallSearch search = { .code = code, .visit = visit, .user = user };
    bool ok = true;
    Bytes rest = function->body;
    for (const char *at; ok && die && (at = bytes_find(rest, "\n" DWARF_LABEL)) != NULL;) {
        ok = LIST_PUSH(search.labels, (Label){ dwarf_label_number(at + 1), at });
        rest = bytes_between(at + 1, bytes_end(rest));
    }
    if (ok && search.labels.count)
        visit_calls(&search, die);
    LIST_FREE(search.labels);
    return ok;
}
