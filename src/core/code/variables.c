#include "core/code/variables.h"

#include "core/code/module_compile.h"
#include "program/names.h"

/* With nothing linked, needs_gpu means only that the program launches kernels, and its PTX is
 * complete. */
bool module_can_import(const Module *module, const LoadedProgram *loaded)
{
    return !module->source.is_image && !loaded->program->unresolved &&
           !(loaded->program->needs_gpu && module->source.request.link_count);
}

size_t variables_named(const Module *module, const char *name, Variable *const **first)
{
    Variable *const *sorted = module->variables.items;
    size_t start = 0, count = 0;
    for (size_t end = module->variables.count; start < end;) {
        size_t middle = start + (end - start) / 2;
        if (strcmp(sorted[middle]->global->name, name) < 0)
            start = middle + 1;
        else
            end = middle;
    }
    while (start + count < module->variables.count &&
           !strcmp(sorted[start + count]->global->name, name))
        count++;
    *first = count ? &sorted[start] : NULL;
    return count;
}

/* Linked files may each have a file-local variable of the same name. Returns the variable's
 * position among those of its name and owner in its program, and sets *is_only if no other has the
 * name. */
static size_t rank_of(const Variable *variable, bool *is_only)
{
    const GlobalInfo *global = variable->global;
    const NameKey *keys;
    size_t count = name_index_find(&variable->home->global_names, global->name, &keys), rank = 0;
    for (size_t i = 0; i < count; i++) {
        const GlobalInfo *other = &variable->home->program->globals[keys[i].position];
        rank += other < global && other->owner == global->owner;
    }
    *is_only = count == 1;
    return rank;
}

/* The two have the same name. */
static bool is_same_variable(const Variable *old, const Variable *fresh)
{
    bool is_old_only, is_fresh_only;
    bool has_same_rank = rank_of(old, &is_old_only) == rank_of(fresh, &is_fresh_only);
    return old->home->device == fresh->home->device && !old->is_disabled &&
           ((is_old_only && is_fresh_only) ||
            (has_same_rank && old->global->owner == fresh->global->owner));
}

/* Identities are compared only across an edit, since they also depend on which instantiations were
 * compiled together. */
static bool has_other_identity(const Module *module, const Variable *old, const Variable *fresh)
{
    return fresh->home->edition != module->edition && fresh->identity != old->identity;
}

/* A const variable with a view may have been written by the script, whereas the new code has its
 * initial value built in. */
bool variable_starts_afresh(const Module *module, const Variable *old, const Variable *fresh)
{
    return old->must_reset || old->initial_hash != fresh->initial_hash ||
           has_other_identity(module, old, fresh) || (fresh->global->is_const && old->view);
}

void variables_mark_for_reset(Module *module, StringList names)
{
    for (size_t i = 0; i < module->variables.count; i++)
        module->variables.items[i]->must_reset = false;
    for (size_t i = 0; i < names.count; i++) {
        Variable *const *named;
        for (size_t count = variables_named(module, names.items[i], &named); count--;)
            named[count]->must_reset = true;
    }
}

/* A variable whose code was never loaded has no contents to keep. A virtual table that may be
 * another class's is not reused, since old objects would then call that class's methods. */
Variable *variables_find_predecessor(const Module *module, const Variable *fresh)
{
    const GlobalInfo *global = fresh->global;
    Variable *const *named;
    size_t count = variables_named(module, global->name, &named);
    for (size_t i = 0; i < count; i++)
        if (is_same_variable(named[i], fresh) && named[i]->home->code &&
            type_equal(named[i]->global->type, global->type) &&
            !(symbol_is_virtual_table(global->symbol) &&
              has_other_identity(module, named[i], fresh)))
            return named[i];
    return NULL;
}

/* Finds the variable that an instantiation shares with the code in use, if there is one. Their
 * sizes can differ if NVRTC has found a header for itself, which has since been edited. */
static bool find_current(const Module *module, const Variable *fresh, Variable **out, Error *err)
{
    const GlobalInfo *global = fresh->global;
    Variable *const *named;
    size_t count = variables_named(module, global->name, &named);
    bool is_resized = false;
    for (size_t i = 0; i < count; i++) {
        if (!is_same_variable(named[i], fresh))
            continue;
        is_resized = named[i]->global->type->size != global->type->size;
        if (!is_resized) {
            *out = named[i];
            return true;
        }
    }
    return !is_resized || symbol_is_virtual_table(global->symbol) ||
           FAIL(err, ERROR_INVALID,
                "the variable '%s' has changed its size since %s was compiled; call reload() first",
                global->name, module->source.label);
}

static bool choose_imports(const Module *module, LoadedProgram *loaded, Sharing sharing,
                           Import *kinds, bool *has_any, Error *err)
{
    for (size_t i = 0; i < loaded->program->global_count; i++) {
        const Variable *fresh = &loaded->variables[i];
        Variable *old = NULL;
        if (sharing == SHARE_WITH_OLD_CODE)
            old = variables_find_predecessor(module, fresh);
        else if (!find_current(module, fresh, &old, err))
            return false;
        if (!old)
            continue;
        loaded_program_retain(old->home);
        loaded->imports.variables[i] = old;
        bool is_reset =
            sharing == SHARE_WITH_OLD_CODE && variable_starts_afresh(module, old, fresh);
        kinds[i] = is_reset ? IMPORT_WITH_INITIAL : IMPORT_PLAIN;
        *has_any = true;
    }
    return true;
}

