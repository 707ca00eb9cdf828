/* Reductions: chooses how kernels/reduce.cu spreads one over the device, and launches it. */
#include "core/memory/allocation.h"
#include "core/memory/transfer.h"
#include "core/order/checks.h"
#include "maths/generator.h"
#include "types/promote.h"

enum { KERNEL_REDUCE, KERNEL_FINISH };
enum { WARP_THREADS = 32, CPU_BLOCK_THREADS = 512 };
enum { PACKS = 4 };                       /* how many a thread loads at a time */
enum { RESIDENT_BLOCKS = 4 };             /* of the kernel for columns, on each multiprocessor */
enum { PLAN_RESULTS = 5, PLAN_PARTIALS }; /* indices among the fields of the kernels' Plan */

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
    /* The CPU device is quickest where a whole warp reads one stretch of a row. */
    if (!device->backend->runs_machine_code && along_rows &&
        length >= (uint64_t)width * WARP_THREADS)
        plan->group = outer * WARP_THREADS >= BLOCK_THREADS ? WARP_THREADS : plan->group;
    uint64_t threads =
        outer * (along_rows ? (uint64_t)plan->group : (uint64_t)(plan->folding.inner / width));
    uint64_t most = rounds / (uint64_t)plan->group / LEAST_ROUNDS;
    /* A row that is split at all has paid for the second kernel. A thread's loads come one after
     * another, so it is then quickest to spread them until each multiprocessor has some. */
    uint64_t to_occupy = 2 * (uint64_t)device->limits.multiprocessors * BLOCK_THREADS / threads;
    if (along_rows && most > 1)
        most = MAX(most, MIN(most * LEAST_ROUNDS * PACKS, to_occupy));
    plan->splits = (int64_t)MAX(MIN(enough / threads, most), 1);
    return threads * (uint64_t)plan->splits;
}

/* The width decides the order of a sum of floats, so there it depends only on the dtypes of the
 * formula's own operands. Any other result is the same in every order. */
static int choose_width(const FormulaPlan *plan, Reduction reduction, Folding folding,
                        bool *is_fixed)
{
    const Formula *formula = plan->formula;
    int width = PACK_BYTES;
    for (size_t i = 0; i < formula->operand_count; i++)
        if (formula->operands[i].array)
            width = pack_width_for(formula->operands[i].array->dtype, width);
    bool is_exact = !formula->is_from_script && formula->operand_count == 1 &&
                    !type_is_float(type_real(operand_type(formula->operands)));
    bool adds_floats = (reduction == REDUCE_SUM || reduction == REDUCE_MEAN) && !is_exact;
    *is_fixed = adds_floats || reduction == REDUCE_VAR || reduction == REDUCE_STD;
    if (!*is_fixed)
        width = plan_widest_pack(plan);
    width = MIN(width, folding.inner == 1 ? PACK_BYTES : 4);
    while (folding.inner > 1 && folding.inner % width)
        width /= 2;
    return width;
}

static bool arrange(FormulaPlan *plan, Reduction reduction, Folding folding, Error *err)
{
    bool is_fixed;
    int width = choose_width(plan, reduction, folding, &is_fixed), aligned = width;
    if (plan_is_dense(plan, &aligned) && (aligned == width || !is_fixed || plan->count <= 1))
        width = aligned;
    else if (!plan_merge_axes(plan, err))
        return false;
    plan_arrange(plan, width);
    return true;
}

/* More work for each element needs the registers, and takes long to compile many times over. So it
 * gets only as many packs as keep the memory bus full; the kernel for columns has fewer threads. */
static int packs_in_flight(const FormulaPlan *plan, Reduction reduction, Folding folding)
{
    if (!plan->step_count && !plan->shape.rank && reduction <= REDUCE_MAX)
        return 2 * PACKS;
    size_t wanted = (size_t)(folding.inner == 1 && plan->step_count ? 2 : 4) * PACK_BYTES;
    int packs = 1;
    while (packs < PACKS && (size_t)packs * plan_pack_bytes(plan) < wanted)
        packs *= 2;
    return packs;
}

/* The type that kernels/reduce.cu chooses for a result that becomes a number of the script's. */
static const char number_result[] = "Answer";

/* What is to be reduced, and how. */
typedef struct {
    Reduction reduction;
    Folding folding;
    const char *result; /* the C++ type of the results */
} ReduceJob;

/* The forms of a kernel all give the same bits. */
typedef enum { FORM_GENERAL, FORM_FOR_GPU, FORM_FOR_CPU } KernelForm;

