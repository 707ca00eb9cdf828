/* Reads and writes NumPy's .npy files. A file holds the magic, a version, the header's length, the
 * header, and the elements. A function that takes an Error returns false and sets it on failure. */
#pragma once

#include "base/bytes.h"
#include "formats/stored.h"

#define NPY_MAGIC "\x93NUMPY"
#define NPY_MAGIC_SIZE (sizeof NPY_MAGIC - 1)
#define NPY_MAX_HEADER MIB

/* The size of what precedes the header. The version takes two bytes. The header's length takes two
 * in version 1, and four in later versions. */
static inline size_t npy_preamble_size(int version)
{
    return NPY_MAGIC_SIZE + 2 + (version == 1 ? 2 : 4);
}

/* Reads the header of a file of `size` bytes, and checks that the file is long enough for the
 * elements. Call stored_release afterwards, even after a failure. */
bool npy_read_header(ByteSource file, uint64_t size, StoredArray *header, Error *err);

/* Sets the dtype, shape and orders of a zeroed `header` from its text, which a NUL must follow.
 * Release the header as above. */
bool npy_parse_header(const char *text, size_t size, bool is_utf8, StoredArray *header, Error *err);

/* Appends to an empty writer all that precedes the elements. Refuses a dtype that NumPy lacks. */
bool npy_format_header(const Contents *contents, Writer *out, Error *err);
/* A failure leaves an existing file as it was. */
bool npy_save(const char *path, const Contents *contents, Error *err);
