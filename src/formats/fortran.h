/* Turns elements in Fortran order, where the first axis runs fastest, into C order. */
#ifndef GPULUA_FORMATS_FORTRAN_H
#define GPULUA_FORMATS_FORTRAN_H

#include "formats/contents.h"

/* The shape is not empty, and an element's width is at most CONTENTS_CHUNK. Every move is of whole
 * elements. */
bool fortran_reorder(const Shape *shape, size_t width, Mover reader, Mover writer, Error *err);

#endif
