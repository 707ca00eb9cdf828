/* Reads a .npy file's header and elements. */
#include "formats/npy.h"
#include "types/number.h"

#include <inttypes.h>

static bool read_preamble(const OsReader *file, int *version, size_t *text_size, Error *err)
{
    unsigned char bytes[NPY_MAGIC_SIZE + 2 + sizeof(uint32_t)];
    const unsigned char *numbers = bytes + NPY_MAGIC_SIZE, *length = numbers + 2;
    if (!os_reader_read(file, 0, bytes, sizeof bytes, err))
        return false;
    *version = numbers[0];
    if (*version < 1 || *version > 3 || numbers[1])
        return FAIL(err, ERROR_INVALID, "its .npy version is %d.%d, and only 1.0 to 3.0 are known",
                    numbers[0], numbers[1]);
    *text_size = *version == 1 ? LOAD_AS(uint16_t, length) : LOAD_AS(uint32_t, length);
    return *text_size <= NPY_MAX_HEADER ||
           FAIL(err, ERROR_INVALID, "its header of %zu bytes is too large: the limit is %zu MiB",
                *text_size, NPY_MAX_HEADER / MIB);
}

static bool measure_data(const OsReader *file, NpyHeader *header, Error *err)
{
    size_t count;
    if (!shape_count(&header->shape, header->dtype, &count, err))
        return false;
    header->data_size = count * header->dtype->size;
    return header->data_offset + header->data_size <= file->size ||
           FAIL(err, ERROR_INVALID,
                "the file is truncated: its header promises %s%s, which is %zu bytes, but %" PRIu64
                " follow",
                header->dtype->name, shape_describe(header->shape.rank, header->shape.extents).text,
                header->data_size, file->size - header->data_offset);
}

bool npy_read_header(const OsReader *file, NpyHeader *header, Error *err)
{
    *header = (NpyHeader){ 0 };
    int version;
    size_t size;
    if (!read_preamble(file, &version, &size, err))
        return false;
    header->data_offset = npy_preamble_size(version) + size;
    char *text = calloc(size + 1, 1);
    bool ok = (text || FAIL_NO_MEMORY(err)) &&
              os_reader_read(file, npy_preamble_size(version), text, size, err) &&
              npy_parse_header(text, size, version == 3, header, err);
    free(text);
    return ok && measure_data(file, header, err);
}

void npy_release_header(NpyHeader *header)
{
    type_set_release(header->types);
}

static void swap_scalars(size_t width, unsigned char *at, const unsigned char *end)
{
    for (; width == 2 && at < end; at += 2)
        STORE_AS(uint16_t, at, __builtin_bswap16(LOAD_AS(uint16_t, at)));
    for (; width == 4 && at < end; at += 4)
        STORE_AS(uint32_t, at, __builtin_bswap32(LOAD_AS(uint32_t, at)));
    for (; width == 8 && at < end; at += 8)
        STORE_AS(uint64_t, at, __builtin_bswap64(LOAD_AS(uint64_t, at)));
}

/* Reverses the byte order of every scalar in a run of whole values of the type. */
static void swap_values(const Type *type, unsigned char *bytes, size_t size)
{
    while (type->kind == TYPE_ARRAY)
        type = type->element;
    if (type_is_scalar(type)) {
        swap_scalars(type->size, bytes, bytes + size);
        return;
    }
    for (size_t start = 0; start < size; start += type->size)
        for (size_t i = 0; i < type->field_count; i++)
            swap_values(type->fields[i].type, bytes + start + type->fields[i].offset,
                        type->fields[i].type->size);
}

typedef struct {
    const OsReader *file;
    const NpyHeader *header;
} NpyFile;

static bool read_elements(const void *user, size_t offset, void *bytes, size_t size, Error *err)
{
    const NpyFile *data = user;
    if (!os_reader_read(data->file, data->header->data_offset + offset, bytes, size, err))
        return false;
    if (data->header->is_big_endian)
        swap_values(data->header->dtype, bytes, size);
    return true;
}

static bool copy_in_order(const NpyHeader *header, Mover reader, Mover writer, Error *err)
{
    size_t total = header->data_size;
    size_t step = MIN(total, CONTENTS_CHUNK - CONTENTS_CHUNK % header->dtype->size);
    void *chunk = writer.in_place ? NULL : malloc(step);
    bool ok = writer.in_place || chunk || FAIL_NO_MEMORY(err);
    for (size_t done = 0; ok && done < total; done += step) {
        size_t size = MIN(total - done, step);
        ok = reader.move(reader.user, done, chunk ? chunk : writer.in_place + done, size, err) &&
             (!chunk || writer.move(writer.user, done, chunk, size, err));
    }
    free(chunk);
    return ok;
}

bool npy_read_data(const OsReader *file, const NpyHeader *header, Mover writer, Error *err)
{
    Mover reader = { .move = read_elements, .user = &(NpyFile){ file, header } };
    if (!header->data_size)
        return true;
    if (header->is_fortran && header->shape.rank > 1)
        return fortran_reorder(&header->shape, header->dtype->size, reader, writer, err);
    return copy_in_order(header, reader, writer, err);
}
