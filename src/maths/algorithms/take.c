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

/* Describes the array as words, in plan->axes. Returns their rank, and gives the word's size, which
 * divides `multiple`. */
static int plan_words(const Array *array, uint64_t multiple, TakePlan *plan, size_t *word)
{
    View view;
    view_start(&view, array);
    axes_merge(&view.shape, &view.strides, 1);
    int rank = view.shape.rank;
    int64_t run = (int64_t)array->dtype->size; /* the bytes that follow each other with no gap */
    if (rank && view.strides.bytes[rank - 1] == run)
        run *= view.shape.extents[--rank];
    uint64_t bits = (uint64_t)run | multiple | plan->array | plan->list;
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

/* What decides the kernel. A general one has words of the dtype's alignment, and spare axes. */
typedef struct {
    size_t word;
    int rank;
    const Type *position;
    CopyDirection direction;
    bool is_general;
} TakeKernel;

static bool generate_take(const Maths *maths, TakeKernel kernel, Generated **out, Error *err)
{
    const KernelMacro macros[] = {
        { "WORD", word_type_name(kernel.word), 0 },
        { "POSITION", stored_type_name(kernel.position), 0 },
        { "RANK", NULL, kernel.rank },
        { "TO_ARRAY", NULL, kernel.direction == COPY_TO_ARRAY },
        { "ITEMS", NULL, ITEMS },
    };
    Recipe recipe = RECIPE("take.cu", macros);
    return kernel.is_general ? generate(maths, &recipe, out, err)
                             : generate_if_available(maths, &recipe, out, err);
}

static int general_rank(const Array *array)
{
    return MAX(array->rank + 1, GENERAL_RANK);
}

/* A field of a packed struct has less than its dtype's alignment. */
static size_t general_word(const Array *array)
{
    uint64_t bits = array->dtype->align | array_address(array);
    for (int axis = 0; array->strides && axis < array->rank; axis++)
        bits |= (uint64_t)array->strides[axis];
    return word_size(bits);
}

bool bake_take(const Maths *maths, const Array *array, const Type *position,
               CopyDirection direction, Error *err)
{
    TakeKernel kernel = { general_word(array), general_rank(array), position, direction, true };
    return generate_take(maths, kernel, &(Generated *){ NULL }, err);
}

static void generalise(const Array *array, uint64_t inner_bytes, TakePlan *plan, TakeKernel *kernel)
{
    int rank = plan_words(array, inner_bytes | general_word(array), plan, &kernel->word);
    kernel->rank = general_rank(array);
    kernel->is_general = true;
    for (; rank < kernel->rank; rank++) {
        plan->axes[rank].extent = 1;
        plan->axes[rank].stride = 0;
    }
}

bool maths_copy_picked(const Maths *maths, const Array *array, Picks picks, CopyDirection direction,
                       const Array *list, Error *err)
{
    if (maths_is_baking(maths) && !bake_take(maths, array, picks.positions->dtype, direction, err))
        return false;
    if (!array_bytes(list))
        return true;
    TakePlan plan = { .array = array_address(array),
                      .list = array_address(list),
                      .positions = array_address(picks.positions),
                      .length = (uint64_t)picks.length,
                      .picks = picks.positions->count,
                      .base = picks.base };
    size_t inner_bytes = (size_t)picks.inner * array->dtype->size;
    TakeKernel kernel = { .position = picks.positions->dtype, .direction = direction };
    kernel.rank = plan_words(array, inner_bytes, &plan, &kernel.word);
    Device *device = array_device(array);
    Generated *generated;
    if (!check_selectable(array, err) || !check_selectable(list, err) ||
        !range_report_address(device, &plan.report, err) ||
        !generate_take(maths, kernel, &generated, err))
        return false;
    if (!generated) {
        generalise(array, inner_bytes, &plan, &kernel);
        if (!generate_take(maths, kernel, &generated, err))
            return false;
    }
    plan.count = array_bytes(list) / kernel.word;
    plan.inner = inner_bytes / kernel.word;
    GeneratedLaunch job = { .threads = divide_up(plan.count, ITEMS),
                            .values = (const void *[]){ &plan },
                            .buffers = { (direction == COPY_TO_LIST ? list : array)->buffer,
                                         picks.positions->buffer },
                            .input = (direction == COPY_TO_LIST ? array : list)->buffer };
    return generated_launch(maths, generated, &job, err) &&
           (stream_is_asynchronous(maths->stream) || range_report_take(device, err));
}
