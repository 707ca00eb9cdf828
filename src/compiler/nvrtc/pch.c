#include "compiler/nvrtc/pch.h"

#include "base/hash.h"
#include "compiler/source/includes.h"
#include "compiler/source/scanner.h"
#include "os/clock.h"
#include "os/host.h"

#define ABANDONED_AFTER (INT64_C(60) * 1000000000)

/* A compile has two helpers. Each needs about 170 MB for NVRTC's heap, and as much for the PCH. */
#define ROOM_NEEDED (768 * MIB)

/* Parts of the names of the headers that are slow enough to be worth precompiling. */
static const char *const heavy_headers[] = { "cub/", "cuda/", "thrust/", "cooperative_groups",
                                             "curand" };

static bool is_users_file(const char *name)
{
    return os_path_is_absolute(name) || starts_with(name, SNAPSHOT_FOLDER);
}

/* top = { "#" ("line" tokens | "include" header-name) }, up to the first of the user's headers.
 * Copies the includes, and returns whether any of them is heavy. */
static bool copy_top(Writer *out, const char *source)
{
    bool has_heavy = false;
    for (Scanner scanner = scanner_start(source); scanner.starts_directive;) {
        scanner_advance(&scanner);
        if (scanner_at(&scanner, "include")) {
            scanner_advance(&scanner);
            if (!scanner_take_header_name(&scanner) || is_users_file(scanner.token.data + 1))
                break;
            for (size_t i = 0; i < COUNT_OF(heavy_headers); i++)
                has_heavy |= bytes_find(scanner.token, heavy_headers[i]) != NULL;
            writer_format(out, "#include %.*s\n", (int)scanner.token.size, scanner.token.data);
        } else if (!scanner_at(&scanner, "line")) {
            break;
        }
        do
            scanner_advance(&scanner);
        while (!scanner.starts_line);
    }
    return has_heavy;
}

/* Writes the source with a copy of its top placed before its #line, since a #line would end the
 * part that NVRTC can precompile. Include guards make the original includes empty. Returns the size
 * up to the end of the copy, or 0 if precompiling is not worth while. */
static size_t hoist(Writer *out, Bytes source, size_t prelude_size)
{
    Bytes users = bytes_between(source.data + prelude_size, bytes_end(source));
    writer_add(out, (Bytes){ source.data, prelude_size });
    bool is_prelude_heavy = bytes_find((Bytes){ source.data, prelude_size }, "libcudacxx.h");
    if (!copy_top(out, users.data) && !is_prelude_heavy)
        return 0;
    writer_add_text(out, "#pragma nv_hdrstop\n");
    size_t top_size = out->bytes.count;
    writer_add(out, users);
    return out->failed ? 0 : top_size;
}

static uint64_t hash_top(const CompileRequest *request, Bytes top, uint64_t identity)
{
    uint64_t hash = XXH3_64bits_withSeed(top.data, top.size, identity);
    for (size_t i = 0; i < request->option_count; i++)
        hash = XXH3_64bits_withSeed(request->options[i], strlen(request->options[i]), hash);
    /* The request's own headers can take the place of any that the toolkit includes. */
    for (const SourceHeader *header = request->headers;
         header < request->headers + request->header_count; header++) {
        if (is_users_file(header->name))
            continue;
        hash = XXH3_64bits_withSeed(header->name, strlen(header->name), hash);
        hash = XXH3_64bits_withSeed(header->text.data, header->text.size, hash);
    }
    return hash | 1; /* 0 means no top */
}

static bool compile_with(const Precompiled *precompiled, const Nvrtc *nvrtc, CompileRequest request,
                         const char *option, OwnedProgram *owned, Error *err)
{
    /* The two warnings say that a precompiled header was not made, or not used. */
    const char *const added[] = { option, "--pch-messages=false", "--diag-suppress=20283,2226" };
    const char **options =
        arena_alloc(&owned->arena, request.option_count + COUNT_OF(added), sizeof *options);
    if (!option || !options)
        return FAIL_NO_MEMORY(err);
    memcpy(options, request.options, request.option_count * sizeof *options);
    memcpy(options + request.option_count, added, sizeof added);
    request.options = options;
    request.option_count += COUNT_OF(added);
    os_channel_send(precompiled->parent, "", 0);
    return nvrtc_compile(nvrtc, &request, owned, err);
}

