#include "core/code/reload.h"

#include "compiler/source/dependencies.h"
#include "core/code/module_compile.h"
#include "core/code/variables.h"
#include "program/describe.h"
#include "program/templates.h"

/* The new code for one device. */
typedef struct {
    Device *device;
    CompileJob *job;       /* NULL for a PTX or cubin file, and once finished */
    LoadedProgram *loaded; /* NULL until the job is finished */
} DeviceCompile;

/* Code that is being prepared to replace the module's: one unit, with all of the module's
 * instantiations, for each device that the module has been used on. */
typedef struct Revision {
    Bytes source; /* owned, and followed by a NUL */
    unsigned edition;
    bool keeps_files; /* it is compiled from the headers of the code in use */
    StringList instantiations;
    LIST(DeviceCompile) targets;
    size_t program_count; /* the module's, when the revision was begun */
    /* Set if this is a second attempt, which leaves out the instantiations that launches chose. */
    Error *first_failure;
} Revision;

static void drop_compiles(Revision *revision)
{
    for (size_t i = 0; i < revision->targets.count; i++) {
        DeviceCompile *target = &revision->targets.items[i];
        compile_job_cancel(target->job);
        if (target->loaded)
            loaded_program_release(target->loaded);
        *target = (DeviceCompile){ .device = target->device };
    }
}

void module_cancel_revision(Module *module)
{
    Revision *revision = module->revision;
    if (!revision)
        return;
    drop_compiles(revision);
    LIST_FREE(revision->targets);
    LIST_FREE(revision->instantiations);
    source_free(&revision->source);
    free(revision->first_failure);
    free(revision);
    module->revision = NULL;
}

/* Whether the template's name is in the old source and not in the new. Its instantiations must then
 * be left out, or the new source would not compile. */
static bool was_removed(const char *instantiation, Bytes old, Bytes new)
{
    size_t end = strcspn(instantiation, "< "), start = end;
    while (start && instantiation[start - 1] != ':')
        start--;
    return memmem(old.data, old.size, instantiation + start, end - start) &&
           !memmem(new.data, new.size, instantiation + start, end - start);
}

static bool add_target(Revision *revision, Device *device)
{
    for (size_t i = 0; i < revision->targets.count; i++)
        if (revision->targets.items[i].device == device)
            return true;
    return LIST_PUSH(revision->targets, (DeviceCompile){ .device = device });
}

static bool carry_over(const Module *module, Revision *revision, const char *instantiation)
{
    for (size_t i = 0; i < revision->instantiations.count; i++)
        if (revision->instantiations.items[i] == instantiation)
            return true;
    return was_removed(instantiation, module->source.request.source, revision->source) ||
           LIST_PUSH(revision->instantiations, instantiation);
}

static bool gather_instantiations(const Module *module, Revision *revision)
{
    bool ok = true;
    for (size_t i = 0; ok && i < module->instantiations.count; i++)
        ok = carry_over(module, revision, module->instantiations.items[i]);
    for (size_t i = module->programs.count; ok && i--;) {
        const char *unit = module->programs.items[i]->unit;
        ok = unit == MAIN_UNIT || carry_over(module, revision, unit);
    }
    return ok;
}

static bool begin(Module *module, Bytes source, bool with_instantiations, Error *err)
{
    module_cancel_revision(module);
    Revision *revision = module->revision = calloc(1, sizeof *revision);
    if (!revision || !source_copy(source, &revision->source, err))
        return FAIL_NO_MEMORY(err);
    revision->edition = ++module->edition_count;
    revision->program_count = module->programs.count;
    bool ok = !with_instantiations || gather_instantiations(module, revision);
    for (size_t i = 0; ok && i < module->programs.count; i++)
        ok = add_target(revision, module->programs.items[i]->device);
    return ok || FAIL_NO_MEMORY(err);
}

static bool start_jobs(Module *module, Error *err)
{
    Revision *revision = module->revision;
    for (size_t i = 0; i < revision->targets.count; i++) {
        DeviceCompile *target = &revision->targets.items[i];
        /* Every device gets the headers that the first one's job has read. */
        Dependencies *files = revision->keeps_files ? module->files : i ? module->watched : NULL;
        if (!module_start_job(module, revision->source, revision->instantiations, files,
                              target->device, &target->job, err))
            return false;
    }
    return true;
}

