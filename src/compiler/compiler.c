/* A job takes a snapshot of its sources and looks in the cache. On a miss it submits two tasks to
 * the helper pool, which run side by side: one compiles the code, and the other compiles with -G to
 * read the signatures from the debug information. The job then joins the two results. If the
 * source has host code, the tasks get a trimmed text, and may be submitted again with another.
 *
 * A job that links starts a job for each of its sources and waits for those. It then looks in the
 * cache for the link, and on a miss submits the single task of linking.
 *
 * A job in the background does all that follows its snapshots on the background's thread. Those
 * steps use only the job, its pool, and the compiler's options and cache folder, which do not
 * change. */
#include "compiler/compiler.h"

#include "compiler/cache.h"
#include "compiler/diagnostics.h"
#include "compiler/helpers/background.h"
#include "compiler/jobs.h"
#include "compiler/link/parts.h"
#include "compiler/link/symbols.h"
#include "compiler/nvrtc/nvrtc.h"
#include "compiler/reflect/layout_probes.h"
#include "compiler/syntax/templates.h"
#include "compiler/toolkit_headers.h"
#include "compiler/trim/trim.h"
#include "os/clock.h"
#include "os/host.h"

/* A signal usually ends a wait at once, but not if another thread receives it. */
enum { INTERRUPT_CHECK_MILLISECONDS = 50 };

typedef struct {
    ToolkitNeeds needs;
    Toolkit toolkit;
} ToolkitChoice;

struct Compiler {
    CompilerOptions options;
    LIST(ToolkitChoice) choices;
    bool has_sought_cache;
    char *cache_folder; /* NULL if there is no cache */
    Packs packs;
    HelperPool helpers;
    Background *background; /* NULL until a job needs it */
    Arena arena;
};

struct CompileJob {
    BackgroundJob background; /* first, so that its functions can find the job */
    bool is_in_background;    /* it has been submitted there, which a link's sources are not */
    Compiler *compiler;
    HelperPool *helpers;
    bool is_submitted;  /* it has tasks that have yet to be withdrawn from the pool */
    bool awaits_launch; /* it has only its snapshot */
    Toolkit toolkit;
    SourceSnapshot snapshot;
    Task whole;  /* with the snapshot's own texts; it is what the cache's key covers */
    Writer task; /* encoded, as the helpers get it */
    Trim *trim;  /* NULL unless the source has been read for host code */
    CacheKey key;
    PendingTask first;      /* of any kind */
    PendingTask signatures; /* submitted only beside a TASK_CODE */
    Bytes failed_log;       /* NVRTC's, in the reply of a task that failed */
    OwnedProgram *result;

    Parts parts;                  /* the inputs of a link */
    LIST(CompileJob *) part_jobs; /* the compiles of its sources; NULL once finished */
    bool awaits_parts;            /* the task of linking has yet to be launched */

    bool has_failed;
    Error failure; /* kept for compile_job_finish to report */
};

/* Accepts a NULL path. */
static bool copy_path(Compiler *compiler, const char **path)
{
    if (!*path)
        return true;
    *path = arena_format(&compiler->arena, "%s", *path);
    return *path != NULL;
}

bool compiler_create(const CompilerOptions *options, Compiler **out, Error *err)
{
    Compiler *compiler = calloc(1, sizeof *compiler);
    *out = NULL;
    if (!compiler)
        return FAIL_NO_MEMORY(err);
    compiler->options = *options;
    CompilerOptions *own = &compiler->options;
    if (!copy_path(compiler, &own->cache_dir) || !copy_path(compiler, &own->cuda_home) ||
        !copy_path(compiler, &own->helper)) {
        compiler_destroy(compiler);
        return FAIL_NO_MEMORY(err);
    }
    if (options->pack.data && !packs_add(&compiler->packs, options->pack, err)) {
        compiler_destroy(compiler);
        return false;
    }
    compiler->helpers.program = own->helper;
    *out = compiler;
    return true;
}

void compiler_destroy(Compiler *compiler)
{
    if (!compiler)
        return;
    background_destroy(compiler->background);
    helper_pool_free(&compiler->helpers);
    packs_free(&compiler->packs);
    free(compiler->cache_folder);
    LIST_FREE(compiler->choices);
    arena_free(&compiler->arena);
    free(compiler);
}

