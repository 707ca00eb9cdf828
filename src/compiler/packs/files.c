/* Recognises a source file that is absent, although the program has moved since it was baked. A
 * file is known by its path from the folder of the main script. */
#include "base/hash.h"
#include "compiler/packs/packs.h"
#include "os/file.h"

#include <errno.h>
#include <inttypes.h>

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

bool packs_set_main_script(Packs *packs, const char *path, Error *err)
{
    char *absolute = os_path_absolute(path ? path : ".");
    if (!absolute) /* with the current folder gone, a script can name no file to begin with */
        return errno != ENOMEM || FAIL_NO_MEMORY(err);
    Arena *arena = &packs->served.arena;
    packs->main_script = path ? path_join_simply(arena, bytes_of(""), absolute)
                              : arena_format(arena, "%s/.", absolute);
    free(absolute);
    return packs->main_script || FAIL_NO_MEMORY(err);
}

const char *packs_file_id(const char *path, Arena *arena)
{
    const char *plain = name_from("", "", path, arena);
    return plain ? arena_format(arena, "%016" PRIx64, (uint64_t)XXH3_64bits(plain, strlen(plain)))
                 : NULL;
}

/* The command's script comes first. In a host, the main script is the outermost that is running. */
static const char *script_at(const Packs *packs, const FileUse *use, size_t index)
{
    if (index)
        return use->scripts.items[index - 1];
    return packs->main_script   ? packs->main_script
           : use->scripts.count ? use->scripts.items[0]
                                : ".";
}

static const char *file_name(const char *path)
{
    return path + os_path_folder_length(path);
}

/* Names the file at `path` as a bake of this main script would. Returns false when memory runs
 * out. */
static bool name_file(const FileUse *use, const char *main_script, const char *path, Arena *arena,
                      PackName *out)
{
    const char *written = arena_copy(arena, main_script, os_path_folder_length(main_script));
    const char *folder = written ? name_from("", use->current, written, arena) : NULL;
    if (!folder)
        return false;
    *out = (PackName){ .id = packs_file_id(path, arena),
                       .from_program = name_from(folder, "", path, arena),
                       .from_script = name_from(use->folder, "", path, arena),
                       .main_folder = file_name(folder),
                       .main_script = arena_format(arena, "%s", file_name(main_script)) };
    return out->id && out->from_program && out->from_script && out->main_script;
}

bool packs_note_link(Packs *packs, const FileUse *use, Error *err)
{
    PackName name;
    return (name_file(use, script_at(packs, use, 0), use->path, &packs->baked.arena, &name) &&
            pack_put_name(&packs->baked, name)) ||
           FAIL_NO_MEMORY(err);
}

bool packs_note_file(Packs *packs, const FileUse *use, Bytes text, Error *err)
{
    LoadedFile file = { arena_format(&packs->baked.arena, "%s", use->path),
                        XXH3_64bits(text.data, text.size) };
    return ((file.path && LIST_PUSH(packs->loaded_files, file)) || FAIL_NO_MEMORY(err)) &&
           packs_note_link(packs, use, err);
}

bool packs_know_file(const Packs *packs, const CompileRequest *request)
{
    for (size_t i = 0; i < packs->loaded_files.count; i++) {
        const LoadedFile *file = &packs->loaded_files.items[i];
        if (!strcmp(file->path, request->path) &&
            file->text_hash == XXH3_64bits(request->source.data, request->source.size))
            return true;
    }
    return false;
}

/* A place where an absent file may have been. */
typedef struct {
    const char *path;
    bool needs_same_caller; /* only a file that a script in the same folder named will do */
    bool needs_same_main;   /* only a file that a main script of the same name baked will do */
    PackName name;
} Place;

/* Whether the file was baked by a main script in another folder than this run's, as by
 * tools/bake.lua. All of the baked path that leads downwards must then end the place's path, and
 * must cover the whole way to it from this run's main script. */
static bool was_baked_from_elsewhere(const PackName *known, const Place *place)
{
    const char *downwards = known->from_program, *wanted = place->name.from_program;
    while (starts_with(downwards, "../"))
        downwards += strlen("../");
    size_t length = strlen(downwards), whole = strlen(place->path);
    return !starts_with(wanted, "../") && length >= strlen(wanted) && length <= whole &&
           !strcmp(place->path + whole - length, downwards) &&
           (length == whole || place->path[whole - length - 1] == '/');
}

/* Returns 0 for another file. Programs that share a pack may have files with the same path, so the
 * rest tells how surely the file is this program's. */
