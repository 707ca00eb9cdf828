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
#define VENDOR_LIBRARIES(X) X(BLAS, cuda_blas)

#define AS_LIBRARY_ID(id, implementation) LIBRARY_##id,
typedef enum { VENDOR_LIBRARIES(AS_LIBRARY_ID) LIBRARY_COUNT } LibraryId;
#undef AS_LIBRARY_ID

/* The call of LIBRARY_BLAS: out = a times b. The matrices are dense and row-major, and `out`
 * overlaps neither of the others. */
typedef struct {
    uint64_t out, a, b;
    int rows, inner, columns; /* a is rows by inner, and b is inner by columns */
    TypeKind kind;            /* of all three; it must have a blas_code in its ScalarTraits */
} BlasMatmul;