/* Does what generate_start does for a general plan, and generate_start_if_available for another. */
static bool start_arranged(const Maths *maths, const FormulaPlan *plan, const ReduceJob *job,
                           KernelForm form, Generated **out, Error *err)
{
    static const char *const operations[] = {
        [REDUCE_SUM] = "sum",       [REDUCE_MEAN] = "mean",     [REDUCE_MIN] = "minimum",
        [REDUCE_MAX] = "maximum",   [REDUCE_ARGMIN] = "argmin", [REDUCE_ARGMAX] = "argmax",
        [REDUCE_ANY] = "any",       [REDUCE_ALL] = "all",       [REDUCE_VAR] = "variance",
        [REDUCE_STD] = "deviation",
    };
    const KernelMacro macros[] = {
        { "RESULT", job->result, 0 },
        { "OPERATION", operations[job->reduction], 0 },
        { "ALONG_ROWS", NULL, job->folding.inner == 1 },
        { "IN_FLIGHT", NULL,
          form == FORM_FOR_GPU ? packs_in_flight(plan, job->reduction, job->folding) : 1 },
        { "RESIDENT_BLOCKS", NULL, form == FORM_FOR_CPU ? 1 : RESIDENT_BLOCKS },
        { "THREADS", NULL, CPU_BLOCK_THREADS }, /* the other forms go without */
    };
    Recipe recipe = { "reduce.cu", macros, COUNT_OF(macros) - (form != FORM_FOR_CPU), plan };
    return form == FORM_GENERAL ? generate_start(maths, &recipe, out, err)
                                : generate_start_if_available(maths, &recipe, out, err);
}

/* A general kernel has packs only where the order of a sum needs them. */
static int general_width(const FormulaPlan *plan, const ReduceJob *job)
{
    bool is_fixed;
    int width = choose_width(plan, job->reduction, job->folding, &is_fixed);
    return is_fixed ? width : 1;
}

static bool start_general(const Maths *maths, const FormulaPlan *plan, const void *job, Error *err)
{
    return start_arranged(maths, plan, job, FORM_GENERAL, &(Generated *){ NULL }, err);
}

/* Along an axis, the kernel depends on whether there is one column, and on how many of 1, 2 and 4
 * divide them. Strides can change that even for the last axis, since a view is read in the order of
 * its memory. And reducing a vector's only axis gives a number. */
static bool bake(const Maths *maths, const FormulaPlan *plan, ReduceJob job, Error *err)
{
    enum { MOST_COLUMNS = 4 };
    bool gives_array = job.result != number_result;
    for (job.folding.inner = 1; gives_array && job.folding.inner <= MOST_COLUMNS;
         job.folding.inner++)
        if (!plan_bake(maths, plan, general_width(plan, &job), start_general, &job, err))
            return false;
    job.folding.inner = 1;
    job.result = number_result;
    return plan_bake(maths, plan, general_width(plan, &job), start_general, &job, err);
}

/* Arranges the plan, and does what generate_start does. */
static bool start_compile(const Maths *maths, FormulaPlan *plan, const ReduceJob *job,
                          Generated **out, Error *err)
{
    bool is_baking = maths_is_baking(maths), is_for_cpu = maths_is_interpreted(maths);
    KernelForm own = is_for_cpu ? FORM_FOR_CPU : FORM_FOR_GPU;
    KernelForm other = is_for_cpu ? FORM_FOR_GPU : FORM_FOR_CPU;
    if ((is_baking && !bake(maths, plan, *job, err)) ||
        !arrange(plan, job->reduction, job->folding, err) ||
        (is_baking && !start_arranged(maths, plan, job, other, out, err)) ||
        !start_arranged(maths, plan, job, own, out, err))
        return false;
    plan->block_threads = *out && is_for_cpu ? CPU_BLOCK_THREADS : BLOCK_THREADS;
    return *out || (plan_generalise(plan, GENERAL_RANK, general_width(plan, job), err) &&
                    start_arranged(maths, plan, job, FORM_GENERAL, out, err));
}

static bool check_length(Reduction reduction, int64_t length, Error *err)
{
    bool seeks_least = reduction == REDUCE_MIN || reduction == REDUCE_ARGMIN;
    bool seeks_greatest = reduction == REDUCE_MAX || reduction == REDUCE_ARGMAX;
    return length || !(seeks_least || seeks_greatest) ||
           FAIL(err, ERROR_INVALID, "an empty array has no %s",
                seeks_least ? "minimum" : "maximum");
}

static size_t count_of(Folding folding)
{
    return (size_t)(folding.outer * folding.length * folding.inner);
}

/* Makes the plan and its kernels ready to run. */
static bool prepare(const Maths *maths, const Formula *formula, const ReduceJob *job,
                    FormulaPlan *plan, Generated **out, Error *err)
{
    if (!plan_draft(maths, formula, count_of(job->folding), NULL, plan, err))
        return false;
    if (lazy_has_reductions(maths->cache) &&
        !(start_compile(maths, plan, job, out, err) && plan_run_reductions(maths, plan, err)))
        return false;
    return start_compile(maths, plan, job, out, err) && generate_finish(maths, *out, formula, err);
}

