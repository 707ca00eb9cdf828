#include "core/code/module.h"

#include "compiler/source/dependencies.h"
#include "core/code/module_compile.h"
#include "core/code/reload.h"
#include "core/code/variables.h"

/* Each "own" function replaces what the caller lent with a copy in the module's arena, and returns
 * false when memory runs out. */
static bool own_text(Arena *arena, const char **text)
{
    if (!*text)
        return true;
    *text = arena_copy(arena, *text, strlen(*text));
    return *text != NULL;
}

/* The runtime's options come first, so that the module's own override them. */
static bool own_options(Module *module)
{
    const RuntimeOptions *shared = &module->runtime->options;
    CompileRequest *request = &module->source.request;
    size_t first = shared->compile_option_count, count = first + request->option_count;
    const char **options = arena_alloc(&module->arena, count, sizeof *options);
    for (size_t i = 0; options && i < count; i++) {
        options[i] = i < first ? shared->compile_options[i] : request->options[i - first];
        if (!own_text(&module->arena, &options[i]))
            return false;
    }
    request->options = options;
    request->option_count = count;
    return options;
}

static bool own_links(Module *module)
{
    ModuleSource *source = &module->source;
    LinkInput *links = arena_alloc(&module->arena, source->library_count, sizeof *links);
    if (!links || !LIST_RESERVE(module->linked, source->library_count))
        return false;
    for (size_t i = 0; i < source->library_count; i++) {
        Module *library = source->libraries[i].module;
        links[i].path = source->libraries[i].path;
        if (library) {
            module->linked.items[module->linked.count++] = module_retain(library);
            links[i].request = &library->source.request;
            links[i].path = library->source.is_file ? library->source.request.path : NULL;
        }
        if (!own_text(&module->arena, &links[i].path))
            return false;
    }
    source->request.links = links;
    source->request.link_count = source->library_count;
    source->libraries = NULL;
    return true;
}

static bool own_source(Module *module)
{
    Arena *arena = &module->arena;
    CompileRequest *request = &module->source.request;
    SourceHeader *headers = arena_alloc(arena, request->header_count, sizeof *headers);
    for (size_t i = 0; headers && i < request->header_count; i++) {
        headers[i] = request->headers[i];
        headers[i].text.data = arena_copy(arena, headers[i].text.data, headers[i].text.size);
        if (!headers[i].text.data || !own_text(arena, &headers[i].name))
            return false;
    }
    request->headers = headers;
    return headers && own_options(module) && own_links(module) && own_text(arena, &request->path) &&
           own_text(arena, &request->folder) && own_text(arena, &request->arch) &&
           own_text(arena, &module->source.label);
}

/* Makes a module that has no code yet. */
static bool create_empty(Runtime *runtime, const ModuleSource *source, Module **out, Error *err)
{
    Module *module = calloc(1, sizeof *module);
    if (!module)
        return FAIL_NO_MEMORY(err);
    *module = (Module){ .references = 1, .runtime = runtime, .source = *source, .log = "" };
    module->source.request.files = runtime->options.compiler.files;
    /* The text is not in the arena, since a reload replaces it. */
    if (!source_copy(source->request.source, &module->source.request.source, err) ||
        !own_source(module)) {
        module_release(module);
        return FAIL_NO_MEMORY(err);
    }
    *out = module;
    return true;
}

/* Hands a new module to the caller if `ok`, and otherwise releases it. */
static bool keep_if(bool ok, Module *module, Module **out)
{
    if (ok)
        *out = module;
    else
        module_release(module);
    return ok;
}

bool module_create(Runtime *runtime, const ModuleSource *source, Module **out, Error *err)
{
    Module *module;
    LoadedProgram *loaded;
    return create_empty(runtime, source, &module, err) &&
           keep_if(module_main_program(module, &loaded, err), module, out);
}

static bool start_job(Module *module, const char *kernel, Error *err)
{
    if (module->source.is_image && !module->in_background)
        return true;
    if (kernel && strchr(kernel, '<') &&
        !(own_text(&module->arena, &kernel) && LIST_PUSH(module->instantiations, kernel)))
        return FAIL_NO_MEMORY(err);
    return module_device(module, &module->job_device, err) &&
           module_start_job(module, module->source.request.source, module->instantiations, NULL,
                            module->job_device, &module->job, err);
}

bool module_start(Runtime *runtime, const ModuleSource *source, const char *kernel, Module **out,
                  Error *err)
{
    Module *module;
    return create_empty(runtime, source, &module, err) &&
           keep_if(start_job(module, kernel, err), module, out);
}

