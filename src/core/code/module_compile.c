#include "core/code/module_compile.h"

#include "compiler/source/dependencies.h"
#include "compiler/trim/note.h"
#include "core/devices/lifetime.h"
#include "core/order/section.h"
#include "program/fatbin.h"

#include <stdio.h>

StringList module_unit_instantiations(const Module *module, const char **unit)
{
    return *unit == MAIN_UNIT ? module->instantiations : (StringList){ .items = unit, .count = 1 };
}

Bytes module_unit_source(const Module *module, const char *unit)
{
    return unit != MAIN_UNIT && module->template_source.data ? module->template_source
                                                             : module->source.request.source;
}

bool source_copy(Bytes source, Bytes *out, Error *err)
{
    char *copy = source.data ? calloc(1, source.size + 1) : NULL;
    *out = (Bytes){ copy, copy ? source.size : 0 };
    if (copy)
        memcpy(copy, source.data, source.size);
    return copy || !source.data || FAIL_NO_MEMORY(err);
}

void source_free(Bytes *source)
{
    free((char *)source->data);
    *source = (Bytes){ 0 };
}

bool module_device(const Module *module, Device **out, Error *err)
{
    *out = module->source.device;
    return *out || runtime_current_device(module->runtime, out, err);
}

static bool needs_compiler(const Module *module)
{
    return !module->source.is_image || module->source.request.link_count;
}

/* A request, with storage for the name of its architecture. */
typedef struct {
    CompileRequest request;
    char arch[32];
} DeviceRequest;

/* With `native`, asks for an optimised cubin even if the device runs PTX. */
static void make_request(const Module *module, StringList instantiations, const Device *device,
                         bool native, DeviceRequest *out)
{
    out->request = module->source.request;
    out->request.earlier_files = module->files;
    out->request.is_image = module->source.is_image;
    out->request.instantiations = instantiations.items;
    out->request.instantiation_count = instantiations.count;
    out->request.is_built_in = module->source.is_built_in;
    out->request.unoptimised = device->is_checking && !module->source.is_built_in && !native;
    out->request.driver_cuda_version = device->platform->summary.driver_cuda_version;
    out->request.in_background = module->in_background;
    /* A limit that suits the script's kernels could leave array maths no time to compile. */
    if (!module->source.is_built_in)
        out->request.time_limit = module->runtime->options.backend.time_limit;
    if (out->request.arch)
        return;
    snprintf(out->arch, sizeof out->arch, "%s_%u%u",
             native || device->backend->runs_machine_code ? "sm" : "compute", device->limits.major,
             device->limits.minor);
    out->request.arch = out->arch;
    out->request.any_arch = true;
}

static bool start_compile(const Module *module, CompileRequest request, Bytes source,
                          CompileJob **job, Error *err)
{
    request.source = source;
    return compiler_start(module->runtime->compiler, &request, job, err);
}

void module_set_watched(Module *module, Dependencies *files)
{
    if (module->watched != module->files)
        dependencies_destroy(module->watched);
    module->watched = files;
}

void module_keep_watched_files(Module *module)
{
    if (module->files != module->watched)
        dependencies_destroy(module->files);
    module->files = module->watched;
}

/* Records the files that the job read, which is none if `job` is NULL, and the source file. */
static bool watch(Module *module, const CompileJob *job, Bytes source, Error *err)
{
    Dependencies *files = job ? compile_job_dependencies(job) : calloc(1, sizeof *files);
    if (!files)
        return FAIL_NO_MEMORY(err);
    module_set_watched(module, files);
    const ModuleSource *origin = &module->source;
    files->host = origin->request.files;
    if (origin->is_file &&
        !(module->given.data
              ? dependencies_merge(files, &module->given_over) || FAIL_NO_MEMORY(err)
              : dependencies_add(files, origin->request.path, source, origin->version, err)))
        return false;
    const RuntimeOptions *options = &module->runtime->options;
    for (size_t i = 0; options->file_used && dependencies_path(files, i); i++)
        options->file_used(options->backend.user, dependencies_path(files, i));
    return true;
}

bool module_notice_edit(Module *module)
{
    if (module->watched && dependencies_changed(module->watched))
        module->has_pending_edit = true;
    return module->has_pending_edit;
}

bool module_start_job(Module *module, Bytes source, StringList instantiations, Dependencies *files,
                      Device *device, CompileJob **job, Error *err)
{
    DeviceRequest asked;
    make_request(module, instantiations, device, false, &asked);
    asked.request.earlier_files = files;
    if (needs_compiler(module) && !start_compile(module, asked.request, source, job, err))
        return false;
    return files || watch(module, *job, source, err);
}

