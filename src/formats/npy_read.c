/* Reads a .npy file's header. It reads in order, as an entry of a ZIP archive requires. */
#include "formats/npy.h"

#include <inttypes.h>

static bool read_preamble(ByteSource file, int *version, size_t *text_size, Error *err)
{
    unsigned char start[NPY_MAGIC_SIZE + 2];
    const unsigned char *numbers = start + NPY_MAGIC_SIZE;
    if (!file.read(file.user, 0, start, sizeof start, err))
        return false;
    if (memcmp(start, NPY_MAGIC, NPY_MAGIC_SIZE) != 0)
        return FAIL(err, ERROR_INVALID, "it is not a .npy file");
    *version = numbers[0];
    if (*version < 1 || *version > 3 || numbers[1])
        return FAIL(err, ERROR_INVALID, "its .npy version is %d.%d, and only 1.0 to 3.0 are known",
                    numbers[0], numbers[1]);
    uint32_t length = 0;
    if (!file.read(file.user, sizeof start, &length, npy_preamble_size(*version) - sizeof start,
                   err))
        return false;
    *text_size = length;
    return *text_size <= NPY_MAX_HEADER ||
           FAIL(err, ERROR_INVALID, "its header of %zu bytes is too large: the limit is %zu MiB",
                *text_size, NPY_MAX_HEADER / MIB);
}

static bool measure_data(uint64_t file_size, StoredArray *header, Error *err)
{
    size_t count;
    if (!shape_count(&header->shape, header->dtype, &count, err))
        return false;
    header->data_size = count * header->dtype->size;
    return header->data_offset + header->data_size <= file_size ||
           FAIL(err, ERROR_INVALID,
                "the file is truncated: its header promises %s%s, which is %zu bytes, but %" PRIu64
                " follow",
                header->dtype->name, shape_describe(header->shape.rank, header->shape.extents).text,
                header->data_size, file_size - header->data_offset);
}

bool npy_read_header(ByteSource file, uint64_t size, StoredArray *header, Error *err)
{
    *header = (StoredArray){ .source = file };
    int version;
    size_t text_size;
    if (!read_preamble(file, &version, &text_size, err))
        return false;
    header->data_offset = npy_preamble_size(version) + text_size;
    char *text = calloc(text_size + 1, 1);
    bool ok = (text || FAIL_NO_MEMORY(err)) &&
              file.read(file.user, npy_preamble_size(version), text, text_size, err) &&
              npy_parse_header(text, text_size, version == 3, header, err);
    free(text);
    return ok && measure_data(size, header, err);
}
