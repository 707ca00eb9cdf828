/* Chooses among the entries that one compile has for different architectures. */
#include "compiler/packs/packs.h"

#include "compiler/source/absent.h"
#include "program/fatbin.h"
#include "toolkit/fit.h"

/* Returns "90a" for "sm_90a". */
static const char *target_of(const char *arch)
{
    const char *separator = strchr(arch, '_');
    return separator ? separator + 1 : "";
}

static int number_of(const char *arch)
{
    long number = strtol(target_of(arch), NULL, 10);
    return (int)MIN(number, INT16_MAX);
}

static bool is_for_gpu(const char *arch)
{
    return starts_with(arch, "sm_");
}

static int cubin_rank(const PackEntry *entry, const CompileRequest *request)
{
    if (!entry->has_cubin || !is_for_gpu(request->arch))
        return 0;
    return arch_rank(target_of(entry->arch), true, number_of(request->arch));
}

/* Returns 0 if the entry cannot serve the request's architecture. The CPU device's entries serve no
 * GPU, so that --arch alone says which GPUs a pack is for. */
static int rank(const PackEntry *entry, const CompileRequest *request, bool is_type)
{
    if (entry->is_unoptimised != request->unoptimised && !is_type)
        return 0;
    if (!request->any_arch)
        return !strcmp(entry->arch, request->arch);
    if (is_for_gpu(entry->arch) != is_for_gpu(request->arch))
        return 0;
    /* Machine code that no driver will load is wanted for itself, so PTX will not do. */
    bool takes_ptx =
        !is_for_gpu(request->arch) || (entry->has_whole_ptx && request->driver_cuda_version);
    int of_cubin = cubin_rank(entry, request);
    if (of_cubin || !(takes_ptx || is_type))
        return of_cubin;
    return arch_rank(target_of(entry->arch), false, number_of(request->arch));
}

static bool suits_driver(const PackEntry *entry, const CompileRequest *request)
{
    ToolkitNeeds needs = { .is_ptx = !cubin_rank(entry, request),
                           .driver_cuda_version = request->driver_cuda_version };
    return toolkit_fit(entry->toolkit, &needs).grade != FIT_NONE;
}

static void describe_request(const CompileRequest *request, const char *type_name, Error *err)
{
    if (type_name)
        error_append(err, "the type %s of ", type_name);
    for (size_t i = 0; i < request->instantiation_count; i++)
        error_append(err, "%s%s", request->instantiations[i],
                     i + 1 < request->instantiation_count ? ", " : " of ");
    if (request->is_built_in)
        error_append(err, "this operation");
    else if (request->first_line > 1)
        error_append(err, "the source at %s:%d", request->path, request->first_line);
    else
        error_append(err, "'%s'", request->path);
}

static void explain(const Packs *packs, Digest key, const CompileRequest *request,
                    const char *type_name, Error *err)
{
    error_set(err, ERROR_UNAVAILABLE, "the pack has no code for ");
    describe_request(request, type_name, err);
    size_t count = 0;
    for (size_t i = 0; i < packs->served.entries.count; i++) {
        const PackEntry *entry = &packs->served.entries.items[i];
        if (!digest_equal(entry->key, key))
            continue;
        if (!count++)
            error_append(err, " that suits %s%s (%s), only for",
                         request->driver_cuda_version ? "this GPU" : "the CPU device",
                         request->unoptimised ? " under --check" : "", request->arch);
        error_append(err, "%s %s%s", count > 1 ? "," : "", entry->arch,
                     entry->is_unoptimised ? " under --check" : "");
        if (rank(entry, request, type_name))
            error_append(err, " (which needs a driver for CUDA %d.%d)",
                         TOOLKIT_MAJOR(entry->toolkit),
                         cubin_rank(entry, request) ? 0 : TOOLKIT_MINOR(entry->toolkit));
    }
    if (count || request->is_built_in)
        return;
    error_append(err, source_absent_path(request->source) ? " with these options"
                                                          : " with this text, headers and options");
}

const PackEntry *packs_choose(const Packs *packs, Digest key, const CompileRequest *request,
                              const char *type_name, Error *err)
{
    const PackEntry *best = NULL;
    int best_rank = 1;
    for (size_t i = 0; i < packs->served.entries.count; i++) {
        const PackEntry *entry = &packs->served.entries.items[i];
        int its_rank = digest_equal(entry->key, key) ? rank(entry, request, type_name) : 0;
        if (its_rank >= best_rank && (type_name || suits_driver(entry, request))) {
            best = entry;
            best_rank = its_rank;
        }
    }
    if (!best)
        explain(packs, key, request, type_name, err);
    return best;
}

OwnedProgram *packs_read_entry(const PackEntry *entry, const CompileRequest *request, Error *err)
{
    OwnedProgram *owned = pack_program_read(entry->program, err);
    if (owned && owned->instantiated_count < request->instantiation_count) {
        error_set(err, ERROR_INVALID, "the pack is damaged: a program lacks its instantiations");
        program_free(owned);
        return NULL;
    }
    if (owned && !cubin_rank(entry, request))
        owned->program.cubin = bytes_of("");
    return owned;
}
