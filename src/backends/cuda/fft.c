/* Fourier transforms through cuFFT. The few declarations that it takes are repeated here, so that
 * the build does not need cuFFT's headers.
 *
 * A plan takes milliseconds to make, so the most recently used ones are kept. A plan owns no work
 * area: each call brings one from the pool, so one plan can serve several streams at once. */
#include "backends/cuda/library.h"

#include <string.h>

#define MOST_PLANS 64

enum { DIRECTION_FORWARD = -1, DIRECTION_INVERSE = 1 };
enum { PLAN_R2C = 0x2a, PLAN_C2R = 0x2c, PLAN_C2C = 0x29, PLAN_DOUBLE_PRECISION = 0x40 };
enum { STATUS_ALLOC_FAILED = 2, STATUS_INVALID_SIZE = 8 };

typedef struct {
    FftShape shape; /* as plan_key gives it */
    int handle;
    size_t work_size;
} Plan;

typedef struct {
    Plan plans[MOST_PLANS]; /* the most recently used comes first */
    size_t plan_count;
    int (*create)(int *handle);
    int (*destroy)(int handle);
    int (*set_auto_allocation)(int handle, int allocates);
    int (*make_plan)(int handle, int rank, long long *lengths, long long *in_extents,
                     long long in_stride, long long in_distance, long long *out_extents,
                     long long out_stride, long long out_distance, int type, long long batch,
                     size_t *work_size);
    int (*set_stream)(int handle, CUstream stream);
    int (*set_work_area)(int handle, CUdeviceptr address);
    int (*execute)(int handle, CUdeviceptr in, CUdeviceptr out, int direction);
} Fft;

static const OsEntryPoint entries[] = {
    { "cufftCreate", offsetof(Fft, create) },
    { "cufftDestroy", offsetof(Fft, destroy) },
    { "cufftSetAutoAllocation", offsetof(Fft, set_auto_allocation) },
    { "cufftMakePlanMany64", offsetof(Fft, make_plan) },
    { "cufftSetStream", offsetof(Fft, set_stream) },
    { "cufftSetWorkArea", offsetof(Fft, set_work_area) },
    { "cufftXtExec", offsetof(Fft, execute) },
};

static void drop_plans(Fft *fft, size_t kept)
{
    while (fft->plan_count > kept)
        fft->destroy(fft->plans[--fft->plan_count].handle);
}

static void stop(void *state)
{
    drop_plans(state, 0);
}

/* Transforms that are still running use their plans' tables, so this waits for the device. */
static bool drop_old_plans(Fft *fft, size_t kept, Error *err)
{
    if (!driver_ok(driver.CtxSynchronize(), "the transform", err))
        return false;
    drop_plans(fft, kept);
    return true;
}

static bool fail_with(Fft *fft, int status, Error *err)
{
    /* Dropping the plans gives their memory to the next try. The wait also finds a fault of an
     * earlier kernel, which makes cuFFT fail too, and is then what to report. */
    if (!drop_old_plans(fft, 0, err))
        return false;
    if (status == STATUS_ALLOC_FAILED)
        return FAIL(err, ERROR_DEVICE_MEMORY, "out of memory for cuFFT's plan");
    if (status == STATUS_INVALID_SIZE)
        return FAIL(err, ERROR_INVALID, "cuFFT cannot transform an array of this size");
    return FAIL(err, ERROR_SYSTEM, "cuFFT failed (cufftResult %d)", status);
}

/* A plan serves both directions. It has one batch axis, so where a shape has two, the plan covers
 * the inner one, and is run once for each position on the outer one. */
static FftShape plan_key(FftShape shape)
{
    if (shape.kind == FFT_INVERSE)
        shape.kind = FFT_FORWARD;
    if (shape.inner > 1)
        shape.outer = 1;
    return shape;
}

