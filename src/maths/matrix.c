/* Matrix transposes. */
#include "core/memory/array_write.h"
#include "core/memory/pointer_refs.h"
#include "maths/generator.h"

#define TILE_BYTES (16 * KIB)

static uint64_t threads_for_tiles(int64_t rows, int64_t columns, uint64_t side)
{
    return divide_up((uint64_t)rows, side) * divide_up((uint64_t)columns, side) * BLOCK_THREADS;
}

/* Narrow elements are moved in square cells, each row of which is one 32-bit word. Returns the
 * elements on a side: 1 if the matrix cannot be divided into such cells. */
static int64_t cell_side(const Array *matrix)
{
    int64_t side = matrix->dtype->size <= 2 ? 4 / (int64_t)matrix->dtype->size : 1;
    bool fits =
        (matrix->extents[0] | matrix->extents[1]) % side == 0 && array_address(matrix) % 4 == 0;
    return fits ? side : 1;
}

bool maths_transpose(const Maths *maths, const Array *matrix, const Array *out, Error *err)
{
    static const char *const words[] = { "char", "short", "int", "long long", "int4" };
    size_t size = matrix->dtype->size, side = 64;
    if (size > TILE_BYTES || pointer_refs_any_in(array_span(matrix)))
        return FAIL(err, ERROR_INVALID,
                    "cannot transpose %s: its elements hold arrays, or are over 16 KiB",
                    array_describe(matrix).text);
    if (matrix->extents[0] == 1 || matrix->extents[1] == 1)
        return array_copy(out, matrix, maths->stream, err);
    uint64_t to = array_address(out), from = array_address(matrix);
    int64_t cell = cell_side(matrix), rows = matrix->extents[0] / cell,
            columns = matrix->extents[1] / cell;
    while (side * side * (size_t)(cell * cell) * size > TILE_BYTES)
        side /= 2;
    int word = __builtin_ctzll(size | from | PACK_BYTES);
    const KernelMacro macros[] = {
        { "SIZE", NULL, (int64_t)size }, { "ALIGNMENT", NULL, 1 << word },
        { "WORD", words[word], 0 },      { "CELL", NULL, cell },
        { "SIDE", NULL, (int64_t)side },
    };
    GeneratedLaunch job = { .threads = threads_for_tiles(rows, columns, side),
                            .values = (const void *[]){ &to, &from, &rows, &columns },
                            .buffers = { out->buffer, matrix->buffer } };
    Generated *generated;
    return generate(maths, &(Recipe){ "transpose.cu", macros, COUNT_OF(macros), NULL }, &generated,
                    err) &&
           generated_launch(maths, generated, &job, err);
}
