/* A .npy file: its header, and its elements in either order. */
#include "stored.h"

#include "formats/npy.h"

int LLVMFuzzerTestOneInput(const char *data, size_t size)
{
    OsReader file = open_input(data, size);
    StoredArray header;
    Error err;
    if (npy_read_header(file_source(&file), size, &header, &err))
        require(read_elements(&header, &err), "the data behind a sound header are read");
    stored_release(&header);
    os_reader_close(&file);
    return 0;
}
