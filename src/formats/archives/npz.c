/* A .npz file is a ZIP archive of .npy files. An array's name is its member's, less the suffix. */
#include "formats/archives/archive.h"
#include "formats/archives/zip.h"
#include "formats/npy.h"

#include <inttypes.h>

#define SUFFIX ".npy"
#define SUFFIX_SIZE (sizeof SUFFIX - 1)

static bool list_member(void *user, Bytes name, const ZipMember *member, Error *err)
{
    Archive *archive = user;
    bool is_folder = name.size && name.data[name.size - 1] == '/' && !member->size;
    if (is_folder)
        return true;
    if (name.size >= SUFFIX_SIZE && !memcmp(bytes_end(name) - SUFFIX_SIZE, SUFFIX, SUFFIX_SIZE))
        name.size -= SUFFIX_SIZE;
    ZipMember *kept = arena_alloc(&archive->arena, 1, sizeof *kept);
    if (!kept)
        return FAIL_NO_MEMORY(err);
    *kept = *member;
    return archive_add(archive, name, member->start, member->data_start + member->packed_size, kept,
                       err);
}

static bool list(Archive *archive, Error *err)
{
    archive->state = zip_reader_create(archive->file, err);
    return archive->state && zip_list(archive->file, list_member, archive, err);
}

static bool describe(Archive *archive, const ArchiveEntry *entry, StoredArray *out, Error *err)
{
    const ZipMember *member = entry->details;
    ByteSource source;
    if (!zip_reader_start(archive->state, member, &source, err) ||
        !npy_read_header(source, member->size, out, err))
        return false;
    return out->data_offset + out->data_size == member->size ||
           FAIL(err, ERROR_INVALID,
                "it runs past its header, which promises %s%s: that is %zu bytes, but %" PRIu64
                " follow",
                out->dtype->name, shape_describe(out->shape.rank, out->shape.extents).text,
                out->data_size, member->size - out->data_offset);
}

static void free_state(void *reader)
{
    zip_reader_free(reader);
}

static bool check_array(const NamedArray *array, Error *err)
{
    if (strlen(array->name) > ZIP_MAX_NAME - SUFFIX_SIZE)
        return FAIL(err, ERROR_INVALID, "its name is over the limit of %zu bytes",
                    ZIP_MAX_NAME - SUFFIX_SIZE);
    Writer header = { 0 };
    bool ok = npy_format_header(&array->contents, &header, err);
    writer_free(&header);
    return ok;
}

static bool write_array(ZipWriter *zip, const NamedArray *array, Error *err)
{
    Writer name = { 0 }, header = { 0 };
    writer_format(&name, "%s" SUFFIX, array->name);
    bool ok = (!name.failed || FAIL_NO_MEMORY(err)) &&
              npy_format_header(&array->contents, &header, err) &&
              zip_writer_start(zip, writer_text(&name),
                               header.bytes.count + array->contents.span.size, err) &&
              zip_writer_add(zip, header.bytes.items, header.bytes.count, err) &&
              contents_visit_bytes(&array->contents, zip_writer_add, zip, err);
    writer_free(&name);
    writer_free(&header);
    return ok;
}

static bool write_file(const ArchiveSaving *saving, OsDraft *draft, Error *err)
{
    if (saving->count > ZIP_MAX_MEMBERS)
        return FAIL(err, ERROR_INVALID,
                    "cannot write %s: %zu arrays are over the limit of %d for a .npz file; save "
                    "them as .safetensors",
                    saving->path, saving->count, ZIP_MAX_MEMBERS);
    ZipWriter *zip = zip_writer_create(draft, saving->compress, err);
    if (!zip)
        return false;
    bool ok = true;
    for (size_t i = 0; ok && i < saving->count; i++)
        ok = write_array(zip, &saving->arrays[i], err);
    return zip_writer_close(zip, ok, err);
}

const ArchiveFormat npz_format = { .suffix = ".npz",
                                   .can_compress = true,
                                   .list = list,
                                   .describe = describe,
                                   .free_state = free_state,
                                   .check_array = check_array,
                                   .write = write_file };
