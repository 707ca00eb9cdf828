/* Recognises a source file that is absent, although the program has moved since it was baked. A
 * file is known by its path from the folder of the script that loads it. */
#include "base/hash.h"
#include "compiler/packs/packs.h"
#include "os/file.h"

typedef LIST(Bytes) PathParts;

/* Appends the parts of a path. It drops each ".", and each ".." with the part before it. */
static bool add_parts(PathParts *parts, const char *path)
{
    for (; *path; path += *path == '/') {
        Bytes part = { path, strcspn(path, "/") };
        path += part.size;
        if (bytes_are(part, ".."))
            parts->count -= parts->count > 0;
        else if (part.size && !bytes_are(part, ".") && !LIST_PUSH(*parts, part))
            return false;
    }
    return true;
}

/* Returns the way from the folder to `path`, which starts at `base` unless it is absolute. Returns
 * NULL when memory runs out. */
static const char *name_from(const char *folder, const char *base, const char *path, Arena *arena)
{
    PathParts from = { 0 }, to = { 0 };
    Writer name = { 0 };
    name.failed = !add_parts(&from, folder) ||
                  !add_parts(&to, os_path_is_absolute(path) ? "" : base) || !add_parts(&to, path);
    size_t shared = 0;
    while (shared < MIN(from.count, to.count) && bytes_equal(from.items[shared], to.items[shared]))
        shared++;
    for (size_t i = shared; i < from.count; i++)
        writer_add_text(&name, "../");
    for (size_t i = shared; i < to.count; i++) {
        writer_add(&name, to.items[i]);
        writer_add_text(&name, i + 1 < to.count ? "/" : "");
    }
    LIST_FREE(from);
    LIST_FREE(to);
    return writer_finish(&name, arena);
}

bool packs_note_file(Packs *packs, const char *folder, const char *path, Bytes text, Error *err)
{
    Arena *arena = &packs->baked.arena;
    LoadedFile file = { { name_from(folder, "", path, arena), arena_format(arena, "%s", path) },
                        XXH3_64bits(text.data, text.size) };
    return (file.name.name && file.name.path && LIST_PUSH(packs->loaded_files, file) &&
            pack_put_name(&packs->baked, file.name)) ||
           FAIL_NO_MEMORY(err);
}

bool packs_know_file(const Packs *packs, const CompileRequest *request)
{
    for (size_t i = 0; i < packs->loaded_files.count; i++) {
        const LoadedFile *file = &packs->loaded_files.items[i];
        if (!strcmp(file->name.path, request->path) &&
            file->text_hash == XXH3_64bits(request->source.data, request->source.size))
            return true;
    }
    return false;
}

/* How many whole parts the two paths have in common at their ends. */
static size_t shared_ending(const char *a, const char *b)
{
    size_t count = 0;
    for (size_t i = strlen(a), j = strlen(b); i && j && a[--i] == b[--j];)
        count += (!i || a[i - 1] == '/') && (!j || b[j - 1] == '/');
    return count;
}

/* Scripts in different folders may use one name for different files. The file is then the one whose
 * path ends most like the wanted path, and of several such the newest. */
typedef struct {
    const char *path;
    size_t likeness;
} Likeliest;

static void consider(Likeliest *best, const char *baked, const char *wanted)
{
    size_t likeness = shared_ending(baked, wanted);
    if (likeness && likeness >= best->likeness)
        *best = (Likeliest){ baked, likeness };
}

bool packs_find_file(const Packs *packs, const char *folder, const char *given, const char *path,
                     const char **out, Error *err)
{
    /* A relative path may have meant a file beside the script, or one in the current folder. */
    Arena scratch = { 0 };
    const char *name_beside = name_from(folder, folder, given, &scratch);
    const char *name_here = name_from(folder, "", path, &scratch);
    const char *path_beside = name_from("", folder, given, &scratch);
    bool ok = name_beside && name_here && path_beside;
    Likeliest beside = { 0 }, here = { 0 };
    for (size_t i = 0; ok && i < packs->served.names.count; i++) {
        const PackName *known = &packs->served.names.items[i];
        if (!strcmp(known->name, name_beside))
            consider(&beside, known->path, path_beside);
        else if (!strcmp(known->name, name_here) || !strcmp(known->path, path))
            consider(&here, known->path, path);
    }
    arena_free(&scratch);
    *out = beside.path ? beside.path : here.path;
    return ok || FAIL_NO_MEMORY(err);
}

const char *packs_find_linked_file(const Packs *packs, const char *path)
{
    Likeliest best = { 0 };
    for (size_t i = 0; i < packs->served.sources.count; i++)
        consider(&best, packs->served.sources.items[i].path, path);
    return best.path;
}
