/* A patch is a program that is compiled from a part of a module's source, and takes over only the
 * kernels, templates and variables that it has. With patches, a definition in the REPL costs the
 * same however many came before it.
 *
 * Kernels can share a named variable across programs, but nothing else. So no patch is made if it
 * would separate kernels that share function pointers or static variables, or launch each other. */
#include "core/code/module_compile.h"
#include "core/code/reload.h"
#include "core/code/variables.h"
#include "program/templates.h"

typedef LIST(LoadedProgram *) ProgramList;

static bool is_requested_instantiation(const Module *module, const LoadedProgram *loaded,
                                       const KernelInfo *kernel)
{
    const char *unit = loaded->unit;
    size_t count = loaded->is_patch ? 0 : module_unit_instantiations(module, &unit).count;
    for (size_t i = 0; i < count; i++)
        if (!strcmp(kernel->symbol, loaded->program->instantiated[i]))
            return true;
    return false;
}

typedef bool FunctionVisitor(Function *function);

/* Visits the kernels of an older program that the patch puts out of use, until `visit` returns
 * false. */
static bool visit_replaced(const Module *module, LoadedProgram *old, const LoadedProgram *patch,
                           bool keeps_instantiations, FunctionVisitor *visit)
{
    if (old->device != patch->device)
        return true;
    for (size_t i = 0; i < old->program->kernel_count; i++) {
        Function *function = &old->functions[i];
        const NameKey *key;
        bool is_replaced =
            name_index_find(&patch->kernel_names, function->kernel->name, &key) ||
            (!keeps_instantiations && is_requested_instantiation(module, old, function->kernel));
        if (is_replaced && !function->is_replaced && !visit(function))
            return false;
    }
    return true;
}

static bool is_self_contained(Function *function)
{
    return !(function->kernel->uses & (USES_FUNCTION_POINTERS | USES_STATIC_VARIABLES));
}

static bool can_be_patch(const Module *module, const LoadedProgram *patch,
                         bool keeps_instantiations)
{
    const Program *program = patch->program;
    if (!module_can_import(module, patch) || program->launches_kernels ||
        program_may_use_function_pointers(program))
        return false;
    Variable *const *named;
    for (size_t i = 0; i < program->global_count; i++)
        if (program->globals[i].is_hidden &&
            variables_named(module, program->globals[i].name, &named))
            return false;
    for (size_t i = 0; i < module->programs.count; i++) {
        LoadedProgram *old = module->programs.items[i];
        if (old->program->launches_kernels ||
            !visit_replaced(module, old, patch, keeps_instantiations, is_self_contained))
            return false;
    }
    return true;
}

/* A reload abandons a variable whose code was never loaded, but kernels outside the patch go on
 * using it. */
static bool load_shared_variables(const Module *module, const LoadedProgram *patch, Error *err)
{
    for (size_t i = 0; i < patch->program->global_count; i++) {
        Variable *const *named;
        size_t count = variables_named(module, patch->program->globals[i].name, &named);
        for (size_t j = 0; j < count; j++)
            if (named[j]->home->device == patch->device && !imports_connect(named[j]->home, err))
                return false;
    }
    return true;
}

static bool is_main(const LoadedProgram *loaded)
{
    return loaded->unit == MAIN_UNIT && !loaded->is_patch;
}

/* Adds a patch to the list for each device that the module has been used on. */
static bool compile_patches(Module *module, Bytes source, ProgramList *patches, Error *err)
{
    if (!LIST_RESERVE(*patches, module->programs.count))
        return FAIL_NO_MEMORY(err);
    unsigned edition = ++module->edition_count;
    for (size_t i = 0; i < module->programs.count; i++) {
        Device *device = module->programs.items[i]->device;
        CompileJob *job = NULL;
        LoadedProgram *patch;
        if (!is_main(module->programs.items[i]))
            continue;
        Dependencies *files = patches->count ? module->watched : NULL;
        if (!module_start_job(module, source, (StringList){ 0 }, files, device, &job, err)) {
            compile_job_cancel(job);
            return false;
        }
        if (!module_finish_job(module, source, device, &job, &patch, err))
            return false;
        patches->items[patches->count++] = patch;
        patch->is_patch = true;
        patch->edition = edition;
        if (!source_copy(source, &patch->source, err))
            return false;
    }
    return true;
}

