#include "compiler/toolkit_headers.h"

#include "base/hash.h"
#include "compiler/cache.h"
#include "compiler/source/options.h"
#include "compiler/source/std_shims.h"

/* A path at which the walk has looked. The table keeps them in the order of adding. */
typedef struct {
    const char *path;
    bool exists;
    UT_hash_handle hh;
} TriedPath;

/* A walk over the headers that a text includes, directly or not. Unlike the snapshot, it only
 * searches for the word "include", even in comments: these headers are many and large, and an extra
 * one costs only a stat. */
typedef struct {
    StringList folders;
    TriedPath *tried;
    Writer found; /* the headers' paths, each followed by a NUL */
    bool out_of_memory;
    Arena arena;
} HeaderWalk;

/* Returns whether the folder has the file. */
static bool look_in(HeaderWalk *walk, Bytes folder, Bytes name)
{
    char joined[PATH_MAX], real[PATH_MAX];
    snprintf(joined, sizeof joined, "%.*s/%.*s", (int)folder.size, folder.data, (int)name.size,
             name.data);
    /* Unless ".." is resolved, two headers that include each other give ever longer paths. */
    const char *path = bytes_find(name, "./") && os_path_real(joined, real) ? real : joined;
    TriedPath *tried;
    HASH_FIND_STR(walk->tried, path, tried);
    if (tried)
        return tried->exists;
    tried = arena_alloc(&walk->arena, 1, sizeof *tried);
    path = arena_copy(&walk->arena, path, strlen(path));
    walk->out_of_memory |= !tried || !path;
    if (!tried || !path)
        return false;
    *tried = (TriedPath){ .path = path, .exists = os_file_stamp(path).kind == OS_FILE };
    HASH_ADD_KEYPTR(hh, walk->tried, path, strlen(path), tried);
    walk->out_of_memory |= !HASH_ADDED(tried);
    return tried->exists;
}

static void follow(HeaderWalk *walk, Bytes own_folder, Bytes name)
{
    bool is_found = (own_folder.size && look_in(walk, own_folder, name)) || std_shim_file(name);
    for (size_t i = 0; !is_found && i < walk->folders.count; i++)
        is_found = look_in(walk, bytes_of(walk->folders.items[i]), name);
}

static void follow_all(HeaderWalk *walk, const char *text, Bytes own_folder)
{
    while ((text = strstr(text, "include"))) {
        text += strlen("include");
        text += strspn(text, " \t");
        if (*text == '"' || *text == '<')
            follow(walk, *text == '"' ? own_folder : bytes_of(""),
                   (Bytes){ text + 1, strcspn(text + 1, "\">\n") });
    }
}

/* Each header's size and time are taken before it is read, so that an edit in between is noticed
 * next time. */
static void walk_from(HeaderWalk *walk, const char *text, Toolkit *toolkit)
{
    follow_all(walk, text, bytes_of(""));
    for (const TriedPath *file = walk->tried; file; file = file->hh.next) {
        if (!file->exists)
            continue;
        char *contents;
        size_t size;
        Error err; /* NVRTC will report any error but a lack of memory */
        toolkit_identify(toolkit, file->path);
        writer_add(&walk->found, (Bytes){ file->path, strlen(file->path) + 1 });
        if (os_file_read(file->path, COMPILER_MAX_SOURCE, &contents, &size, &err))
            follow_all(walk, contents,
                       (Bytes){ file->path, os_path_folder_length(file->path) - 1 });
        else
            walk->out_of_memory |= err.kind == ERROR_HOST_MEMORY;
        free(contents);
    }
}

/* list = { path NUL } identity
 * Returns false, and leaves the toolkit alone, unless the paths still give that identity. */
static bool identify_by_list(Toolkit *toolkit, const char *cache_folder, CacheKey key)
{
    Bytes list = cache_load(cache_folder, key);
    Toolkit now = *toolkit;
    Cursor cursor = { .rest = list };
    while (cursor.rest.size > sizeof now.identity && !cursor.failed)
        toolkit_identify(&now,
                         take_raw(&cursor, strnlen(cursor.rest.data, cursor.rest.size) + 1).data);
    bool is_current = list.data && take_integer(&cursor, sizeof now.identity) == now.identity;
    free((char *)list.data);
    if (is_current)
        *toolkit = now;
    return is_current;
}

bool toolkit_headers_identify(Toolkit *toolkit, const SourceSnapshot *snapshot,
                              const char *cache_folder)
{
    const char *includes = writer_text(&snapshot->left_to_nvrtc);
    HeaderWalk walk = { .out_of_memory = snapshot->left_to_nvrtc.failed };
    Writer question = { 0 };
    writer_format(&question, "%llx\n%s", (unsigned long long)toolkit->identity, includes);
    for (Option option = { 0 }; option_next(&snapshot->request, &option);) {
        if (option.kind == OPTION_INCLUDE_PATH) {
            walk.out_of_memory |= !option_add(&walk.folders, option.value);
            writer_add(&question, (Bytes){ option.value, strlen(option.value) + 1 });
        }
    }
    CacheKey key = cache_key(writer_bytes(&question));
    walk.out_of_memory |= question.failed;
    if (*includes && !(cache_folder && identify_by_list(toolkit, cache_folder, key))) {
        walk_from(&walk, includes, toolkit);
        bool has_found = walk.found.bytes.count;
        writer_add(&walk.found, (Bytes){ (char *)&toolkit->identity, sizeof toolkit->identity });
        if (cache_folder && has_found && !walk.found.failed && !walk.out_of_memory)
            cache_store(cache_folder, key, writer_bytes(&walk.found));
    }
    writer_free(&question);
    HASH_CLEAR(hh, walk.tried);
    LIST_FREE(walk.folders);
    writer_free(&walk.found);
    arena_free(&walk.arena);
    return !walk.out_of_memory;
}
