/* Evaluates a formula for every element, with kernels/map.cu or kernels/map_rows.cu. */
#include "core/order/work.h"
#include "maths/generator.h"
#include "maths/scratch.h"
#include "maths/transpose.h"

/* Whether a scattered access to the array touches each of its elements only once. */
static bool is_streamed(const FormulaPlan *plan, const Leaf *leaf)
{
    return leaf->access == ACCESS_SCATTERED && leaf->array->count == plan->count;
}

/* Where packs cannot be moved whole, neighbouring threads do better to take neighbouring elements.
 * But narrow elements need the wide stores, and a broadcast operand is read from the cache. */
static bool suits_packs(const FormulaPlan *plan)
{
    for (size_t i = 0; i < plan->leaf_count; i++)
        if (is_streamed(plan, &plan->leaves[i]) && plan->leaves[i].type->size >= 4)
            return false;
    return plan->output.access != ACCESS_SCATTERED;
}

static bool arrange(FormulaPlan *plan, Error *err)
{
    int width = plan_widest_pack(plan);
    if (!plan_is_dense(plan, &width) && !plan_merge_axes(plan, err))
        return false;
    plan_arrange(plan, width);
    if (plan->shape.rank && !suits_packs(plan))
        plan_arrange(plan, 1);
    return true;
}

static size_t widest_element(const FormulaPlan *plan)
{
    size_t widest = plan->output.type->size;
    for (size_t i = 0; i < plan->leaf_count; i++)
        if (plan->leaves[i].array)
            widest = MAX(widest, plan->leaves[i].type->size);
    return widest;
}

/* The narrower the packs, the more loads a thread needs in flight to fill the memory bus. But a
 * formula of many arrays has enough with fewer, and would run out of registers. */
static int packs_per_thread(const FormulaPlan *plan)
{
    enum { MOST_BYTES_IN_FLIGHT = 192 };
    int packs = (size_t)plan->width * widest_element(plan) >= PACK_BYTES ? 2
                : plan->width > 2                                        ? 4
                                                                         : 8;
    while (plan->leaf_count > 3 && packs > 1 &&
           (size_t)packs * plan_pack_bytes(plan) > MOST_BYTES_IN_FLIGHT)
        packs /= 2;
    return packs;
}

/* Does what generate_start does for a general plan, and generate_start_if_available for another. */
static bool start_arranged(const Maths *maths, const FormulaPlan *plan, MapMode mode,
                           bool is_general, FoundMap *out, Error *err)
{
    enum { GENERAL_PACKS = 4 };
    int packs = is_general ? GENERAL_PACKS : packs_per_thread(plan);
    const KernelMacro macros[] = {
        { "RESULT", stored_type_name(plan->output.type), 0 },
        { "SATURATES", NULL, mode == MAP_SATURATING },
        { "PACKS", NULL, packs },
    };
    Recipe recipe = { "map.cu", macros, COUNT_OF(macros), plan };
    bool ok = is_general ? generate_start(maths, &recipe, &out->generated, err)
                         : generate_start_if_available(maths, &recipe, &out->generated, err);
    out->elements_per_thread = (uint32_t)(plan->width * packs);
    out->is_by_rows = false;
    out->drop_count = maths->cache->drop_count;
    return ok;
}

static bool start_general(const Maths *maths, const FormulaPlan *plan, const void *mode, Error *err)
{
    return start_arranged(maths, plan, *(const MapMode *)mode, true, &(FoundMap){ 0 }, err);
}

static bool bake(const Maths *maths, const FormulaPlan *plan, MapMode mode, Error *err)
{
    return plan_bake(maths, plan, 1, start_general, &mode, err);
}

static Array model_of(const Array *like, const Type *dtype)
{
    return (Array){ .buffer = like->buffer, .dtype = dtype, .rank = like->rank };
}

bool maths_bake_map(const Maths *maths, const Formula *formula, const Array *like,
                    const Type *dtype, Error *err)
{
    Array model = model_of(like, dtype);
    FormulaPlan plan;
    return !maths_is_baking(maths) || (plan_draft(maths, formula, 0, &model, &plan, err) &&
                                       bake(maths, &plan, MAP_PLAIN, err));
}

bool maths_bake_copy(const Maths *maths, const Array *like, const Type *dtype, Error *err)
{
    Array model = model_of(like, dtype);
    Operand operand = { .name = "x", .array = &model };
    return maths_bake_map(maths, &FORMULA("x", &operand, 1), like, dtype, err);
}

