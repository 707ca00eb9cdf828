/* Reads and writes NumPy's .npy files. A file holds the magic, a version, the header's length, the
 * header, and the elements. A function that takes an Error returns false and sets it on failure. */
#pragma once

#include "formats/contents.h"
#include "os/file.h"

#define NPY_MAGIC "\x93NUMPY"
#define NPY_MAGIC_SIZE (sizeof NPY_MAGIC - 1)
#define NPY_MAX_HEADER MIB

/* The size of what precedes the header. The version takes two bytes. The header's length takes two
 * in version 1, and four in later versions. */
static inline size_t npy_preamble_size(int version)
{
    return NPY_MAGIC_SIZE + 2 + (version == 1 ? 2 : 4);
}

typedef struct {
    const Type *dtype;
    TypeSet *types; /* owns a structured dtype */
    Shape shape;
    bool is_fortran, is_big_endian;
    size_t data_offset, data_size;
} NpyHeader;

/* Reads the header, and checks that the file is long enough for the data. Call npy_release_header
 * afterwards, even after a failure. */
bool npy_read_header(const OsReader *file, NpyHeader *header, Error *err);
void npy_release_header(NpyHeader *header);
/* Gives the writer all the elements, converted to little-endian and to C order. */
bool npy_read_data(const OsReader *file, const NpyHeader *header, Mover writer, Error *err);

/* Refuses a dtype that NumPy lacks. A failure leaves an existing file as it was. */
bool npy_save(const char *path, const Contents *contents, Error *err);

/* Sets the dtype, shape and orders of a zeroed `header` from its text, which a NUL must follow.
 * Release the header as above. */
bool npy_parse_header(const char *text, size_t size, bool is_utf8, NpyHeader *header, Error *err);

/* Copies an array in Fortran order from `reader` to `writer` in C order, in whole elements. The
 * array must not be empty, and `width`, the size of an element, is at most CONTENTS_CHUNK. */
bool fortran_reorder(const Shape *shape, size_t width, Mover reader, Mover writer, Error *err);
