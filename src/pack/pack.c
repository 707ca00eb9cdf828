/* A pack's header and its three lists. */
#include "pack/pack.h"

#include "base/hash.h"
#include "pack/records.h"

#include <inttypes.h>

/* header = magic version:4 size:8 checksum:8 */
#define MAGIC "GPULPACK"
enum { VERSION_AT = 8, SIZE_AT = 12, CHECKSUM_AT = 20 };

static const Column name_columns[] = {
    COLUMN(TEXT, PackName, id),          COLUMN(TEXT, PackName, from_program),
    COLUMN(TEXT, PackName, from_script), COLUMN(TEXT, PackName, main_folder),
    COLUMN(TEXT, PackName, main_script), END_OF_COLUMNS,
};

static const Column source_columns[] = {
    COLUMN(TEXT, PackSource, id),
    COLUMN(NUMBER, PackSource, settings.high),
    COLUMN(NUMBER, PackSource, settings.low),
    COLUMN(TEXT, PackSource, folders),
    COLUMN(NUMBER, PackSource, digest.high),
    COLUMN(NUMBER, PackSource, digest.low),
    END_OF_COLUMNS,
};

static const Column entry_columns[] = {
    COLUMN(NUMBER, PackEntry, key.high),
    COLUMN(NUMBER, PackEntry, key.low),
    COLUMN(TEXT, PackEntry, arch),
    COLUMN(NUMBER, PackEntry, toolkit),
    COLUMN(FLAG, PackEntry, is_unoptimised),
    COLUMN(FLAG, PackEntry, has_cubin),
    COLUMN(FLAG, PackEntry, has_whole_ptx),
    COLUMN(VIEW, PackEntry, program),
    END_OF_COLUMNS,
};

static const Column pack_columns[] = {
    LIST_COLUMN(Pack, names.items, names.count, name_columns),
    LIST_COLUMN(Pack, sources.items, sources.count, source_columns),
    LIST_COLUMN(Pack, entries.items, entries.count, entry_columns),
    END_OF_COLUMNS,
};

static uint64_t checksum(const char *bytes, size_t size)
{
    return XXH3_64bits(bytes + PACK_HEADER_SIZE, size - PACK_HEADER_SIZE);
}

static bool check_header(Bytes bytes, Error *err)
{
    if (!bytes.size)
        return FAIL(err, ERROR_INVALID, "this is not a pack: it is empty");
    if (memcmp(bytes.data, MAGIC, MIN(bytes.size, strlen(MAGIC))) != 0)
        return FAIL(err, ERROR_INVALID, "this is not a pack: it does not start with " MAGIC);
    Cursor header = { .rest = bytes };
    take_raw(&header, VERSION_AT);
    uint64_t version = take_integer(&header, SIZE_AT - VERSION_AT);
    uint64_t size = take_integer(&header, sizeof size), sum = take_integer(&header, sizeof sum);
    if (header.failed)
        return FAIL(err, ERROR_INVALID, "the pack is truncated: it ends within its header");
    if (version > PACK_VERSION)
        return FAIL(err, ERROR_INVALID,
                    "the pack has format version %" PRIu64 ", so it is from a newer gpulua, or "
                    "damaged: gpulua " GPULUA_VERSION " reads up to version %d",
                    version, PACK_VERSION);
    if (size != bytes.size)
        return FAIL(err, ERROR_INVALID,
                    "the pack is %s: it has %zu bytes, and its header says %" PRIu64,
                    size > bytes.size ? "truncated" : "damaged", bytes.size, size);
    return (version && sum == checksum(bytes.data, bytes.size)) ||
           FAIL(err, ERROR_INVALID, "the pack is damaged: its %s is wrong",
                version ? "checksum" : "version");
}

#define RESERVE_FOR(list, more) LIST_RESERVE(list, (list).count + (more).count)
#define APPEND(list, more)                    \
    for (size_t i = 0; i < (more).count; i++) \
    (list).items[(list).count++] = (more).items[i]

bool pack_read(Pack *pack, Bytes bytes, Error *err)
{
    if (!check_header(bytes, err))
        return false;
    RecordCoder reader = { .in.rest = bytes, .arena = &pack->arena };
    Pack more = { 0 };
    take_raw(&reader.in, PACK_HEADER_SIZE);
    record_code(&reader, pack_columns, &more);
    if (reader.lacks_memory)
        return FAIL_NO_MEMORY(err);
    if (reader.in.failed || reader.in.rest.size)
        return FAIL(err, ERROR_INVALID, "the pack is damaged: its lists are malformed");
    if (!RESERVE_FOR(pack->names, more.names) || !RESERVE_FOR(pack->sources, more.sources) ||
        !RESERVE_FOR(pack->entries, more.entries))
        return FAIL_NO_MEMORY(err);
    APPEND(pack->names, more.names);
    APPEND(pack->sources, more.sources);
    APPEND(pack->entries, more.entries);
    return true;
}

static void store_little_endian(char *at, uint64_t value, size_t size)
{
    for (size_t i = 0; i < size; i++)
        at[i] = (char)(value >> 8 * i);
}

void pack_seal(char *bytes, size_t size)
{
    store_little_endian(bytes + SIZE_AT, size, sizeof(uint64_t));
    store_little_endian(bytes + CHECKSUM_AT, checksum(bytes, size), sizeof(uint64_t));
}

void pack_write(const Pack *pack, Writer *out)
{
    char header[PACK_HEADER_SIZE] = MAGIC;
    store_little_endian(header + VERSION_AT, PACK_VERSION, SIZE_AT - VERSION_AT);
    size_t start = out->bytes.count;
    writer_add(out, (Bytes){ header, sizeof header });
    record_code(&(RecordCoder){ .out = out }, pack_columns, (Pack *)pack);
    if (!out->failed)
        pack_seal(out->bytes.items + start, out->bytes.count - start);
}

/* Removes each item, known to the condition as `old`, for which that holds. */
#define REMOVE_WHERE(list, condition)               \
    do {                                            \
        size_t kept = 0;                            \
        for (size_t i = 0; i < (list).count; i++) { \
            __auto_type old = &(list).items[i];     \
            if (!(condition))                       \
                (list).items[kept++] = *old;        \
        }                                           \
        (list).count = kept;                        \
    } while (0)

bool pack_put_name(Pack *pack, PackName name)
{
    REMOVE_WHERE(pack->names, !strcmp(old->id, name.id) &&
                                  !strcmp(old->from_script, name.from_script) &&
                                  !strcmp(old->from_program, name.from_program) &&
                                  !strcmp(old->main_script, name.main_script));
    return LIST_PUSH(pack->names, name);
}

bool pack_put_source(Pack *pack, PackSource source)
{
    REMOVE_WHERE(pack->sources, digest_equal(old->settings, source.settings) &&
                                    !strcmp(old->id, source.id) &&
                                    !strcmp(old->folders, source.folders));
    return LIST_PUSH(pack->sources, source);
}

bool pack_put_entry(Pack *pack, PackEntry entry)
{
    REMOVE_WHERE(pack->entries, digest_equal(old->key, entry.key) &&
                                    !strcmp(old->arch, entry.arch) &&
                                    old->is_unoptimised == entry.is_unoptimised);
    return LIST_PUSH(pack->entries, entry);
}

void pack_free(Pack *pack)
{
    LIST_FREE(pack->names);
    LIST_FREE(pack->sources);
    LIST_FREE(pack->entries);
    arena_free(&pack->arena);
}
