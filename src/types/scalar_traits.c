/* Turns the table in scalar_table.h into the array that type_traits() reads. */
#include "types/type.h"

#include <cuda.h>
#include <library_types.h>

/* The type codes of DLPack's DLDataTypeCode. */
enum {
    DLPACK_INT = 0,
    DLPACK_UINT = 1,
    DLPACK_FLOAT = 2,
    DLPACK_BFLOAT = 4,
    DLPACK_COMPLEX = 5,
    DLPACK_BOOL = 6,
    DLPACK_FLOAT8_E4M3FN = 10,
    DLPACK_FLOAT8_E5M2 = 12,
};

/* This macro names every column, so a row with too few or too many does not compile. */
#define TRAITS(c_name, kernel_name, precision, max_exponent, relative, absolute, npy, dlpack, \
               blas, tensor_map, texture)                                                     \
    { c_name, kernel_name, precision, max_exponent, relative, absolute,                       \
      npy,    dlpack,      blas,      tensor_map,   texture },
#define OF_SCALAR(id, name, category, stored, widen, narrow, ...) TRAITS(__VA_ARGS__)
#define OF_COMPLEX(id, name, part, stored, ...) TRAITS(__VA_ARGS__)

const ScalarTraits scalar_traits[NUMBER_COUNT] = { SCALAR_TYPES(OF_SCALAR)
                                                       COMPLEX_TYPES(OF_COMPLEX) };
