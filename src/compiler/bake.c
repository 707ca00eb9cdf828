/* Compiles one request for all the architectures of a bake, and adds the results to its pack. */
#include "compiler/jobs.h"

#define CPU_DEVICE_ARCH "compute_80"
#define DEFAULT_ARCH "sm_75" /* the oldest that every supported NVRTC knows */

typedef struct {
    const char *arch;
    bool is_optional; /* the pack goes without it if the source does not compile for it */
    CompileJob *job;
} BakeTarget;

typedef struct {
    Compiler *compiler;
    Packs *packs;
    const CompileRequest *request;
    const char *type_name;
    Digest key;
    LIST(BakeTarget) targets;
    Error *err;
} Bake;

/* Of the program that describes a type, only the description is needed. */
static bool add_entry(const Bake *bake, OwnedProgram owned, PackEntry entry)
{
    Pack *pack = &bake->packs->baked;
    if (bake->type_name)
        owned.program.ptx = bytes_of("");
    Writer program = { 0 };
    Arena scratch = { 0 };
    program.failed = !packs_hide_folders(bake->packs, &owned.program, &scratch);
    if (!program.failed)
        pack_program_write(&owned, &program);
    arena_free(&scratch);
    entry.key = bake->key;
    entry.arch = arena_format(&pack->arena, "%s", entry.arch);
    entry.has_cubin = owned.program.cubin.size;
    entry.has_whole_ptx = !owned.program.needs_gpu;
    entry.program = writer_finish_bytes(&program, &pack->arena);
    if (!entry.arch || !entry.program.data)
        return FAIL_NO_MEMORY(bake->err);
    /* If the reader would refuse it, the bake must fail, and not the shipped program. */
    OwnedProgram *read = pack_program_read(entry.program, bake->err);
    program_free(read);
    return read && (pack_put_entry(pack, entry) || FAIL_NO_MEMORY(bake->err));
}

static bool is_baked(const Bake *bake, const char *arch, bool is_unoptimised)
{
    const Pack *pack = &bake->packs->baked;
    for (size_t i = 0; i < pack->entries.count; i++) {
        const PackEntry *entry = &pack->entries.items[i];
        if (digest_equal(entry->key, bake->key) && !strcmp(entry->arch, arch) &&
            entry->is_unoptimised == is_unoptimised)
            return true;
    }
    return false;
}

static bool fail_for(const Bake *bake, const char *arch)
{
    if (bake->err->kind != ERROR_INTERRUPTED)
        error_prepend(bake->err, "cannot bake for %s: ", arch);
    return false;
}

static bool start_target(Bake *bake, const char *arch, bool is_optional)
{
    if (is_baked(bake, arch, false))
        return true;
    if (!LIST_RESERVE(bake->targets, bake->targets.count + 1))
        return FAIL_NO_MEMORY(bake->err);
    CompileRequest request = *bake->request;
    request.arch = arch;
    request.any_arch = request.unoptimised = false;
    request.driver_cuda_version = 0;
    BakeTarget target = { .arch = arch, .is_optional = is_optional };
    if (!compile_job_start(bake->compiler, &request, bake->type_name, &target.job, bake->err))
        return fail_for(bake, arch);
    bake->targets.items[bake->targets.count++] = target;
    return true;
}

static bool finish_target(const Bake *bake, BakeTarget *target)
{
    CompileJob *job = target->job;
    PackEntry entry = { .arch = target->arch, .toolkit = compile_job_toolkit_version(job) };
    target->job = NULL;
    Program *program;
    if (!compile_job_finish(job, &program, bake->err)) {
        ErrorKind kind = bake->err->kind;
        bool is_unsuitable =
            kind == ERROR_COMPILE || kind == ERROR_UNAVAILABLE || kind == ERROR_INVALID;
        return (target->is_optional && is_unsuitable) || fail_for(bake, target->arch);
    }
    bool ok = add_entry(bake, *(OwnedProgram *)program, entry);
    program_destroy(program);
    return ok;
}

/* The targets compile side by side. */
static bool bake_targets(Bake *bake)
{
    StringList archs = bake->packs->bake_archs;
    bool ok = start_target(bake, CPU_DEVICE_ARCH, true) &&
              (archs.count || start_target(bake, DEFAULT_ARCH, bake->request->driver_cuda_version));
    for (size_t i = 0; ok && i < archs.count; i++)
        ok = start_target(bake, archs.items[i], false);
    for (size_t i = 0; i < bake->targets.count; i++) {
        ok = ok && finish_target(bake, &bake->targets.items[i]);
        compile_job_cancel(bake->targets.items[i].job);
    }
    LIST_FREE(bake->targets);
    return ok;
}

static bool add_sources(Pack *pack, const Identity *identity)
{
    for (size_t i = 0; i < identity->sources.count; i++) {
        PackSource source = identity->sources.items[i];
        source.id = arena_format(&pack->arena, "%s", source.id);
        source.folders = arena_format(&pack->arena, "%s", source.folders);
        if (!source.id || !source.folders || !pack_put_source(pack, source))
            return false;
    }
    return true;
}

bool bake_request(Compiler *compiler, const CompileRequest *request, const char *type_name,
                  const Identity *identity, const OwnedProgram *program, int toolkit, Error *err)
{
    if (identity->unknowable)
        return FAIL(
            err, ERROR_INVALID,
            "cannot bake %s: it has an #include of a macro with several possible values, so "
            "a pack could not tell when that header changes. Name the header directly",
            identity->unknowable);
    Bake bake = {
        compiler, compiler_packs(compiler), request, type_name, identity->key, .err = err
    };
    /* With --arch, the GPU that happens to run the bake has no say in the pack. */
    bool is_for_own_gpu =
        request->any_arch && request->driver_cuda_version && starts_with(request->arch, "sm_");
    bool keeps_own = !is_for_own_gpu || !bake.packs->bake_archs.count;
    PackEntry own = { .arch = request->arch,
                      .toolkit = toolkit,
                      .is_unoptimised = request->unoptimised };
    return (!keeps_own || is_baked(&bake, own.arch, own.is_unoptimised) ||
            add_entry(&bake, *program, own)) &&
           (!request->any_arch || bake_targets(&bake)) &&
           (add_sources(&bake.packs->baked, identity) || FAIL_NO_MEMORY(err));
}
