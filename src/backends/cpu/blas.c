/* The few declarations of cblas.h that this takes are repeated here, so that the build does not
 * need OpenBLAS. */
#include "backends/cpu/blas.h"

#include "backends/cpu/internal.h"
#include "base/half.h"
#include "base/util.h"
#include "os/float_mode.h"
#include "os/library.h"
#include "os/thread.h"

#include <stdlib.h>
#include <string.h>

enum { ROW_MAJOR = 101, COLUMN_MAJOR = 102, NO_TRANSPOSE = 111, TRANSPOSE = 112 };

/* `Factor` is the type of alpha and beta: a real number, or a pointer to a complex one. */
#define PRODUCTS(Factor)                                                                         \
    struct {                                                                                     \
        void (*gemm)(int order, int transpose_a, int transpose_b, int m, int n, int k,           \
                     Factor alpha, const void *a, int a_stride, const void *b, int b_stride,     \
                     Factor beta, void *c, int c_stride);                                        \
        void (*gemv)(int order, int transpose, int m, int n, Factor alpha, const void *a,        \
                     int a_stride, const void *x, int x_step, Factor beta, void *y, int y_step); \
    }

typedef struct {
    PRODUCTS(float) float32;
    PRODUCTS(double) float64;
    PRODUCTS(const void *) complex64, complex128;
    void (*set_thread_count)(int count);
} OpenBlas;

static OpenBlas blas;
static bool is_loaded;
static Error load_error;

static void load(void)
{
    static const OsEntryPoint entries[] = {
        { "cblas_sgemm", offsetof(OpenBlas, float32.gemm) },
        { "cblas_sgemv", offsetof(OpenBlas, float32.gemv) },
        { "cblas_dgemm", offsetof(OpenBlas, float64.gemm) },
        { "cblas_dgemv", offsetof(OpenBlas, float64.gemv) },
        { "cblas_cgemm", offsetof(OpenBlas, complex64.gemm) },
        { "cblas_cgemv", offsetof(OpenBlas, complex64.gemv) },
        { "cblas_zgemm", offsetof(OpenBlas, complex128.gemm) },
        { "cblas_zgemv", offsetof(OpenBlas, complex128.gemv) },
        { "openblas_set_num_threads", offsetof(OpenBlas, set_thread_count) },
    };
    /* The threads that the library starts inherit this thread's rounding. */
    OsFloatMode host_mode = os_float_mode_reset();
    is_loaded = os_library_load("libopenblas.so.0", entries, COUNT_OF(entries), &blas, &load_error);
    os_float_mode_restore(&host_mode);
}

bool cpu_blas_open(const BackendDevice *device, Error *err)
{
    static OsOnce once = OS_ONCE_INIT;
    if (device->options.check)
        return FAIL(err, ERROR_UNAVAILABLE, "a device that checks does not use OpenBLAS");
    os_once(&once, load);
    if (!is_loaded)
        *err = load_error;
    return is_loaded;
}

/* One matrix in the host's memory. */
typedef struct {
    void *first;
    int rows, columns, line_stride;
    bool is_column_major;
} HostMatrix;

static HostMatrix transposed(HostMatrix matrix)
{
    return (HostMatrix){ matrix.first, matrix.columns, matrix.rows, matrix.line_stride,
                         !matrix.is_column_major };
}

/* Calls gemm or gemv for the dtype. ARGUMENTS(alpha, beta) gives the call's arguments. */
#define CALL_FOR_KIND(kind, function, ARGUMENTS)                         \
    do {                                                                 \
        static const float singles[][2] = { { 0, 0 }, { 1, 0 } };        \
        static const double doubles[][2] = { { 0, 0 }, { 1, 0 } };       \
        if ((kind) == TYPE_FLOAT32)                                      \
            blas.float32.function(ARGUMENTS(1, 0));                      \
        else if ((kind) == TYPE_FLOAT64)                                 \
            blas.float64.function(ARGUMENTS(1, 0));                      \
        else if ((kind) == TYPE_COMPLEX64)                               \
            blas.complex64.function(ARGUMENTS(singles[1], singles[0]));  \
        else                                                             \
            blas.complex128.function(ARGUMENTS(doubles[1], doubles[0])); \
    } while (0)

/* `x` has one column. gemm would first copy the matrix into blocks, which takes longer than this.
 */
