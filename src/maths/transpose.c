#include "maths/transpose.h"

#include "maths/generator.h"

#define TILE_BYTES (16 * KIB)
#define LEAST_EXTENT 16 /* on a shorter axis, most of a tile would be empty */

/* Has the layout of Plan in kernels/transpose.cu, which has room for only as many batch axes as
 * there are. The source is a batch of matrices, whose rows become the destination's columns. */
typedef struct {
    uint64_t to, from;
    int64_t rows, columns; /* in cells */
    int64_t to_pitch, from_pitch;
    struct {
        int64_t extent, to_stride, from_stride;
    } batch[ARRAY_MAX_RANK];
} TransposePlan;

/* Returns the axis along which the source is contiguous, or the last one if no other is. */
static int source_row_axis(const FormulaPlan *plan)
{
    int axis = 0;
    while (axis < plan->shape.rank - 1 &&
           plan->leaves[0].strides->bytes[axis] != (int64_t)plan->output.type->size)
        axis++;
    return axis;
}

bool transpose_suits(const FormulaPlan *plan)
{
    const Type *type = plan->output.type;
    int axis = source_row_axis(plan), last = plan->shape.rank - 1;
    return axis < last && type->size == type->align && type->size <= PACK_BYTES &&
           plan->output.strides->bytes[last] == (int64_t)type->size &&
           MIN(plan->shape.extents[axis], plan->shape.extents[last]) >= LEAST_EXTENT;
}

bool transpose_run(const Maths *maths, const FormulaPlan *plan, bool *has_run, Error *err)
{
    static const char *const words[] = { "char", "short", "int", "long long", "int4" };
    const Array *to = plan->output.array, *from = plan->leaves[0].array;
    const int64_t *to_strides = plan->output.strides->bytes, *extents = plan->shape.extents,
                  *from_strides = plan->leaves[0].strides->bytes;
    int row_axis = source_row_axis(plan), last = plan->shape.rank - 1, batch_rank = 0;
    TransposePlan tiling = { .to = array_address(to),
                             .from = array_address(from),
                             .rows = extents[last],
                             .columns = extents[row_axis],
                             .to_pitch = to_strides[row_axis],
                             .from_pitch = from_strides[last] };
    uint64_t matrices = 1,
             row_starts = tiling.to | tiling.from | (uint64_t)(tiling.to_pitch | tiling.from_pitch);
    for (int axis = 0; axis < last; axis++) {
        if (axis == row_axis)
            continue;
        tiling.batch[batch_rank].extent = extents[axis];
        tiling.batch[batch_rank].to_stride = to_strides[axis];
        tiling.batch[batch_rank++].from_stride = from_strides[axis];
        matrices *= (uint64_t)extents[axis];
        row_starts |= (uint64_t)(to_strides[axis] | from_strides[axis]);
    }

    /* Narrow elements are moved in square cells, each row of which is one 32-bit word. */
    size_t size = to->dtype->size, side = 64;
    int64_t cell = size < 4 ? 4 / (int64_t)size : 1;
    if ((tiling.rows | tiling.columns) % cell || row_starts % 4)
        cell = 1;
    tiling.rows /= cell;
    tiling.columns /= cell;
    while (side * side * (size_t)(cell * cell) * size > TILE_BYTES ||
           (side > 16 && side / 2 >= (size_t)MIN(tiling.rows, tiling.columns)))
        side /= 2;

    const KernelMacro macros[] = { { "ELEMENT", words[__builtin_ctzll(size)], 0 },
                                   { "CELL", NULL, cell },
                                   { "SIDE", NULL, (int64_t)side },
                                   { "BATCH_RANK", NULL, batch_rank } };
    uint64_t tiles = matrices * divide_up((uint64_t)tiling.rows, side) *
                     divide_up((uint64_t)tiling.columns, side);
    GeneratedLaunch job = { .threads = tiles * BLOCK_THREADS,
                            .values = (const void *[]){ &tiling },
                            .buffers = { to->buffer },
                            .input = from->buffer };
    Generated *generated;
    if (!generate_if_available(maths, &(Recipe){ "transpose.cu", macros, COUNT_OF(macros), NULL },
                               &generated, err))
        return false;
    *has_run = generated != NULL;
    return !generated || generated_launch(maths, generated, &job, err);
}
