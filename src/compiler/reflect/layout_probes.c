#include "compiler/reflect/layout_probes.h"

#include "compiler/reflect/dwarf_types.h"
#include "compiler/reflect/mdspan.h"
#include "compiler/source/std_shims.h"
#include "program/names.h"

#include <stdio.h>

#define PROBE_FILE BUILT_IN_MARK "/probe %zu."
#define PROBE_KERNEL "__gpulua_probe%zu"
#define PROBE_BOX "__gpulua_box"

typedef struct {
    Probes *probes;
    const Dwarf *dwarf;
    bool *seen; /* two flags for each entry: its members were visited, and it was probed */
} ProbeSearch;

static void write_probe(Writer *source, size_t number, const Probe *probe)
{
    writer_format(source, "#line 1 \"" PROBE_FILE "\"\n", number);
    if (probe->is_mdspan) {
        mdspan_write_probe(source, number, probe->spelling);
        return;
    }
    writer_format(source, "static __global__ void " PROBE_KERNEL, number);
    if (probe->kernel)
        writer_format(source, "(__gpulua_core<%s> *__p) { __p = 0; }\n", probe->spelling);
    else
        writer_format(source, "(" PROBE_BOX "<__gpulua_core<%s>> *__p) { __p[1].__pad = 0; }\n",
                      probe->spelling);
}

void layout_probes_write(const Probes *probes, Writer *source)
{
    if (probes->type_name || probes->list.count)
        writer_format(source, "\n\n#include <" STD_SHIM_FOLDER "internal/probes.h>\n");
    if (probes->type_name)
        writer_format(source,
                      "#line 1 \"" PROBED_TYPE_FILE "\"\nusing __gpulua_type =\n%s\n;\n"
                      "static __device__ __gpulua_type *" PROBED_POINTER ";\n"
                      "#line 1 \"" BUILT_IN_MARK "\"\n"
                      "static __global__ void __gpulua_use(" PROBE_BOX "<__gpulua_type> *__p)"
                      "{ __p[1].__pad = !" PROBED_POINTER "; }\n",
                      probes->type_name);
    for (size_t i = 0; i < probes->list.count; i++)
        if (probes->list.items[i].spelling)
            write_probe(source, i, &probes->list.items[i]);
}

static const char *subject_of(const Probe *probe)
{
    return probe->kernel ? probe->kernel : probe->path;
}

static bool add_once(Probes *probes, Probe probe)
{
    for (size_t i = 0; i < probes->list.count; i++)
        if (probes->list.items[i].is_mdspan == probe.is_mdspan &&
            !strcmp(subject_of(&probes->list.items[i]), subject_of(&probe)))
            return true;
    return LIST_PUSH(probes->list, probe);
}

static bool is_first_visit(ProbeSearch *search, const Die *record, bool as_pointee)
{
    bool *seen = &search->seen[2 * (record - search->dwarf->entries.items) + as_pointee];
    bool is_first = !*seen;
    *seen = true;
    return is_first;
}

/* Adds the probes that a type and its members need. `path` is C++ that names the type, or NULL
 * if memory ran out while making it. The visit functions return false when memory runs out. */
static bool visit(ProbeSearch *search, Die *type, const char *path);

/* Its members are private, so only the elements are visited. */
static bool visit_mdspan(ProbeSearch *search, const Die *record, const char *path)
{
    return add_once(search->probes, (Probe){ .path = path, .spelling = path, .is_mdspan = true }) &&
           visit(search, mdspan_find_pointer(record),
                 arena_format(&search->probes->arena, "__gpulua_core<%s>::element_type", path));
}

static bool visit_members(ProbeSearch *search, const Die *record, const char *path)
{
    if (!is_first_visit(search, record, false))
        return true;
    if (mdspan_is_candidate(record))
        return visit_mdspan(search, record, path);
    for (const Die *member = record->child; member; member = member->sibling) {
        bool ok = true;
        if (die_is_embedded(member)) /* the path names the whole struct, which is no mdspan */
            ok = mdspan_is_candidate(die_unwrap(member->type)) ||
                 visit_members(search, die_unwrap(member->type), path);
        else if (member->name)
            ok = visit(search, member->type,
                       arena_format(&search->probes->arena, "decltype(__gpulua_core<%s>::%s)", path,
                                    member->name));
        if (!ok)
            return false;
    }
    return true;
}

static bool visit(ProbeSearch *search, Die *type, const char *path)
{
    if (!path)
        return false;
    bool is_pointee = false;
    for (type = die_unwrap(type); die_is_pointer(type) || (type && type->tag == TAG_ARRAY);
         type = die_unwrap(type->type))
        is_pointee |= die_is_pointer(type);
    if (!die_is_record(type) || dwarf_builtin(type))
        return true;
    bool is_wanted = !type->size || (search->probes->wants_alignments && !type->align);
    if (is_pointee && is_wanted && is_first_visit(search, type, true)) {
        const char *name = type->name ? symbol_name(&search->probes->arena, type->name) : NULL;
        Probe probe = { .path = path, .name = name, .spelling = path };
        if ((type->name && !name) || !add_once(search->probes, probe))
            return false;
    }
    return visit_members(search, type, path);
}

