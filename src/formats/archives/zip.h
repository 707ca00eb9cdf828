/* ZIP archives, ZIP64 included, whose members are stored or deflated. A function that takes an
 * Error returns false or NULL, and sets it, on failure. */
#pragma once

#include "base/bytes.h"
#include "core/memory/direct_transfer.h"
#include "os/file.h"

#define ZIP_LOCAL_MAGIC "PK\3\4" /* starts a member, and so an archive that has one */
#define ZIP_END_MAGIC "PK\5\6"   /* starts the last record, and so an empty archive */
#define ZIP_MAGIC_SIZE 4
#define ZIP_MAX_NAME UINT16_MAX
#define ZIP_MAX_MEMBERS UINT16_MAX /* in writing, as minizip 1.1 miscounts more */

typedef struct {
    uint64_t start;                   /* of its local header, in the file */
    uint64_t data_start, packed_size; /* of its bytes as the file has them */
    uint64_t size;                    /* of its bytes once they are expanded */
    uint32_t crc;
    unsigned method, flags;
} ZipMember;

/* zip_directory.c */

/* Calls `visit` for each member, until a call fails. Its arguments last only for the call. Every
 * member lies between the file's start and its directory, and has a local header of its name. */
typedef bool ZipVisitor(void *user, Bytes name, const ZipMember *member, Error *err);
bool zip_list(const OsReader *file, ZipVisitor *visit, void *user, Error *err);

/* zip_read.c */

/* Reads one member at a time. It borrows the file. */
typedef struct ZipReader ZipReader;

ZipReader *zip_reader_create(const OsReader *file, Error *err);
/* Makes `out` give the member's expanded bytes, which must be read in order. The read that takes
 * the last byte fails if the member goes on, or if its checksum is wrong. */
bool zip_reader_start(ZipReader *reader, const ZipMember *member, ByteSource *out, Error *err);
void zip_reader_free(ZipReader *reader);

/* zip_write.c */

/* Writes an archive into an empty draft, which it borrows. */
typedef struct ZipWriter ZipWriter;

ZipWriter *zip_writer_create(OsDraft *draft, bool compress, Error *err);
/* Starts the next member, which will have `size` bytes. Its name is in UTF-8. */
bool zip_writer_start(ZipWriter *writer, const char *name, uint64_t size, Error *err);
/* Adds bytes to the member. The first argument is the ZipWriter, as a ByteVisitor has it. */
bool zip_writer_add(void *writer, const void *bytes, size_t size, Error *err);
/* Ends the archive and frees the writer. Unless is_complete, it returns false and leaves `err` as
 * it is, so that the result of a write can be passed straight in. */
bool zip_writer_close(ZipWriter *writer, bool is_complete, Error *err);
