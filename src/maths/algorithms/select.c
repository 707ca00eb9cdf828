/* Selection by a mask, with kernels/algorithms/mark.cu and then select.cu or list_marks.cu. The
 * result's size depends on the mask, so the host waits in between. */
#include "core/memory/allocation.h"
#include "core/memory/transfer.h"
#include "maths/algorithms/launching.h"

enum { RUN_SIZE = 1024, TILE_RUNS = 32 };

/* Has the layout of Marks in kernels/algorithms/marks.cuh. */
typedef struct {
    uint64_t words, run_starts, runs;
} KernelMarks;

static uint64_t tiles_for(uint64_t length)
{
    return divide_up(length, (uint64_t)RUN_SIZE * TILE_RUNS);
}

size_t marks_size(uint64_t length)
{
    return tiles_for(length) * TILE_RUNS * (sizeof(int64_t) + RUN_SIZE / 8);
}

static KernelMarks for_kernel(const Marks *marks)
{
    uint64_t start = marks->buffer->region.address;
    return (KernelMarks){ .words = start + tiles_for(marks->length) * TILE_RUNS * sizeof(int64_t),
                          .run_starts = start,
                          .runs = divide_up(marks->length, RUN_SIZE) };
}

static const Recipe list_marks_recipe = { .file = "algorithms/list_marks.cu" };

static const KernelMacro general_mark_macros[] = { { "IN_FLIGHT", NULL, 2 } };

static Recipe general_mark_recipe(const FormulaPlan *plan)
{
    Recipe recipe = RECIPE("mark.cu", general_mark_macros);
    recipe.plan = plan;
    return recipe;
}

static bool bake_mark(const Maths *maths, const FormulaPlan *plan, const void *unused, Error *err)
{
    (void)unused;
    Recipe recipe = general_mark_recipe(plan);
    return generate_for_pack(maths, &recipe, err) &&
           generate_for_pack(maths, &list_marks_recipe, err);
}

static bool generate_mark(const Maths *maths, const Formula *formula, size_t count,
                          FormulaPlan *plan, Generated **out, Error *err)
{
    enum { MOST_BYTES_IN_FLIGHT = 128 };
    if (!plan_start(maths, formula, count, NULL, plan, err) ||
        (maths_is_baking(maths) && !plan_bake(maths, plan, 1, bake_mark, NULL, err)))
        return false;
    int width = plan_widest_pack(plan), in_flight = 8;
    bool is_dense = plan_is_dense(plan, &width);
    if (!is_dense && !plan_merge_axes(plan, err))
        return false;
    plan_arrange(plan, is_dense ? width : 1);
    while (in_flight > 1 && (size_t)in_flight * plan_pack_bytes(plan) > MOST_BYTES_IN_FLIGHT)
        in_flight /= 2;
    const KernelMacro macros[] = { { "IN_FLIGHT", NULL, in_flight } };
    Recipe recipe = RECIPE("mark.cu", macros);
    recipe.plan = plan;
    if (!generate_if_available(maths, &recipe, out, err))
        return false;
    recipe = general_mark_recipe(plan);
    return *out ||
           (plan_generalise(plan, GENERAL_RANK, 1, err) && generate(maths, &recipe, out, err));
}

/* The kernel writes the count straight into pinned memory, which spares a copy. */
bool maths_mark(const Maths *maths, const Array *mask, Buffer *buffer, Marks *out, Error *err)
{
    Device *device = array_device(mask);
    *out = (Marks){ .buffer = buffer, .length = mask->count };
    if (!mask->count)
        return true;
    Operand operand = { .name = "x", .array = mask };
    Formula formula = FORMULA("x", &operand, 1);
    FormulaPlan plan;
    Generated *generated;
    Span count = { .size = sizeof out->count };
    if (!device_forbid_capture(device, "count the true elements of a mask", err) ||
        !generate_mark(maths, &formula, mask->count, &plan, &generated, err) ||
        !buffer_create(device, MEMORY_PINNED, count.size, &count.buffer, err))
        return false;
    KernelMarks marks = for_kernel(out);
    uint64_t total = span_address(count), tree;
    GeneratedLaunch job = { .threads = tiles_for(mask->count) * BLOCK_THREADS,
                            .values = (const void *[]){ &out->length, &marks, &total, &tree },
                            .plan = &plan,
                            .buffers = { buffer, count.buffer } };
    bool ok = launch_with_sum_tree(maths, generated, &job, &tree, err) &&
              transfer_read(count, &out->count, maths->stream, err);
    buffer_release(count.buffer);
    return ok;
}

bool maths_list_marks(const Maths *maths, const Marks *marks, Folding folding, int64_t base,
                      const Array *out, Error *err)
{
    if (!marks->count)
        return true;
    KernelMarks on_device = for_kernel(marks);
    uint64_t positions = array_address(out);
    GeneratedLaunch job = {
        .threads = on_device.runs * WARP_THREADS,
        .values =
            (const void *[]){ &on_device, &positions, &folding.length, &folding.inner, &base },
        .buffers = { out->buffer, marks->buffer },
    };
    Generated *generated;
    return generate(maths, &list_marks_recipe, &generated, err) &&
           generated_launch(maths, generated, &job, err);
}

static bool copy_through_positions(const Maths *maths, const Array *array, const Marks *marks,
                                   CopyDirection direction, const Array *list, Error *err)
{
    Array positions = { .dtype = type_scalar(TYPE_INT64), .count = marks->count };
    if (!buffer_create(array_device(array), MEMORY_DEVICE, array_bytes(&positions),
                       &positions.buffer, err))
        return false;
    Picks picks = { .positions = &positions,
                    .length = (int64_t)marks->length,
                    .inner = (int64_t)(array->count / marks->length) };
    bool ok = maths_list_marks(maths, marks, (Folding){ 1, picks.length, 1 }, 0, &positions, err) &&
              maths_copy_picked(maths, array, picks, direction, list, err);
    buffer_release(positions.buffer);
    return ok;
}

bool maths_copy_marked(const Maths *maths, const Array *array, const Marks *marks,
                       CopyDirection direction, const Array *list, Error *err)
{
    if (maths_is_baking(maths) && !bake_take(maths, array, type_scalar(TYPE_INT64), direction, err))
        return false;
    if (!array_bytes(list))
        return true;
    uint64_t elements = array_address(array), listed = array_address(list);
    size_t row_size = array_bytes(array) / marks->length;
    if (array->strides || word_size(row_size | elements | listed) != row_size)
        return copy_through_positions(maths, array, marks, direction, list, err);

    const KernelMacro macros[] = {
        { "WORD", word_type_name(row_size), 0 },
        { "TO_ARRAY", NULL, direction == COPY_TO_ARRAY },
    };
    KernelMarks on_device = for_kernel(marks);
    GeneratedLaunch job = { .threads = on_device.runs * WARP_THREADS,
                            .values = (const void *[]){ &on_device, &elements, &listed },
                            .buffers = { (direction == COPY_TO_LIST ? list : array)->buffer,
                                         marks->buffer },
                            .input = (direction == COPY_TO_LIST ? array : list)->buffer };
    Generated *generated;
    return check_selectable(array, err) && check_selectable(list, err) &&
           generate_if_available(maths, &RECIPE("select.cu", macros), &generated, err) &&
           (generated ? generated_launch(maths, generated, &job, err)
                      : copy_through_positions(maths, array, marks, direction, list, err));
}
