/* Chooses among the entries that one compile has for different architectures. */
#include "compiler/packs/packs.h"

#include "compiler/packs/identify.h"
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

static void describe_source(const CompileRequest *request, Error *err)
{
    if (request->is_built_in)
        error_append(err, "this operation");
    else if (request->first_line > 1)
        error_append(err, "the source at %s:%d", request->path, request->first_line);
    else
        error_append(err, "'%s'", request->path);
}

static void describe_extras(const CompileRequest *request, const char *type_name, Error *err)
{
    if (type_name)
        error_append(err, "the type %s of ", type_name);
    for (size_t i = 0; i < request->instantiation_count; i++)
        error_append(err, "%s%s", request->instantiations[i],
                     i + 1 < request->instantiation_count ? ", " : " of ");
}

static bool has_key(const Packs *packs, Digest key, bool only_unoptimised)
{
    for (size_t i = 0; i < packs->served.entries.count; i++) {
        const PackEntry *entry = &packs->served.entries.items[i];
        if (digest_equal(entry->key, key) && (entry->is_unoptimised || !only_unoptimised))
            return true;
    }
    return false;
}

/* Whether a pack has the request's source without its instantiations. */
static bool has_source(const Packs *packs, const CompileRequest *request)
{
    CompileRequest plain = *request;
    plain.instantiation_count = 0;
    Identity identity = { 0 };
    Error ignored;
    bool has = identify_request(&identity, packs, &(Toolkit){ 0 }, &plain, NULL, &ignored) &&
               has_key(packs, identity.key, false);
    identity_free(&identity);
    return has;
}

static void explain_missing_key(const Packs *packs, const CompileRequest *request,
                                const char *type_name, Error *err)
{
    bool lacks_only_extras =
        (type_name || request->instantiation_count) && has_source(packs, request);
    if (lacks_only_extras)
        describe_extras(request, type_name, err);
    describe_source(request, err);
    if (lacks_only_extras || request->is_built_in)
        return;
    bool is_absent = source_absent_path(request->source);
    if (request->link_count)
        error_append(err, is_absent
                              ? " with these options and link inputs, which may have been edited"
                              : " with this text, headers, options and link inputs");
    else
        error_append(err,
                     is_absent ? " with these options" : " with this text, headers and options");
}

static void list_architectures(const Packs *packs, Digest key, const CompileRequest *request,
                               const char *type_name, Error *err)
{
    error_append(err, " that suits %s (%s), only for",
                 request->driver_cuda_version ? "this GPU" : "the CPU device", request->arch);
    const char *separator = "";
    for (size_t i = 0; i < packs->served.entries.count; i++) {
        const PackEntry *entry = &packs->served.entries.items[i];
        if (!digest_equal(entry->key, key))
            continue;
        error_append(err, "%s %s%s", separator, entry->arch,
                     entry->is_unoptimised ? " under --check" : "");
        separator = ",";
        if (rank(entry, request, type_name))
            error_append(err, " (which needs a driver for CUDA %d.%d)",
                         TOOLKIT_MAJOR(entry->toolkit),
                         cubin_rank(entry, request) ? 0 : TOOLKIT_MINOR(entry->toolkit));
    }
}

static void explain(const Packs *packs, Digest key, const CompileRequest *request,
                    const char *type_name, Error *err)
{
    error_set(err, ERROR_UNAVAILABLE, "the pack has no code for ");
    if (!has_key(packs, key, false)) {
        explain_missing_key(packs, request, type_name, err);
        return;
    }
    describe_extras(request, type_name, err);
    describe_source(request, err);
    if (request->unoptimised && !type_name && !has_key(packs, key, true))
        error_append(err, " that can be checked, since its bake used neither --check nor :check");
    else
        list_architectures(packs, key, request, type_name, err);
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