static bool rewrite(Module *module, LoadedProgram *loaded, Sharing sharing, Rewritten *out,
                    Error *err)
{
    const Program *program = loaded->program;
    loaded_program_drop_imports(loaded);
    loaded->imports.variables = (Variable **)calloc(program->global_count + 1, sizeof(Variable *));
    Import *kinds = calloc(program->global_count + 1, sizeof *kinds);
    bool has_imports = false;
    bool ok = ((loaded->imports.variables && kinds) || FAIL_NO_MEMORY(err)) &&
              choose_imports(module, loaded, sharing, kinds, &has_imports, err);
    if (ok && (has_imports || program_may_use_function_pointers(program)))
        ok = program_rewrite(program, kinds, &module->function_numbers, loaded->edition,
                             loaded->device->backend->runs_machine_code, out, err);
    free(kinds);
    return ok;
}

/* In the next two, ERROR_UNAVAILABLE means that there is no toolkit, or that it lacks nvJitLink.
 * The driver then assembles the PTX. */

bool variables_start_sharing(Module *module, LoadedProgram *loaded, Sharing sharing, Error *err)
{
    if (!module_can_import(module, loaded))
        return true;
    Imports *imports = &loaded->imports;
    Rewritten rewritten = { 0 };
    if (!rewrite(module, loaded, sharing, &rewritten, err)) {
        rewritten_free(&rewritten);
        return false;
    }
    Bytes ptx = rewritten.ptx, earlier = imports->rewritten.ptx;
    bool is_as_before = ptx.size && bytes_equal(ptx, earlier);
    rewritten_free(&imports->rewritten);
    imports->rewritten = rewritten;
    if (is_as_before)
        return true;
    compile_job_cancel(imports->assembly);
    imports->assembly = NULL;
    bool needs_cubin =
        ptx.size && loaded->program->cubin.size && loaded->device->backend->runs_machine_code;
    return !needs_cubin ||
           module_start_assembly(module, ptx, loaded->device, &imports->assembly, err) ||
           err->kind == ERROR_UNAVAILABLE;
}

bool variables_finish_sharing(LoadedProgram *loaded, Error *err)
{
    Imports *imports = &loaded->imports;
    CompileJob *job = imports->assembly;
    imports->assembly = NULL;
    return !job || compile_job_finish(job, &imports->assembled, err) ||
           err->kind == ERROR_UNAVAILABLE;
}

static int compare_names(const void *a, const void *b)
{
    const Variable *const *first = (const Variable *const *)a;
    const Variable *const *second = (const Variable *const *)b;
    return strcmp((*first)->global->name, (*second)->global->name);
}

bool variables_reserve(Module *module, const LoadedProgram *loaded, Error *err)
{
    return LIST_RESERVE(module->variables,
                        module->variables.count + loaded->program->global_count) ||
           FAIL_NO_MEMORY(err);
}

void variables_add(Module *module, LoadedProgram *loaded)
{
    size_t old_count = module->variables.count;
    for (size_t i = 0; i < loaded->program->global_count; i++) {
        if (loaded->imports.variables && loaded->imports.variables[i])
            continue;
        loaded_program_retain(loaded);
        module->variables.items[module->variables.count++] = &loaded->variables[i];
    }
    if (module->variables.count > old_count)
        qsort((void *)module->variables.items, module->variables.count, sizeof(Variable *),
              compare_names);
}

static void release_home(void *home)
{
    loaded_program_release(home);
}

bool variable_open(const Variable *variable, Buffer **out, Error *err)
{
    LoadedProgram *home = variable->home;
    Region region;
    if (!imports_connect(home, err) ||
        !loaded_program_locate(home, variable->global->symbol, &region, err) ||
        !buffer_borrow(home->device, region, (ExternalOwner){ release_home, home }, out, err))
        return false;
    (*out)->is_variable = true;
    loaded_program_retain(home);
    return true;
}

bool variables_note_launches(const Module *module, const Device *device, LastUse *last_use,
                             Error *err)
{
    for (size_t i = 0; i < module->programs.count; i++) {
        const LoadedProgram *loaded = module->programs.items[i];
        if (loaded->device == device && !last_use_merge(last_use, &loaded->resource.last_use, err))
            return false;
    }
    return true;
}

bool variable_expose(Module *module, Variable *variable, Error *err)
{
    if (variable->view)
        return true;
    if (!LIST_RESERVE(module->exposed, module->exposed.count + 1))
        return FAIL_NO_MEMORY(err);
    Buffer *view;
    if (!variable_open(variable, &view, err))
        return false;
    if (!variables_note_launches(module, view->device, buffer_last_use(view), err) ||
        !variable_back_up(variable, view, err)) {
        buffer_release(view);
        return false;
    }
    variable->view = view;
    module->exposed.items[module->exposed.count++] = variable;
    return true;
}

void variable_drop(Variable *variable)
{
    if (variable->view)
        buffer_release(variable->view);
    if (variable->initialiser)
        loaded_program_release(variable->initialiser);
    variable->view = NULL;
    variable->initialiser = NULL;
    loaded_program_release(variable->home);
}
