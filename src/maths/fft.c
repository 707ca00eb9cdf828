/* A transform of several axes is a sequence of passes, each over up to three neighbouring axes. A
 * pass is one call of the device's LIBRARY_FFT. */
#include "maths/fft.h"

#include "core/memory/allocation.h"
#include "core/memory/pool.h"
#include "core/memory/strides.h"
#include "core/order/work.h"
#include "maths/copy.h"
#include "maths/generator.h"
#include "maths/scratch.h"
#include "types/promote.h"

#define ITEMS_PER_THREAD 4
/* cuFFT takes a middle axis one outer position at a time. That beats moving the axis to the end if
 * there are no more than FEW_RUNS of them, or if each has at least LARGE_RUN elements. */
#define FEW_RUNS 4
#define LARGE_RUN (1 << 20)

static bool prepare(Device *device, LibraryQuery *library, Error *err)
{
    Query query = { .kind = QUERY_LIBRARY, .library = *library };
    /* A plan's tables are not the pool's, so the memory that the pool has cached may be lacking. */
    bool ok = device_query(device, &query, err) ||
              (err->kind == ERROR_DEVICE_MEMORY && device_trim(device, err) &&
               device_query(device, &query, err));
    *library = query.library;
    return ok;
}

static bool call_library(const Maths *maths, const FftShape *shape, const Array *in,
                         const Array *out, Error *err)
{
    Device *device = maths->stream->device;
    LibraryQuery query = { .id = LIBRARY_FFT, .fft = *shape };
    Buffer *work_area = NULL;
    if (!prepare(device, &query, err) ||
        (query.work_size &&
         !buffer_create(device, MEMORY_DEVICE, query.work_size, &work_area, err)))
        return false;
    FftCall call = { *shape, array_address(out), array_address(in),
                     work_area ? work_area->region.address : 0, query.work_size };
    Work work = { .command = { .kind = COMMAND_LIBRARY,
                               .library = LIBRARY_FFT,
                               .argument_size = sizeof call },
                  .arguments = &call,
                  .buffers = (Buffer *[]){ out->buffer, in->buffer, work_area },
                  .buffer_count = work_area ? 3 : 2,
                  .name = "FFT" };
    bool ok = work_submit(maths->stream, &work, err);
    if (work_area)
        buffer_release(work_area);
    return ok;
}

/* Copies an array of the shape [outer, rows, columns] to one of [outer, columns, rows]. */
static bool swap_last_axes(const Maths *maths, const Array *from, int64_t outer, int64_t rows,
                           const Array *to, Error *err)
{
    int64_t columns = (int64_t)from->count / outer / rows, size = (int64_t)from->dtype->size;
    View source, target;
    view_reshape(&target, to, &(Shape){ 3, { outer, columns, rows } });
    view_start(&source, &target.array);
    source.array = *from;
    source.strides = (Strides){ { rows * columns * size, size, columns * size } };
    return maths_assign(maths, &(Assignment){ .to = &target.array, .from = view_finish(&source) },
                        err);
}

static bool transform_at_the_end(const Maths *maths, const FftShape *shape, const Array *in,
                                 const Array *out, Error *err)
{
    FftShape moved = *shape;
    moved.outer *= shape->inner;
    moved.inner = 1;
    Array before = { 0 }, after = { 0 };
    bool ok =
        scratch_like(in, &before, err) && scratch_like(out, &after, err) &&
        swap_last_axes(maths, in, shape->outer, (int64_t)in->count / moved.outer, &before, err) &&
        call_library(maths, &moved, &before, &after, err) &&
        swap_last_axes(maths, &after, shape->outer, shape->inner, out, err);
    scratch_free(&before);
    scratch_free(&after);
    return ok;
}

static bool run_pass(const Maths *maths, const FftShape *shape, const Array *in, const Array *out,
                     Error *err)
{
    bool has_many_small_runs = maths->stream->device->backend->runs_machine_code &&
                               shape->outer > FEW_RUNS &&
                               fft_value_count(shape) * shape->inner < LARGE_RUN;
    if (shape->outer > 1 && shape->inner > 1 && (fft_is_real(shape->kind) || has_many_small_runs))
        return transform_at_the_end(maths, shape, in, out, err);
    return call_library(maths, shape, in, out, err);
}

/* Takes the axes of one pass from the set `remaining`: `last`, and those just before it. `values`
 * gives the extents. */
