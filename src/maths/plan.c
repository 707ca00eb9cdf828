#include "maths/plan.h"

#include "maths/expression.h"
#include "types/number.h"

static ValueId add_leaf(FormulaPlan *plan, const Operand *operand, const Array *array)
{
    plan->leaves[plan->leaf_count] = (Leaf){ .operand = operand,
                                             .array = array,
                                             .type = operand_type(operand),
                                             .access = array ? ACCESS_DENSE : ACCESS_NUMBER };
    return (ValueId)plan->leaf_count++;
}

static bool is_same_view(const Array *a, const Array *b)
{
    return a->buffer == b->buffer && a->offset == b->offset && a->dtype == b->dtype &&
           arrays_coincide(a, b);
}

/* A lazy array that the tree has several times is computed once. With `shares_leaves`, an array is
 * likewise loaded once. */
static ValueId add_tree(FormulaPlan *plan, const Operand *operand, bool shares_leaves)
{
    if (!operand->array)
        return add_leaf(plan, operand, NULL);
    Lazy *lazy = array_uncomputed(operand->array);
    if (!lazy || lazy->is_reduction) {
        const Array *array = array_resolved(operand->array);
        for (size_t i = 0; shares_leaves && i < plan->leaf_count; i++)
            if (plan->leaves[i].array && is_same_view(plan->leaves[i].array, array))
                return (ValueId)i;
        return add_leaf(plan, operand, array);
    }
    for (size_t i = 0; i < plan->step_count; i++)
        if (plan->steps[i].lazy == lazy)
            return (ValueId)(FIRST_STEP_ID + i);
    Step step = { .lazy = lazy };
    for (size_t i = 0; i < MIN(lazy->formula.operand_count, LAZY_MAX_OPERANDS); i++)
        step.inputs[i] = add_tree(plan, &lazy->operands[i], shares_leaves);
    lazy->was_in_kernel = true;
    plan->steps[plan->step_count] = step;
    return (ValueId)(FIRST_STEP_ID + plan->step_count++);
}

static void flatten(FormulaPlan *plan, bool is_tree, bool shares_leaves)
{
    const Formula *formula = plan->formula;
    plan->leaf_count = plan->step_count = 0;
    plan->output.access = ACCESS_DENSE;
    plan->shape.rank = 0;
    plan->has_long_indices = false;
    /* Unless it is a tree, each is a leaf of its own, so x + x and x + y share a kernel. */
    for (size_t i = 0; i < formula->operand_count; i++) {
        const Operand *operand = &formula->operands[i];
        plan->inputs[i] =
            is_tree
                ? add_tree(plan, operand, shares_leaves)
                : add_leaf(plan, operand, operand->array ? array_resolved(operand->array) : NULL);
    }
}

static bool has_step(const Formula *formula)
{
    for (size_t i = 0; i < formula->operand_count; i++) {
        const Lazy *lazy = operand_uncomputed(&formula->operands[i]);
        if (lazy && !(lazy->is_reduction && lazy->is_waiting))
            return true;
    }
    return false;
}

bool plan_draft(const Maths *maths, const Formula *formula, size_t count, const Array *out,
                FormulaPlan *plan, Error *err)
{
    plan->formula = formula;
    plan->count = count;
    plan->output = (Leaf){ .array = out, .type = out ? out->dtype : NULL };
    bool is_tree = has_step(formula);
    if (is_tree && !lazy_prune(maths, formula, count, err))
        return false;
    flatten(plan, is_tree, true);
    return true;
}

bool plan_run_reductions(const Maths *maths, FormulaPlan *plan, Error *err)
{
    if (!lazy_run_reductions(maths->cache, err))
        return false;
    flatten(plan, plan->step_count > 0, true);
    return true;
}

bool plan_start(const Maths *maths, const Formula *formula, size_t count, const Array *out,
                FormulaPlan *plan, Error *err)
{
    return plan_draft(maths, formula, count, out, plan, err) &&
           (!lazy_has_reductions(maths->cache) || plan_run_reductions(maths, plan, err));
}

static bool is_dense(const Array *array, size_t count, int *width)
{
    if (!array)
        return true;
    while (*width > 1 && array_address(array) & ((size_t)*width * array->dtype->size - 1))
        *width /= 2;
    return !count || (!array->strides && array->count == count);
}

bool plan_is_dense(const FormulaPlan *plan, int *width)
{
    int aligned = *width;
    for (size_t i = 0; i < plan->leaf_count; i++)
        if (!is_dense(plan->leaves[i].array, plan->count, &aligned))
            return false;
    if (!is_dense(plan->output.array, plan->count, &aligned))
        return false;
    *width = aligned;
    return true;
}

int plan_widest_pack(const FormulaPlan *plan)
{
    int width = plan->output.type ? pack_width_for(plan->output.type, PACK_BYTES) : PACK_BYTES;
    for (size_t i = 0; i < plan->leaf_count; i++)
        if (plan->leaves[i].array)
            width = pack_width_for(plan->leaves[i].type, width);
    return width;
}

