/* Writes a ZIP archive with minizip, into a draft. */
#include "formats/archives/zip.h"

#include "formats/archives/minizip_io.h"

#include <minizip/zip.h>

#define UTF8_FLAG 0x800
#define MADE_ON_UNIX (3 << 8 | 45) /* the system, and the version of ZIP that has ZIP64 */
#define FILE_MODE (0100644UL << 16)

struct ZipWriter {
    zipFile zip;
    OsDraft *draft;
    uint64_t position;
    bool compress, has_failed;
    Error failure; /* of the first write that failed; minizip forgets some */
};

/* minizip appends, and goes back only to fill in a member's sizes and checksum. */
static uLong write_draft(void *user, void *stream, const void *bytes, uLong size)
{
    (void)stream;
    ZipWriter *writer = user;
    OsDraft *draft = writer->draft;
    if (writer->has_failed)
        return 0;
    bool ok = writer->position == draft->size
                  ? os_draft_write(draft, bytes, size, &writer->failure)
                  : os_draft_overwrite(draft, writer->position, bytes, size, &writer->failure);
    writer->has_failed = !ok;
    writer->position += size;
    return ok ? size : 0;
}

static ZPOS64_T tell_draft(void *writer, void *stream)
{
    (void)stream;
    return ((ZipWriter *)writer)->position;
}

static long seek_draft(void *user, void *stream, ZPOS64_T offset, int origin)
{
    (void)stream;
    ZipWriter *writer = user;
    writer->position = minizip_seek(origin, offset, writer->position, writer->draft->size);
    return 0;
}

/* If no write failed, minizip can fail only for lack of memory. */
static bool check_status(const ZipWriter *writer, int status, Error *err)
{
    if (writer->has_failed)
        return FAIL(err, writer->failure.kind, "%s", writer->failure.message);
    return status == ZIP_OK || FAIL_NO_MEMORY(err);
}

ZipWriter *zip_writer_create(OsDraft *draft, bool compress, Error *err)
{
    ZipWriter *writer = calloc(1, sizeof *writer);
    if (writer) {
        writer->draft = draft;
        writer->compress = compress;
        zlib_filefunc64_def functions = { .zopen64_file = minizip_open,
                                          .zwrite_file = write_draft,
                                          .ztell64_file = tell_draft,
                                          .zseek64_file = seek_draft,
                                          .zclose_file = minizip_close,
                                          .opaque = writer };
        writer->zip = zipOpen2_64("", APPEND_STATUS_CREATE, NULL, &functions);
        if (writer->zip)
            return writer;
    }
    free(writer);
    (void)FAIL_NO_MEMORY(err);
    return NULL;
}

bool zip_writer_start(ZipWriter *writer, const char *name, uint64_t size, Error *err)
{
    /* As in NumPy, the date is fixed, so that the same arrays make the same file. */
    zip_fileinfo info = { .tmz_date = { .tm_mday = 1, .tm_year = 1980 }, .external_fa = FILE_MODE };
    bool needs_zip64 = compressBound(size) >= UINT32_MAX;
    int status = zipOpenNewFileInZip4_64(writer->zip, name, &info, NULL, 0, NULL, 0, NULL,
                                         writer->compress ? Z_DEFLATED : 0, Z_DEFAULT_COMPRESSION,
                                         false, -MAX_WBITS, DEF_MEM_LEVEL, Z_DEFAULT_STRATEGY, NULL,
                                         0, MADE_ON_UNIX, UTF8_FLAG, needs_zip64);
    return check_status(writer, status, err);
}

bool zip_writer_add(void *user, const void *bytes, size_t size, Error *err)
{
    const ZipWriter *writer = user;
    int status = ZIP_OK;
    for (size_t done = 0; status == ZIP_OK && done < size; done += MIB)
        status = zipWriteInFileInZip(writer->zip, (const char *)bytes + done,
                                     (unsigned)MIN(MIB, size - done));
    return check_status(writer, status, err);
}

bool zip_writer_close(ZipWriter *writer, bool is_complete, Error *err)
{
    int status = zipClose(writer->zip, NULL);
    bool ok = is_complete && check_status(writer, status, err);
    free(writer);
    return ok;
}
