#include "compiler/packs/identify.h"

#include "base/hash.h"
#include "compiler/source/absent.h"
#include "compiler/source/options.h"
#include "compiler/source/snapshot.h"
#include "program/binary.h"

typedef struct {
    Identity *identity;
    const Packs *packs;
    const Toolkit *toolkit;
    LIST(const CompileRequest *) modules; /* those whose links have been followed */
    Error *err;
} IdentityWalk;

static void mix_digest(Digest *digest, Digest more)
{
    XXH64_canonical_t words[4];
    const uint64_t values[] = { digest->high, digest->low, more.high, more.low };
    for (size_t i = 0; i < COUNT_OF(words); i++)
        XXH64_canonicalFromHash(&words[i], values[i]);
    XXH128_hash_t hash = XXH3_128bits(words, sizeof words);
    *digest = (Digest){ hash.high64, hash.low64 };
}

/* The tag, a letter, says what the bytes are. */
static void mix(Digest *digest, char tag, Bytes bytes)
{
    XXH128_hash_t hash = XXH3_128bits_withSeed(bytes.data, bytes.size, (uint64_t)tag);
    mix_digest(digest, (Digest){ hash.high64, hash.low64 });
}

static const char *last_part(const char *path)
{
    return path + os_path_folder_length(path);
}

/* Fills in the source's settings and folders. A folder counts only through the headers in it. */
static bool read_settings(IdentityWalk *walk, const CompileRequest *request, PackSource *source)
{
    Writer folders = { 0 };
    for (Option option = { 0 }; option_next(request, &option);) {
        if (option.kind == OPTION_INCLUDE_PATH)
            writer_format(&folders, "%s/", last_part(option.value));
        else if (option.kind == OPTION_PRE_INCLUDE)
            mix(&source->settings, 'p', bytes_of(last_part(option.value)));
        else
            for (size_t i = option.first; i < option.end; i++)
                mix(&source->settings, 'o', bytes_of(request->options[i]));
    }
    for (size_t i = 0; i < request->header_count; i++) {
        mix(&source->settings, 'n', bytes_of(request->headers[i].name));
        mix(&source->settings, 'h', request->headers[i].text);
    }
    source->folders = writer_finish(&folders, &walk->identity->arena);
    return source->folders || FAIL_NO_MEMORY(walk->err);
}

static bool mix_texts(IdentityWalk *walk, const CompileRequest *request, Digest *digest)
{
    if (request->is_image) {
        mix(digest, 'b', request->source);
        return true;
    }
    Identity *identity = walk->identity;
    SourceSnapshot snapshot = { 0 };
    bool ok =
        snapshot_take(&snapshot, request, walk->toolkit, walk->err) &&
        (dependencies_merge(&identity->files, &snapshot.dependencies) || FAIL_NO_MEMORY(walk->err));
    for (size_t i = 0; ok && i < snapshot.originals.count; i++)
        mix(digest, 't', snapshot.originals.items[i]);
    /* Headers with the same text can differ in which #include or __has_include finds them. */
    for (size_t i = 0; ok && snapshot.originals.count > 1 && i < snapshot.findings.count; i++)
        mix_digest(digest, (Digest){ .low = snapshot.findings.items[i] });
    if (snapshot.is_partial)
        identity->unknowable = request->path;
    snapshot_free(&snapshot);
    return ok;
}

/* Mixes in a source that is at hand. With `is_file`, it also makes the record for its absence. */
static bool mix_source(IdentityWalk *walk, const CompileRequest *request, bool is_file)
{
    Identity *identity = walk->identity;
    PackSource source = { .id = is_file ? packs_file_id(request->path, &identity->arena) : "" };
    if (!source.id)
        return FAIL_NO_MEMORY(walk->err);
    if (!read_settings(walk, request, &source))
        return false;
    source.digest = source.settings;
    if (!mix_texts(walk, request, &source.digest))
        return false;
    mix_digest(&identity->key, source.digest);
    return !is_file || LIST_PUSH(identity->sources, source) || FAIL_NO_MEMORY(walk->err);
}