/* -rdc makes the compiler link the PTX, although there is nothing to link it with, and linking
 * assembles it. The module's own options are passed too, as some of them are for the assembler. */
bool module_start_assembly(Module *module, Bytes ptx, Device *device, CompileJob **job, Error *err)
{
    DeviceRequest asked;
    make_request(module, (StringList){ 0 }, device, false, &asked);
    CompileRequest *request = &asked.request;
    const char **options = (const char **)calloc(request->option_count + 1, sizeof *options);
    if (!options)
        return FAIL_NO_MEMORY(err);
    memcpy((void *)options, (const void *)request->options,
           request->option_count * sizeof *options);
    options[request->option_count++] = "-rdc=true";
    request->options = options;
    request->source = ptx;
    request->path = "rewritten.ptx";
    request->first_line = 1;
    request->is_image = true;
    request->link_count = 0;
    bool ok = compiler_start(module->runtime->compiler, request, job, err);
    free((void *)options);
    return ok;
}

void module_note_log(Module *module, const char *log)
{
    if (strstr(module->log, log))
        return;
    const char *joined = strstr(log, module->log)
                             ? arena_format(&module->arena, "%s", log)
                             : arena_format(&module->arena, "%s\n%s", module->log, log);
    if (joined) {
        module->log = joined;
        module->log_is_unseen |= log_has_warnings(log);
    }
}

static bool read_image(const Module *module, Bytes image, const Device *device, Program **out,
                       Error *err)
{
    const char *path = module->source.request.path;
    int arch = (int)(10 * device->limits.major + device->limits.minor);
    return is_fatbin(image) ? program_from_fatbin(image, path, arch,
                                                  device->backend->runs_machine_code, out, err)
                            : program_from_image(image, path, out, err);
}

bool module_finish_job(Module *module, Bytes source, Device *device, CompileJob **job,
                       LoadedProgram **out, Error *err)
{
    char name[256];
    snprintf(name, sizeof name, "compile %s", module->source.label);
    Section section = section_open(module->runtime, name);
    Program *program;
    bool ok = *job ? compile_job_finish(*job, &program, err)
                   : read_image(module, source, device, &program, err);
    *job = NULL;
    section_close(module->runtime, &section);
    if (!ok || !loaded_program_create(device, program, out, err))
        return false;
    (*out)->is_built_in = module->source.is_built_in;
    if (identify_variables(*out, module->source.is_image ? "" : source.data, err))
        return true;
    loaded_program_release(*out);
    *out = NULL;
    return false;
}

/* With a NULL `arch`, it is the device's. */
bool module_compile_variant(Module *module, LoadedProgram *loaded, const char *arch,
                            bool unoptimised, Program **out, Error *err)
{
    *out = NULL;
    if (!needs_compiler(module))
        return true;
    StringList instantiations = module_unit_instantiations(module, &loaded->unit);
    Bytes source = loaded->source.data ? loaded->source : module_unit_source(module, loaded->unit);
    DeviceRequest asked;
    CompileJob *job;
    make_request(module, loaded->is_patch ? (StringList){ 0 } : instantiations, loaded->device,
                 true, &asked);
    asked.request.unoptimised = unoptimised;
    if (arch && !module->source.request.arch)
        asked.request.arch = arch;
    return start_compile(module, asked.request, source, &job, err) &&
           compile_job_finish(job, out, err);
}

bool module_native_program(Module *module, LoadedProgram *loaded, const Program **out, Error *err)
{
    bool is_unoptimised =
        loaded->device->is_checking && !loaded->device->backend->runs_machine_code;
    if ((!loaded->program->cubin.size || is_unoptimised) && !loaded->native &&
        !module_compile_variant(module, loaded, NULL, false, &loaded->native, err))
        return false;
    *out = loaded->native ? loaded->native : loaded->program;
    return (*out)->cubin.size ||
           FAIL(err, ERROR_UNAVAILABLE, "%s has only PTX, and no cubin", module->source.label);
}

bool module_find_type(Module *module, const char *name, const Type **out, Error *err)
{
    Device *device;
    if (module->source.is_image)
        return FAIL(err, ERROR_INVALID, "%s has no C types: it was not compiled from source",
                    module->source.label);
    if (!module_device(module, &device, err))
        return false;
    DeviceRequest job;
    make_request(module, (StringList){ 0 }, device, false, &job);
    return compiler_find_type(module->runtime->compiler, &job.request, name, out, err);
}
