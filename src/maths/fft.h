/* Fourier transforms of whole arrays, with NumPy's conventions. maths.h's rules apply. */
#pragma once

#include "maths/maths.h"

/* Distinct axes, counted from 0. A real transform halves the last one in the list. */
typedef struct {
    int count;
    int items[ARRAY_MAX_RANK];
} FftAxes;

/* Both arrays are contiguous, aligned for a complex number, and apart. They have one precision, and
 * are complex except for a real transform's values. They have one shape except on a halved axis,
 * where FFT_REAL_INVERSE drops extra frequencies and takes missing ones as 0. No transformed axis
 * is empty. An inverse is divided by the number of values in one transform. */
bool maths_fft(const Maths *maths, FftKind kind, const Array *in, const FftAxes *axes,
               const Array *out, Error *err);
