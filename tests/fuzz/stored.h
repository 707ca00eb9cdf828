/* What the fuzz targets for files of arrays share. */
#pragma once

#include "fuzz.h"

#include "formats/stored.h"

#include <sys/mman.h>
#include <unistd.h>

static inline OsReader open_input(const char *data, size_t size)
{
    OsReader file = { .descriptor = memfd_create("input", 0), .size = size };
    require(write(file.descriptor, data, size) == (ssize_t)size, "the input is stored");
    return file;
}

typedef struct {
    char *bytes;
    size_t size, *written;
} Elements;

static inline bool store(const void *user, size_t offset, void *bytes, size_t size, Error *err)
{
    (void)err;
    const Elements *elements = user;
    require(offset <= elements->size && size <= elements->size - offset,
            "elements land in the array");
    memcpy(elements->bytes + offset, bytes, size);
    *elements->written += size;
    return true;
}

static inline bool read_elements(const StoredArray *stored, Error *err)
{
    size_t written = 0;
    Elements elements = { malloc(stored->data_size + 1), stored->data_size, &written };
    bool ok = stored_copy(stored, (Mover){ .move = store, .user = &elements }, err);
    require(!ok || written == stored->data_size, "the whole array is written");
    free(elements.bytes);
    return ok;
}
