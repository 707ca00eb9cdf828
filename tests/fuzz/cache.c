/* Fuzzes an entry of the compile cache. No mutation would get past the entry's checksum, so the
 * bytes after the checksum are first stored with a correct one and decoded. Then the raw input
 * replaces that file, and must be a miss. It runs far faster with TMPDIR=/dev/shm. */
#include "fuzz.h"

#include "compiler/cache.h"
#include "os/file.h"

#include <limits.h>

static bool overwrite(void *entry, const char *path)
{
    Error err;
    require(os_file_replace(path, ((Bytes *)entry)->data, ((Bytes *)entry)->size, true, &err),
            "the input is stored");
    return false;
}

static bool remove_file(void *unused, const char *path)
{
    (void)unused;
    os_file_remove(path);
    return true;
}

int LLVMFuzzerTestOneInput(const char *data, size_t size)
{
    char folder[PATH_MAX];
    const char *parent = getenv("TMPDIR");
    snprintf(folder, sizeof folder, "%s/gpulua-fuzz-XXXXXX", parent ? parent : P_tmpdir);
    require(mkdtemp(folder), "a folder is made");
    Bytes entry = { data, size };
    Cursor program = { .rest = entry };
    take_raw(&program, sizeof(uint64_t));
    CacheKey key = cache_key(entry);

    cache_store(folder, key, program.rest);
    Bytes loaded = cache_load(folder, key);
    require(loaded.data && loaded.size == program.rest.size &&
                !memcmp(loaded.data, program.rest.data, loaded.size),
            "what was stored is loaded");
    OwnedProgram *owned = program_decode(loaded);
    free((char *)loaded.data);
    if (owned)
        require_round_trip(owned);
    program_free(owned);

    require(os_path_match(folder, "*", overwrite, &entry) == OS_MATCH_STOPPED,
            "a store makes a file");
    require(!cache_load(folder, key).data, "an entry with a wrong checksum is a miss");
    os_path_match(folder, "*", remove_file, NULL);
    remove(folder);
    return 0;
}