Packs *compiler_packs(Compiler *compiler)
{
    return &compiler->packs;
}

static bool locate_cache(Compiler *compiler, Error *err)
{
    if (!compiler->has_sought_cache)
        compiler->has_sought_cache =
            compiler->options.no_cache ||
            cache_locate(compiler->options.cache_dir, &compiler->cache_folder, err);
    return compiler->has_sought_cache;
}

static bool are_same_needs(const ToolkitNeeds *a, const ToolkitNeeds *b)
{
    return a->arch == b->arch && a->is_arch_exact == b->is_arch_exact && a->is_ptx == b->is_ptx &&
           a->driver_cuda_version == b->driver_cuda_version && a->wants_linker == b->wants_linker;
}

/* Devices may need different toolkits. Each choice is remembered. */
static bool choose_toolkit(Compiler *compiler, ToolkitNeeds needs, Toolkit *out, Error *err)
{
    for (size_t i = 0; i < compiler->choices.count; i++) {
        if (are_same_needs(&compiler->choices.items[i].needs, &needs)) {
            *out = compiler->choices.items[i].toolkit;
            return true;
        }
    }
    needs.home = compiler->options.cuda_home;
    return toolkit_choose(out, &needs, &compiler->arena, err) &&
           (LIST_PUSH(compiler->choices, (ToolkitChoice){ needs, *out }) || FAIL_NO_MEMORY(err));
}

/* The sources of a link are compiled by the toolkit that links them. */
static ToolkitNeeds needs_of(const CompileRequest *request, bool is_linked)
{
    bool is_ptx = starts_with(request->arch, "compute_");
    return (ToolkitNeeds){ .arch = nvrtc_arch_number(request->arch),
                           .is_arch_exact = !request->any_arch,
                           .is_ptx = is_ptx,
                           .driver_cuda_version = request->driver_cuda_version,
                           .wants_linker = is_linked && !is_ptx };
}

bool compiler_toolkit(Compiler *compiler, const CompileRequest *request, Toolkit *out, Error *err)
{
    return choose_toolkit(compiler, needs_of(request, request->part), out, err);
}

bool compiler_version(Compiler *compiler, int *major, int *minor, Error *err)
{
    Toolkit toolkit;
    if (!choose_toolkit(compiler, (ToolkitNeeds){ 0 }, &toolkit, err))
        return false;
    *major = TOOLKIT_MAJOR(toolkit.version);
    *minor = TOOLKIT_MINOR(toolkit.version);
    return true;
}

/* Returns NULL if the job's result must not be cached. */
static const char *cache_folder(const CompileJob *job)
{
    return job->snapshot.is_partial ? NULL : job->compiler->cache_folder;
}

static bool prepare_task(CompileJob *job, const CompileRequest *request, const char *type_name,
                         Error *err)
{
    Compiler *compiler = job->compiler;
    SourceSnapshot *snapshot = &job->snapshot;
    if (!compiler_toolkit(compiler, request, &job->toolkit, err) || !locate_cache(compiler, err) ||
        !snapshot_take(snapshot, request, &job->toolkit, err))
        return false;
    job->whole = (Task){ job->toolkit, snapshot->request, snapshot->preamble, type_name,
                         snapshot->mentions_alignment };
    if (!request->in_background)
        return true;
    if (!background_ensure(&compiler->background, compiler->options.helper, err))
        return false;
    job->helpers = background_helpers(compiler->background);
    return true;
}

static bool encode_task(CompileJob *job, Error *err)
{
    if (!toolkit_headers_identify(&job->whole.toolkit, &job->snapshot, job->compiler->cache_folder))
        return FAIL_NO_MEMORY(err);
    task_encode(&job->task, &job->whole);
    return !job->task.failed || FAIL_NO_MEMORY(err);
}

/* Returns NULL on failure. With a type's name, the job makes signatures and no code. */
static CompileJob *create_job(Compiler *compiler, const CompileRequest *request,
                              const char *type_name, Error *err)
{
    CompileJob *job = calloc(1, sizeof *job);
    if (job) {
        job->compiler = compiler;
        job->helpers = &compiler->helpers;
        job->first.kind = type_name ? TASK_SIGNATURES : TASK_CODE;
    }
    if (job ? prepare_task(job, request, type_name, err) : FAIL_NO_MEMORY(err))
        return job;
    compile_job_cancel(job);
    return NULL;
}