static FftShape take_pass(FftKind kind, const Array *values, int last, uint64_t *remaining)
{
    int first = last;
    while (first && last - first + 1 < FFT_MAX_RANK && *remaining >> (first - 1) & 1)
        first--;
    FftShape shape = { kind, type_as_complex(values->dtype)->kind, .outer = 1, .inner = 1 };
    for (int axis = 0; axis < values->rank; axis++) {
        if (axis < first) {
            shape.outer *= values->extents[axis];
        } else if (axis > last) {
            shape.inner *= values->extents[axis];
        } else {
            shape.lengths[shape.rank++] = values->extents[axis];
            *remaining &= ~(1ULL << axis);
        }
    }
    return shape;
}

/* Transforms a set of axes of complex arrays, without scaling. `in` may be `out`. */
static bool transform_complex(const Maths *maths, FftKind kind, const Array *in, uint64_t axes,
                              const Array *out, Error *err)
{
    for (; axes; in = out) {
        FftShape shape = take_pass(kind, in, 63 - __builtin_clzll(axes), &axes);
        if (!run_pass(maths, &shape, in, out, err))
            return false;
    }
    return true;
}

/* Runs kernels/spectrum.cu. `halved` is the inverse real transform that will take `out`, or NULL.
 */
static bool scale_spectrum(const Maths *maths, const Array *in, double scale,
                           const FftShape *halved, const Array *out, Error *err)
{
    struct {
        int64_t planes, rows, length, inner, columns_in;
    } halving = { 0 };
    if (halved) {
        const int64_t *last = &halved->lengths[halved->rank - 1];
        halving.planes = halved->rank > 2 ? last[-2] : 1;
        halving.rows = halved->rank > 1 ? last[-1] : 1;
        halving.length = *last;
        halving.inner = halved->inner;
        halving.columns_in =
            (int64_t)in->count / (halved->outer * halving.planes * halving.rows * halved->inner);
    }
    const KernelMacro macros[] = { { "REAL", type_c_name(type_real(in->dtype)), 0 },
                                   { "HALVED", NULL, halved != NULL },
                                   { "ITEMS", NULL, ITEMS_PER_THREAD } };
    uint64_t to = array_address(out), from = array_address(in);
    GeneratedLaunch job = { .threads = divide_up(out->count, ITEMS_PER_THREAD),
                            .values = (const void *[]){ &to, &from, &out->count, &scale, &halving },
                            .buffers = { out->buffer, in->buffer } };
    Generated *generated;
    return generate(maths, &(Recipe){ "spectrum.cu", macros, COUNT_OF(macros), NULL }, &generated,
                    err) &&
           generated_launch(maths, generated, &job, err);
}

/* The library overwrites the spectrum, so it gets a copy, which is scaled on the way. */
static bool invert_real(const Maths *maths, const Array *in, uint64_t axes, int halved_axis,
                        double scale, const Array *out, Error *err)
{
    FftShape shape = take_pass(FFT_REAL_INVERSE, out, halved_axis, &axes);
    int64_t count = shape.outer * fft_spectrum_count(&shape) * shape.inner;
    Array model = { .buffer = in->buffer,
                    .dtype = in->dtype,
                    .count = (size_t)count,
                    .rank = 1,
                    .extents = &count };
    Array partial = { 0 }, spectrum = { 0 };
    bool ok = !axes || (scratch_like(in, &partial, err) &&
                        transform_complex(maths, FFT_INVERSE, in, axes, &partial, err));
    ok = ok && scratch_like(&model, &spectrum, err) &&
         scale_spectrum(maths, axes ? &partial : in, scale, &shape, &spectrum, err);
    scratch_free(&partial);
    ok = ok && run_pass(maths, &shape, &spectrum, out, err);
    scratch_free(&spectrum);
    return ok;
}

bool maths_fft(const Maths *maths, FftKind kind, const Array *in, const FftAxes *axes,
               const Array *out, Error *err)
{
    /* A graph would go on using a plan after the cache had dropped it. */
    if (!device_forbid_capture(maths->stream->device, "run an FFT", err))
        return false;
    if (!out->count)
        return true;
    uint64_t set = 0;
    double values = 1;
    for (int i = 0; i < axes->count; i++) {
        set |= 1ULL << axes->items[i];
        values *= (double)out->extents[axes->items[i]];
    }
    int last = axes->items[axes->count - 1];
    if (kind == FFT_REAL_INVERSE)
        return invert_real(maths, in, set, last, 1 / values, out, err);
    if (kind == FFT_REAL_FORWARD) {
        FftShape shape = take_pass(kind, in, last, &set);
        return run_pass(maths, &shape, in, out, err) &&
               transform_complex(maths, FFT_FORWARD, out, set, out, err);
    }
    return transform_complex(maths, kind, in, set, out, err) &&
           (kind == FFT_FORWARD || scale_spectrum(maths, out, 1 / values, NULL, out, err));
}
