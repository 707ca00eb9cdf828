/* Lists the members of a ZIP archive. minizip finds the central directory and reads its records.
 *
 * Two things are added to that. minizip does not tell where a member lies, which the check for
 * overlaps needs. And its release 1.1, which Debian 12 and Ubuntu 22.04 have, ignores a record's
 * ZIP64 field on 64-bit Linux. */
#include "formats/archives/zip.h"

#include "formats/archives/minizip_io.h"
#include "types/number.h"

#include <minizip/unzip.h>

#define END_RECORD_SIZE 22 /* an archive with no members is this record alone */
#define CENTRAL_MAGIC "PK\1\2"
#define CENTRAL_RECORD_SIZE 46
#define CENTRAL_PACKED_SIZE_FIELD 20
#define CENTRAL_SIZE_FIELD 24
#define CENTRAL_START_FIELD 42
#define LOCAL_SIZE 30
#define LOCAL_NAME_SIZE_FIELD 26
#define LOCAL_EXTRA_SIZE_FIELD 28
#define ZIP64_FIELD 1

typedef struct {
    const OsReader *file;
    uint64_t position;
    bool has_failed;
    Error *err; /* set by the first read to fail */
    /* minizip reads a byte at a time, so it is served from this copy of a part of the file. */
    uint64_t cache_start, cache_size;
    char cache[16 * KIB];
    char name[ZIP_MAX_NAME + 1], extra[UINT16_MAX], local[LOCAL_SIZE + ZIP_MAX_NAME];
} Listing;

/* Returns how many bytes it read, which is fewer than `size` at the file's end. */
static uLong read_listing(void *user, void *stream, void *bytes, uLong size)
{
    (void)stream;
    Listing *listing = user;
    const OsReader *file = listing->file;
    uLong done = 0;
    while (done < size && listing->position < file->size && !listing->has_failed) {
        uint64_t offset = listing->position - listing->cache_start;
        if (offset >= listing->cache_size) {
            listing->cache_start = listing->position;
            listing->cache_size = MIN(sizeof listing->cache, file->size - listing->position);
            listing->has_failed = !os_reader_read(file, listing->position, listing->cache,
                                                  listing->cache_size, listing->err);
            continue;
        }
        size_t part = MIN(size - done, listing->cache_size - offset);
        memcpy((char *)bytes + done, listing->cache + offset, part);
        done += part;
        listing->position += part;
    }
    return done;
}

static ZPOS64_T tell_listing(void *listing, void *stream)
{
    (void)stream;
    return ((Listing *)listing)->position;
}

static long seek_listing(void *user, void *stream, ZPOS64_T offset, int origin)
{
    (void)stream;
    Listing *listing = user;
    listing->position = minizip_seek(origin, offset, listing->position, listing->file->size);
    return 0;
}

/* minizip takes a read that fell short for zeros, unless this reports an error. */
static int is_past_end(void *user, void *stream)
{
    (void)stream;
    const Listing *listing = user;
    return listing->has_failed || listing->position >= listing->file->size;
}

static bool read_at(Listing *listing, uint64_t position, void *bytes, size_t size)
{
    listing->position = position;
    return read_listing(listing, NULL, bytes, size) == size;
}

static bool fail_in_directory(const Listing *listing, const char *problem)
{
    return !listing->has_failed && FAIL(listing->err, ERROR_INVALID, "%s", problem);
}

/* A number that is all ones in the record has its real value in the ZIP64 field, in this order. */
static bool read_wide_numbers(const char record[CENTRAL_RECORD_SIZE], Bytes extra,
                              ZipMember *member)
{
    static const size_t places[] = { CENTRAL_SIZE_FIELD, CENTRAL_PACKED_SIZE_FIELD,
                                     CENTRAL_START_FIELD };
    uint64_t *numbers[] = { &member->size, &member->packed_size, &member->start };
    Cursor fields = { .rest = extra }, wide = { 0 };
    while (fields.rest.size && !fields.failed) {
        uint64_t id = take_integer(&fields, 2);
        Bytes field = take_raw(&fields, take_integer(&fields, 2));
        if (id == ZIP64_FIELD)
            wide.rest = field;
    }
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        uint32_t narrow = LOAD_AS(uint32_t, record + places[i]);
        *numbers[i] = narrow == UINT32_MAX ? take_integer(&wide, sizeof(uint64_t)) : narrow;
    }
    return !wide.failed;
}