/* Does all that can fail, other than handing over the variables. */
static bool prepare(Module *module, const ProgramList *patches, Error *err)
{
    for (size_t i = 0; i < module->programs.count; i++) {
        LoadedProgram *loaded = module->programs.items[i];
        if (is_main(loaded) && !loaded->source.data &&
            !source_copy(module->source.request.source, &loaded->source, err))
            return false;
    }
    for (size_t i = 0; i < patches->count; i++)
        if (!load_shared_variables(module, patches->items[i], err) ||
            !variables_start_sharing(module, patches->items[i], SHARE_WITH_OLD_CODE, err) ||
            !variables_finish_sharing(patches->items[i], err))
            return false;
    return LIST_RESERVE(module->programs, module->programs.count + patches->count) ||
           FAIL_NO_MEMORY(err);
}

static bool mark_replaced(Function *function)
{
    function->is_replaced = true;
    return true;
}

static bool has_template(const Program *program, const char *name)
{
    for (size_t i = 0; i < program->template_count; i++)
        if (!strcmp(program->templates[i].name, name))
            return true;
    return false;
}

/* Whether an older program is still needed once the patch is in use. */
static bool is_needed(const LoadedProgram *old, const LoadedProgram *patch,
                      bool keeps_instantiations)
{
    if (old->device != patch->device || is_main(old))
        return true;
    if (!old->is_patch)
        return keeps_instantiations;
    for (size_t i = 0; i < old->program->kernel_count; i++)
        if (!old->functions[i].is_replaced)
            return true;
    for (size_t i = 0; i < old->program->template_count; i++)
        if (!has_template(patch->program, old->program->templates[i].name))
            return true;
    return false;
}

/* The module takes over the caller's reference to the patch. */
static void install(Module *module, LoadedProgram *patch, bool keeps_instantiations)
{
    size_t kept = 0;
    for (size_t i = 0; i < module->programs.count; i++) {
        LoadedProgram *old = module->programs.items[i];
        visit_replaced(module, old, patch, keeps_instantiations, mark_replaced);
        if (is_needed(old, patch, keeps_instantiations))
            module->programs.items[kept++] = old;
        else
            loaded_program_release(old);
    }
    module->programs.items[kept++] = patch;
    module->programs.count = kept;
    module->edition = patch->edition;
    module->log = "";
    module_note_log(module, patch->program->log);
}

static bool apply(Module *module, const Redefinition *redefinition, ProgramList *patches,
                  Error *err)
{
    Bytes source = { 0 }, template_source = { 0 };
    bool ok = source_copy(redefinition->source, &source, err) &&
              source_copy(redefinition->template_source, &template_source, err) &&
              prepare(module, patches, err);
    for (size_t i = 0; ok && i < patches->count; i++)
        ok = variables_replace(module, patches->items[i], err);
    if (!ok) {
        source_free(&source);
        source_free(&template_source);
        return false;
    }
    for (size_t i = 0; i < patches->count; i++)
        install(module, patches->items[i], redefinition->keeps_instantiations);
    patches->count = 0;
    if (!redefinition->keeps_instantiations)
        module->instantiations.count = 0;
    source_free(&module->source.request.source);
    source_free(&module->template_source);
    module->source.request.source = source;
    module->template_source = template_source;
    module_keep_watched_files(module);
    module->is_patched = true;
    module->generation++;
    return true;
}

bool module_patch(Module *module, const Redefinition *redefinition, bool *is_patched, Error *err)
{
    *is_patched = false;
    if (module->revision || module_notice_edit(module))
        return true;
    ProgramList patches = { 0 };
    bool ok = compile_patches(module, redefinition->patch, &patches, err);
    *is_patched = ok;
    for (size_t i = 0; *is_patched && i < patches.count; i++)
        *is_patched = can_be_patch(module, patches.items[i], redefinition->keeps_instantiations);
    if (*is_patched) {
        variables_mark_for_reset(module, redefinition->resets);
        ok = apply(module, redefinition, &patches, err);
        variables_mark_for_reset(module, (StringList){ 0 });
    }
    for (size_t i = 0; i < patches.count; i++)
        loaded_program_release(patches.items[i]);
    LIST_FREE(patches);
    return ok;
}