static int configure(const Fft *fft, Plan *plan)
{
    const FftShape *shape = &plan->shape;
    long long lengths[FFT_MAX_RANK], in[FFT_MAX_RANK], out[FFT_MAX_RANK];
    int rank = (int)shape->rank;
    for (int axis = 0; axis < rank; axis++)
        lengths[axis] = in[axis] = out[axis] = shape->lengths[axis];
    int type = PLAN_C2C;
    if (fft_is_real(shape->kind)) {
        bool is_forward = shape->kind == FFT_REAL_FORWARD;
        type = is_forward ? PLAN_R2C : PLAN_C2R;
        long long *spectrum = is_forward ? out : in;
        spectrum[rank - 1] = shape->lengths[rank - 1] / 2 + 1;
    }
    if (shape->complex == TYPE_COMPLEX128)
        type |= PLAN_DOUBLE_PRECISION;
    /* Without extents, cuFFT ignores the strides, and takes contiguous transforms. */
    bool is_interleaved = shape->inner > 1;
    return fft->make_plan(plan->handle, rank, lengths, is_interleaved ? in : NULL, shape->inner, 1,
                          is_interleaved ? out : NULL, shape->inner, 1, type,
                          shape->outer * shape->inner, &plan->work_size);
}

static bool add_plan(Fft *fft, const FftShape *key, Error *err)
{
    /* Dropping several at once makes the waits rare. */
    if (fft->plan_count == MOST_PLANS && !drop_old_plans(fft, MOST_PLANS * 3 / 4, err))
        return false;
    Plan plan = { .shape = *key };
    int status = fft->create(&plan.handle);
    if (status)
        return fail_with(fft, status, err);
    status = fft->set_auto_allocation(plan.handle, false);
    if (!status)
        status = configure(fft, &plan);
    if (status) {
        fft->destroy(plan.handle);
        return fail_with(fft, status, err);
    }
    fft->plans[fft->plan_count++] = plan;
    return true;
}

/* Finds or makes the shape's plan, and moves it to plans[0]. */
static bool select_plan(Fft *fft, const FftShape *shape, Error *err)
{
    FftShape key = plan_key(*shape);
    size_t index = 0;
    while (index < fft->plan_count && memcmp(&fft->plans[index].shape, &key, sizeof key) != 0)
        index++;
    if (index == fft->plan_count) {
        if (!add_plan(fft, &key, err))
            return false;
        index = fft->plan_count - 1;
    }
    Plan plan = fft->plans[index];
    memmove(fft->plans + 1, fft->plans, index * sizeof plan);
    fft->plans[0] = plan;
    return true;
}

static bool prepare(void *state, LibraryQuery *query, Error *err)
{
    Fft *fft = state;
    if (!select_plan(fft, &query->fft, err))
        return false;
    query->work_size = fft->plans[0].work_size;
    return true;
}

static bool transform(void *state, const void *arguments, CUstream stream, Error *err)
{
    Fft *fft = state;
    const FftCall *call = arguments;
    const FftShape *shape = &call->shape;
    if (!select_plan(fft, shape, err))
        return false;
    const Plan *plan = &fft->plans[0];
    if (plan->work_size > call->work_size)
        return FAIL(err, ERROR_SYSTEM, "cuFFT needs a larger work area than it asked for");
    int status = fft->set_stream(plan->handle, stream);
    if (!status && plan->work_size)
        status = fft->set_work_area(plan->handle, call->work_area);
    bool is_forward = shape->kind == FFT_FORWARD || shape->kind == FFT_REAL_FORWARD;
    uint64_t step =
        (uint64_t)(fft_value_count(shape) * shape->inner) * type_scalar(shape->complex)->size;
    for (uint64_t run = 0; !status && run < (uint64_t)(shape->outer / plan->shape.outer); run++)
        status = fft->execute(plan->handle, call->in + run * step, call->out + run * step,
                              is_forward ? DIRECTION_FORWARD : DIRECTION_INVERSE);
    return !status || fail_with(fft, status, err);
}

const CudaLibrary cuda_fft = { .name = "cufft",
                               .version_shift = -1,
                               .entries = entries,
                               .entry_count = COUNT_OF(entries),
                               .state_size = sizeof(Fft),
                               .stop = stop,
                               .prepare = prepare,
                               .call = transform };