/* Reads the local header, after which the member's bytes start. They must end by `limit`. */
static bool find_data(Listing *listing, Bytes name, uint64_t limit, ZipMember *member, Error *err)
{
    const char *local = listing->local;
    size_t size = LOCAL_SIZE + name.size;
    if (member->start < limit && size <= limit - member->start) {
        if (!os_reader_read(listing->file, member->start, listing->local, size, err))
            return false;
        if (memcmp(local, ZIP_LOCAL_MAGIC, ZIP_MAGIC_SIZE) != 0 ||
            LOAD_AS(uint16_t, local + LOCAL_NAME_SIZE_FIELD) != name.size ||
            memcmp(local + LOCAL_SIZE, name.data, name.size) != 0)
            return FAIL(err, ERROR_INVALID,
                        "the entry '%s' is not where the ZIP directory says, so it is damaged or "
                        "overlaps another",
                        name.data);
        member->data_start =
            member->start + size + LOAD_AS(uint16_t, local + LOCAL_EXTRA_SIZE_FIELD);
        if (member->data_start <= limit && member->packed_size <= limit - member->data_start)
            return true;
    }
    return FAIL(err, ERROR_INVALID,
                "the entry '%s' is truncated: it would run into the ZIP directory", name.data);
}

static bool list_members(Listing *listing, unzFile zip, ZipVisitor *visit, void *user, Error *err)
{
    unz_global_info64 whole;
    unzGetGlobalInfo64(zip, &whole);
    uint64_t directory = unzGetOffset64(zip), end = directory;
    char record[CENTRAL_RECORD_SIZE];
    for (uint64_t i = 0; i < whole.number_entry; i++) {
        unz_file_info64 info;
        if ((i ? unzGoToNextFile(zip) : unzGoToFirstFile(zip)) != UNZ_OK ||
            unzGetCurrentFileInfo64(zip, &info, listing->name, sizeof listing->name, listing->extra,
                                    sizeof listing->extra, NULL, 0) != UNZ_OK ||
            !read_at(listing, end, record, sizeof record) ||
            memcmp(record, CENTRAL_MAGIC, ZIP_MAGIC_SIZE) != 0)
            return fail_in_directory(listing, "its ZIP directory is damaged");
        end += CENTRAL_RECORD_SIZE + info.size_filename + info.size_file_extra +
               info.size_file_comment;
        Bytes name = { listing->name, info.size_filename };
        ZipMember member = { .crc = (uint32_t)info.crc,
                             .method = (unsigned)info.compression_method,
                             .flags = (unsigned)info.flag };
        if (!read_wide_numbers(record, (Bytes){ listing->extra, info.size_file_extra }, &member))
            return FAIL(err, ERROR_INVALID, "the entry '%s' lacks its ZIP64 sizes", name.data);
        if (!find_data(listing, name, directory, &member, err) || !visit(user, name, &member, err))
            return false;
    }
    bool is_counted = whole.number_entry && read_at(listing, end, record, ZIP_MAGIC_SIZE) &&
                      memcmp(record, CENTRAL_MAGIC, ZIP_MAGIC_SIZE) != 0;
    return is_counted || fail_in_directory(listing, "its ZIP directory miscounts its entries");
}

bool zip_list(const OsReader *file, ZipVisitor *visit, void *user, Error *err)
{
    Listing *listing = calloc(1, sizeof *listing);
    if (!listing)
        return FAIL_NO_MEMORY(err);
    listing->file = file;
    listing->err = err;
    zlib_filefunc64_def functions = { .zopen64_file = minizip_open,
                                      .zread_file = read_listing,
                                      .ztell64_file = tell_listing,
                                      .zseek64_file = seek_listing,
                                      .zclose_file = minizip_close,
                                      .zerror_file = is_past_end,
                                      .opaque = listing };
    unzFile zip = unzOpen2_64("", &functions);
    char magic[ZIP_MAGIC_SIZE];
    bool ok;
    if (zip) {
        ok = list_members(listing, zip, visit, user, err);
        unzClose(zip);
    } else {
        ok = (file->size == END_RECORD_SIZE && read_at(listing, 0, magic, ZIP_MAGIC_SIZE) &&
              !memcmp(magic, ZIP_END_MAGIC, ZIP_MAGIC_SIZE)) ||
             fail_in_directory(listing, "the file is truncated or damaged: it does not end in a "
                                        "sound ZIP directory");
    }
    free(listing);
    return ok;
}
