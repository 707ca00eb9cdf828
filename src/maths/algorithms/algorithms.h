/* Sorting, running sums, histograms and selection. The kernels are in kernels/algorithms.
 *
 * The rules of maths/maths.h hold. Arrays are contiguous unless a function says otherwise, and an
 * output overlaps no input. */
#pragma once

#include "maths/maths.h"

typedef struct {
    bool is_descending;
    bool gives_positions; /* as int64, in place of the elements */
    int64_t base;         /* the position of a row's first element */
} SortOptions;

/* Sorts each row of `length` numbers. The sort is stable, and puts NaN last in either direction. */
bool maths_sort(const Maths *maths, const Array *array, int64_t length, SortOptions options,
                const Array *out, Error *err);

/* Whether maths_cumsum would leave the device mostly idle, so that it is quicker to copy the array
 * with the middle axis last. */
bool cumsum_needs_rows(Folding folding);
/* Sums scalars along the middle axis. `out` has the dtype that type_of_sum gives. The order of the
 * additions depends only on the folding. */
bool maths_cumsum(const Maths *maths, const Array *array, Folding folding, const Array *out,
                  Error *err);

/* Counts scalars in equal bins from `least` to `most`, one for each int64 of `out`. There are from
 * 1 to INT32_MAX bins, and most - least is positive and finite. */
bool maths_histogram(const Maths *maths, const Array *array, double least, double most,
                     const Array *out, Error *err);

/* Some positions on the middle axis of an array, whose elements in row-major order have the shape
 * [any, length, inner]. The positions have an integer dtype, and count from `base`. */
typedef struct {
    const Array *positions;
    int64_t base, length, inner;
} Picks;

typedef enum { COPY_TO_LIST, COPY_TO_ARRAY } CopyDirection;

/* Copies the picked elements to a list of the shape [any, positions, inner], or from it. The array
 * may have strides. A position that is out of range gives zeros, or is skipped. It makes this call
 * fail on a synchronous device, and the next wait on any other. Fails if either side holds pointers
 * to arrays. */
bool maths_copy_picked(const Maths *maths, const Array *array, Picks picks, CopyDirection direction,
                       const Array *list, Error *err);
/* The check for pointers that maths_copy_picked and maths_copy_marked make. */
bool check_selectable(const Array *array, Error *err);

/* Where a mask is true, in a form that does not refer to the mask. */
typedef struct {
    Buffer *buffer;  /* borrowed */
    uint64_t length; /* of the mask */
    uint64_t count;  /* of its true elements */
} Marks;

/* The size of the buffer for the marks of a mask with that many elements. */
size_t marks_size(uint64_t length);
/* Marks the nonzero elements of an array of numbers, which may have strides or be lazy, and waits
 * for their count. Fails during a capture. */
bool maths_mark(const Maths *maths, const Array *mask, Buffer *buffer, Marks *out, Error *err);
/* Lists the marks' positions on the middle axis of the mask, as int64 from `base`. */
bool maths_list_marks(const Maths *maths, const Marks *marks, Folding folding, int64_t base,
                      const Array *out, Error *err);
/* Sees the array as one row for each element of the mask, and copies the marked rows to a list of
 * them, or from it. The array may have strides. Fails if either holds pointers to arrays. */
bool maths_copy_marked(const Maths *maths, const Array *array, const Marks *marks,
                       CopyDirection direction, const Array *list, Error *err);