/* A block of map_rows.cu takes up to ROW_PIECE elements. */
enum { ROW_PIECE = 16384, LEAST_ROW_LENGTH = 96 };

static uint64_t row_length(const FormulaPlan *plan)
{
    return plan->shape.rank > 1 ? (uint64_t)plan->shape.extents[plan->shape.rank - 1] : plan->count;
}

static bool has_long_rows(const FormulaPlan *plan)
{
    return plan->shape.rank <= 1 || row_length(plan) >= LEAST_ROW_LENGTH;
}

/* While a pack is baked, the CPU device runs a GPU's kernels, so that the pack has those too. */
static bool goes_by_rows(const Maths *maths, const FormulaPlan *plan)
{
    return maths_is_interpreted(maths) && has_long_rows(plan) && !maths_is_baking(maths);
}

/* Arranges the plan by rows, and does what generate_start_if_available does. */
static bool start_by_rows(const Maths *maths, FormulaPlan *plan, MapMode mode, FoundMap *out,
                          Error *err)
{
    plan_arrange_by_rows(plan);
    const KernelMacro macros[] = {
        { "RESULT", stored_type_name(plan->output.type), 0 },
        { "SATURATES", NULL, mode == MAP_SATURATING },
        { "PIECE", NULL, ROW_PIECE },
    };
    Recipe recipe = { "map_rows.cu", macros, COUNT_OF(macros), plan };
    out->is_by_rows = true;
    bool ok = generate_start_if_available(maths, &recipe, &out->generated, err);
    out->drop_count = maths->cache->drop_count;
    return ok;
}

static bool bake_by_rows(const Maths *maths, const FormulaPlan *plan, MapMode mode, Error *err)
{
    FormulaPlan by_rows = *plan;
    return !arrange(&by_rows, err) || !has_long_rows(&by_rows) ||
           start_by_rows(maths, &by_rows, mode, &(FoundMap){ 0 }, err);
}

/* Starts the kernel for an arranged plan, or else arranges it anew for the general one. */
static bool start_compile(const Maths *maths, FormulaPlan *plan, MapMode mode, FoundMap *out,
                          Error *err)
{
    if (goes_by_rows(maths, plan)) {
        int width = plan->width;
        if (!start_by_rows(maths, plan, mode, out, err))
            return false;
        if (out->generated)
            return true;
        plan_arrange(plan, width);
    }
    return start_arranged(maths, plan, mode, false, out, err) &&
           (out->generated || (plan_generalise(plan, GENERAL_RANK, 1, err) &&
                               start_arranged(maths, plan, mode, true, out, err)));
}

static bool generate_map(const Maths *maths, FormulaPlan *plan, MapMode mode, FoundMap *out,
                         Error *err)
{
    return start_compile(maths, plan, mode, out, err) &&
           generate_finish(maths, out->generated, plan->formula, err);
}

bool maths_value_type(const Maths *maths, Formula *formula, const Type *likely, size_t count,
                      const Type **out, Error *err)
{
    enum { VALUE_TYPE_PARAMETER = 1 };
    FormulaPlan plan;
    if (!plan_start(maths, formula, count, NULL, &plan, err))
        return false;
    plan.output.type = likely;
    if ((maths_is_baking(maths) && !bake(maths, &plan, MAP_PLAIN, err)) || !arrange(&plan, err) ||
        !generate_map(maths, &plan, MAP_PLAIN, &formula->found, err))
        return false;
    const KernelInfo *kernel = generated_kernel(formula->found.generated, 0);
    const Type *type = kernel->parameters[VALUE_TYPE_PARAMETER].type->element;
    *out = type_is_scalar(type)    ? type_as_dtype(type)
           : type_has_fields(type) ? type_scalar(TYPE_COMPLEX64)
                                   : NULL;
    if (plan.shape.rank) /* only a dense map is sure to be the one that maths_map would choose */
        formula->found.generated = NULL;
    return true;
}

static bool is_plain_copy(const FormulaPlan *plan)
{
    const Formula *formula = plan->formula;
    return plan->leaf_count == 1 && !plan->step_count && !formula->is_from_script &&
           plan->leaves[0].array && plan->leaves[0].type == plan->output.type &&
           plan->output.type->kind != TYPE_BOOL &&
           !strcmp(formula->expression, formula->operands[0].name);
}

/* The larger a block, the less each operation costs for an element, for as long as the block's
 * values fit in the processor's cache. */
