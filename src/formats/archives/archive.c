#include "formats/archives/archive.h"

#include "formats/archives/zip.h"

#include <jansson.h>

const ArchiveFormat *archive_format_of_start(const char start[ARCHIVE_SIGNATURE_SIZE])
{
    /* A .safetensors file has no magic. It starts with a length of 64 bits, and then a brace. */
    if (!memcmp(start + 4, "\0\0\0\0{", 5))
        return &safetensors_format;
    bool is_zip = starts_with(start, ZIP_LOCAL_MAGIC) || starts_with(start, ZIP_END_MAGIC);
    return is_zip ? &npz_format : NULL;
}

const ArchiveFormat *archive_format_of_path(const char *path)
{
    if (os_path_has_suffix(path, safetensors_format.suffix))
        return &safetensors_format;
    return os_path_has_suffix(path, npz_format.suffix) ? &npz_format : NULL;
}

bool archive_add(Archive *archive, Bytes name, uint64_t start, uint64_t end, const void *details,
                 Error *err)
{
    ArchiveEntry entry = { arena_copy(&archive->arena, name.data, name.size), start, end, details };
    if (!entry.name || !LIST_PUSH(archive->entries, entry))
        return FAIL_NO_MEMORY(err);
    return strlen(entry.name) == name.size ||
           FAIL(err, ERROR_INVALID, "the name of an entry has a NUL after '%s'", entry.name);
}

static int by_name(const void *a, const void *b)
{
    return strcmp(((const ArchiveEntry *)a)->name, ((const ArchiveEntry *)b)->name);
}

static int by_place(const void *left, const void *right)
{
    const ArchiveEntry *a = left, *b = right;
    if (a->start != b->start)
        return COMPARE(a->start, b->start);
    return a->end != b->end ? COMPARE(a->end, b->end) : by_name(a, b);
}

static bool sort_entries(ArchiveEntry *entries, size_t count, Error *err)
{
    qsort(entries, count, sizeof *entries, by_name);
    for (size_t i = 1; i < count; i++)
        if (!by_name(&entries[i - 1], &entries[i]))
            return FAIL(err, ERROR_INVALID, "it has two entries called '%s'", entries[i].name);
    qsort(entries, count, sizeof *entries, by_place);
    for (size_t i = 1; i < count; i++)
        if (entries[i].start < entries[i - 1].end)
            return FAIL(err, ERROR_INVALID, "the entries '%s' and '%s' overlap",
                        entries[i - 1].name, entries[i].name);
    return true;
}

bool archive_open(Archive *archive, const ArchiveFormat *format, const OsReader *file, Error *err)
{
    *archive = (Archive){ .format = format, .file = file };
    if (!format->list(archive, err))
        return false;
    if (archive->entries.count &&
        !sort_entries(archive->entries.items, archive->entries.count, err))
        return false;
    return !format->check_places || format->check_places(archive, err);
}

bool archive_describe(Archive *archive, const ArchiveEntry *entry, StoredArray *out, Error *err)
{
    *out = (StoredArray){ 0 };
    return archive->format->describe(archive, entry, out, err);
}

void archive_close(Archive *archive)
{
    if (archive->state)
        archive->format->free_state(archive->state);
    LIST_FREE(archive->entries);
    arena_free(&archive->arena);
    *archive = (Archive){ 0 };
}

/* Both formats keep names in UTF-8, and Python refuses a whole file for one that is not. */
static bool check_name(const char *name, Error *err)
{
    json_error_t problem;
    json_t *text = json_pack_ex(&problem, 0, "s", name);
    bool is_valid = text != NULL;
    json_decref(text);
    if (!is_valid && json_error_code(&problem) == json_error_invalid_utf8)
        return FAIL(err, ERROR_INVALID, "its name is not UTF-8 text");
    return is_valid || FAIL_NO_MEMORY(err);
}

/* Wider elements come first, so that in a .safetensors file every array is aligned. */
static int by_width_and_name(const void *left, const void *right)
{
    const NamedArray *a = left, *b = right;
    int order = COMPARE(b->contents.dtype->size, a->contents.dtype->size);
    return order ? order : strcmp(a->name, b->name);
}

bool archive_save(const ArchiveFormat *format, const ArchiveSaving *saving, Error *err)
{
    qsort(saving->arrays, saving->count, sizeof *saving->arrays, by_width_and_name);
    for (const NamedArray *array = saving->arrays; array < saving->arrays + saving->count; array++)
        if (!check_name(array->name, err) || !format->check_array(array, err)) {
            error_prepend(err, "cannot save '%.200s', %s, in %s: ", array->name,
                          array->contents.name.text, saving->path);
            return false;
        }
    OsDraft draft;
    return os_draft_open(&draft, saving->path, err) &&
           os_draft_close(&draft, format->write(saving, &draft, err), err);
}
