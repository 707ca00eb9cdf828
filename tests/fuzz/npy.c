/* A .npy file: its header, and its elements in either order. */
#include "fuzz.h"

#include "formats/npy.h"

#include <sys/mman.h>
#include <unistd.h>

typedef struct {
    char *bytes;
    size_t size, *written;
} Elements;

static bool store(const void *user, size_t offset, void *bytes, size_t size, Error *err)
{
    (void)err;
    const Elements *elements = user;
    require(offset <= elements->size && size <= elements->size - offset,
            "elements land in the array");
    memcpy(elements->bytes + offset, bytes, size);
    *elements->written += size;
    return true;
}

static void read_data(const OsReader *file, const NpyHeader *header, Error *err)
{
    size_t written = 0;
    Elements elements = { malloc(header->data_size + 1), header->data_size, &written };
    require(npy_read_data(file, header, (Mover){ .move = store, .user = &elements }, err),
            "the data behind a sound header are read");
    require(written == header->data_size, "the whole array is written");
    free(elements.bytes);
}

int LLVMFuzzerTestOneInput(const char *data, size_t size)
{
    OsReader file = { memfd_create("npy", 0), size };
    require(write(file.descriptor, data, size) == (ssize_t)size, "the input is stored");
    NpyHeader header;
    Error err;
    if (npy_read_header(&file, &header, &err))
        read_data(&file, &header, &err);
    npy_release_header(&header);
    os_reader_close(&file);
    return 0;
}
