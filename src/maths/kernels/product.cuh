// What the kernels of matrix products share.
//
// The inner axis is cut into splits of `span` steps, each of which gives a whole batch of results
// of its own. The "matrices" that a kernel computes are numbered by split, and then by batch.
#pragma once

#include "gpulua_maths/complex.cuh"

namespace gpulua
{

using Element = GPULUA_ELEMENT;
using Result = GPULUA_RESULT;

// A product adds short runs of terms in one type, and then the runs in a wider one. So its error
// does not grow with its length, and doubles stay out of the inner loop.
constexpr int terms_in_run = 128;
using Run = Choose<is_integer<Element>, unsigned long long, Wide<Element>>;
using Sum = Choose<is_integer<Element>, Run, Choose<is_complex<Element>, Complex<double>, double>>;

constexpr int most_batch_axes = 4;

// Distances are in elements. `strides` has those of the two operands, and then the output's.
struct Matrices {
    long long rows, inner, columns, span, split_size;
    long long a_row, a_column, b_row, b_column;
    long long batch_count, batch_rank, extents[most_batch_axes], strides[3][most_batch_axes];
};

// Moves the pointers to one matrix, and returns its first step on the inner axis.
__forceinline__ long long select_matrix(const Matrices &shape, long long matrix, const Element *&a,
                                        const Element *&b, Result *&out)
{
#pragma unroll
    for (int axis = most_batch_axes - 1; axis >= 0; axis--) {
        if (axis >= shape.batch_rank)
            continue;
        long long position = matrix % shape.extents[axis];
        matrix /= shape.extents[axis];
        a += position * shape.strides[0][axis];
        b += position * shape.strides[1][axis];
        out += position * shape.strides[2][axis];
    }
    out += matrix * shape.split_size;
    return matrix * shape.span;
}

} // namespace gpulua
