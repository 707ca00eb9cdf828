/* A relative path is looked up beside the calling script and in the current folder. Scripts write
 * to the current folder, so a file beside the script may be an outdated copy of one there. */
#include "bindings/support/origin.h"
#include "bindings/support/raise.h"
#include "os/file.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>

#define COMPARED_AT_ONCE (16 * KIB)

/* Compares what lies beside the script with what has the same name in the current folder. */
typedef struct {
    const char *beside_root, *current_root;
    char beside[PATH_MAX], current[PATH_MAX]; /* the pair that was compared last */
    bool out_of_memory;
} FolderComparison;

static bool contents_are_equal(const OsReader *a, const OsReader *b)
{
    char first[COMPARED_AT_ONCE], second[COMPARED_AT_ONCE];
    bool are_equal = a->size == b->size;
    Error ignored;
    for (uint64_t done = 0; are_equal && done < a->size; done += COMPARED_AT_ONCE) {
        size_t size = MIN(a->size - done, COMPARED_AT_ONCE);
        are_equal = os_reader_read(a, done, first, size, &ignored) &&
                    os_reader_read(b, done, second, size, &ignored) && !memcmp(first, second, size);
    }
    return are_equal;
}

/* A file that cannot be read counts as different. */
static bool files_are_equal(const char *first, const char *second)
{
    OsReader a, b;
    Error ignored;
    if (!os_reader_open(&a, first, &ignored))
        return false;
    bool are_equal = false;
    if (os_reader_open(&b, second, &ignored)) {
        are_equal = contents_are_equal(&a, &b);
        os_reader_close(&b);
    }
    os_reader_close(&a);
    return are_equal;
}

static bool is_header(const char *path)
{
    static const char *const suffixes[] = { ".h",  ".hh",  ".hpp", ".hxx", ".cuh",
                                            ".cu", ".inc", ".inl", ".def" };
    for (size_t i = 0; i < COUNT_OF(suffixes); i++)
        if (os_path_has_suffix(path, suffixes[i]))
            return true;
    return false;
}

/* `path` is beside_root or lies under it. Returns false at the first difference. */
static bool agrees_with_current_folder(void *user, const char *path)
{
    FolderComparison *comparison = user;
    const char *rest = path + strlen(comparison->beside_root);
    snprintf(comparison->beside, PATH_MAX, "%s", path);
    snprintf(comparison->current, PATH_MAX, "%s%s", comparison->current_root, rest);
    OsFileStamp beside = os_file_stamp(path), current = os_file_stamp(comparison->current);
    if (beside.kind != current.kind || os_file_stamp_equal(beside, current))
        return true;
    if (beside.kind == OS_FOLDER) {
        OsMatch outcome = os_path_match(path, "*", agrees_with_current_folder, comparison);
        comparison->out_of_memory |= outcome == OS_MATCH_NO_MEMORY;
        return outcome == OS_MATCH_FINISHED;
    }
    bool is_input = beside.kind == OS_FILE && (!*rest || is_header(path));
    return !is_input || files_are_equal(path, comparison->current);
}

static void make_real(char path[PATH_MAX])
{
    char real[PATH_MAX];
    if (os_path_real(path, real))
        snprintf(path, PATH_MAX, "%s", real);
}

/* A change to either file may end the ambiguity, so --watch has to know of both. */
static void report_both_as_used(lua_State *L, const FolderComparison *comparison)
{
    const State *state = state_find(L);
    const RuntimeOptions *options = state && state->runtime ? &state->runtime->options : NULL;
    if (options && options->file_used) {
        options->file_used(options->backend.user, comparison->beside);
        options->file_used(options->backend.user, comparison->current);
    }
}

void lookup_check_unambiguous(lua_State *L, const char *path, const char *beside)
{
    if (!strcmp(path, beside))
        return;
    FolderComparison comparison = { .beside_root = beside, .current_root = *path ? path : "." };
    if (agrees_with_current_folder(&comparison, beside))
        return;
    if (comparison.out_of_memory)
        raise_message(L, "out of memory while looking for '%s'", path);
    report_both_as_used(L, &comparison);
    make_real(comparison.beside);
    make_real(comparison.current);
    raise_message(L,
                  "'%s' is ambiguous: %s (beside the script) and %s (in the current folder) "
                  "differ; remove one of them, or give an absolute path",
                  path, comparison.beside, comparison.current);
}
