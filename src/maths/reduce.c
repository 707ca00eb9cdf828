/* Reductions: chooses how kernels/reduce.cu spreads one over the device, and launches it. */
#include "core/memory/allocation.h"
#include "core/memory/transfer.h"
#include "maths/generator.h"

enum { KERNEL_REDUCE, KERNEL_FINISH };
enum { WIDEST_TOTAL = 16 };   /* the most bytes that the kernels' Total has */
enum { PACKS = 4 };           /* how many a thread loads at a time */
enum { RESIDENT_BLOCKS = 4 }; /* of the kernel for columns, on each multiprocessor */
enum { PLAN_RESULTS = 5 };    /* the index of `results` among the fields of the kernels' Plan */

/* Has the layout of Plan in kernels/reduce.cu. */
typedef struct {
    Folding folding;
    int64_t splits;
    int32_t group, padding;
    uint64_t results, partials;
} ReducePlan;

static int group_to_cover(uint64_t items)
{
    int group = 1;
    while (group < BLOCK_THREADS && (uint64_t)group < items)
        group *= 2;
    return group;
}

/* Chooses into how many splits each result is divided, and how many threads (a group) share each
 * split. Returns the number of threads to launch. */
static uint64_t spread(const Device *device, const Formula *formula, int width, ReducePlan *plan)
{
    enum { LEAST_ROUNDS = 4 };
    uint64_t outer = (uint64_t)plan->folding.outer, length = (uint64_t)plan->folding.length;
    bool along_rows = plan->folding.inner == 1;
    /* A wave is as many threads as the device runs at once. More waves make the last, part-empty
     * one matter less, but along columns each wave adds many partial results. With packs of 8 bytes
     * or more, the blocks that are sure to be resident together fill the memory bus. */
    uint64_t wave =
        (uint64_t)device->limits.multiprocessors * device->limits.threads_per_multiprocessor;
    uint64_t enough = (along_rows ? 3 : 2) * wave;
    if (!along_rows && (size_t)width * operand_type(formula->operands)->size >= 8)
        enough = (uint64_t)device->limits.multiprocessors * RESIDENT_BLOCKS * BLOCK_THREADS;
    uint64_t rounds = divide_up(length, along_rows ? (uint64_t)width * PACKS : PACKS);
    plan->group =
        along_rows ? group_to_cover(rounds / (outer * 32 < enough ? 1 : LEAST_ROUNDS)) : 1;
    uint64_t threads =
        outer * (along_rows ? (uint64_t)plan->group : (uint64_t)(plan->folding.inner / width));
    uint64_t most = rounds / (uint64_t)plan->group / LEAST_ROUNDS;
    plan->splits = (int64_t)MAX(MIN(enough / threads, most), 1);
    return threads * (uint64_t)plan->splits;
}

static bool generate_reduce(const Maths *maths, const Formula *formula, Reduction reduction,
                            Folding folding, const char *result, int *width, Generated **out,
                            Error *err)
{
    static const char *const operations[] = { "sum", "mean", "minimum", "maximum" };
    *width = MIN(pack_width(formula, NULL, 0), folding.inner == 1 ? PACK_BYTES : 4);
    while (folding.inner > 1 && folding.inner % *width)
        *width /= 2;
    const KernelMacro macros[] = {
        { "RESULT", result, 0 },
        { "OPERATION", operations[reduction], 0 },
        { "ALONG_ROWS", NULL, folding.inner == 1 },
        { "WIDTH", NULL, *width },
        { "PACKS", NULL, 2 * PACKS },
        { "RESIDENT_BLOCKS", NULL, RESIDENT_BLOCKS },
    };
    return generate(maths, &(Recipe){ "reduce.cu", macros, COUNT_OF(macros), formula }, out, err);
}

static bool run(const Maths *maths, Generated *generated, const Formula *formula, int width,
                Folding folding, Span results, Error *err)
{
    Device *device = maths->stream->device;
    ReducePlan plan = { .folding = folding,
                        .results = results.buffer->region.address + results.offset };
    GeneratedLaunch job = { .kernel = KERNEL_REDUCE,
                            .threads = spread(device, formula, width, &plan),
                            .values = (const void *[]){ &plan },
                            .formula = formula,
                            .buffers = { results.buffer } };
    if (plan.splits == 1)
        return generated_launch(maths, generated, &job, err);

    uint64_t count = (uint64_t)(folding.outer * folding.inner), splits = (uint64_t)plan.splits;
    if (!buffer_create(device, MEMORY_DEVICE, count * splits * WIDEST_TOTAL, &job.buffers[1], err))
        return false;
    plan.partials = job.buffers[1]->region.address;
    bool ok = generated_launch(maths, generated, &job, err);
    plan.group = group_to_cover(MIN(splits / 4, divide_up(64 * KIB, count)));
    job.kernel = KERNEL_FINISH;
    job.threads = count * (uint64_t)plan.group;
    job.formula = NULL;
    ok = ok && generated_launch(maths, generated, &job, err);
    buffer_release(job.buffers[1]);
    return ok;
}

static bool check_length(Reduction reduction, int64_t length, Error *err)
{
    return length || reduction == REDUCE_SUM || reduction == REDUCE_MEAN ||
           FAIL(err, ERROR_INVALID, "an empty array has no %s",
                reduction == REDUCE_MIN ? "minimum" : "maximum");
}

bool maths_reduce_axis(const Maths *maths, const Formula *formula, Reduction reduction,
                       Folding folding, const Array *out, Error *err)
{
    Generated *generated;
    int width;
    return check_length(reduction, folding.length, err) &&
           (!out->count ||
            (generate_reduce(maths, formula, reduction, folding, stored_type_name(out->dtype),
                             &width, &generated, err) &&
             run(maths, generated, formula, width, folding, array_span(out), err)));
}

/* The kernel writes the result straight into pinned memory, which spares a copy. */
bool maths_reduce(const Maths *maths, const Formula *formula, Reduction reduction, size_t count,
                  Scalar *out, Error *err)
{
    Folding folding = { 1, (int64_t)count, 1 };
    Generated *generated;
    int width;
    if (!check_length(reduction, folding.length, err) ||
        !generate_reduce(maths, formula, reduction, folding,
                         reduction == REDUCE_MEAN ? "double" : "Total", &width, &generated, err))
        return false;
    const Type *plan = generated_kernel(generated, KERNEL_REDUCE)->parameters[0].type;
    out->type = type_as_dtype(plan->fields[PLAN_RESULTS].type->element);
    Span result = { .size = out->type->size };
    if (!buffer_create(maths->stream->device, MEMORY_PINNED, result.size, &result.buffer, err))
        return false;
    bool ok = run(maths, generated, formula, width, folding, result, err) &&
              transfer_read(result, out->bytes, maths->stream, err);
    buffer_release(result.buffer);
    return ok;
}
