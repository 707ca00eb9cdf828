/* Entries are divided into shards by the first digit of their key, and each shard stays within its
 * share of the size limit. So a store examines few files, and processes need no lock or shared
 * index. */
#include "compiler/cache.h"

#include "base/hash.h"
#include "os/file.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>

#define ENTRY_SUFFIX ".gpulua"
#define DEFAULT_LIMIT (512 * MIB)
#define HOUR (INT64_C(3600) * 1000000000)

enum { SHARD_COUNT = 16, MAX_ENTRIES_PER_SHARD = 2048 };

typedef struct {
    const char *path;
    OsFileStamp stamp;
} CacheFile;

typedef struct {
    LIST(CacheFile) entries;
    Arena arena;
} ShardListing;

static const char *variable(const char *name)
{
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

/* size = digits ["." digits] [" "] [("K" | "M" | "G" | "T") ["i"]] ["B"], in either case. It is not
 * read with strtod, which goes by the host's locale. */
static bool read_size(const char *text, uint64_t *bytes)
{
    static const char units[] = "KMGT";
    double size = 0, scale = 1;
    const char *c = text;
    for (; isdigit((unsigned char)*c); c++)
        size = 10 * size + (*c - '0');
    if (c == text)
        return false;
    for (c += *c == '.'; isdigit((unsigned char)*c); c++) {
        scale /= 10;
        size += scale * (*c - '0');
    }
    c += *c == ' ';
    const char *unit = *c ? strchr(units, toupper((unsigned char)*c)) : NULL;
    if (unit) {
        size *= (double)(UINT64_C(1) << 10 * (unit - units + 1));
        c += c[1] == 'i' ? 2 : 1;
    }
    c += *c == 'B' || *c == 'b';
    *bytes = (uint64_t)MIN(size, 0x1p63);
    return !*c;
}

bool cache_locate(const char *wanted, char **folder, Error *err)
{
    const char *size = variable("GPULUA_CACHE_SIZE");
    if (size && !read_size(size, &(uint64_t){ 0 }))
        return FAIL(err, ERROR_INVALID,
                    "GPULUA_CACHE_SIZE is '%s', and must be a size such as 1000000, 500M or 1.5G",
                    size);
    char usual[PATH_MAX];
    const char *chosen = wanted ? wanted : variable("GPULUA_CACHE_DIR");
    const char *caches = variable("XDG_CACHE_HOME"), *base = caches ? caches : variable("HOME");
    if (!chosen && base) {
        snprintf(usual, sizeof usual, caches ? "%s/gpulua" : "%s/.cache/gpulua", base);
        chosen = usual;
    }
    *folder = chosen ? os_path_absolute(chosen) : NULL;
    return *folder || !chosen || errno != ENOMEM || FAIL_NO_MEMORY(err);
}

static uint64_t shard_limit(void)
{
    const char *text = variable("GPULUA_CACHE_SIZE");
    uint64_t bytes;
    return (text && read_size(text, &bytes) ? bytes : DEFAULT_LIMIT) / SHARD_COUNT;
}

CacheKey cache_key(Bytes task)
{
    uint64_t seed = XXH3_64bits(COMPILER_REVISION, sizeof COMPILER_REVISION);
    XXH128_hash_t hash = XXH3_128bits_withSeed(task.data, task.size, seed);
    return (CacheKey){ hash.high64, hash.low64 };
}

static bool entry_path(char path[PATH_MAX], const char *folder, CacheKey key)
{
    return snprintf(path, PATH_MAX, "%s/%016llx%016llx" ENTRY_SUFFIX, folder,
                    (unsigned long long)key.high, (unsigned long long)key.low) < PATH_MAX;
}

/* The key is the seed, so that an intact entry under the wrong name also counts as damaged. */
static uint64_t checksum(CacheKey key, Bytes contents)
{
    return XXH3_64bits_withSeed(contents.data, contents.size, key.high ^ key.low);
}

/* entry = checksum contents */
Bytes cache_load(const char *folder, CacheKey key)
{
    char path[PATH_MAX], *data;
    size_t size;
    Error ignored;
    /* An entry holds code, so one that another user could have written is ignored. */
    if (!entry_path(path, folder, key) ||
        !os_file_read_own(path, shard_limit(), &data, &size, &ignored))
        return (Bytes){ 0 };
    Cursor cursor = { .rest = { data, size } };
    uint64_t sum = take_integer(&cursor, sizeof sum);
    if (cursor.failed || sum != checksum(key, cursor.rest)) {
        free(data);
        return (Bytes){ 0 };
    }
    /* The time marks the entry as recently used, which protects it from trimming. */
    if (os_file_stamp(path).modified < os_wall_nanoseconds() - HOUR)
        os_file_touch(path);
    memmove(data, cursor.rest.data, cursor.rest.size);
    return (Bytes){ data, cursor.rest.size };
}

static bool list_entry(void *user, const char *path)
{
    ShardListing *listing = user;
    CacheFile entry = { arena_format(&listing->arena, "%s", path), os_file_stamp(path) };
    return entry.path && LIST_PUSH(listing->entries, entry);
}

static int newest_first(const void *a, const void *b)
{
    return COMPARE(((const CacheFile *)b)->stamp.modified, ((const CacheFile *)a)->stamp.modified);
}

/* Temporary files that a killed process left behind also match, and are removed like old
 * entries. */
static void trim_shard(const char *folder, CacheKey key)
{
    char pattern[sizeof "0*" ENTRY_SUFFIX "*"];
    snprintf(pattern, sizeof pattern, "%x*" ENTRY_SUFFIX "*", (unsigned)(key.high >> 60));
    ShardListing listing = { 0 };
    os_path_match(folder, pattern, list_entry, &listing);
    if (listing.entries.count)
        qsort(listing.entries.items, listing.entries.count, sizeof(CacheFile), newest_first);
    uint64_t total = 0, limit = shard_limit();
    for (size_t i = 0; i < listing.entries.count; i++) {
        total += listing.entries.items[i].stamp.size;
        if (total > limit || i >= MAX_ENTRIES_PER_SHARD)
            os_file_remove(listing.entries.items[i].path);
    }
    LIST_FREE(listing.entries);
    arena_free(&listing.arena);
}

/* Listing a full cache takes a tenth as long as a small compile, so most stores skip it. With the
 * key as a random number, a shard is trimmed about once for each sixteenth of its limit that is
 * written. */
static bool is_time_to_trim(CacheKey key, size_t size)
{
    uint64_t limit = shard_limit();
    return key.low % (limit / 16 + 1) < MAX(size, limit / MAX_ENTRIES_PER_SHARD);
}

void cache_store(const char *folder, CacheKey key, Bytes contents)
{
    Writer entry = { 0 };
    uint64_t sum = checksum(key, contents);
    writer_add(&entry, (Bytes){ (const char *)&sum, sizeof sum });
    writer_add(&entry, contents);
    char path[PATH_MAX];
    Error ignored;
    if (os_file_stamp(folder).kind == OS_MISSING)
        os_folder_make(folder);
    if (!entry.failed && entry.bytes.count <= shard_limit() && entry_path(path, folder, key) &&
        os_file_replace(path, entry.bytes.items, entry.bytes.count, true, &ignored) &&
        is_time_to_trim(key, entry.bytes.count))
        trim_shard(folder, key);
    writer_free(&entry);
}
