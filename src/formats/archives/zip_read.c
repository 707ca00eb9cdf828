/* Reads a ZIP member through zlib. minizip's reader would stop silently at the declared size, and
 * so accept a member that expands past it. */
#include "formats/archives/zip.h"

#include <assert.h>
#include <inttypes.h>
#include <zlib.h>

#define STORED 0
#define ENCRYPTED_FLAG 1
#define MOST_EXPANSION 1032 /* that deflate can reach: 258 bytes from 2 bits */
#define STEP (256 * KIB)    /* is summed while it is still in the processor's cache */

struct ZipReader {
    const OsReader *file;
    ZipMember member;
    uint64_t packed_done, done;
    uLong crc;
    z_stream stream;
    bool has_ended; /* the deflate stream has */
    unsigned char input[16 * KIB];
};

ZipReader *zip_reader_create(const OsReader *file, Error *err)
{
    ZipReader *reader = calloc(1, sizeof *reader);
    if (!reader || inflateInit2(&reader->stream, -MAX_WBITS) != Z_OK) {
        free(reader);
        (void)FAIL_NO_MEMORY(err);
        return NULL;
    }
    reader->file = file;
    return reader;
}

void zip_reader_free(ZipReader *reader)
{
    inflateEnd(&reader->stream);
    free(reader);
}

static bool read_packed(ZipReader *reader, void *bytes, size_t size, Error *err)
{
    uint64_t offset = reader->member.data_start + reader->packed_done;
    reader->packed_done += size;
    return os_reader_read(reader->file, offset, bytes, size, err);
}

/* Inflates until the output is full or the stream ends. */
static bool inflate_into(ZipReader *reader, void *bytes, size_t size, Error *err)
{
    z_stream *stream = &reader->stream;
    stream->next_out = bytes;
    stream->avail_out = (uInt)size;
    while (stream->avail_out && !reader->has_ended) {
        if (!stream->avail_in) {
            stream->next_in = reader->input;
            stream->avail_in =
                (uInt)MIN(sizeof reader->input, reader->member.packed_size - reader->packed_done);
            if (!read_packed(reader, reader->input, stream->avail_in, err))
                return false;
        }
        int status = inflate(stream, Z_NO_FLUSH);
        if (status == Z_MEM_ERROR)
            return FAIL_NO_MEMORY(err);
        if (status != Z_OK && status != Z_STREAM_END)
            return FAIL(err, ERROR_INVALID, "its compressed bytes are %s",
                        status == Z_BUF_ERROR ? "truncated" : "corrupt");
        reader->has_ended = status == Z_STREAM_END;
    }
    return true;
}

static bool read_step(ZipReader *reader, void *bytes, size_t size, Error *err)
{
    if (reader->member.method == STORED)
        return read_packed(reader, bytes, size, err);
    return inflate_into(reader, bytes, size, err) &&
           (!reader->stream.avail_out ||
            FAIL(err, ERROR_INVALID,
                 "it is truncated: it expands to %lu bytes, and its header promises %" PRIu64,
                 reader->stream.total_out, reader->member.size));
}

static bool check_end(ZipReader *reader, Error *err)
{
    if (reader->member.method != STORED) {
        char extra;
        if (!inflate_into(reader, &extra, 1, err))
            return false;
        if (!reader->stream.avail_out)
            return FAIL(err, ERROR_INVALID,
                        "it expands past the %" PRIu64 " bytes that its header promises",
                        reader->member.size);
    }
    return reader->crc == reader->member.crc ||
           FAIL(err, ERROR_INVALID, "it is corrupt: its CRC-32 checksum is wrong");
}

static bool read_member(const void *user, size_t offset, void *bytes, size_t size, Error *err)
{
    ZipReader *reader = (ZipReader *)user;
    assert(offset == reader->done);
    if (size > reader->member.size - offset)
        return FAIL(err, ERROR_INVALID, "it ends too soon to be a .npy file");
    for (size_t done = 0; done < size; done += STEP) {
        unsigned char *part = (unsigned char *)bytes + done;
        size_t part_size = MIN(STEP, size - done);
        if (!read_step(reader, part, part_size, err))
            return false;
        reader->crc = crc32_z(reader->crc, part, part_size);
    }
    reader->done += size;
    return reader->done < reader->member.size || check_end(reader, err);
}

bool zip_reader_start(ZipReader *reader, const ZipMember *member, ByteSource *out, Error *err)
{
    if (member->flags & ENCRYPTED_FLAG)
        return FAIL(err, ERROR_INVALID, "it is encrypted");
    if (member->method != STORED && member->method != Z_DEFLATED)
        return FAIL(err, ERROR_INVALID,
                    "it is compressed with ZIP's method %u, and only deflate is supported",
                    member->method);
    if (member->method == STORED ? member->size != member->packed_size
                                 : member->size / MOST_EXPANSION > member->packed_size)
        return FAIL(err, ERROR_INVALID,
                    "its header promises %" PRIu64 " bytes, which its %" PRIu64
                    " bytes in the file cannot give",
                    member->size, member->packed_size);
    reader->member = *member;
    reader->packed_done = reader->done = reader->crc = 0;
    reader->has_ended = false;
    inflateReset(&reader->stream);
    reader->stream.avail_in = 0;
    *out = (ByteSource){ .read = read_member, .user = reader };
    return true;
}
