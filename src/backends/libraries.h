/* The vendor libraries that a device may offer, and the arguments of their calls.
 *
 * QUERY_LIBRARY asks whether a device has a library, and COMMAND_LIBRARY calls it. The call's
 * struct travels as the command's argument bytes, which may cross into another process. So it holds
 * only numbers and device addresses, never a host pointer or a BackendHandle.
 *
 * To add a library, give it a row and a struct here, and write its CudaLibrary in a new file in
 * backends/cuda, as blas.c does. */
#pragma once

#include "types/type.h"

/* Each row has the suffix of the library's LIBRARY_ constant, and the name of its CudaLibrary. */
#define VENDOR_LIBRARIES(X) X(BLAS, cuda_blas) X(FFT, cuda_fft)

#define AS_LIBRARY_ID(id, implementation) LIBRARY_##id,
typedef enum { VENDOR_LIBRARIES(AS_LIBRARY_ID) LIBRARY_COUNT } LibraryId;
#undef AS_LIBRARY_ID

/* A batch of matrices. Distances are in elements. */
typedef struct {
    uint64_t address;
    int64_t batch_stride; /* from one matrix to the next; 0 repeats the first */
    int line_stride;      /* from one row to the next or, if is_column_major, one column */
    bool is_column_major;
} BlasMatrices;

/* The call of LIBRARY_BLAS: out = a times b, for each of `batch` products. `out` is row-major, and
 * overlaps neither of the others. Both kinds must have a blas_code in their ScalarTraits. */
typedef struct {
    BlasMatrices out, a, b;
    int batch, rows, inner, columns; /* a is rows by inner, and b is inner by columns */
    TypeKind kind;                   /* of a and b */
    TypeKind out_kind;               /* the same, or float32 for a product of 16-bit floats */
} BlasMatmul;

#define FFT_MAX_RANK 3

/* A real transform keeps only the first length / 2 + 1 frequencies of its last axis. */
typedef enum { FFT_FORWARD, FFT_INVERSE, FFT_REAL_FORWARD, FFT_REAL_INVERSE } FftKind;

/* Transforms of the middle axes of a contiguous array whose shape is [outer, lengths..., inner].
 * No size is 0. In a real transform, `outer` or `inner` is 1. */
typedef struct {
    FftKind kind;
    TypeKind complex; /* the spectrum's dtype; real values have that of its parts */
    int64_t rank;
    int64_t outer, lengths[FFT_MAX_RANK], inner; /* unused lengths are 0 */
} FftShape;

/* The call of LIBRARY_FFT, which scales nothing. Both addresses are aligned for a complex number.
 * They may be equal, except in a real transform. FFT_REAL_INVERSE overwrites its input, which must
 * be the spectrum of real values. */
typedef struct {
    FftShape shape;
    uint64_t out, in;
    uint64_t work_area, work_size; /* scratch memory, as much as QUERY_LIBRARY asked for */
} FftCall;

/* The arguments of QUERY_LIBRARY. */
typedef struct {
    LibraryId id;
    FftShape fft;       /* for LIBRARY_FFT, the transform to prepare */
    uint64_t work_size; /* out; the bytes of scratch memory that its call needs */
} LibraryQuery;

static inline bool fft_is_real(FftKind kind)
{
    return kind == FFT_REAL_FORWARD || kind == FFT_REAL_INVERSE;
}

/* The elements in one transform's values, and in its spectrum. */
static inline int64_t fft_value_count(const FftShape *shape)
{
    int64_t count = 1;
    for (int axis = 0; axis < shape->rank; axis++)
        count *= shape->lengths[axis];
    return count;
}

static inline int64_t fft_spectrum_count(const FftShape *shape)
{
    int64_t count = fft_value_count(shape), last = shape->lengths[shape->rank - 1];
    return fft_is_real(shape->kind) ? count / last * (last / 2 + 1) : count;
}
