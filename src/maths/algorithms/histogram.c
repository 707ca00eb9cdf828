/* Histograms, with kernels/algorithms/histogram.cu. */
#include "maths/algorithms/launching.h"

#include <float.h>
#include <math.h>

enum { KERNEL_HISTOGRAM, KERNEL_WIDE_HISTOGRAM };

/* Has the layout of Bins in the kernel's file. */
typedef struct {
    double least, most, width, origin, scale, margin;
    int32_t count;
} Bins;

static Bins plan_bins(double least, double most, int32_t count, bool in_floats)
{
    double largest = in_floats ? FLT_MAX : DBL_MAX, least_normal = in_floats ? FLT_MIN : DBL_MIN;
    double epsilon = in_floats ? FLT_EPSILON : DBL_EPSILON;
    double magnitude = fmax(fabs(least), fabs(most));
    Bins bins = { .least = least,
                  .most = most,
                  .width = (most - least) / count,
                  .margin = count,
                  .count = count };
    /* The margin covers the rounding of the estimate's steps and of the edges. Where those could
     * overflow or underflow, the estimate stays 0 and the kernel searches all the bins. */
    if (magnitude < largest / 4 && bins.width > least_normal / epsilon) {
        bins.origin = least;
        bins.scale = 1 / bins.width;
        bins.margin = 3 * epsilon * (count + magnitude * bins.scale);
    }
    return bins;
}

bool maths_histogram(const Maths *maths, const Array *array, double least, double most,
                     const Array *out, Error *err)
{
    if (!array->count)
        return clear_span(maths, array_span(out), err);
    /* As in NumPy, the edges for float32 are rounded to float32, so that 0.1 is on the edge 0.1. */
    bool in_floats = type_is_float(array->dtype) && array->dtype->size <= sizeof(float) &&
                     fmax(fabs(least), fabs(most)) <= FLT_MAX;
    const KernelMacro macros[] = {
        { "ELEMENT", element_type_name(array->dtype), 0 },
        { "REAL", in_floats ? "float" : "double", 0 },
    };
    Bins bins = plan_bins(least, most, (int32_t)out->count, in_floats);
    uint64_t elements = array_address(array), totals = array_address(out);
    GeneratedLaunch job = { .values = (const void *[]){ &elements, &array->count, &bins, &totals },
                            .buffers = { out->buffer },
                            .input = array->buffer };
    uint32_t blocks = counting_plan(array, array->count, &job);
    size_t counts_size = (out->count + 1) * sizeof(uint32_t);
    bool fits = counts_size <= array_device(array)->limits.max_shared;
    job.kernel = fits ? KERNEL_HISTOGRAM : KERNEL_WIDE_HISTOGRAM;
    job.shared = fits ? (uint32_t)counts_size : 0;
    bool stores_totals = fits && blocks == 1;
    Generated *generated;
    return generate(maths, &RECIPE("histogram.cu", macros), &generated, err) &&
           (stores_totals || clear_span(maths, array_span(out), err)) &&
           generated_launch(maths, generated, &job, err);
}