static void add_strides(FormulaPlan *plan, Leaf *leaf)
{
    if (!leaf->array)
        return;
    Strides *strides = &plan->strides[plan->array_count++];
    array_broadcast_strides(leaf->array, &plan->shape, strides);
    leaf->strides = strides;
}

static void find_shape(FormulaPlan *plan)
{
    const Formula *formula = plan->formula;
    if (plan->output.array) {
        plan->shape = array_shape(plan->output.array);
        return;
    }
    for (size_t i = 0; i < formula->operand_count; i++)
        if (formula->operands[i].array)
            shape_broadcast(&plan->shape, formula->operands[i].array);
}

static bool check_strides_fit(const FormulaPlan *plan, Error *err)
{
    enum { MOST_STRIDE_BYTES = MOST_ARGUMENT_BYTES - 2 * sizeof(double) * LAZY_MAX_WEIGHT - 256 };
    size_t numbers = (plan->array_count + 3) * (size_t)plan->shape.rank; /* an Axis has three */
    return numbers * (plan->has_long_indices ? 8 : 4) <= MOST_STRIDE_BYTES ||
           FAIL(err, ERROR_INVALID,
                "%zu arrays with strides on %d axes are too many for one kernel; split the "
                "expression",
                plan->array_count, plan->shape.rank);
}

bool plan_merge_axes(FormulaPlan *plan, Error *err)
{
    const Array *out = plan->output.array;
    find_shape(plan);
    plan->array_count = 0;
    add_strides(plan, &plan->output);
    for (size_t i = 0; i < plan->leaf_count; i++)
        add_strides(plan, &plan->leaves[i]);
    if (out && out->strides && !expression_has_index(plan->formula->expression))
        axes_sort(&plan->shape, plan->strides, plan->array_count);
    axes_merge(&plan->shape, plan->strides, plan->array_count);

    plan->has_long_indices = plan->count > INT32_MAX;
    for (size_t i = 0; i < plan->array_count; i++)
        for (int axis = 0; axis < plan->shape.rank; axis++)
            plan->has_long_indices |= llabs(plan->strides[i].bytes[axis]) > INT32_MAX;
    return check_strides_fit(plan, err);
}

static Access choose_access(const FormulaPlan *plan, const Leaf *leaf, bool is_by_rows)
{
    const Shape *shape = &plan->shape;
    const int64_t *strides = leaf->strides->bytes;
    int last = shape->rank - 1;
    int64_t size = (int64_t)leaf->type->size, dense_stride = size;
    uint64_t starts = array_address(leaf->array); /* has each bit that a row's address may have */
    bool is_row_major = true;
    for (int axis = last; axis >= 0; axis--) {
        is_row_major &= strides[axis] == dense_stride;
        dense_stride *= shape->extents[axis];
        starts |= axis < last ? (uint64_t)strides[axis] : 0;
    }
    uint64_t misalignment = plan->width > 1 ? (uint64_t)MIN(plan->width * size, PACK_BYTES) - 1 : 0;
    if (is_row_major && !(array_address(leaf->array) & misalignment))
        return ACCESS_DENSE;
    if (!is_by_rows && (plan->width == 1 || (last && shape->extents[last] % plan->width)))
        return ACCESS_SCATTERED; /* a pack may start in one row and end in the next */
    if (!strides[last])
        return ACCESS_REPEATED;
    return strides[last] == size && !(starts & misalignment) ? ACCESS_PACKED : ACCESS_SCATTERED;
}

static void choose_accesses(FormulaPlan *plan, int width, bool is_by_rows)
{
    plan->width = width;
    if (!plan->shape.rank)
        return;
    for (size_t i = 0; i < plan->leaf_count; i++)
        if (plan->leaves[i].array)
            plan->leaves[i].access = choose_access(plan, &plan->leaves[i], is_by_rows);
    if (plan->output.array)
        plan->output.access = choose_access(plan, &plan->output, is_by_rows);
}

void plan_arrange(FormulaPlan *plan, int width)
{
    choose_accesses(plan, width, false);
}

void plan_arrange_by_rows(FormulaPlan *plan)
{
    choose_accesses(plan, 1, true);
}

static void add_one_stride(FormulaPlan *plan, Leaf *leaf)
{
    if (!leaf->array)
        return;
    Strides *strides = &plan->strides[plan->array_count++];
    strides->bytes[0] = (int64_t)leaf->type->size;
    leaf->strides = strides;
}

/* Sees dense arrays as one axis, which is never empty, since kernels divide by its length. */
static void make_one_axis(FormulaPlan *plan)
{
    plan->shape = (Shape){ 1, { (int64_t)MAX(plan->count, 1) } };
    plan->array_count = 0;
    add_one_stride(plan, &plan->output);
    for (size_t i = 0; i < plan->leaf_count; i++)
        add_one_stride(plan, &plan->leaves[i]);
}