/* Waits for the target's compile, and starts the assembler if its code has to be rewritten. */
static bool finish_compile(Module *module, DeviceCompile *target, Error *err)
{
    if (!target->loaded && !module_finish_job(module, module->revision->source, target->device,
                                              &target->job, &target->loaded, err)) {
        if (err->kind == ERROR_INVALID) /* such as a damaged cubin */
            err->kind = ERROR_COMPILE;
        return false;
    }
    target->loaded->edition = module->revision->edition;
    return variables_start_sharing(module, target->loaded, SHARE_WITH_OLD_CODE, err);
}

/* Takes the steps that need no waiting, and sets *is_done if finish() would not have to wait. */
static bool advance(Module *module, bool *is_done, Error *err)
{
    Revision *revision = module->revision;
    *is_done = true;
    for (size_t i = 0; i < revision->targets.count; i++) {
        DeviceCompile *target = &revision->targets.items[i];
        bool has_ended = target->job ? compile_job_poll(target->job) : !target->loaded;
        if (has_ended && !finish_compile(module, target, err))
            return false;
        CompileJob *assembly = target->loaded ? target->loaded->imports.assembly : NULL;
        if (target->job || (assembly && !compile_job_poll(assembly)))
            *is_done = false;
    }
    for (size_t i = 0; *is_done && i < revision->targets.count; i++)
        if (!variables_poll_replace(module, revision->targets.items[i].loaded, is_done, err))
            return false;
    return true;
}

/* Moves the revision's source and code into the module. There are no more targets than the module
 * has programs, so the list has room. */
static void install(Module *module, Revision *revision)
{
    Bytes *source = &module->source.request.source;
    if (!bytes_equal(*source, revision->source))
        module->log = "";
    module_note_log(module, revision->targets.items[0].loaded->program->log);
    for (size_t i = 0; i < module->programs.count; i++)
        loaded_program_release(module->programs.items[i]);
    module->programs.count = revision->targets.count;
    for (size_t i = 0; i < revision->targets.count; i++)
        module->programs.items[i] = revision->targets.items[i].loaded;
    LIST_FREE(module->instantiations);
    module->instantiations = revision->instantiations;
    source_free(source);
    *source = revision->source;
    if (!revision->keeps_files)
        module_keep_watched_files(module);
    module->edition = revision->edition;
    module->generation++;
    module->is_patched = false;
    free(revision->first_failure);
    LIST_FREE(revision->targets);
    *revision = (Revision){ 0 };
}

/* Whether a template from which launches have deduced instantiations has lost or changed its
 * parameters in the new program. */
static bool changes_deduction(const Module *module, const Program *fresh)
{
    const Program *old = module->programs.items[0]->program;
    for (size_t i = 0; i < old->template_count; i++) {
        const TemplateInfo *template = &old->templates[i];
        bool is_used = false, is_same = false;
        for (size_t j = 0; j < module->deduced.count; j++)
            is_used |= template_has_name(template, module->deduced.items[j]);
        for (size_t j = 0; j < fresh->template_count; j++)
            is_same |= !strcmp(template->heading, fresh->templates[j].heading) &&
                       !strcmp(template->signature, fresh->templates[j].signature);
        if (is_used && !is_same)
            return true;
    }
    return false;
}

/* Waits for the revision's code, and puts it in use. */
static bool finish(Module *module, Error *err)
{
    Revision *revision = module->revision;
    DeviceCompile *targets = revision->targets.items;
    size_t count = revision->targets.count;
    for (size_t i = 0; i < count; i++)
        if (!finish_compile(module, &targets[i], err))
            return false;
    if (revision->first_failure && !changes_deduction(module, targets[0].loaded->program)) {
        *err = *revision->first_failure;
        return false;
    }
    for (size_t i = 0; i < count; i++)
        if (!variables_finish_sharing(targets[i].loaded, err))
            return false;
    for (size_t i = 0; i < count; i++)
        if (!variables_replace(module, targets[i].loaded, err))
            return false;
    install(module, revision);
    return true;
}

/* Discards the revision, and passes on the result of the work on it. */
static bool end(Module *module, bool ok)
{
    module_cancel_revision(module);
    return ok;
}