static void multiply_vector(TypeKind kind, HostMatrix a, HostMatrix x, void *out)
{
    /* Some releases multiply the old contents by beta, which would keep a NaN. */
    memset(out, 0, (size_t)a.rows * type_scalar(kind)->size);
#define GEMV_ARGUMENTS(alpha, beta)                                                                \
    a.is_column_major ? COLUMN_MAJOR : ROW_MAJOR, NO_TRANSPOSE, a.rows, a.columns, alpha, a.first, \
        a.line_stride, x.first, x.is_column_major ? 1 : x.line_stride, beta, out, 1
    CALL_FOR_KIND(kind, gemv, GEMV_ARGUMENTS);
}

/* `out` is contiguous. */
static void multiply(TypeKind kind, HostMatrix a, HostMatrix b, void *out)
{
#define GEMM_ARGUMENTS(alpha, beta)                                                        \
    ROW_MAJOR, a.is_column_major ? TRANSPOSE : NO_TRANSPOSE,                               \
        b.is_column_major ? TRANSPOSE : NO_TRANSPOSE, a.rows, b.columns, a.columns, alpha, \
        a.first, a.line_stride, b.first, b.line_stride, beta, out, b.columns
    if (b.columns == 1)
        multiply_vector(kind, a, b, out);
    else if (a.rows == 1)
        multiply_vector(kind, transposed(b), transposed(a), out);
    else
        CALL_FOR_KIND(kind, gemm, GEMM_ARGUMENTS);
}

/* Copies a matrix of 16-bit floats into contiguous float32s. */
static HostMatrix widen(TypeKind kind, HostMatrix matrix, float *to)
{
    size_t lines = (size_t)(matrix.is_column_major ? matrix.columns : matrix.rows);
    size_t length = (size_t)(matrix.is_column_major ? matrix.rows : matrix.columns);
    float (*convert)(uint16_t) = kind == TYPE_FLOAT16 ? float16_to_float : bfloat16_to_float;
    const uint16_t *from = matrix.first;
    for (size_t line = 0; line < lines; line++)
        for (size_t i = 0; i < length; i++)
            to[line * length + i] = convert(from[line * (size_t)matrix.line_stride + i]);
    return (HostMatrix){ to, matrix.rows, matrix.columns, (int)length, matrix.is_column_major };
}

static size_t element_count(int rows, int columns)
{
    return (size_t)rows * (size_t)columns;
}

/* OpenBLAS lacks 16-bit floats. `scratch` has room for all three matrices as float32s. */
static void multiply_as_float32(const BlasMatmul *call, HostMatrix a, HostMatrix b, void *out,
                                float *scratch)
{
    float *wide_b = scratch + element_count(a.rows, a.columns);
    float *sums = call->out_kind == TYPE_FLOAT32 ? out : wide_b + element_count(b.rows, b.columns);
    multiply(TYPE_FLOAT32, widen(call->kind, a, scratch), widen(call->kind, b, wide_b), sums);
    if (sums == out)
        return;
    uint16_t (*narrow)(double) =
        call->out_kind == TYPE_FLOAT16 ? float16_from_double : bfloat16_from_double;
    for (size_t i = 0; i < element_count(a.rows, b.columns); i++)
        ((uint16_t *)out)[i] = narrow(sums[i]);
}

static HostMatrix matrix_at(Machine *machine, const BlasMatrices *batch, TypeKind kind, int index,
                            int rows, int columns)
{
    size_t size = type_scalar(kind)->size;
    uint64_t address = batch->address + (uint64_t)(index * batch->batch_stride) * size;
    return (HostMatrix){ machine_resolve(machine, address, size), rows, columns, batch->line_stride,
                         batch->is_column_major };
}

bool cpu_blas_multiply(BackendDevice *device, const BlasMatmul *call, Error *err)
{
    if (!cpu_blas_open(device, err))
        return false;
    int rows = call->rows, inner = call->inner, columns = call->columns;
    float *scratch = NULL;
    if (call->kind == TYPE_FLOAT16 || call->kind == TYPE_BFLOAT16) {
        scratch =
            malloc(sizeof(float) * (element_count(rows, inner) + element_count(inner, columns) +
                                    element_count(rows, columns)));
        if (!scratch)
            return FAIL_NO_MEMORY(err);
    }
    OsFloatMode host_mode = os_float_mode_reset();
    if (device->options.threads)
        blas.set_thread_count(device->options.threads);
    for (int i = 0; i < call->batch; i++) {
        HostMatrix a = matrix_at(device->machine, &call->a, call->kind, i, rows, inner);
        HostMatrix b = matrix_at(device->machine, &call->b, call->kind, i, inner, columns);
        void *out = matrix_at(device->machine, &call->out, call->out_kind, i, rows, columns).first;
        if (scratch)
            multiply_as_float32(call, a, b, out, scratch);
        else
            multiply(call->kind, a, b, out);
    }
    os_float_mode_restore(&host_mode);
    free(scratch);
    return true;
}
