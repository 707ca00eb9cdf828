/* Running sums, with kernels/algorithms/cumsum.cu. */
#include "maths/algorithms/launching.h"
#include "maths/copy.h"

enum { KERNEL_ROWS, KERNEL_COLUMNS };
enum { COLUMN_BLOCK_THREADS = 64 }; /* few, so that columns spread over all the multiprocessors */

bool cumsum_needs_rows(Folding folding)
{
    enum { ENOUGH_COLUMNS = 16384, SHORT_COLUMN = 256 };
    return folding.inner > 1 && folding.length > SHORT_COLUMN &&
           folding.outer * folding.inner < ENOUGH_COLUMNS;
}

/* A tile is as large as 48 KiB of shared memory allow, unless a small one holds the whole array. */
static int items_per_thread(const Type *result, size_t count)
{
    enum { FEW_ITEMS = 5 };
    if (count <= (size_t)FEW_ITEMS * BLOCK_THREADS)
        return FEW_ITEMS;
    return result->size > sizeof(float) ? 21 : 43;
}

static bool generate_cumsum(const Maths *maths, const Array *array, const Array *out, int items,
                            Generated **generated, Error *err)
{
    const KernelMacro macros[] = {
        { "ELEMENT", element_type_name(array->dtype), 0 },
        { "RESULT", stored_type_name(out->dtype), 0 },
        { "ITEMS", NULL, items },
    };
    return generate(maths, &RECIPE("cumsum.cu", macros), generated, err);
}

/* The tile decides the order of the sums, so a pack needs both. For columns it also needs the
 * copies that cumsum_needs_rows may ask for. */
static bool bake(const Maths *maths, const Array *array, const Array *out, Error *err)
{
    Generated *unused;
    return generate_cumsum(maths, array, out, items_per_thread(out->dtype, 0), &unused, err) &&
           generate_cumsum(maths, array, out, items_per_thread(out->dtype, SIZE_MAX), &unused,
                           err) &&
           maths_bake_assign(maths, array, err) && maths_bake_assign(maths, out, err);
}

bool maths_cumsum(const Maths *maths, const Array *array, Folding folding, const Array *out,
                  Error *err)
{
    if (!out->count)
        return true;
    int items = items_per_thread(out->dtype, out->count);
    Generated *generated;
    if ((maths_is_baking(maths) && !bake(maths, array, out, err)) ||
        !generate_cumsum(maths, array, out, items, &generated, err))
        return false;

    uint64_t from = array_address(array), to = array_address(out);
    GeneratedLaunch job = { .buffers = { out->buffer }, .input = array->buffer };
    if (folding.inner > 1) {
        job.kernel = KERNEL_COLUMNS;
        job.threads = (uint64_t)(folding.outer * folding.inner);
        job.block = COLUMN_BLOCK_THREADS;
        const void *values[] = { &from, &to, &job.threads, &folding.length, &folding.inner };
        job.values = values;
        return generated_launch(maths, generated, &job, err);
    }
    uint64_t tiles = divide_up(out->count, (uint64_t)items * BLOCK_THREADS), tree = 0;
    job.kernel = KERNEL_ROWS;
    job.threads = tiles * BLOCK_THREADS;
    job.values = (const void *[]){ &from, &to, &out->count, &folding.length, &tree };
    return launch_with_sum_tree(maths, generated, &job, &tree, err);
}