void compiler_warm_up(Compiler *compiler)
{
    const CompileRequest request = { .source = bytes_of("__global__ void warm_up() {}"),
                                     .path = "warm_up",
                                     .arch = "sm_80" };
    Error ignored;
    CompileJob *job = create_job(compiler, &request, NULL, &ignored);
    if (job && encode_task(job, &ignored))
        helper_pool_warm_up(&compiler->helpers, writer_bytes(&job->task));
    compile_job_cancel(job);
}

static void submit(CompileJob *job)
{
    Bytes task = writer_bytes(&job->task);
    double limit = job->snapshot.request.time_limit;
    job->first = (PendingTask){
        .kind = job->first.kind, .task = task, .time_limit = limit, .dependent = &job->signatures
    };
    job->signatures = (PendingTask){ .kind = TASK_SIGNATURES, .task = task, .time_limit = limit };
    job->is_submitted = true;
    /* Collects waiting replies first, which makes their helpers available. */
    helper_pool_advance(job->helpers, 0);
    helper_pool_submit(job->helpers, &job->first);
    if (job->first.kind == TASK_CODE)
        helper_pool_submit(job->helpers, &job->signatures);
}

static void withdraw(CompileJob *job, bool stop_helpers)
{
    if (!job->is_submitted)
        return;
    job->is_submitted = false;
    /* In the other order, stopping the first task would dispatch the second. */
    helper_pool_withdraw(job->helpers, &job->signatures, stop_helpers);
    helper_pool_withdraw(job->helpers, &job->first, stop_helpers);
}

static bool read_for_host_code(CompileJob *job, Error *err)
{
    return trim_create(&job->snapshot, &job->toolkit, job->whole.type_name, &job->trim, err);
}

static bool encode_trimmed_task(CompileJob *job, Error *err)
{
    Task task = job->whole;
    if (!trim_apply(job->trim, &task.request, &task.preamble, err))
        return false;
    writer_truncate(&job->task, 0);
    task_encode(&job->task, &task);
    return !job->task.failed || FAIL_NO_MEMORY(err);
}

/* Takes the result from the cache, or else submits the job's tasks. */
static void launch(CompileJob *job)
{
    job->key = cache_key(writer_bytes(&job->task));
    Bytes entry = cache_folder(job) ? cache_load(cache_folder(job), job->key) : (Bytes){ 0 };
    job->result = entry.data ? program_decode(entry) : NULL;
    free((char *)entry.data);
    if (job->result)
        return;
    if (job->first.kind != TASK_LINK && trim_may_be_needed(&job->snapshot))
        job->has_failed = !read_for_host_code(job, &job->failure);
    if (job->trim && trim_is_needed(job->trim))
        job->has_failed = !encode_trimmed_task(job, &job->failure);
    if (!job->has_failed)
        submit(job);
}

/* The first step after the snapshot, for a job that does not link. */
static void launch_source(CompileJob *job)
{
    job->awaits_launch = false;
    job->has_failed = !encode_task(job, &job->failure);
    if (!job->has_failed)
        launch(job);
}

static bool start_parts(CompileJob *job, const CompileRequest *request, Error *err)
{
    Dependencies *files = &job->snapshot.dependencies;
    if (!parts_gather(&job->parts, request, files, err))
        return false;
    if (!LIST_RESERVE(job->part_jobs, job->parts.sources.count))
        return FAIL_NO_MEMORY(err);
    for (size_t i = 0; i < job->parts.sources.count; i++) {
        CompileJob *part;
        if (!compile_job_start_as_given(job->compiler, &job->parts.sources.items[i], NULL, &part,
                                        err))
            return false;
        job->part_jobs.items[job->part_jobs.count++] = part;
        if (!dependencies_merge(files, &part->snapshot.dependencies))
            return FAIL_NO_MEMORY(err);
    }
    return true;
}

/* A bad input does not fail the start of the job, so that a watcher learns which files to watch. */
static bool start_link(CompileJob *job, const CompileRequest *request, Error *err)
{
    job->first.kind = TASK_LINK;
    if (!choose_toolkit(job->compiler, needs_of(request, true), &job->toolkit, err))
        return false;
    job->awaits_parts = start_parts(job, request, &job->failure);
    job->has_failed = !job->awaits_parts;
    return true;
}

