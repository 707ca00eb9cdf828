/* An array as a file stores it, and how its elements get into an array in memory. A function that
 * takes an Error returns false and sets it on failure. */
#pragma once

#include "core/memory/direct_transfer.h"
#include "formats/contents.h"

typedef struct {
    const Type *dtype;
    TypeSet *types; /* owns a structured dtype */
    Shape shape;
    bool is_fortran, is_big_endian;
    ByteSource source; /* borrowed; the elements are in it at data_offset */
    size_t data_offset, data_size;
} StoredArray;

/* The source borrows the file. */
ByteSource file_source(const OsReader *file);

/* Releases the dtype, and zeroes the struct. A zeroed one is fine. */
void stored_release(StoredArray *stored);

/* Gives the writer all the elements, converted to little-endian and to C order. */
bool stored_copy(const StoredArray *stored, Mover writer, Error *err);
/* Prepares to load `size` bytes in all into arrays in such memory. It leaves `staging` zeroed where
 * that would not help. Either way, call staging_end afterwards. */
void stored_prepare(Staging *staging, Device *device, MemoryKind memory, size_t size);
/* Does what stored_copy does, for an array of the same size. Elements that need no converting are
 * read straight into the staging buffers, if there are any. */
bool stored_load(const StoredArray *stored, const Contents *to, Staging *staging, Error *err);

/* Copies an array in Fortran order from `reader` to `writer` in C order, in whole elements. The
 * array must not be empty, and `width`, the size of an element, is at most CONTENTS_CHUNK. */
bool fortran_reorder(const Shape *shape, size_t width, Mover reader, Mover writer, Error *err);
