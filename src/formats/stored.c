#include "formats/stored.h"

#include "types/number.h"

static bool read_file(const void *file, size_t offset, void *bytes, size_t size, Error *err)
{
    return os_reader_read(file, offset, bytes, size, err);
}

ByteSource file_source(const OsReader *file)
{
    return (ByteSource){ read_file, file, .is_random_access = true };
}

void stored_release(StoredArray *stored)
{
    type_set_release(stored->types);
    *stored = (StoredArray){ 0 };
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

static bool read_elements(const void *user, size_t offset, void *bytes, size_t size, Error *err)
{
    const StoredArray *stored = user;
    if (!stored->source.read(stored->source.user, stored->data_offset + offset, bytes, size, err))
        return false;
    if (stored->is_big_endian)
        swap_values(stored->dtype, bytes, size);
    return true;
}

static bool copy_in_order(const StoredArray *stored, Mover reader, Mover writer, Error *err)
{
    size_t total = stored->data_size;
    size_t step = MIN(total, CONTENTS_CHUNK - CONTENTS_CHUNK % stored->dtype->size);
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

/* Reordering jumps about, so a source that cannot do that is first read whole. */
static bool reorder_in_memory(const StoredArray *stored, Mover reader, Mover writer, Error *err)
{
    char *whole = malloc(stored->data_size);
    if (!whole)
        return FAIL_NO_MEMORY(err);
    bool ok =
        reader.move(reader.user, 0, whole, stored->data_size, err) &&
        fortran_reorder(&stored->shape, stored->dtype->size,
                        (Mover){ .move = memory_source(whole).read, .user = whole }, writer, err);
    free(whole);
    return ok;
}

static bool needs_reordering(const StoredArray *stored)
{
    return stored->is_fortran && stored->shape.rank > 1;
}

bool stored_copy(const StoredArray *stored, Mover writer, Error *err)
{
    Mover reader = { .move = read_elements, .user = stored };
    if (!stored->data_size)
        return true;
    if (!needs_reordering(stored))
        return copy_in_order(stored, reader, writer, err);
    if (!stored->source.is_random_access)
        return reorder_in_memory(stored, reader, writer, err);
    return fortran_reorder(&stored->shape, stored->dtype->size, reader, writer, err);
}

void stored_prepare(Staging *staging, Device *device, MemoryKind memory, size_t size)
{
    *staging = (Staging){ 0 };
    if (memory == MEMORY_DEVICE && !device->backend->uses_host_memory)
        staging_begin(staging, device, size);
}

bool stored_load(const StoredArray *stored, const Contents *to, Staging *staging, Error *err)
{
    if (staging->chunk && !stored->is_big_endian && !needs_reordering(stored))
        return staging_upload(staging, to->span, stored->source, stored->data_offset, to->stream,
                              err);
    return stored_copy(stored, contents_writer(to), err);
}
