/* Transposes and products. */
#include "compiler/toolkit.h"
#include "core/holds.h"
#include "maths/generator.h"
#include "os/file.h"

#include <limits.h>
#include <stdio.h>

#define TILE_BYTES (16 * KIB)
#define MATMUL_SIDE 64
#define WARP_THREADS 32

static uint64_t threads_for_tiles(int64_t rows, int64_t columns, uint64_t side)
{
    return divide_up((uint64_t)rows, side) * divide_up((uint64_t)columns, side) * BLOCK_THREADS;
}

/* As many elements as make a 32-bit word, if the rows of both matrices are whole words. */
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
    if (size > TILE_BYTES || holds_any_in(array_span(matrix)))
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
    const Macro macros[] = {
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

/* cuBLAS lies beside NVRTC in a toolkit, and in NVIDIA's packages for CUDA 13. */
static bool ask_for_blas(Device *device)
{
    Query query = { .kind = QUERY_BLAS };
    Arena arena = { 0 };
    Toolkit toolkit;
    Error ignored;
    if (toolkit_find(&toolkit, &arena, &ignored))
        snprintf(query.blas_folder, sizeof query.blas_folder, "%.*s",
                 (int)os_path_folder_length(toolkit.library), toolkit.library);
    arena_free(&arena);
    return device_query(device, &query, &ignored);
}

static bool suits_blas(Device *device, const Type *dtype, Folding sizes)
{
    if (!device->backend->is_gpu || !type_is_float(dtype) ||
        (dtype->kind == TYPE_BFLOAT16 && device->limits.major < 8) || !sizes.length ||
        MAX(MAX(sizes.outer, sizes.length), sizes.inner) > INT_MAX)
        return false;
    if (!device->has_sought_blas)
        device->has_blas = ask_for_blas(device);
    device->has_sought_blas = true;
    return device->has_blas;
}

static bool multiply(const Maths *maths, const Array *a, const Array *b, Folding sizes,
                     const Array *out, Error *err)
{
    uint64_t to = array_address(out), first = array_address(a), second = array_address(b);
    GeneratedLaunch job = { .values = (const void *[]){ &to, &first, &second, &sizes.outer,
                                                        &sizes.length, &sizes.inner },
                            .buffers = { out->buffer, a->buffer, b->buffer } };
    if (suits_blas(maths->stream->device, out->dtype, sizes)) {
        Work work = { .command = { .kind = COMMAND_MATMUL,
                                   .matmul = { to, first, second, (int)sizes.outer,
                                               (int)sizes.length, (int)sizes.inner,
                                               out->dtype->kind } },
                      .buffers = job.buffers,
                      .buffer_count = 3,
                      .name = "cuBLAS matmul" };
        return queue_submit(maths->stream, &work, err);
    }
    bool has_vector = sizes.outer == 1 || sizes.inner == 1;
    int sharers = sizes.inner == 1 ? WARP_THREADS : 1;
    const Macro macros[] = { { "RESULT", stored_type_name(out->dtype), 0 },
                             has_vector ? (Macro){ "SHARERS", NULL, sharers }
                                        : (Macro){ "SIDE", NULL, MATMUL_SIDE } };
    job.threads = has_vector ? out->count * (uint64_t)sharers
                             : threads_for_tiles(sizes.outer, sizes.inner, MATMUL_SIDE);
    Recipe recipe = { has_vector ? "matvec.cu" : "matmul.cu", macros, COUNT_OF(macros), NULL };
    Generated *generated;
    return generate(maths, &recipe, &generated, err) &&
           generated_launch(maths, generated, &job, err);
}

bool maths_matmul(const Maths *maths, const Array *a, const Array *b, Folding sizes,
                  const Array *out, Error *err)
{
    if (!out->count)
        return true;
    if (!arrays_overlap(out, a) && !arrays_overlap(out, b))
        return multiply(maths, a, b, sizes, out, err);
    Array apart;
    if (!array_like(out, &apart, err))
        return false;
    bool ok =
        multiply(maths, a, b, sizes, &apart, err) && array_copy(out, &apart, maths->stream, err);
    array_drop(&apart);
    return ok;
}