static void prepend(int64_t *values, int count, int added, int64_t value)
{
    memmove(values + added, values, (size_t)count * sizeof *values);
    for (int i = 0; i < added; i++)
        values[i] = value;
}

bool plan_generalise(FormulaPlan *plan, int rank, int width, Error *err)
{
    Shape *shape = &plan->shape;
    flatten(plan, plan->step_count > 0, false); /* two views may coincide only at some sizes */
    if (plan_is_dense(plan, &(int){ 1 }))
        make_one_axis(plan);
    else if (!plan_merge_axes(plan, err))
        return false;
    int added = MAX(rank - shape->rank, 0);
    prepend(shape->extents, shape->rank, added, 1);
    for (size_t i = 0; i < plan->array_count; i++)
        prepend(plan->strides[i].bytes, shape->rank, added, 0);
    shape->rank += added;

    plan->width = width;
    plan->has_long_indices = true;
    plan->output.access = plan->output.type ? ACCESS_SCATTERED : ACCESS_DENSE;
    for (size_t i = 0; i < plan->leaf_count; i++)
        if (plan->leaves[i].array)
            plan->leaves[i].access = ACCESS_SCATTERED;
    return check_strides_fit(plan, err);
}

static int most_axes(const FormulaPlan *plan)
{
    int rank = MAX(plan->output.array ? plan->output.array->rank : 0, GENERAL_RANK);
    for (size_t i = 0; i < plan->leaf_count; i++)
        if (plan->leaves[i].array)
            rank = MAX(rank, plan->leaves[i].array->rank);
    return rank;
}

/* A form that has too many strides could not run at any size, so the pack goes without it. */
bool plan_bake(const Maths *maths, const FormulaPlan *plan, int width, GeneralStart *start,
               const void *job, Error *err)
{
    FormulaPlan general = *plan;
    general.count = 0; /* so that the extents in hand need no axes of their own */
    for (int rank = GENERAL_RANK; rank <= most_axes(plan); rank++)
        if (plan_generalise(&general, rank, width, err) && !start(maths, &general, job, err))
            return false;
    return true;
}

size_t plan_pack_bytes(const FormulaPlan *plan)
{
    size_t bytes = 0;
    for (const Leaf *leaf = plan->leaves; leaf < plan->leaves + plan->leaf_count; leaf++)
        if (leaf->array)
            bytes += leaf->type->size * (leaf->access == ACCESS_REPEATED ? 1 : (size_t)plan->width);
    return bytes;
}

static unsigned char *store_index(const FormulaPlan *plan, unsigned char *bytes, uint64_t value)
{
    if (plan->has_long_indices) {
        STORE_AS(uint64_t, bytes, value);
        return bytes + sizeof(uint64_t);
    }
    STORE_AS(uint32_t, bytes, value);
    return bytes + sizeof(uint32_t);
}

/* A kernel divides by an extent with a multiplication and a shift: see Axis in formula.cuh. */
static void store_axes(const FormulaPlan *plan, unsigned char *bytes)
{
    for (int axis = 1; axis < plan->shape.rank; axis++) {
        uint64_t extent = (uint64_t)plan->shape.extents[axis];
        int shift = extent > 1 ? 64 - __builtin_clzll(extent - 1) : 0;
        unsigned __int128 excess = (1ULL << shift) - extent;
        uint64_t multiplier = (uint64_t)((excess << (plan->has_long_indices ? 64 : 32)) / extent);
        bytes = store_index(plan, bytes, extent);
        bytes = store_index(plan, bytes, multiplier + 1);
        bytes = store_index(plan, bytes, (uint64_t)shift);
    }
}

static void store_leaf(const FormulaPlan *plan, const Leaf *leaf, unsigned char *bytes)
{
    if (!leaf->array) {
        memcpy(bytes, leaf->operand->number.bytes, leaf->type->size);
        return;
    }
    STORE_AS(uint64_t, bytes, array_address(leaf->array));
    bytes += sizeof(uint64_t);
    for (int axis = 0; leaf->access != ACCESS_DENSE && axis < plan->shape.rank; axis++)
        bytes = store_index(plan, bytes, (uint64_t)leaf->strides->bytes[axis]);
}

size_t plan_store_arguments(const FormulaPlan *plan, const KernelInfo *kernel, unsigned char *bytes)
{
    const Parameter *parameter = &kernel->parameters[kernel->parameter_count - 1];
    const Field *fields = parameter->type->fields;
    unsigned char *operands = bytes + parameter->offset;
    for (size_t i = 0; i < plan->leaf_count; i++)
        store_leaf(plan, &plan->leaves[i], operands + fields[i].offset);
    store_axes(plan, operands + fields[plan->leaf_count].offset);
    if (!plan->output.array)
        return kernel->parameter_count - 1;
    store_leaf(plan, &plan->output, bytes + parameter[-1].offset);
    return kernel->parameter_count - 2;
}