/* The type that one of the pointers in the kernels' Plan points to. */
static const Type *plan_element(const Generated *generated, size_t field)
{
    return generated_kernel(generated, KERNEL_REDUCE)
        ->parameters[0]
        .type->fields[field]
        .type->element;
}

/* On the CPU device, idle warps cost as much as busy ones. So a lone block goes without them. */
static uint32_t block_for(const Maths *maths, const FormulaPlan *plan, uint64_t threads)
{
    uint64_t needed = round_up(threads, WARP_THREADS);
    return maths_is_interpreted(maths) ? (uint32_t)MIN(needed, plan->block_threads)
                                       : plan->block_threads;
}

static bool run(const Maths *maths, Generated *generated, const FormulaPlan *operands,
                Folding folding, Span results, Error *err)
{
    Device *device = maths->stream->device;
    ReducePlan plan = { .folding = folding,
                        .results = results.buffer->region.address + results.offset };
    GeneratedLaunch job = { .kernel = KERNEL_REDUCE,
                            .threads = spread(device, operands->formula, operands->width, &plan),
                            .values = (const void *[]){ &plan },
                            .plan = operands,
                            .buffers = { results.buffer } };
    job.block = block_for(maths, operands, job.threads);
    if (plan.splits == 1)
        return generated_launch(maths, generated, &job, err);

    uint64_t count = (uint64_t)(folding.outer * folding.inner), splits = (uint64_t)plan.splits;
    size_t total_size = plan_element(generated, PLAN_PARTIALS)->size;
    if (!buffer_create(device, MEMORY_DEVICE, count * splits * total_size, &job.buffers[1], err))
        return false;
    plan.partials = job.buffers[1]->region.address;
    bool ok = generated_launch(maths, generated, &job, err);
    plan.group = group_to_cover(MIN(splits / 4, divide_up(64 * KIB, count)));
    job.kernel = KERNEL_FINISH;
    job.threads = count * (uint64_t)plan.group;
    job.block = block_for(maths, operands, job.threads);
    job.plan = NULL;
    ok = ok && generated_launch(maths, generated, &job, err);
    buffer_release(job.buffers[1]);
    return ok;
}

bool maths_reduce_axis(const Maths *maths, const Formula *formula, Reduction reduction,
                       Folding folding, const Array *out, Error *err)
{
    ReduceJob job = { reduction, folding, stored_type_name(out->dtype) };
    Generated *generated;
    FormulaPlan plan;
    return check_length(reduction, folding.length, err) &&
           (!out->count || (buffer_prepare_write(out->buffer, err) &&
                            prepare(maths, formula, &job, &plan, &generated, err) &&
                            run(maths, generated, &plan, folding, array_span(out), err)));
}

bool maths_reduce_if_compiled(const Maths *maths, const Formula *formula, Reduction reduction,
                              Folding folding, const Array *out, bool *has_run, Error *err)
{
    ReduceJob job = { reduction, folding, stored_type_name(out->dtype) };
    Generated *generated;
    FormulaPlan plan;
    if (!plan_draft(maths, formula, count_of(folding), NULL, &plan, err) ||
        !start_compile(maths, &plan, &job, &generated, err) ||
        (maths_uses_packs(maths) && !generate_finish(maths, generated, formula, err)))
        return false;
    *has_run = generated_is_finished(generated) && !lazy_has_reductions(maths->cache);
    return !*has_run || run(maths, generated, &plan, folding, array_span(out), err);
}

/* The kernel writes the result straight into pinned memory, which spares a copy. */
bool maths_reduce(const Maths *maths, const Formula *formula, Reduction reduction, size_t count,
                  Scalar *out, Error *err)
{
    Folding folding = { 1, (int64_t)count, 1 };
    Generated *generated;
    FormulaPlan plan;
    if (!check_length(reduction, folding.length, err) ||
        !prepare(maths, formula, &(ReduceJob){ reduction, folding, number_result }, &plan,
                 &generated, err))
        return false;
    const Type *answer = plan_element(generated, PLAN_RESULTS);
    out->type = type_is_scalar(answer) ? type_as_dtype(answer) : type_scalar(TYPE_COMPLEX128);
    Span result = { .size = out->type->size };
    if (!buffer_create(maths->stream->device, MEMORY_PINNED, result.size, &result.buffer, err))
        return false;
    bool ok = run(maths, generated, &plan, folding, result, err) &&
              transfer_read(result, out->bytes, maths->stream, err) &&
              check_result_written(result, err);
    buffer_release(result.buffer);
    return ok;
}
