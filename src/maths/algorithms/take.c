/* Copies at given positions, with kernels/algorithms/take.cu. */
#include "core/memory/pointer_refs.h"
#include "core/memory/strides.h"
#include "core/order/range_report.h"
#include "maths/algorithms/launching.h"

enum { ITEMS = 4 };

/* Has the layout of Plan in the kernel's file, which has only as many axes as are used. */
typedef struct {
    uint64_t array, list, positions, report;
    uint64_t count, length, picks, inner;
    int64_t base;
    struct {
        int64_t extent, stride;
    } axes[ARRAY_MAX_RANK + 1];
} TakePlan;

bool check_selectable(const Array *array, Error *err)
{
    return !type_has_pointers(array->dtype) || !pointer_refs_any_in(array_footprint(array)) ||
           FAIL(err, ERROR_INVALID,
                "cannot select from %s, since it holds pointers to arrays; a:field(name) gives a "
                "field that has none",
                array_describe(array).text);
}

/* Describes the array as words, in plan->axes. Returns their rank, and gives the word's size. */
static int plan_words(const Array *array, uint64_t inner_bytes, TakePlan *plan, size_t *word)
{
    View view;
    view_start(&view, array);
    axes_merge(&view.shape, &view.strides, 1);
    int rank = view.shape.rank;
    int64_t run = (int64_t)array->dtype->size; /* the bytes that follow each other with no gap */
    if (rank && view.strides.bytes[rank - 1] == run)
        run *= view.shape.extents[--rank];
    uint64_t bits = (uint64_t)run | inner_bytes | plan->array | plan->list;
    for (int axis = 0; axis < rank; axis++) {
        plan->axes[axis].extent = view.shape.extents[axis];
        plan->axes[axis].stride = view.strides.bytes[axis];
        bits |= (uint64_t)view.strides.bytes[axis];
    }
    *word = word_size(bits);
    if (rank && run == (int64_t)*word)
        return rank;
    plan->axes[rank].extent = run / (int64_t)*word;
    plan->axes[rank].stride = (int64_t)*word;
    return rank + 1;
}

bool maths_copy_picked(const Maths *maths, const Array *array, Picks picks, CopyDirection direction,
                       const Array *list, Error *err)
{
    if (!array_bytes(list))
        return true;
    TakePlan plan = { .array = array_address(array),
                      .list = array_address(list),
                      .positions = array_address(picks.positions),
                      .length = (uint64_t)picks.length,
                      .picks = picks.positions->count,
                      .base = picks.base };
    size_t word, inner_bytes = (size_t)picks.inner * array->dtype->size;
    int rank = plan_words(array, inner_bytes, &plan, &word);
    plan.count = array_bytes(list) / word;
    plan.inner = inner_bytes / word;
    const KernelMacro macros[] = {
        { "WORD", word_type_name(word), 0 },
        { "POSITION", stored_type_name(picks.positions->dtype), 0 },
        { "RANK", NULL, rank },
        { "TO_ARRAY", NULL, direction == COPY_TO_ARRAY },
        { "ITEMS", NULL, ITEMS },
    };
    GeneratedLaunch job = { .threads = divide_up(plan.count, ITEMS),
                            .values = (const void *[]){ &plan },
                            .buffers = { (direction == COPY_TO_LIST ? list : array)->buffer,
                                         picks.positions->buffer },
                            .input = (direction == COPY_TO_LIST ? array : list)->buffer };
    Device *device = array_device(array);
    Generated *generated;
    return check_selectable(array, err) && check_selectable(list, err) &&
           range_report_address(device, &plan.report, err) &&
           generate(maths, &RECIPE("take.cu", macros), &generated, err) &&
           generated_launch(maths, generated, &job, err) &&
           (device->backend->is_asynchronous || range_report_take(device, err));
}
