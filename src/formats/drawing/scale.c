/* The sizes and the memory of pixels, and scaling them. */
#include "formats/drawing/pixels.h"

#include <math.h>

PixelSize pixels_fit(PixelSize size, PixelSize room)
{
    double zoom =
        MIN((double)room.height / (double)size.height, (double)room.width / (double)size.width);
    return (PixelSize){ (size_t)MAX(lround((double)size.height * zoom), 1),
                        (size_t)MAX(lround((double)size.width * zoom), 1) };
}

bool pixels_allocate(Pixels *pixels, PixelSize size, Error *err)
{
    size_t count = size.height * size.width * PIXEL_BYTES;
    if (!LIST_RESERVE(pixels->rgba, count))
        return FAIL_NO_MEMORY(err);
    pixels->rgba.count = count;
    pixels->size = size;
    pixels->needs_blending = false;
    return true;
}

void pixels_free(Pixels *pixels)
{
    LIST_FREE(pixels->rgba);
    *pixels = (Pixels){ 0 };
}

/* The rows or columns of the original that one of the scaled picture covers. */
typedef struct {
    size_t first, end;
} Covered;

static Covered covered_by(size_t index, size_t scaled, size_t original)
{
    size_t first = index * original / scaled;
    return (Covered){ first, MAX((index + 1) * original / scaled, first + 1) };
}

static void average(const Pixels *from, Covered rows, Covered columns, unsigned char *to)
{
    size_t count = (rows.end - rows.first) * (columns.end - columns.first);
    if (count == 1) {
        memcpy(to, pixels_at(from, rows.first, columns.first), PIXEL_BYTES);
        return;
    }
    uint64_t sums[PIXEL_BYTES] = { 0 };
    for (size_t y = rows.first; y < rows.end; y++)
        for (size_t x = columns.first; x < columns.end; x++)
            for (size_t c = 0; c < PIXEL_BYTES; c++)
                sums[c] += pixels_at(from, y, x)[c];
    double weight = 1 / (double)count;
    for (size_t c = 0; c < PIXEL_BYTES; c++)
        to[c] = image_sample((double)sums[c] * weight);
}

bool pixels_scale(const Pixels *from, PixelSize size, Pixels *to, Error *err)
{
    if (!pixels_allocate(to, size, err))
        return false;
    Covered *columns = calloc(size.width, sizeof *columns);
    if (!columns)
        return FAIL_NO_MEMORY(err);
    for (size_t x = 0; x < size.width; x++)
        columns[x] = covered_by(x, size.width, from->size.width);
    for (size_t y = 0; y < size.height; y++) {
        Covered rows = covered_by(y, size.height, from->size.height);
        for (size_t x = 0; x < size.width; x++)
            average(from, rows, columns[x], pixels_at(to, y, x));
    }
    free(columns);
    return true;
}