/* decltype cannot name an overloaded kernel, so the types in its symbol are used where it has
 * any. */
static bool visit_kernel(ProbeSearch *search, const Die *kernel, size_t parameter_count)
{
    Arena *arena = &search->probes->arena;
    const char *parameters = symbol_parameters(arena, kernel->symbol);
    const char *name = symbol_name(arena, kernel->symbol);
    if (!parameters || !name)
        return false;
    const char *by_name = arena_format(arena, "decltype(%s)", name);
    const char *type = *parameters ? arena_format(arena, "void%s", parameters) : by_name;
    if (parameter_count && !kernel->child) {
        const char *symbol = arena_format(arena, "%s", kernel->symbol);
        Probe probe = { .path = by_name,
                        .name = *parameters ? type : NULL,
                        .spelling = by_name,
                        .kernel = symbol };
        return by_name && type && symbol && add_once(search->probes, probe);
    }
    size_t index = 0;
    for (const Die *child = kernel->child; type && child; child = child->sibling)
        if (child->tag == TAG_PARAMETER &&
            !visit(search, child->type,
                   arena_format(arena, "__gpulua_parameter<%zu, %s>::__type", index++, type)))
            return false;
    return type != NULL;
}

static bool visit_global(ProbeSearch *search, const Die *global)
{
    Arena *arena = &search->probes->arena;
    const char *name = symbol_name(arena, global->symbol);
    return name && visit(search, global->type, arena_format(arena, "decltype(%s)", name));
}

static bool visit_roots(ProbeSearch *search, const DebugInfo *info)
{
    const PtxModule *module = info->module;
    for (size_t i = 0; i < module->functions.count; i++) {
        const PtxFunction *function = module->functions.items[i];
        const Die *die = function->is_entry ? signatures_user_entry(info, function->name) : NULL;
        if (die && !visit_kernel(search, die, function->parameter_count))
            return false;
    }
    for (size_t i = 0; i < module->variables.count; i++) {
        const PtxVariable *variable = module->variables.items[i];
        const Die *die = signatures_user_entry(info, variable->name);
        if (die && variable->space != PTX_SHARED && !visit_global(search, die))
            return false;
    }
    return true;
}

bool layout_probes_extend(Probes *probes, const DebugInfo *info)
{
    ProbeSearch search = { .probes = probes,
                           .dwarf = info->dwarf,
                           .seen = calloc(info->dwarf->entries.count + 1, 2 * sizeof(bool)) };
    bool ok = search.seen && visit_roots(&search, info);
    free(search.seen);
    return ok;
}

bool layout_probes_retreat(Probes *probes, const char *log)
{
    bool any = false;
    for (size_t i = 0; i < probes->list.count; i++) {
        char file[sizeof PROBE_FILE + 20];
        snprintf(file, sizeof file, PROBE_FILE, i);
        Probe *probe = &probes->list.items[i];
        if (probe->spelling && strstr(log, file)) {
            probe->spelling = probe->spelling == probe->path ? probe->name : NULL;
            any = true;
        }
    }
    return any;
}

/* In a probe's box, the offset of the struct is its alignment. */
static void note_alignment(const Die *box)
{
    for (const Die *member = box->child; member; member = member->sibling)
        if (die_is_record(die_unwrap(member->type)))
            die_unwrap(member->type)->align = member->location;
}

/* Gives the kernel the parameters of the function type that its probe points to. */
static void note_parameters(const Probes *probes, const Die *probe, Dwarf *dwarf)
{
    size_t number;
    const Die *pointer = probe->child ? die_unwrap(probe->child->type) : NULL;
    // NOLINTNEXTLINE(cert-err34-c): the number is checked below
    if (sscanf(probe->name, PROBE_KERNEL, &number) != 1 || number >= probes->list.count ||
        !probes->list.items[number].kernel || !die_is_pointer(pointer))
        return;
    Die *kernel = dwarf_find(dwarf, probes->list.items[number].kernel);
    const Die *function_type = die_unwrap(pointer->type);
    if (kernel && function_type)
        kernel->child = function_type->child;
}

void layout_probes_note_results(const Probes *probes, Dwarf *dwarf)
{
    for (size_t i = 0; i < dwarf->entries.count; i++) {
        const Die *die = &dwarf->entries.items[i];
        if (die->name && die_is_record(die) && strstr(die->name, PROBE_BOX))
            note_alignment(die);
        else if (die->name && die->tag == TAG_FUNCTION && probes->list.count)
            note_parameters(probes, die, dwarf);
        else
            mdspan_note_probe(die);
    }
}

void layout_probes_free(Probes *probes)
{
    LIST_FREE(probes->list);
    arena_free(&probes->arena);
}