/* Waits for the link's sources, and then launches the task of linking them. */
static bool launch_link(CompileJob *job, Error *err)
{
    Parts *parts = &job->parts;
    job->awaits_parts = false;
    for (size_t i = 0; i < job->part_jobs.count; i++) {
        CompileJob *part = job->part_jobs.items[i];
        Input *input = &parts->inputs.items[part->snapshot.request.part - 1];
        Program *program;
        job->part_jobs.items[i] = NULL;
        if (!compile_job_finish(part, &program, err))
            return false;
        Writer encoded = { 0 };
        program_encode(&encoded, (OwnedProgram *)program);
        program_destroy(program);
        input->contents = writer_finish_bytes(&encoded, &parts->arena);
        if (!input->contents.data)
            return FAIL_NO_MEMORY(err);
    }
    parts->task.toolkit = job->toolkit;
    link_task_encode(&job->task, &parts->task);
    if (job->task.failed)
        return FAIL_NO_MEMORY(err);
    launch(job);
    return true;
}

static void submit_to_background(CompileJob *job);

bool compile_job_start_as_given(Compiler *compiler, const CompileRequest *request,
                                const char *type_name, CompileJob **out, Error *err)
{
    CompileJob *job = create_job(compiler, request, type_name, err);
    *out = NULL;
    if (!job)
        return false;
    if (request->part || type_name || !job->snapshot.needs_link) {
        job->awaits_launch = true;
    } else if (!start_link(job, request, err)) {
        compile_job_cancel(job);
        return false;
    }
    if (request->in_background && !request->part && !job->has_failed)
        submit_to_background(job);
    else if (!request->in_background && job->awaits_launch)
        launch_source(job);
    *out = job;
    return true;
}

bool compile_job_settled(Compiler *compiler, OwnedProgram *program, Dependencies *files,
                         CompileJob **out, Error *err)
{
    CompileJob *job = *out = calloc(1, sizeof *job);
    if (!job) {
        program_free(program);
        return FAIL_NO_MEMORY(err);
    }
    job->compiler = compiler;
    job->helpers = &compiler->helpers;
    job->snapshot.dependencies = *files;
    *files = (Dependencies){ 0 };
    job->result = program;
    job->has_failed = !program;
    if (!program)
        job->failure = *err;
    return true;
}

int compile_job_toolkit_version(const CompileJob *job)
{
    return job->toolkit.version;
}

static void leave_pool(CompileJob *job, bool stop_helpers)
{
    withdraw(job, stop_helpers);
    while (job->part_jobs.count)
        compile_job_cancel(job->part_jobs.items[--job->part_jobs.count]);
}

/* After an error in the source the other task fails by itself, and its helper stays warm. */
static void leave_pool_when_settled(CompileJob *job)
{
    leave_pool(job, !job->result && job->failure.kind != ERROR_COMPILE);
}

static void destroy_job(CompileJob *job)
{
    leave_pool(job, true);
    LIST_FREE(job->part_jobs);
    parts_free(&job->parts);
    program_free(job->result);
    trim_destroy(job->trim);
    writer_free(&job->task);
    snapshot_free(&job->snapshot);
    free(job);
}

void compile_job_cancel(CompileJob *job)
{
    if (job && !(job->is_in_background && background_abandon(&job->background)))
        destroy_job(job);
}

Dependencies *compile_job_dependencies(const CompileJob *job)
{
    Dependencies *copy = calloc(1, sizeof *copy);
    if (copy && dependencies_merge(copy, &job->snapshot.dependencies))
        return copy;
    dependencies_destroy(copy);
    return NULL;
}

static bool check_interrupt(const Compiler *compiler, Error *err)
{
    const volatile sig_atomic_t *interrupt = compiler->options.interrupt;
    return !(interrupt && *interrupt) || FAIL(err, ERROR_INTERRUPTED, "interrupted");
}

