/* Sorting: short rows go to kernels/algorithms/bitonic_sort.cu, and long ones to radix_sort.cu. */
#include "core/memory/allocation.h"
#include "maths/algorithms/launching.h"

enum { BITONIC_ITEMS = 8, BITONIC_MOST_THREADS = 512 };
enum { KERNEL_COUNT_DIGITS, KERNEL_SORT_BY_DIGIT };
enum { RADIX = 256 };

/* A key and a position, as threads exchange them. */
static size_t bitonic_entry_size(const Type *dtype)
{
    return MAX(dtype->size, sizeof(uint32_t)) + sizeof(uint32_t);
}

/* Every GPU has 48 KiB of shared memory for a block, which the widest entries would pass. */
static int64_t longest_bitonic_row(const Type *dtype)
{
    int64_t longest = (int64_t)BITONIC_MOST_THREADS * BITONIC_ITEMS;
    return (uint64_t)longest * bitonic_entry_size(dtype) <= 48 * KIB ? longest : longest / 2;
}

static bool generate_bitonic(const Maths *maths, const Type *dtype, SortOptions options,
                             Generated **out, Error *err)
{
    const KernelMacro macros[] = {
        { "ELEMENT", element_type_name(dtype), 0 },
        { "DESCENDING", NULL, options.is_descending },
        { "ITEMS", NULL, BITONIC_ITEMS },
    };
    return generate(maths, &RECIPE("bitonic_sort.cu", macros), out, err);
}

static bool bitonic_sort(const Maths *maths, const Array *array, int64_t length,
                         SortOptions options, const Array *out, Error *err)
{
    int32_t row_length = (int32_t)length, row_bits = 0;
    while (BITONIC_ITEMS << row_bits < row_length)
        row_bits++;
    uint64_t from = array_address(array), rows = array->count / (uint64_t)length;
    uint64_t sorted = options.gives_positions ? 0 : array_address(out);
    uint64_t positions = options.gives_positions ? array_address(out) : 0;
    uint32_t block = MAX(1U << row_bits, BLOCK_THREADS / 2);
    GeneratedLaunch job = {
        .threads = rows << row_bits,
        .values = (const void *[]){ &from, &sorted, &positions, &options.base, &rows, &row_length,
                                    &row_bits },
        .buffers = { out->buffer },
        .input = array->buffer,
        .block = block,
        .shared = (uint32_t)(bitonic_entry_size(array->dtype) * BITONIC_ITEMS * block),
    };
    Generated *generated;
    return generate_bitonic(maths, array->dtype, options, &generated, err) &&
           generated_launch(maths, generated, &job, err);
}

/* Has the layout of Pass in radix_sort.cu. */
typedef struct {
    uint64_t from, to, from_positions, to_positions;
    int64_t base, length;
    uint64_t totals, statuses, next_tiles;
    uint32_t row_tiles;
    int32_t number;
} Pass;

typedef struct {
    const Array *array, *out;
    int64_t length;
    SortOptions options;
    size_t passes;
    size_t offset_size; /* of the kernels' Offset */
    size_t item_size;   /* an element, and its position if positions move */
    uint32_t items, resident_blocks;
    Generated *generated;
} RadixSort;

/* The larger the tile, the longer the runs that a block stores. But a thread keeps its items in
 * registers, and two blocks should fit in a multiprocessor's shared memory. */
static void choose_tile(RadixSort *sort, size_t max_shared)
{
    enum { STATIC_SHARED = 12 * KIB };
    size_t registers = divide_up(sort->item_size, sizeof(uint32_t));
    size_t room = max_shared / 2 - STATIC_SHARED;
    size_t items = MIN(80 / MAX(registers, 2), room / BLOCK_THREADS / sort->item_size);
    sort->items = (uint32_t)items;
    sort->resident_blocks = registers == 1 ? 3 : 2;
}

/* Returns the offset of a new part of the scratch memory, whose size so far is *end. */
static uint64_t add_part(uint64_t *end, uint64_t size)
{
    uint64_t start = *end;
    *end = round_up(start + size, 256);
    return start;
}

/* Elements and positions each go back and forth between two places, and end in the output. The
 * first place is that of the passes with an even number. */
typedef struct {
    uint64_t elements[2], positions[2];
} Places;

static bool run_passes(const Maths *maths, const RadixSort *sort, Pass pass, Places places,
                       Buffer *scratch, Error *err)
{
    GeneratedLaunch job = { .kernel = KERNEL_COUNT_DIGITS,
                            .buffers = { sort->out->buffer, scratch },
                            .input = sort->array->buffer };
    uint32_t row_blocks = counting_plan(sort->array, (uint64_t)pass.length, &job);
    job.shared = (uint32_t)(sort->passes * RADIX * sizeof(uint32_t));
    job.values = (const void *[]){ &pass.from, &pass.length, &row_blocks, &pass.totals };
    if (!generated_launch(maths, sort->generated, &job, err))
        return false;

    job.kernel = KERNEL_SORT_BY_DIGIT;
    job.values = (const void *[]){ &pass };
    job.threads = sort->array->count / (uint64_t)pass.length * pass.row_tiles * BLOCK_THREADS;
    job.block = BLOCK_THREADS;
    job.shared = (uint32_t)(sort->item_size * BLOCK_THREADS * sort->items);
    for (pass.number = 0; pass.number < (int32_t)sort->passes; pass.number++) {
        bool is_last = pass.number == (int32_t)sort->passes - 1;
        pass.to = is_last ? array_address(sort->out) : places.elements[pass.number % 2];
        pass.to_positions = is_last ? pass.to : places.positions[pass.number % 2];
        if (!generated_launch(maths, sort->generated, &job, err))
            return false;
        pass.from = pass.to;
        pass.from_positions = pass.to_positions;
    }
    return true;
}

