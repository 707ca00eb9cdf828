#include "compiler/reflect/signatures.h"

#include "compiler/reflect/dwarf_types.h"
#include "compiler/source/std_shims.h"
#include "program/names.h"

typedef struct {
    const PtxFunction *function;
    Die *die; /* NULL if the DWARF does not describe the kernel */
} KernelEntry;

Die *signatures_user_entry(const DebugInfo *info, const char *symbol)
{
    Die *die = dwarf_find(info->dwarf, symbol);
    if (!die)
        return NULL;
    for (size_t i = 0; i < info->instantiated_count; i++)
        if (!strcmp(symbol, info->instantiated[i]))
            return die;
    const PtxFile *file = ptx_file_numbered(info->module, die->file);
    const char *path = file ? file->path : NULL;
    if (path && info->source_path && !strcmp(path, info->source_path))
        return die;
    bool is_users = path && !toolkit_holds(info->toolkit, path) && !strstr(path, BUILT_IN_MARK) &&
                    !strstr(path, "__nv_nvrtc_builtin_header.h");
    return is_users ? die : NULL;
}

/* Replaces the type that the PTX gave with the entry's C type, unless their sizes disagree. */
static bool refine_type(OwnedProgram *owned, const Die *die, const Type **type, Error *err)
{
    const Type *c_type;
    if (!dwarf_type(owned->types, die->type, &c_type, err))
        return false;
    if (c_type->size == (*type)->size)
        *type = c_type;
    return true;
}

/* Returns the first parameter among this entry and its later siblings. */
static Die *parameter_from(Die *die)
{
    while (die && die->tag != TAG_PARAMETER)
        die = die->sibling;
    return die;
}

/* Returns NULL unless the DWARF lists as many parameters as the PTX. */
static Die *first_parameter(KernelEntry entry)
{
    Die *first = entry.die ? parameter_from(entry.die->child) : NULL;
    size_t count = 0;
    for (Die *die = first; die; die = parameter_from(die->sibling))
        count++;
    return count == entry.function->parameter_count ? first : NULL;
}

/* DWARF has no alignments, but the PTX gives that of each struct that is passed by value. */
static void note_alignments(KernelEntry entry)
{
    const PtxVariable *variable = entry.function->parameters;
    for (Die *die = first_parameter(entry); die; die = parameter_from(die->sibling), variable++) {
        Die *type = die_unwrap(die->type);
        if (die_is_record(type) && !type->align && type->size % variable->align == 0)
            type->align = variable->align;
    }
}

static bool read_kernel(OwnedProgram *owned, const PtxModule *module, KernelEntry entry,
                        KernelInfo *kernel, Error *err)
{
    if (!describe_kernel(owned, module, entry.function, kernel))
        return FAIL_NO_MEMORY(err);
    if (!entry.die)
        return describe_surfaces(owned, module, entry.function, kernel) || FAIL_NO_MEMORY(err);
    /* An extern "C" kernel may have a name that looks mangled. */
    if (entry.die->name && !strcmp(entry.die->name, kernel->symbol))
        kernel->name = kernel->symbol;

    Parameter *parameter = (Parameter *)kernel->parameters;
    for (Die *die = first_parameter(entry); die; die = parameter_from(die->sibling), parameter++) {
        if (die->name)
            parameter->name = arena_format(&owned->arena, "%s", die->name);
        if (!parameter->name)
            return FAIL_NO_MEMORY(err);
        if (!refine_type(owned, die, &parameter->type, err))
            return false;
    }
    return true;
}

/* Sorts kernels into source order, which the PTX does not keep for templates and namespaces. */
static int compare_places(const void *left, const void *right)
{
    const KernelEntry *a = left, *b = right;
    if (a->die && b->die && a->die->file != b->die->file)
        return a->die->file < b->die->file ? -1 : 1;
    if (a->die && b->die && a->die->line != b->die->line)
        return a->die->line < b->die->line ? -1 : 1;
    return a->function->index < b->function->index ? -1 : 1;
}

static bool read_kernels(OwnedProgram *owned, const DebugInfo *info, Error *err)
{
    const PtxModule *module = info->module;
    KernelEntry *entries = arena_alloc(&owned->arena, module->functions.count, sizeof *entries);
    KernelInfo *kernels = arena_alloc(&owned->arena, module->functions.count, sizeof *kernels);
    if (!entries || !kernels)
        return FAIL_NO_MEMORY(err);
    size_t count = 0;
    for (size_t i = 0; i < module->functions.count; i++) {
        const PtxFunction *function = module->functions.items[i];
        if (!function_is_kernel(function))
            continue;
        KernelEntry entry = { function, signatures_user_entry(info, function->name) };
        if (entry.die || !dwarf_find(info->dwarf, function->name))
            entries[count++] = entry;
        note_alignments(entry);
    }
    qsort(entries, count, sizeof *entries, compare_places);
    for (size_t i = 0; i < count; i++)
        if (!read_kernel(owned, module, entries[i], &kernels[i], err))
            return false;
    owned->program.kernels = kernels;
    owned->program.kernel_count = count;
    return true;
}

static bool is_users_global(const DebugInfo *info, const PtxVariable *variable)
{
    if (!variable_is_in_device_memory(variable))
        return false;
    if (symbol_is_virtual_table(variable->name))
        return true;
    return dwarf_find(info->dwarf, variable->name)
               ? signatures_user_entry(info, variable->name) != NULL
               : symbol_is_function_static(variable->name);
}

static bool read_globals(OwnedProgram *owned, const DebugInfo *info, Error *err)
{
    const PtxModule *module = info->module;
    GlobalInfo *globals = arena_alloc(&owned->arena, module->variables.count, sizeof *globals);
    if (!globals)
        return FAIL_NO_MEMORY(err);
    owned->program.globals = globals;
    for (size_t i = 0; i < module->variables.count; i++) {
        const PtxVariable *variable = module->variables.items[i];
        if (!is_users_global(info, variable))
            continue;
        GlobalInfo *global = &globals[owned->program.global_count++];
        if (!describe_global(owned, variable, global))
            return FAIL_NO_MEMORY(err);
        const Die *die = signatures_user_entry(info, variable->name);
        global->is_const = die && die_is_const(die->type);
        if (die && !refine_type(owned, die, &global->type, err))
            return false;
    }
    return true;
}

bool signatures_read(OwnedProgram *owned, const DebugInfo *info, Error *err)
{
    owned->program.prints = module_prints(info->module);
    return read_kernels(owned, info, err) && read_globals(owned, info, err);
}