/* Returns NULL, with the error set, if the task failed. */
static OwnedProgram *await_task(CompileJob *job, const PendingTask *pending, Error *err)
{
    while (!pending->is_done) {
        if (!check_interrupt(job->compiler, err))
            return NULL;
        helper_pool_advance(job->helpers, INTERRUPT_CHECK_MILLISECONDS);
    }
    if (!pending->reply) {
        error_set(err, ERROR_SYSTEM, "%s: %s", job->snapshot.request.path, pending->failure);
        os_limits_append(err);
        return NULL;
    }
    OwnedProgram *owned =
        reply_decode((Bytes){ pending->reply, pending->reply_size }, &job->failed_log, err);
    if (!owned && err->kind == ERROR_COMPILE)
        diagnostics_report(err, job->failed_log, &job->snapshot);
    if (!owned && err->kind != ERROR_COMPILE && err->kind != ERROR_INVALID)
        os_limits_append(err);
    return owned;
}

/* Drops the globals that the optimiser removed, which the compile for signatures kept. Without a
 * cubin no assembler has looked for functions that are used but never defined, so it does that too.
 */
static bool check_against_ptx(const CompileRequest *request, Program *program, Error *err)
{
    PtxModule module;
    bool may_lack_functions =
        !request->part && !program->cubin.size && bytes_find(program->ptx, ".extern .func");
    if (!may_lack_functions && !program->global_count)
        return true;
    if (!program_read_ptx(program, &module, err))
        return false;
    GlobalInfo *globals = (GlobalInfo *)program->globals;
    size_t kept = 0;
    for (size_t i = 0; i < program->global_count; i++)
        if (ptx_symbol_named(&module, globals[i].symbol).variable)
            globals[kept++] = globals[i];
    program->global_count = kept;
    bool ok = !may_lack_functions || symbols_check_alone(&module, err);
    if (!ok)
        error_prepend(err, "%s(%d): ", request->path, request->first_line);
    ptx_module_free(&module);
    return ok;
}

/* Adds the signatures to `code`, which borrows their memory, and tidies its log. */
static bool add_signatures(CompileJob *job, OwnedProgram *code, const Program *signatures,
                           Error *err)
{
    Program *program = &code->program;
    program->prints = signatures->prints;
    program->kernels = signatures->kernels;
    program->kernel_count = signatures->kernel_count;
    program->globals = signatures->globals;
    program->global_count = signatures->global_count;
    Writer log = { 0 };
    diagnostics_write_warnings(&log, program, &job->snapshot, &job->toolkit);
    trim_write_notes(job->trim, &job->snapshot, &log);
    program->log = writer_finish(&log, &code->arena);
    bool has_templates = job->trim ? templates_describe(code, trim_declarations(job->trim))
                                   : templates_read(code, &job->snapshot, &job->toolkit);
    if (!program->log || !has_templates)
        return FAIL_NO_MEMORY(err);
    return check_against_ptx(&job->snapshot.request, program, err);
}

/* A new result is encoded and decoded again, so that it is the same as a cached one. */
static OwnedProgram *compile_afresh(CompileJob *job, Error *err)
{
    OwnedProgram *first = await_task(job, &job->first, err), *signatures = NULL, *owned = NULL;
    bool ok = first != NULL;
    if (ok && job->first.kind == TASK_CODE) {
        signatures = await_task(job, &job->signatures, err);
        ok = signatures && add_signatures(job, first, &signatures->program, err);
    }
    if (ok) {
        Writer encoded = { 0 };
        program_encode(&encoded, first);
        owned = encoded.failed ? NULL : program_decode(writer_bytes(&encoded));
        if (!owned)
            (void)FAIL_NO_MEMORY(err);
        else if (cache_folder(job))
            cache_store(cache_folder(job), job->key, writer_bytes(&encoded));
        writer_free(&encoded);
    }
    program_free(first);
    program_free(signatures);
    return owned;
}

/* After a compile error, submits the source again with a different guess at its host code. Returns
 * false if there is none. It may replace the error with a more telling one. */
static bool try_again(CompileJob *job, Error *err)
{
    if (err->kind != ERROR_COMPILE || job->first.kind == TASK_LINK)
        return false;
    if (!job->trim && !read_for_host_code(job, err))
        return false;
    if (!trim_revise(job->trim, job->failed_log, err)) {
        trim_explain(job->trim, err);
        return false;
    }
    withdraw(job, false);
    job->failed_log = bytes_of("");
    if (!encode_trimmed_task(job, err))
        return false;
    submit(job);
    return true;
}

static bool is_settled(const CompileJob *job)
{
    return job->has_failed || job->result;
}

