/* Turns elements in Fortran order, where the first axis runs fastest, into C order.
 *
 * The array is cut into tiles that are long on its first axes and on its last, so that both reading
 * and writing move long runs. Each tile is reordered between two buffers. */
#include "formats/stored.h"

#include <string.h>

#define TILE_BYTES (8 * MIB)
#define READ_RUN_BYTES (4 * KIB)
#define CACHED_ELEMENTS 1024

typedef struct {
    size_t extent;        /* of the array */
    size_t step;          /* of a whole tile */
    size_t start, length; /* of this tile */
} TileAxis;

typedef struct {
    TileAxis axes[ARRAY_MAX_RANK];
    int rank;
    size_t width;
} Tiling;

/* Lengthens a tile of `volume` elements along one axis, up to `wanted`. Returns its new volume. */
static size_t grow_tile(TileAxis *axis, size_t volume, size_t wanted)
{
    size_t others = volume / axis->step;
    size_t fitting = MIN(axis->extent, wanted / others);
    if (fitting > axis->step)
        axis->step = axis->length = fitting;
    return others * axis->step;
}

/* Chooses the tile's shape, and returns its number of elements. */
static size_t choose_steps(Tiling *tiling)
{
    size_t volume = 1;
    for (int i = 0; i < tiling->rank; i++)
        volume = grow_tile(&tiling->axes[i], volume, READ_RUN_BYTES / tiling->width);
    for (int i = tiling->rank; i > 0; i--)
        volume = grow_tile(&tiling->axes[i - 1], volume, TILE_BYTES / tiling->width);
    return volume;
}

/* The last axis advances first, so that the destination fills from its start. */
static bool next_tile(Tiling *tiling)
{
    for (int i = tiling->rank; i--;) {
        TileAxis *axis = &tiling->axes[i];
        axis->start = axis->start + axis->step < axis->extent ? axis->start + axis->step : 0;
        axis->length = MIN(axis->step, axis->extent - axis->start);
        if (axis->start)
            return true;
    }
    return false;
}

static const TileAxis *fastest_first(const Tiling *tiling, bool is_fortran, int position)
{
    return &tiling->axes[is_fortran ? position : tiling->rank - 1 - position];
}

/* Copies the tile between the array and a dense buffer. Both are in Fortran order, or both in C
 * order. */
static bool move_tile(const Tiling *tiling, bool is_fortran, Mover mover, char *buffer, Error *err)
{
    size_t run = tiling->width, runs = 1;
    bool is_contiguous = true;
    for (int i = 0; i < tiling->rank; i++) {
        const TileAxis *axis = fastest_first(tiling, is_fortran, i);
        *(is_contiguous ? &run : &runs) *= axis->length;
        is_contiguous &= axis->length == axis->extent;
    }
    for (size_t done = 0; done < runs * run; done += run) {
        size_t offset = 0, stride = tiling->width, rest = done / tiling->width;
        for (int i = 0; i < tiling->rank; i++) {
            const TileAxis *axis = fastest_first(tiling, is_fortran, i);
            offset += (axis->start + rest % axis->length) * stride;
            rest /= axis->length;
            stride *= axis->extent;
        }
        if (!mover.move(mover.user, offset, buffer + done, run, err))
            return false;
    }
    return true;
}

typedef struct {
    size_t length, to_stride, from_stride;
} CopyAxis;

static inline void copy_line_of(size_t width, char *to, const char *from, CopyAxis line)
{
    for (size_t i = 0; i < line.length; i++)
        memcpy(to + i * line.to_stride, from + i * line.from_stride, width);
}

/* A constant width turns each memcpy into one move. */
static void copy_line(size_t width, char *to, const char *from, CopyAxis line)
{
    switch (width) {
    case 1:
        copy_line_of(1, to, from, line);
        break;
    case 2:
        copy_line_of(2, to, from, line);
        break;
    case 4:
        copy_line_of(4, to, from, line);
        break;
    case 8:
        copy_line_of(8, to, from, line);
        break;
    default:
        copy_line_of(width, to, from, line);
    }
}

typedef struct {
    CopyAxis lines[ARRAY_MAX_RANK];
    int rank;
    size_t width;
} CopyBox;

/* Loops over the axes from this one on, with `inner` innermost. */
static void copy_lines(const CopyBox *box, int axis, const CopyAxis *inner, char *to,
                       const char *from)
{
    while (axis < box->rank && (&box->lines[axis] == inner || box->lines[axis].length == 1))
        axis++;
    if (axis == box->rank) {
        copy_line(box->width, to, from, *inner);
        return;
    }
    const CopyAxis *line = &box->lines[axis];
    for (size_t i = 0; i < line->length; i++)
        copy_lines(box, axis + 1, inner, to + i * line->to_stride, from + i * line->from_stride);
}

/* Halves the box until both its source and its destination fit in the processor's cache. */
static void copy_box(CopyBox *box, char *to, const char *from)
{
    CopyAxis *longest = box->lines;
    size_t volume = 1;
    for (CopyAxis *line = box->lines; line < box->lines + box->rank; line++) {
        longest = line->length >= longest->length ? line : longest;
        volume *= line->length;
    }
    if (volume <= CACHED_ELEMENTS) {
        copy_lines(box, 0, longest, to, from);
        return;
    }
    size_t length = longest->length, half = length / 2;
    longest->length = half;
    copy_box(box, to, from);
    longest->length = length - half;
    copy_box(box, to + half * longest->to_stride, from + half * longest->from_stride);
    longest->length = length;
}

static void reorder_tile(const Tiling *tiling, char *to, const char *from)
{
    CopyBox box = { .rank = tiling->rank, .width = tiling->width };
    size_t from_stride = box.width, to_stride = box.width;
    for (int first = 0, last = box.rank - 1; first < box.rank; first++, last--) {
        box.lines[first].length = tiling->axes[first].length;
        box.lines[first].from_stride = from_stride;
        box.lines[last].to_stride = to_stride;
        from_stride *= tiling->axes[first].length;
        to_stride *= tiling->axes[last].length;
    }
    copy_box(&box, to, from);
}

bool fortran_reorder(const Shape *shape, size_t width, Mover reader, Mover writer, Error *err)
{
    Tiling tiling = { .rank = shape->rank, .width = width };
    for (int i = 0; i < shape->rank; i++)
        tiling.axes[i] = (TileAxis){ .extent = (size_t)shape->extents[i], .step = 1, .length = 1 };
    size_t tile_bytes = choose_steps(&tiling) * width;
    char *read = malloc(2 * tile_bytes);
    if (!read)
        return FAIL_NO_MEMORY(err);
    char *reordered = read + tile_bytes;
    bool ok;
    do {
        ok = move_tile(&tiling, true, reader, read, err);
        if (ok)
            reorder_tile(&tiling, reordered, read);
        ok = ok && move_tile(&tiling, false, writer, reordered, err);
    } while (ok && next_tile(&tiling));
    free(read);
    return ok;
}