/* The number of passes is 1 or even. So the last pass never reads the second place, for which the
 * output's memory can serve. */
static bool run_in_scratch(const Maths *maths, const RadixSort *sort, Error *err)
{
    const Array *array = sort->array;
    bool moves_positions = sort->options.gives_positions;
    uint64_t rows = array->count / (uint64_t)sort->length, size = 0;
    uint64_t row_tiles = divide_up((uint64_t)sort->length, (uint64_t)BLOCK_THREADS * sort->items);
    uint64_t next_tiles = add_part(&size, sort->passes * sizeof(uint32_t));
    uint64_t totals = add_part(&size, rows * sort->passes * RADIX * sort->offset_size);
    uint64_t statuses = add_part(&size, rows * row_tiles * RADIX * sort->offset_size);
    Span zeros = { .size = size };
    uint64_t elements = add_part(&size, sort->passes > 1 ? array_bytes(array) : 0);
    uint64_t more_elements =
        add_part(&size, moves_positions && sort->passes > 2 ? array_bytes(array) : 0);
    uint64_t positions =
        add_part(&size, moves_positions && sort->passes > 1 ? array->count * sort->offset_size : 0);
    if (!buffer_create(array_device(array), MEMORY_DEVICE, size, &zeros.buffer, err))
        return false;

    uint64_t scratch = span_address(zeros), out = array_address(sort->out);
    Pass first = { .from = array_address(array),
                   .base = sort->options.base,
                   .length = sort->length,
                   .totals = scratch + totals,
                   .statuses = scratch + statuses,
                   .next_tiles = scratch + next_tiles,
                   .row_tiles = (uint32_t)row_tiles };
    Places places = { { scratch + elements, moves_positions ? scratch + more_elements : out },
                      { scratch + positions, out } };
    bool ok =
        clear_span(maths, zeros, err) && run_passes(maths, sort, first, places, zeros.buffer, err);
    buffer_release(zeros.buffer);
    return ok;
}

/* Fills in the rest of a sort that has its arrays, length and options. The general kernel has tiles
 * that suit every GPU. Any other may not be available, which leaves sort->generated NULL. */
static bool generate_radix(const Maths *maths, RadixSort *sort, bool is_general, Error *err)
{
    const Array *array = sort->array;
    SortOptions options = sort->options;
    /* A count shares its word with two more bits, and may include the filling of a tile. */
    const Type *offset =
        type_scalar(sort->length < (1 << 30) - (1 << 16) ? TYPE_UINT32 : TYPE_UINT64);
    sort->passes = array->dtype->size;
    sort->offset_size = offset->size;
    sort->item_size = array->dtype->size + (options.gives_positions ? offset->size : 0);
    choose_tile(sort, is_general ? 64 * KIB : array_device(array)->limits.max_shared);
    const KernelMacro macros[] = {
        { "ELEMENT", element_type_name(array->dtype), 0 },
        { "DESCENDING", NULL, options.is_descending },
        { "OFFSET", stored_type_name(offset), 0 },
        { "MOVES_POSITIONS", NULL, options.gives_positions },
        { "ITEMS", NULL, sort->items },
        { "RESIDENT_BLOCKS", NULL, sort->resident_blocks },
    };
    Recipe recipe = RECIPE("radix_sort.cu", macros);
    return is_general ? generate(maths, &recipe, &sort->generated, err)
                      : generate_if_available(maths, &recipe, &sort->generated, err);
}

static bool radix_sort(const Maths *maths, const Array *array, int64_t length, SortOptions options,
                       const Array *out, Error *err)
{
    RadixSort sort = { .array = array, .out = out, .length = length, .options = options };
    return generate_radix(maths, &sort, false, err) &&
           (sort.generated || generate_radix(maths, &sort, true, err)) &&
           run_in_scratch(maths, &sort, err);
}

static bool bake(const Maths *maths, const Array *array, SortOptions options, Error *err)
{
    RadixSort shorter = { .array = array, .options = options };
    RadixSort longer = { .array = array, .length = INT64_MAX, .options = options };
    return generate_bitonic(maths, array->dtype, options, &shorter.generated, err) &&
           generate_radix(maths, &shorter, true, err) && generate_radix(maths, &longer, true, err);
}

bool maths_sort(const Maths *maths, const Array *array, int64_t length, SortOptions options,
                const Array *out, Error *err)
{
    if (maths_is_baking(maths) && !bake(maths, array, options, err))
        return false;
    if (!array->count)
        return true;
    return length <= longest_bitonic_row(array->dtype)
               ? bitonic_sort(maths, array, length, options, out, err)
               : radix_sort(maths, array, length, options, out, err);
}