/* A file that has vanished is recorded as missing, so that it is reported only once. */
static bool begin_from_file(Module *module, Error *err)
{
    const char *path = module->source.request.path;
    Dependencies *renewed = calloc(1, sizeof *renewed);
    char *text = NULL;
    size_t size = 0;
    if (!renewed)
        return FAIL_NO_MEMORY(err);
    renewed->host = module->source.request.files;
    bool ok = dependencies_read(renewed, path, &text, &size, err);
    if (ok) {
        module->source.version = renewed->files.items[0].version;
        module_set_watched(module, renewed);
    } else {
        dependencies_destroy(renewed);
    }
    ok = ok &&
         (text || FAIL(err, ERROR_INVALID, "%s has vanished; the old code keeps running", path)) &&
         begin(module, (Bytes){ text, size }, true, err);
    free(text);
    return ok;
}

static bool begin_reload(Module *module, Error *err)
{
    if (module->given.data && dependencies_changed(&module->given_over))
        source_free(&module->given);
    Bytes text = module->given.data ? module->given : module->source.request.source;
    bool ok = (module->source.is_file && !module->given.data ? begin_from_file(module, err)
                                                             : begin(module, text, true, err)) &&
              start_jobs(module, err);
    /* Starting a compile reads the files, so these errors are about a file that cannot be used. */
    if (!ok && (err->kind == ERROR_INVALID || err->kind == ERROR_SYSTEM))
        err->kind = ERROR_COMPILE;
    return ok;
}

/* Whether the program's kernels can make pointers to its functions, in objects with virtual methods
 * or otherwise. A cubin shows only the first kind. */
static bool makes_function_pointers(const Program *program, bool *out, Error *err)
{
    *out = bytes_find(program->ptx, "_ZTV") || bytes_find(program->cubin, "_ZTV");
    if (*out || !program->ptx.size || !program_may_use_function_pointers(program))
        return true;
    PtxModule ptx;
    if (!program_read_ptx(program, &ptx, err))
        return false;
    for (size_t i = 0; i < ptx.functions.count; i++) {
        const PtxFunction *function = ptx.functions.items[i];
        for (size_t j = 0; j < function->reference_count; j++) {
            const PtxFunction *named = function->references[j].function;
            *out |= named && function_is_pointed_to(named);
        }
    }
    ptx_module_free(&ptx);
    return true;
}

/* Code that is not rewritten has function pointers that mean nothing to the code that replaces it,
 * and there is no telling where its kernels have stored them. */
static bool check_replaceable(const Module *module, Error *err)
{
    for (size_t i = 0; i < module->programs.count; i++) {
        const LoadedProgram *loaded = module->programs.items[i];
        bool has_pointers = false;
        if (loaded->has_run && !module_can_import(module, loaded) &&
            !makes_function_pointers(loaded->program, &has_pointers, err))
            return false;
        if (has_pointers)
            return FAIL(err, ERROR_INVALID,
                        "cannot reload %s: its kernels may have stored function pointers or "
                        "objects with virtual methods, which in PTX, a cubin or linked machine "
                        "code would go stale. Load it as a new module, and make those again",
                        module->source.label);
    }
    return true;
}

static bool continue_reload(Module *module, bool must_begin, bool wait, bool *replaced, Error *err)
{
    bool is_done = true;
    if (must_begin && !(check_replaceable(module, err) && begin_reload(module, err)))
        return false;
    if (!wait && !advance(module, &is_done, err))
        return false;
    if (!is_done)
        return true;
    /* A kernel may have run while the compile was in the background. */
    *replaced = (must_begin || check_replaceable(module, err)) && finish(module, err);
    return *replaced;
}

/* An edit can change a template so that launches deduce other arguments, and the old ones no longer
 * compile. So after a compile error, starts the revision again without them. Returns false, with
 * the error as it was, if there is no such second attempt. */
static bool retry_without_deduced(Module *module, Error *err)
{
    Revision *revision = module->revision;
    if (err->kind != ERROR_COMPILE || !revision || revision->first_failure)
        return false;
    StringList *names = &revision->instantiations;
    size_t old_count = names->count;
    names->count = 0;
    for (size_t i = 0; i < old_count; i++)
        if (!module_has_deduced(module, names->items[i]))
            names->items[names->count++] = names->items[i];
    if (names->count == old_count)
        return false;
    revision->first_failure = malloc(sizeof *err);
    if (!revision->first_failure)
        return FAIL_NO_MEMORY(err);
    *revision->first_failure = *err;
    drop_compiles(revision);
    Error ignored;
    return start_jobs(module, &ignored);
}

