/* Adds packs, and writes the one that is baked. */
#include "compiler/packs/packs.h"

#include "os/file.h"

/* Takes ownership of the bytes, even on failure. */
static bool adopt(Packs *packs, Bytes bytes, Error *err)
{
    if (!(LIST_RESERVE(packs->contents, packs->contents.count + 1) || FAIL_NO_MEMORY(err)) ||
        !pack_read(&packs->served, bytes, err)) {
        free((char *)bytes.data);
        return false;
    }
    packs->contents.items[packs->contents.count++] = bytes;
    packs->is_in_use = true;
    return true;
}

bool packs_add(Packs *packs, Bytes bytes, Error *err)
{
    if (bytes.size > PACK_MAX_SIZE)
        return FAIL(err, ERROR_INVALID, "the pack has %zu bytes, past the limit of 4 GiB",
                    bytes.size);
    size_t count = packs->contents.count;
    if (count && bytes_equal(packs->contents.items[count - 1], bytes))
        return true;
    char *copy = malloc(bytes.size + 1);
    if (!copy)
        return FAIL_NO_MEMORY(err);
    memcpy(copy, bytes.data, bytes.size);
    return adopt(packs, (Bytes){ copy, bytes.size }, err);
}

bool packs_add_file(Packs *packs, const char *path, Error *err)
{
    char *bytes;
    size_t size;
    if (!os_file_read(path, PACK_MAX_SIZE, &bytes, &size, err))
        return false;
    if (adopt(packs, (Bytes){ bytes, size }, err))
        return true;
    error_prepend(err, "%s: ", path);
    return false;
}

/* An empty file, such as mktemp makes, counts as a missing one. */
static bool add_file_if_present(Packs *packs, const char *path, Error *err)
{
    OsFileStamp stamp = os_file_stamp(path);
    return stamp.kind == OS_MISSING || (stamp.kind == OS_FILE && !stamp.size) ||
           packs_add_file(packs, path, err);
}

/* arch = "sm_" digits ["a" | "f"] */
static bool add_arch(Packs *packs, Bytes arch, Error *err)
{
    const char *name = arena_copy(&packs->baked.arena, arch.data, arch.size);
    if (!name || !LIST_PUSH(packs->bake_archs, name))
        return FAIL_NO_MEMORY(err);
    size_t digits = starts_with(name, "sm_") ? strspn(name + strlen("sm_"), "0123456789") : 0;
    const char *suffix = digits ? name + strlen("sm_") + digits : "?";
    return (digits >= 2 && digits <= 3 &&
            (!*suffix || !strcmp(suffix, "a") || !strcmp(suffix, "f"))) ||
           FAIL(err, ERROR_INVALID,
                "'%s' is not an architecture; --arch takes a list such as "
                "sm_75,sm_86,sm_90",
                name);
}

bool packs_start_baking(Packs *packs, const char *path, const char *archs, Error *err)
{
    while (archs) {
        Bytes arch = { archs, strcspn(archs, ",") };
        if (!add_arch(packs, arch, err))
            return false;
        archs = *bytes_end(arch) ? bytes_end(arch) + 1 : NULL;
    }
    Packs earlier = { 0 };
    OsDraft draft;
    bool ok = add_file_if_present(&earlier, path, err) && os_draft_open(&draft, path, err);
    packs_free(&earlier);
    if (!ok)
        return false;
    os_draft_close(&draft, false, err);
    packs->is_in_use = true;
    packs->bake_path = arena_format(&packs->baked.arena, "%s", path);
    return packs->bake_path || FAIL_NO_MEMORY(err);
}

static bool put_all(Pack *pack, const Pack *more)
{
    bool ok = true;
    for (size_t i = 0; ok && i < more->names.count; i++)
        ok = pack_put_name(pack, more->names.items[i]);
    for (size_t i = 0; ok && i < more->sources.count; i++)
        ok = pack_put_source(pack, more->sources.items[i]);
    for (size_t i = 0; ok && i < more->entries.count; i++)
        ok = pack_put_entry(pack, more->entries.items[i]);
    return ok;
}

static bool save(const Pack *pack, const char *path, Error *err)
{
    Writer bytes = { 0 };
    pack_write(pack, &bytes);
    OsDraft draft;
    bool ok = (!bytes.failed || FAIL_NO_MEMORY(err)) &&
              (bytes.bytes.count <= PACK_MAX_SIZE ||
               FAIL(err, ERROR_INVALID, "%s would be past the limit of 4 GiB", path)) &&
              os_draft_open(&draft, path, err) &&
              os_draft_close(
                  &draft, os_draft_write(&draft, bytes.bytes.items, bytes.bytes.count, err), err);
    writer_free(&bytes);
    return ok;
}

/* The file is read again, since another bake may have added to it meanwhile. */
bool packs_finish_baking(Packs *packs, Error *err)
{
    if (!packs->bake_path)
        return true;
    Packs whole = { 0 };
    bool ok = add_file_if_present(&whole, packs->bake_path, err) &&
              (put_all(&whole.served, &packs->baked) || FAIL_NO_MEMORY(err)) &&
              save(&whole.served, packs->bake_path, err);
    packs_free(&whole);
    return ok;
}

void packs_free(Packs *packs)
{
    for (size_t i = 0; i < packs->contents.count; i++)
        free((char *)packs->contents.items[i].data);
    LIST_FREE(packs->contents);
    LIST_FREE(packs->bake_archs);
    LIST_FREE(packs->loaded_files);
    LIST_FREE(packs->absent_links);
    pack_free(&packs->served);
    pack_free(&packs->baked);
}