static bool remove_if_older(void *cutoff, const char *path)
{
    if (os_file_stamp(path).modified < *(int64_t *)cutoff)
        os_file_remove(path);
    return true;
}

void pch_remove_drafts(OsProcess helper)
{
    char *folder = os_folder_temporary("gpulua"), pattern[32];
    snprintf(pattern, sizeof pattern, "%d-*.pch", helper);
    if (folder)
        os_path_match(folder, pattern, remove_if_older, &(int64_t){ INT64_MAX });
    free(folder);
}

/* Returns a path for a new PCH, or NULL if there is no private folder with enough room. */
static const char *draft_path(Arena *arena)
{
    char *folder = os_folder_temporary("gpulua");
    if (!folder)
        return NULL;
    /* A helper that is killed together with its parent leaves its unfinished PCH behind. */
    int64_t cutoff = os_wall_nanoseconds() - ABANDONED_AFTER;
    os_path_match(folder, "*.pch", remove_if_older, &cutoff);
    const char *path = NULL;
    if (os_free_space(folder) >= ROOM_NEEDED)
        path = arena_format(arena, "%s/%d-%llx.pch", folder, os_process_id(),
                            (unsigned long long)os_nanoseconds());
    free(folder);
    return path;
}

static bool create(Precompiled *precompiled, const Nvrtc *nvrtc, CompileRequest request,
                   OwnedProgram *owned, Error *err)
{
    if (precompiled->held)
        os_file_release(&precompiled->file);
    precompiled->held = 0;
    const char *path = draft_path(&owned->arena);
    bool compiled =
        path && compile_with(precompiled, nvrtc, request,
                             arena_format(&owned->arena, "--create-pch=%s", path), owned, err);
    if (compiled && os_file_hold(&precompiled->file, path))
        precompiled->held = precompiled->latest;
    if (path)
        os_file_remove(path);

    /* A full disk fails a compile just as an error in the source does, so try without the PCH. */
    bool ok = compiled || nvrtc_compile(nvrtc, &request, owned, err);
    precompiled->has_failed = ok && !precompiled->held;
    return ok;
}

/* If NVRTC cannot open its heap under TMPDIR it reports a catastrophic error, which few errors in
 * the source are. The compile is then repeated without the PCH. */
static bool use(const Precompiled *precompiled, const Nvrtc *nvrtc, CompileRequest request,
                OwnedProgram *owned, Error *err)
{
    const char *option = arena_format(&owned->arena, "--use-pch=%s", precompiled->file.path);
    if (compile_with(precompiled, nvrtc, request, option, owned, err))
        return true;
    return strstr(owned->program.log, "atastrophic error") &&
           nvrtc_compile(nvrtc, &request, owned, err);
}

bool pch_compile(Precompiled *precompiled, const Nvrtc *nvrtc, CompileRequest request,
                 size_t prelude_size, bool may_create, OwnedProgram *owned, Error *err)
{
    Writer source = { 0 };
    size_t top_size = hoist(&source, request.source, prelude_size);
    CompileRequest hoisted = request;
    hoisted.source = writer_bytes(&source);
    Bytes top = { hoisted.source.data, top_size };
    uint64_t hash = top_size ? hash_top(&request, top, precompiled->identity) : 0;

    bool ok;
    if (hash && hash == precompiled->held) {
        ok = use(precompiled, nvrtc, hoisted, owned, err);
    } else if (hash && hash == precompiled->latest && may_create && !precompiled->has_failed) {
        ok = create(precompiled, nvrtc, hoisted, owned, err);
    } else {
        ok = nvrtc_compile(nvrtc, &request, owned, err);
        if (ok && hash)
            precompiled->latest = hash;
    }
    writer_free(&source);
    return ok;
}
