/* Copies and fills that take any strides and any dtype. */
#pragma once

#include "maths/maths.h"

/* Exactly one of `from` and `element` is set. The arrays are on one device, and `from` and `mask`
 * broadcast to the shape of `to`. `from` may be lazy if there is no mask, and the mask may be lazy
 * if the dtype is a scalar. */
typedef struct {
    const Array *to;
    const Array *from;     /* has the dtype of `to`, and may overlap it unless that has pointers */
    const Packed *element; /* goes into every element */
    const Array *mask;     /* bool; if it is set, only the elements where it is true change */
} Assignment;

/* Moves the bits unchanged, and keeps the references of stored pointers in step. Fails for a mask
 * together with pointers to arrays. The caller has checked that `to` is writable. */
bool maths_assign(const Maths *maths, const Assignment *assignment, Error *err);
/* If a pack is being baked, gives it what maths_assign needs to copy between views of this one. */
bool maths_bake_assign(const Maths *maths, const Array *like, Error *err);