static int likeness(const PackName *known, const Place *place)
{
    enum { FROM_ELSEWHERE = 1, SAME_PATH, SAME_SCRIPT = 1, SAME_FOLDER = 2, UNMOVED = 6 };
    const PackName *wanted = &place->name;
    bool has_same_main = !strcmp(known->main_script, wanted->main_script);
    if ((place->needs_same_main && !has_same_main) ||
        (place->needs_same_caller && strcmp(known->from_script, wanted->from_script) != 0))
        return 0;
    if (!strcmp(known->id, wanted->id))
        return UNMOVED;
    if (strcmp(known->from_program, wanted->from_program) != 0)
        return !has_same_main && was_baked_from_elsewhere(known, place) ? FROM_ELSEWHERE : 0;
    return SAME_PATH + (has_same_main ? SAME_SCRIPT : 0) +
           (strcmp(known->main_folder, wanted->main_folder) ? 0 : SAME_FOLDER);
}

/* Returns the id of the likeliest file, and of several such the newest, or NULL. */
static const char *likeliest(const Packs *packs, const Place *place)
{
    const char *id = NULL;
    int best = 1;
    for (size_t i = 0; i < packs->served.names.count; i++) {
        const PackName *known = &packs->served.names.items[i];
        int its = likeness(known, place);
        if (its >= best) {
            id = known->id;
            best = its;
        }
    }
    return id;
}

static bool has_outer_namesake(const Packs *packs, const FileUse *use, size_t index)
{
    const char *name = file_name(script_at(packs, use, index));
    for (size_t i = 0; i < index; i++)
        if (!strcmp(file_name(script_at(packs, use, i)), name))
            return true;
    return false;
}

/* An inner script, such as a level or a mod, may have been the main one of its own bake. Returns
 * false when memory runs out. */
static bool find_at(const Packs *packs, const FileUse *use, Place place, Arena *arena,
                    AbsentLink *out)
{
    out->path = place.path;
    for (size_t i = 0; !out->id && i <= use->scripts.count; i++) {
        if (has_outer_namesake(packs, use, i))
            continue;
        if (!name_file(use, script_at(packs, use, i), place.path, arena, &place.name))
            return false;
        place.needs_same_main = i > 0;
        out->id = likeliest(packs, &place);
    }
    return true;
}

/* A relative path means a file beside the script, or else one in the current folder. Only a bake
 * that reached the script can tell that there was none beside it. `out` starts as zeros. */
static bool find(const Packs *packs, const FileUse *use, Arena *arena, AbsentLink *out, Error *err)
{
    Place beside = { .path = path_join_simply(arena, bytes_of(use->folder), use->given) };
    Place here = { .path = use->path, .needs_same_caller = true };
    return (beside.path && find_at(packs, use, beside, arena, out) &&
            (out->id || find_at(packs, use, here, arena, out))) ||
           FAIL_NO_MEMORY(err);
}

bool packs_find_file(const Packs *packs, const FileUse *use, const char **id, Error *err)
{
    Arena scratch = { 0 };
    AbsentLink found = { 0 };
    bool ok = find(packs, use, &scratch, &found, err);
    arena_free(&scratch);
    *id = found.id;
    return ok;
}

static AbsentLink *known_link(const Packs *packs, const char *path)
{
    for (size_t i = 0; i < packs->absent_links.count; i++)
        if (!strcmp(packs->absent_links.items[i].path, path))
            return &packs->absent_links.items[i];
    return NULL;
}

/* Returns the list's copy of the path, or NULL when memory runs out. */
static const char *put_link(Packs *packs, AbsentLink link)
{
    AbsentLink *known = known_link(packs, link.path);
    if (known) {
        known->id = link.id;
        return known->path;
    }
    link.path = arena_format(&packs->served.arena, "%s", link.path);
    return link.path && LIST_PUSH(packs->absent_links, link) ? link.path : NULL;
}

bool packs_find_link(Packs *packs, const FileUse *use, const char **path, Error *err)
{
    Arena scratch = { 0 };
    AbsentLink found = { 0 };
    bool ok = find(packs, use, &scratch, &found, err);
    *path = found.id ? put_link(packs, found) : use->path;
    arena_free(&scratch);
    return ok && (*path || FAIL_NO_MEMORY(err));
}

const char *packs_link_id(const Packs *packs, const char *path)
{
    const AbsentLink *link = known_link(packs, path);
    return link ? link->id : NULL;
}
