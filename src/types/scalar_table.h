/* The scalar and complex dtypes, with everything that the host knows about each of them.
 *
 * To add a dtype, add a row here. Every column is required, so that a missing one is a compile
 * error. Where another system has no such type, write NO_CODE, and gpulua refuses to pass the dtype
 * to that system. A float that C lacks also needs its two conversions (base/half.h), and a struct
 * with `widen` and `convert` for the maths kernels (maths/kernels/elements.cuh).
 *
 * A row has these columns, in four lines:
 *   1. The suffix of its TYPE_ constant, its name, and its ScalarCategory. The C type that stores
 *      one value on the host. A function or cast from that type to double, and its inverse.
 *   2. Its name in CUDA source, and in the maths kernels, which include no CUDA header.
 *   3. Its precision and maximum exponent. The default relative and absolute tolerance of a
 *      comparison. Its codes in .npy and DLPack.
 *   4. Its codes in cuBLAS, tensor maps and textures.
 * ScalarTraits, in type.h, explains the columns. Only scalar_traits.c evaluates the codes, so
 * other files need no CUDA header. */
#pragma once

/* clang-format off */
#define SCALAR_TYPES(X)                                                                    \
    X(BOOL, "bool", SCALAR_BOOL, uint8_t, (bool), (bool),                                  \
      "bool", "bool",                                                                      \
      1, 1, 0, 0, 'b', DLPACK_BOOL,                                                        \
      NO_CODE, CU_TENSOR_MAP_DATA_TYPE_UINT8, NO_CODE)                                     \
    X(INT8, "int8", SCALAR_SIGNED, int8_t, (double), (int8_t),                             \
      "signed char", "signed char",                                                        \
      7, 7, 0, 0, 'i', DLPACK_INT,                                                         \
      NO_CODE, CU_TENSOR_MAP_DATA_TYPE_UINT8, CU_AD_FORMAT_SIGNED_INT8)                    \
    X(INT16, "int16", SCALAR_SIGNED, int16_t, (double), (int16_t),                         \
      "short", "short",                                                                    \
      15, 15, 0, 0, 'i', DLPACK_INT,                                                       \
      NO_CODE, CU_TENSOR_MAP_DATA_TYPE_UINT16, CU_AD_FORMAT_SIGNED_INT16)                  \
    X(INT32, "int32", SCALAR_SIGNED, int32_t, (double), (int32_t),                         \
      "int", "int",                                                                        \
      31, 31, 0, 0, 'i', DLPACK_INT,                                                       \
      NO_CODE, CU_TENSOR_MAP_DATA_TYPE_INT32, CU_AD_FORMAT_SIGNED_INT32)                   \
    X(INT64, "int64", SCALAR_SIGNED, int64_t, (double), (int64_t),                         \
      "long long", "long long",                                                            \
      63, 63, 0, 0, 'i', DLPACK_INT,                                                       \
      NO_CODE, CU_TENSOR_MAP_DATA_TYPE_INT64, NO_CODE)                                     \
    X(UINT8, "uint8", SCALAR_UNSIGNED, uint8_t, (double), (uint8_t),                       \
      "unsigned char", "unsigned char",                                                    \
      8, 8, 0, 0, 'u', DLPACK_UINT,                                                        \
      NO_CODE, CU_TENSOR_MAP_DATA_TYPE_UINT8, CU_AD_FORMAT_UNSIGNED_INT8)                  \
    X(UINT16, "uint16", SCALAR_UNSIGNED, uint16_t, (double), (uint16_t),                   \
      "unsigned short", "unsigned short",                                                  \
      16, 16, 0, 0, 'u', DLPACK_UINT,                                                      \
      NO_CODE, CU_TENSOR_MAP_DATA_TYPE_UINT16, CU_AD_FORMAT_UNSIGNED_INT16)                \
    X(UINT32, "uint32", SCALAR_UNSIGNED, uint32_t, (double), (uint32_t),                   \
      "unsigned int", "unsigned int",                                                      \
      32, 32, 0, 0, 'u', DLPACK_UINT,                                                      \
      NO_CODE, CU_TENSOR_MAP_DATA_TYPE_UINT32, CU_AD_FORMAT_UNSIGNED_INT32)                \
    X(UINT64, "uint64", SCALAR_UNSIGNED, uint64_t, (double), (uint64_t),                   \
      "unsigned long long", "unsigned long long",                                          \
      64, 64, 0, 0, 'u', DLPACK_UINT,                                                      \
      NO_CODE, CU_TENSOR_MAP_DATA_TYPE_UINT64, NO_CODE)                                    \
    X(FLOAT8_E4M3, "float8_e4m3", SCALAR_FLOAT, uint8_t, e4m3_to_float, e4m3_from_double,  \
      "__nv_fp8_e4m3", "gpulua::Float8E4M3",                                               \
      4, 9, 0.125, 2e-3, NO_CODE, DLPACK_FLOAT8_E4M3FN,                                    \
      NO_CODE, CU_TENSOR_MAP_DATA_TYPE_UINT8, NO_CODE)                                     \
    X(FLOAT8_E5M2, "float8_e5m2", SCALAR_FLOAT, uint8_t, e5m2_to_float, e5m2_from_double,  \
      "__nv_fp8_e5m2", "gpulua::Float8E5M2",                                               \
      3, 16, 0.25, 2e-3, NO_CODE, DLPACK_FLOAT8_E5M2,                                      \
      NO_CODE, CU_TENSOR_MAP_DATA_TYPE_UINT8, NO_CODE)                                     \
    X(FLOAT16, "float16", SCALAR_FLOAT, uint16_t, float16_to_float, float16_from_double,   \
      "__half", "gpulua::Float16",                                                         \
      11, 16, 2e-3, 1e-4, 'f', DLPACK_FLOAT,                                               \
      CUDA_R_16F, CU_TENSOR_MAP_DATA_TYPE_FLOAT16, CU_AD_FORMAT_HALF)                      \
    X(BFLOAT16, "bfloat16", SCALAR_FLOAT, uint16_t, bfloat16_to_float, bfloat16_from_double, \
      "__nv_bfloat16", "gpulua::BFloat16",                                                 \
      8, 128, 1.6e-2, 1e-3, NO_CODE, DLPACK_BFLOAT,                                        \
      CUDA_R_16BF, CU_TENSOR_MAP_DATA_TYPE_BFLOAT16, NO_CODE)                              \
    X(FLOAT32, "float32", SCALAR_FLOAT, float, (double), (float),                          \
      "float", "float",                                                                    \
      24, 128, 1e-5, 1e-6, 'f', DLPACK_FLOAT,                                              \
      CUDA_R_32F, CU_TENSOR_MAP_DATA_TYPE_FLOAT32, CU_AD_FORMAT_FLOAT)                     \
    X(FLOAT64, "float64", SCALAR_FLOAT, double, (double), (double),                        \
      "double", "double",                                                                  \
      53, 1024, 1e-9, 1e-12, 'f', DLPACK_FLOAT,                                            \
      CUDA_R_64F, CU_TENSOR_MAP_DATA_TYPE_FLOAT64, NO_CODE)

/* A complex number is two floats, so a row starts with its suffix, its name, and its part's suffix
 * and C type. The other lines are as above. */
#define COMPLEX_TYPES(X)                                                                   \
    X(COMPLEX64, "complex64", FLOAT32, float,                                              \
      "cuda::std::complex<float>", "gpulua::Complex<float>",                               \
      24, 128, 1e-5, 1e-6, 'c', DLPACK_COMPLEX,                                            \
      CUDA_C_32F, NO_CODE, NO_CODE)                                                        \
    X(COMPLEX128, "complex128", FLOAT64, double,                                           \
      "cuda::std::complex<double>", "gpulua::Complex<double>",                             \
      53, 1024, 1e-9, 1e-12, 'c', DLPACK_COMPLEX,                                          \
      CUDA_C_64F, NO_CODE, NO_CODE)
/* clang-format on */