bool module_give_source(Module *module, Bytes source, bool wait, Error *err)
{
    bool is_in_use = bytes_equal(source, module->source.request.source);
    /* A script that does not wait may give the same text in every frame. One that waits is told
     * again if the text does not compile. */
    bool is_known = module->given.data ? bytes_equal(source, module->given) && (is_in_use || !wait)
                                       : is_in_use && !module->source.is_file;
    if (is_known)
        return true;
    bool changes_nothing = is_in_use && !module->given.data && !module_notice_edit(module);
    if (changes_nothing)
        return true;

    Dependencies file = { .host = module->source.request.files };
    char *ignored = NULL;
    size_t size;
    /* A file that cannot be read is still recorded. */
    bool is_recorded =
        !module->source.is_file ||
        dependencies_read(&file, module->source.request.path, &ignored, &size, err) ||
        file.files.count;
    free(ignored);
    Bytes copy;
    if (!is_recorded || !source_copy(source, &copy, err)) {
        dependencies_free(&file);
        return false;
    }
    module_cancel_revision(module);
    source_free(&module->given);
    dependencies_free(&module->given_over);
    module->given = copy;
    module->given_over = file;
    module->has_pending_edit = true;
    return true;
}

bool module_reconsider_source(Module *module, Error *err)
{
    Bytes in_use = module->source.request.source;
    bool has_failed = module->given.data && module->watched != module->files && !module->revision &&
                      !module_notice_edit(module);
    return !has_failed || bytes_equal(module->given, in_use) ||
           !dependencies_changed_outside(module->files, module->watched) ||
           module_give_source(module, in_use, true, err);
}

bool module_reload(Module *module, bool wait, bool *replaced, Error *err)
{
    *replaced = false;
    const Revision *revision = module->revision;
    if (!revision && !module_notice_edit(module))
        return true;
    /* Without `wait`, a compile in the background is left to finish, or a file that keeps changing
     * would starve it. It must start again, though, if an instantiation or a device has been added
     * since it began, as those may have variables to keep. */
    bool must_begin = !revision || revision->program_count != module->programs.count ||
                      (wait && dependencies_changed(module->watched));
    module->in_background = !wait;
    bool ok =
        continue_reload(module, must_begin, wait, replaced, err) ||
        (retry_without_deduced(module, err) && continue_reload(module, false, wait, replaced, err));
    module->in_background = false;
    if (ok && !*replaced)
        return true;
    module->has_pending_edit = !ok && err->kind != ERROR_COMPILE;
    return end(module, ok);
}

static bool replace_source(Module *module, Bytes source, Error *err)
{
    if (!begin(module, source, true, err))
        return end(module, false);
    bool has_instantiations = module->revision->instantiations.count;
    if (start_jobs(module, err) && finish(module, err))
        return end(module, true);
    /* A template's parameters may have changed, so try again without the old instantiations. Those
     * then fail when they are used. */
    return end(module, has_instantiations && err->kind == ERROR_COMPILE &&
                           begin(module, source, false, err) && start_jobs(module, err) &&
                           finish(module, err));
}

bool module_redefine(Module *module, const Redefinition *redefinition, Error *err)
{
    Bytes template_source;
    if (!source_copy(redefinition->template_source, &template_source, err))
        return false;
    variables_mark_for_reset(module, redefinition->resets);
    bool ok = replace_source(module, redefinition->source, err);
    variables_mark_for_reset(module, (StringList){ 0 });
    source_free(ok ? &module->template_source : &template_source);
    if (ok) {
        module->template_source = template_source;
        source_free(&module->given);
        module->has_pending_edit = false;
    }
    return ok;
}

/* This cancels a reload that is in the background, whose edit stays pending. */
bool module_compile_together(Module *module, const char *name, Error *err)
{
    if (!begin(module, module->source.request.source, true, err))
        return end(module, false);
    module->revision->edition = module->edition;
    module->revision->keeps_files = true;
    if (name && !LIST_PUSH(module->revision->instantiations, name))
        return end(module, FAIL_NO_MEMORY(err));
    return end(module, start_jobs(module, err) && finish(module, err));
}

bool module_whole_program(Module *module, LoadedProgram **out, Error *err)
{
    return (!module->is_patched || module_compile_together(module, NULL, err)) &&
           module_main_program(module, out, err);
}
