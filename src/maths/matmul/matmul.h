/* Matrix products, as NumPy's matmul. maths.h's rules apply. */
#pragma once

#include "maths/maths.h"

/* Gives the shape of a times b. The last two axes of each are a matrix, and the others a batch,
 * which broadcasts. A vector is a row on the left, and a column on the right. Fails if the shapes
 * do not fit, or if both are vectors. */
bool matmul_shape(const Array *a, const Array *b, Shape *out, Error *err);

/* `a` and `b` have one dtype. `out` has that too, or float32 if they are
 * 16-bit floats, or any integer dtype if they are integers. All may have strides, and may overlap.
 */
bool matmul_compute(const Maths *maths, const Array *a, const Array *b, const Array *out,
                    Error *err);