/* Mixes in what was baked from the file `id`, which may be NULL, with the request's settings. The
 * names of the include folders only decide between sources that differ in nothing else, since the
 * program's own folder may be among them, and have been renamed. */
static bool mix_absent(IdentityWalk *walk, const CompileRequest *request, const char *id)
{
    PackSource wanted = { 0 };
    if (!read_settings(walk, request, &wanted))
        return false;
    const PackSource *exact = NULL, *other = NULL;
    bool is_ambiguous = false;
    for (size_t i = 0; id && i < walk->packs->served.sources.count; i++) {
        const PackSource *source = &walk->packs->served.sources.items[i];
        if (!digest_equal(source->settings, wanted.settings) || strcmp(source->id, id) != 0)
            continue;
        exact = strcmp(source->folders, wanted.folders) ? exact : source;
        is_ambiguous |= other && strcmp(source->folders, other->folders) != 0;
        other = source;
    }
    const PackSource *found = exact || is_ambiguous ? exact : other;
    mix_digest(&walk->identity->key, found ? found->digest : (Digest){ 0 });
    walk->identity->lacks_files = true;
    return true;
}

static bool mix_linked_file(IdentityWalk *walk, const char *path, CompileRequest request)
{
    const char *id = source_absent_path(request.source);
    char *contents;
    if (!dependencies_read(&walk->identity->files, path, &contents, &request.source.size,
                           walk->err))
        return false;
    if (!contents) {
        id = id ? id : packs_link_id(walk->packs, path);
        if (!id)
            walk->identity->missing_link = path;
        return mix_absent(walk, &request, id);
    }
    request.source.data = contents;
    request.path = path;
    request.folder = arena_copy(&walk->identity->arena, path, os_path_folder_length(path));
    request.is_image = binary_explain(request.source) != NULL;
    bool ok = request.folder ? mix_source(walk, &request, true) : FAIL_NO_MEMORY(walk->err);
    free(contents);
    return ok;
}

static bool mix_links(IdentityWalk *walk, const CompileRequest *request)
{
    for (size_t i = 0; i < walk->modules.count; i++)
        if (walk->modules.items[i] == request)
            return true;
    if (!LIST_PUSH(walk->modules, request))
        return FAIL_NO_MEMORY(walk->err);
    for (const LinkInput *link = request->links; link < request->links + request->link_count;
         link++) {
        CompileRequest settings = link->request ? *link->request : *request;
        settings.arch = "";
        settings.earlier_files = (Dependencies *)walk->identity->files.earlier;
        if (!link->request)
            settings.source = bytes_of("");
        if (!(link->path ? mix_linked_file(walk, link->path, settings)
                         : mix_source(walk, &settings, false)) ||
            (link->request && !mix_links(walk, link->request)))
            return false;
    }
    return true;
}

bool identify_request(Identity *identity, const Packs *packs, const Toolkit *toolkit,
                      const CompileRequest *request, const char *type_name, Error *err)
{
    CompileRequest own = *request;
    identity->files.host = own.files;
    identity->files.earlier = own.earlier_files;
    /* The text of gpulua's own kernel files does not count, so that a later release can improve
     * them and still use this pack's. See maths/recipe.h. */
    if (own.is_built_in) {
        own.header_count = 0;
        mix(&identity->key, 'g', bytes_of(""));
    }
    for (size_t i = 0; i < own.instantiation_count; i++)
        mix(&identity->key, 'i', bytes_of(own.instantiations[i]));
    if (type_name)
        mix(&identity->key, 'y', bytes_of(type_name));
    if (!own.any_arch)
        mix(&identity->key, 'a', bytes_of(own.arch));

    IdentityWalk walk = { .identity = identity, .packs = packs, .toolkit = toolkit, .err = err };
    const char *id = source_absent_path(own.source);
    bool ok = (id ? mix_absent(&walk, &own, id)
                  : mix_source(&walk, &own, packs_know_file(packs, &own))) &&
              (type_name || !own.link_count || mix_links(&walk, &own));
    LIST_FREE(walk.modules);
    return ok;
}

void identity_free(Identity *identity)
{
    LIST_FREE(identity->sources);
    dependencies_free(&identity->files);
    arena_free(&identity->arena);
}
