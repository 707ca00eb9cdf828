/* Matrix products through cuBLAS. The few declarations that it takes are repeated here, so that the
 * build does not need cuBLAS's headers. */
#include "backends/cuda/library.h"

#include <library_types.h>

enum {
    NO_TRANSPOSE = 0,
    TRANSPOSE = 1,
    COMPUTE_32F = 68,
    COMPUTE_64F = 70,
    DEFAULT_ALGORITHM = -1,
    DISALLOW_REDUCED_PRECISION_REDUCTION = 16,
    STATUS_ALLOC_FAILED = 3,
};

typedef struct {
    void *handle;
    int (*create)(void **handle);
    int (*destroy)(void *handle);
    int (*set_math_mode)(void *handle, int mode);
    int (*set_stream)(void *handle, CUstream stream);
    const char *(*status_name)(int status);
    int (*gemm)(void *handle, int transpose_a, int transpose_b, int m, int n, int k,
                const void *alpha, CUdeviceptr a, cudaDataType a_type, int a_stride, CUdeviceptr b,
                cudaDataType b_type, int b_stride, const void *beta, CUdeviceptr c,
                cudaDataType c_type, int c_stride, int compute_type, int algorithm);
    int (*batched_gemm)(void *handle, int transpose_a, int transpose_b, int m, int n, int k,
                        const void *alpha, CUdeviceptr a, cudaDataType a_type, int a_stride,
                        long long a_batch_stride, CUdeviceptr b, cudaDataType b_type, int b_stride,
                        long long b_batch_stride, const void *beta, CUdeviceptr c,
                        cudaDataType c_type, int c_stride, long long c_batch_stride, int batch,
                        int compute_type, int algorithm);
} Blas;

static const OsEntryPoint entries[] = {
    { "cublasCreate_v2", offsetof(Blas, create) },
    { "cublasDestroy_v2", offsetof(Blas, destroy) },
    { "cublasSetMathMode", offsetof(Blas, set_math_mode) },
    { "cublasSetStream_v2", offsetof(Blas, set_stream) },
    { "cublasGetStatusName", offsetof(Blas, status_name) },
    { "cublasGemmEx", offsetof(Blas, gemm) },
    { "cublasGemmStridedBatchedEx", offsetof(Blas, batched_gemm) },
};

static bool start(void *state, Error *err)
{
    Blas *blas = state;
    if (blas->create(&blas->handle))
        return FAIL(err, ERROR_UNAVAILABLE, "cuBLAS did not start");
    blas->set_math_mode(blas->handle, DISALLOW_REDUCED_PRECISION_REDUCTION);
    return true;
}

static void stop(void *state)
{
    Blas *blas = state;
    blas->destroy(blas->handle);
}

static cudaDataType type_code(TypeKind kind)
{
    return (cudaDataType)scalar_traits[kind].blas_code;
}

/* cuBLAS is column-major, so it is asked for the transposed product: b times a. */
static int call_gemm(const Blas *blas, const BlasMatmul *job)
{
    /* These are complex numbers, of which a real product reads only the real part. */
    static const _Alignas(8) float singles[][2] = { { 0, 0 }, { 1, 0 } };
    static const _Alignas(16) double doubles[][2] = { { 0, 0 }, { 1, 0 } };
    bool is_double = type_real(type_scalar(job->kind))->kind == TYPE_FLOAT64;
    const void *zero = is_double ? (const void *)doubles[0] : singles[0],
               *one = is_double ? (const void *)doubles[1] : singles[1];
    int compute = is_double ? COMPUTE_64F : COMPUTE_32F;
    cudaDataType type = type_code(job->kind), out_type = type_code(job->out_kind);
    const BlasMatrices *a = &job->a, *b = &job->b, *out = &job->out;
    int order_a = a->is_column_major ? TRANSPOSE : NO_TRANSPOSE,
        order_b = b->is_column_major ? TRANSPOSE : NO_TRANSPOSE;
    if (job->batch == 1)
        return blas->gemm(blas->handle, order_b, order_a, job->columns, job->rows, job->inner, one,
                          b->address, type, b->line_stride, a->address, type, a->line_stride, zero,
                          out->address, out_type, out->line_stride, compute, DEFAULT_ALGORITHM);
    return blas->batched_gemm(blas->handle, order_b, order_a, job->columns, job->rows, job->inner,
                              one, b->address, type, b->line_stride, b->batch_stride, a->address,
                              type, a->line_stride, a->batch_stride, zero, out->address, out_type,
                              out->line_stride, out->batch_stride, job->batch, compute,
                              DEFAULT_ALGORITHM);
}

static bool multiply(void *state, const void *arguments, CUstream stream, Error *err)
{
    const Blas *blas = state;
    int status = blas->set_stream(blas->handle, stream);
    if (!status)
        status = call_gemm(blas, arguments);
    if (!status)
        return true;
    /* cuBLAS also fails when an earlier kernel has faulted. Then the fault is what to report. */
    if (!driver_ok(driver.CtxSynchronize(), "the product", err))
        return false;
    return FAIL(err, status == STATUS_ALLOC_FAILED ? ERROR_DEVICE_MEMORY : ERROR_SYSTEM,
                "cuBLAS failed (%s)", blas->status_name(status));
}

const CudaLibrary cuda_blas = { .name = "cublas",
                                .entries = entries,
                                .entry_count = COUNT_OF(entries),
                                .state_size = sizeof(Blas),
                                .start = start,
                                .stop = stop,
                                .call = multiply };