bool module_start_in_background(Runtime *runtime, const ModuleSource *source, Module **out,
                                Error *err)
{
    Module *module;
    if (!create_empty(runtime, source, &module, err))
        return false;
    module->in_background = true;
    return keep_if(start_job(module, NULL, err), module, out);
}

static bool is_busy(CompileJob *job)
{
    return job && !compile_job_poll(job);
}

/* Code that has function pointers is rewritten, and then needs a second job to assemble it. */
bool module_finish_start(Module *module, bool wait, bool *is_done, Error *err)
{
    *is_done = false;
    if (!wait && is_busy(module->job))
        return true;
    if (!module->started &&
        !module_compile_unit(module, MAIN_UNIT, module->job_device, &module->started, err))
        return false;
    LoadedProgram *loaded = module->started;
    if (!wait && is_busy(loaded->imports.assembly))
        return true;
    module->started = NULL;
    module->in_background = false;
    *is_done = true;
    return module_add_program(module, loaded, err);
}

Module *module_retain(Module *module)
{
    module->references++;
    return module;
}

void module_release(Module *module)
{
    if (--module->references)
        return;
    for (size_t i = 0; i < module->variables.count; i++)
        variable_drop(module->variables.items[i]);
    LIST_FREE(module->variables);
    LIST_FREE(module->exposed);
    for (size_t i = 0; i < module->replaced.count; i++)
        loaded_program_release(module->replaced.items[i]);
    LIST_FREE(module->replaced);
    function_numbers_free(&module->function_numbers);
    compile_job_cancel(module->job);
    if (module->started)
        loaded_program_release(module->started);
    module_cancel_revision(module);
    source_free(&module->given);
    dependencies_free(&module->given_over);
    module_set_watched(module, NULL);
    dependencies_destroy(module->files);
    source_free(&module->source.request.source);
    source_free(&module->template_source);
    LIST_FREE(module->deduced);
    for (size_t i = 0; i < module->programs.count; i++)
        loaded_program_release(module->programs.items[i]);
    LIST_FREE(module->programs);
    LIST_FREE(module->instantiations);
    for (size_t i = 0; i < module->linked.count; i++)
        module_release(module->linked.items[i]);
    LIST_FREE(module->linked);
    arena_free(&module->arena);
    free(module);
}

bool module_compile_unit(Module *module, const char *unit, Device *device, LoadedProgram **out,
                         Error *err)
{
    Bytes source = module_unit_source(module, unit);
    bool is_started = module->job && unit == MAIN_UNIT && device == module->job_device;
    CompileJob *own = NULL, **job = is_started ? &module->job : &own;
    if (!is_started && !module_start_job(module, source, module_unit_instantiations(module, &unit),
                                         module->files, device, job, err)) {
        compile_job_cancel(own);
        return false;
    }
    LoadedProgram *loaded;
    if (!module_finish_job(module, source, device, job, &loaded, err))
        return false;
    loaded->unit = unit;
    loaded->edition = module->edition;
    if (!variables_start_sharing(module, loaded, SHARE_WITH_CURRENT_CODE, err)) {
        loaded_program_release(loaded);
        return false;
    }
    *out = loaded;
    return true;
}

/* An instantiation that cannot import variables has only const ones. Those stay private to it. */
bool module_add_program(Module *module, LoadedProgram *loaded, Error *err)
{
    bool shares = loaded->unit == MAIN_UNIT || module_can_import(module, loaded);
    if (!(LIST_RESERVE(module->programs, module->programs.count + 1) || FAIL_NO_MEMORY(err)) ||
        !variables_finish_sharing(loaded, err) ||
        (shares && !variables_reserve(module, loaded, err))) {
        loaded_program_release(loaded);
        return false;
    }
    if (shares)
        variables_add(module, loaded);
    if (!module->programs.count)
        module_keep_watched_files(module);
    module_note_log(module, loaded->program->log);
    module->programs.items[module->programs.count++] = loaded;
    return true;
}

bool module_program(Module *module, const char *unit, Device *device, LoadedProgram **out,
                    Error *err)
{
    for (size_t i = 0; i < module->programs.count; i++) {
        *out = module->programs.items[i];
        if ((*out)->unit == unit && (*out)->device == device)
            return true;
    }
    return module_compile_unit(module, unit, device, out, err) &&
           module_add_program(module, *out, err);
}

bool module_main_program(Module *module, LoadedProgram **out, Error *err)
{
    Device *device;
    return module_device(module, &device, err) &&
           module_program(module, MAIN_UNIT, device, out, err);
}