/* Waits for whatever the job is waiting for, and then settles it or submits its next tasks. */
static void advance(CompileJob *job)
{
    if (job->awaits_parts) {
        if (!launch_link(job, &job->failure))
            job->has_failed = true;
        return;
    }
    job->result = compile_afresh(job, &job->failure);
    job->has_failed = !job->result && !try_again(job, &job->failure);
}

/* Takes the steps that need no waiting, and returns whether the job is settled. */
static bool step(CompileJob *job)
{
    if (is_settled(job))
        return true;
    if (job->awaits_launch)
        launch_source(job);
    bool has_parts = job->awaits_parts;
    for (size_t i = 0; job->awaits_parts && i < job->part_jobs.count; i++)
        has_parts &= step(job->part_jobs.items[i]);
    if (has_parts)
        advance(job);
    helper_pool_advance(job->helpers, 0);
    if (!is_settled(job) && job->first.is_done &&
        (job->first.kind != TASK_CODE || job->signatures.is_done))
        advance(job);
    return is_settled(job);
}

static bool step_in_background(BackgroundJob *background)
{
    CompileJob *job = (CompileJob *)background;
    if (!step(job))
        return false;
    leave_pool_when_settled(job);
    return true;
}

static void discard_in_background(BackgroundJob *background)
{
    destroy_job((CompileJob *)background);
}

static void submit_to_background(CompileJob *job)
{
    job->is_in_background = true;
    job->background.step = step_in_background;
    job->background.discard = discard_in_background;
    background_submit(job->compiler->background, &job->background);
}

bool compile_job_poll(CompileJob *job)
{
    return job->is_in_background ? background_state(&job->background) != BACKGROUND_RUNNING
                                 : step(job);
}

static bool await_background(CompileJob *job, Error *err)
{
    enum { CHECK_NANOSECONDS = 1000000 };
    while (!compile_job_poll(job)) {
        if (!check_interrupt(job->compiler, err))
            return false;
        os_sleep(CHECK_NANOSECONDS);
    }
    return background_state(&job->background) == BACKGROUND_DONE ||
           FAIL(err, ERROR_SYSTEM, "the compile was lost: the process forked");
}

bool compile_job_finish(CompileJob *job, Program **out, Error *err)
{
    *out = NULL;
    if (job->is_in_background && !await_background(job, err)) {
        compile_job_cancel(job);
        return false;
    }
    while (!is_settled(job))
        advance(job);
    leave_pool_when_settled(job);
    OwnedProgram *owned = job->result;
    if (owned)
        *out = &owned->program;
    else
        *err = job->failure;
    job->result = NULL;
    destroy_job(job);
    return owned != NULL;
}

bool compiler_compile(Compiler *compiler, const CompileRequest *request, Program **out, Error *err)
{
    CompileJob *job;
    *out = NULL;
    return compiler_start(compiler, request, &job, err) && compile_job_finish(job, out, err);
}

/* The probe names the type through an alias, so the type is given the name that was asked for. */
static bool take_probed_type(const Program *program, const char *name, const Type **out, Error *err)
{
    Type *type = NULL;
    for (size_t i = 0; i < program->global_count; i++)
        if (!strcmp(program->globals[i].name, PROBED_POINTER))
            type = (Type *)program->globals[i].type->element;
    if (!type || !type->size)
        return FAIL(err, ERROR_INVALID, "the type %s is incomplete, so it has no layout", name);
    type->name = arena_format(&type->set->arena, "%s", name);
    if (!type->name)
        return FAIL_NO_MEMORY(err);
    *out = type_retain(type);
    return true;
}

bool compiler_find_type(Compiler *compiler, const CompileRequest *request, const char *name,
                        const Type **out, Error *err)
{
    *out = NULL;
    if (!*name || strpbrk(name, ";{}#\n"))
        return FAIL(err, ERROR_INVALID, "\"%s\" is not the name of a type", name);
    CompileJob *job;
    if (!compiler_start_any(compiler, request, name, &job, err))
        return false;
    Program *program;
    if (!compile_job_finish(job, &program, err)) {
        if (err->kind == ERROR_COMPILE)
            diagnostics_explain_type(err, name);
        return false;
    }
    bool ok = take_probed_type(program, name, out, err);
    program_destroy(program);
    return ok;
}