static void spread_by_rows(const FormulaPlan *plan, GeneratedLaunch *job)
{
    enum { WARP_THREADS = 32, MOST_THREADS = 1024, VALUE_BYTES = 4096 };
    uint64_t length = MAX(row_length(plan), 1);
    uint64_t threads = MIN(VALUE_BYTES / widest_element(plan), MOST_THREADS);
    job->block = (uint32_t)round_up(MAX(MIN(threads, length), 1), WARP_THREADS);
    job->threads = plan->count / length * divide_up(length, ROW_PIECE) * job->block;
}

static bool run(const Maths *maths, FormulaPlan *plan, MapMode mode, Error *err)
{
    const Array *out = plan->output.array;
    FoundMap found = plan->formula->found;
    bool is_found = found.generated && found.drop_count == maths->cache->drop_count &&
                    array_address(out) % PACK_BYTES == 0;
    if (!is_found) {
        if (!arrange(plan, err))
            return false;
        bool has_run = false;
        if (plan->shape.rank > 1 && is_plain_copy(plan) && transpose_suits(plan) &&
            !goes_by_rows(maths, plan) && !transpose_run(maths, plan, &has_run, err))
            return false;
        if (has_run)
            return true;
        if (!generate_map(maths, plan, mode, &found, err))
            return false;
    }
    GeneratedLaunch job = { .values = (const void *[]){ &out->count, &(uint64_t){ 0 } },
                            .plan = plan,
                            .buffers = { out->buffer } };
    if (found.is_by_rows)
        spread_by_rows(plan, &job);
    else
        job.threads = divide_up(out->count, found.elements_per_thread);
    return generated_launch(maths, found.generated, &job, err);
}

/* The output may overlap an input only if each element is written where it was read. */
static bool would_race(const FormulaPlan *plan)
{
    const Array *out = plan->output.array;
    for (size_t i = 0; i < plan->leaf_count; i++) {
        const Array *in = plan->leaves[i].array;
        bool may_share = in && (in->buffer == out->buffer || !in->buffer->resource.pooled_bytes ||
                                !out->buffer->resource.pooled_bytes);
        if (may_share && arrays_may_overlap(in, out) && !arrays_coincide(in, out))
            return true;
    }
    return false;
}

/* An input in the output's buffer may overlap it at other sizes, if not at these. */
static bool bake_for_run(const Maths *maths, const FormulaPlan *plan, MapMode mode, Error *err)
{
    const Array *out = plan->output.array;
    bool may_race = false;
    for (size_t i = 0; i < plan->leaf_count; i++) {
        const Array *in = plan->leaves[i].array;
        may_race |= in && in->buffer == out->buffer && !arrays_coincide(in, out);
    }
    return bake(maths, plan, mode, err) && bake_by_rows(maths, plan, mode, err) &&
           (!may_race || maths_bake_copy(maths, out, out->dtype, err));
}

static bool map_through_scratch(const Maths *maths, const Formula *formula, MapMode mode,
                                const Array *out, Error *err)
{
    Array scratch;
    if (!scratch_like(out, &scratch, err))
        return false;
    Operand operand = { .name = "x", .array = &scratch };
    bool ok = maths_map(maths, formula, mode, &scratch, err) &&
              maths_map(maths, &FORMULA("x", &operand, 1), MAP_PLAIN, out, err);
    scratch_free(&scratch);
    return ok;
}

bool maths_map(const Maths *maths, const Formula *formula, MapMode mode, const Array *out,
               Error *err)
{
    /* Reductions skip empty arrays, so the formula that follows one may be none that was baked. */
    if (!out->count && !formula->is_from_script && maths_uses_packs(maths) &&
        !maths_is_baking(maths))
        return true;
    /* The write is announced first, since that can change the inputs of lazy operands. */
    FormulaPlan plan;
    if (!buffer_prepare_write(out->buffer, err) ||
        !plan_draft(maths, formula, out->count, out, &plan, err) ||
        (maths_is_baking(maths) && !bake_for_run(maths, &plan, mode, err)))
        return false;
    if (lazy_has_reductions(maths->cache) &&
        !(arrange(&plan, err) && start_compile(maths, &plan, mode, &(FoundMap){ 0 }, err) &&
          plan_run_reductions(maths, &plan, err)))
        return false;
    return would_race(&plan) ? map_through_scratch(maths, formula, mode, out, err)
                             : run(maths, &plan, mode, err);
}
