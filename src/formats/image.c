#include "formats/image.h"

#include <math.h>

#define MOST_PIXELS ((size_t)1 << 30)
#define FIRST_TRANSPOSED_ORIENTATION 5

bool image_check_limit(size_t height, size_t width, Error *err)
{
    return !width || height <= MOST_PIXELS / width ||
           FAIL(err, ERROR_INVALID, "an image of %zu x %zu is too large: the limit is 2^30 pixels",
                width, height);
}

bool image_allocate(Image *image, ImageSize size, Error *err)
{
    image->size = size;
    image->samples = malloc(size.height * size.width * size.channels);
    return image->samples || FAIL_NO_MEMORY(err);
}

bool image_read(const OsReader *file, ImageDecoder *decode, Image *image, Error *err)
{
    *image = (Image){ 0 };
    unsigned char *bytes = malloc(file->size);
    bool ok = (bytes || FAIL_NO_MEMORY(err)) && os_reader_read(file, 0, bytes, file->size, err) &&
              decode(bytes, file->size, image, err);
    free(bytes);
    return ok;
}

bool image_size_of(const Contents *contents, ImageSize *size)
{
    if (!type_is_scalar(contents->dtype) || contents->rank < 2 || contents->rank > 3)
        return false;
    *size = (ImageSize){ (size_t)contents->extents[0], (size_t)contents->extents[1],
                         contents->rank == 3 ? (size_t)contents->extents[2] : 1 };
    return size->channels >= 1 && size->channels <= IMAGE_MAX_CHANNELS;
}

unsigned char image_sample(const Type *dtype, double value)
{
    double level = type_is_integer(dtype) ? value : value * UINT8_MAX;
    return level > 0 ? (unsigned char)lround(MIN(level, UINT8_MAX)) : 0;
}

/* ITU-R BT.601, in 16 bits of fraction. */
static unsigned char luma(const unsigned char *rgb)
{
    return (unsigned char)((19595 * rgb[0] + 38470 * rgb[1] + 7471 * rgb[2] + 0x8000) >> 16);
}

void image_convert_pixel(unsigned char *to, size_t to_channels, const unsigned char *from,
                         size_t from_channels)
{
    bool from_colour = from_channels >= 3;
    if (to_channels < 3)
        to[0] = from_colour ? luma(from) : from[0];
    else
        for (size_t i = 0; i < 3; i++)
            to[i] = from[from_colour ? i : 0];
    if (to_channels % 2 == 0)
        to[to_channels - 1] = from_channels % 2 == 0 ? from[from_channels - 1] : UINT8_MAX;
}

/* Where the upright picture's pixels lie among the stored samples. */
typedef struct {
    size_t height, width;
    ptrdiff_t first, down, right;
} Upright;

static Upright upright_of(const Image *image)
{
    static const struct {
        bool x, y;
    } mirrored[] = { [2] = { true, false }, [3] = { true, true }, [4] = { false, true },
                     [6] = { false, true }, [7] = { true, true }, [8] = { true, false } };
    ImageSize size = image->size;
    ptrdiff_t first = 0, x = (ptrdiff_t)size.channels, y = x * (ptrdiff_t)size.width;
    if (mirrored[image->orientation].x) {
        first += x * ((ptrdiff_t)size.width - 1);
        x = -x;
    }
    if (mirrored[image->orientation].y) {
        first += y * ((ptrdiff_t)size.height - 1);
        y = -y;
    }
    return image->orientation < FIRST_TRANSPOSED_ORIENTATION
               ? (Upright){ size.height, size.width, first, y, x }
               : (Upright){ size.width, size.height, first, x, y };
}

Shape image_shape(const Image *image, size_t channels)
{
    Upright upright = upright_of(image);
    return (Shape){ channels == 1 ? 2 : 3,
                    { (int64_t)upright.height, (int64_t)upright.width, (int64_t)channels } };
}

static void convert_pixels(const Image *image, size_t first, size_t count, unsigned char *to,
                           size_t channels)
{
    Upright upright = upright_of(image);
    ptrdiff_t y = (ptrdiff_t)(first / upright.width), x = (ptrdiff_t)(first % upright.width);
    for (; count--; to += channels) {
        ptrdiff_t offset = upright.first + y * upright.down + x * upright.right;
        image_convert_pixel(to, channels, image->samples + offset, image->size.channels);
        if ((size_t)++x == upright.width) {
            x = 0;
            y++;
        }
    }
}

bool image_convert(const Image *image, size_t channels, Mover writer, Error *err)
{
    size_t pixels = image->size.height * image->size.width;
    if (channels == image->size.channels && image->orientation <= 1)
        return mover_move(writer, 0, image->samples, pixels * channels, err);
    size_t step = MIN(pixels, CONTENTS_CHUNK / channels);
    unsigned char *chunk = malloc(step * channels);
    bool ok = chunk || FAIL_NO_MEMORY(err);
    for (size_t done = 0; ok && done < pixels; done += step) {
        size_t count = MIN(pixels - done, step);
        convert_pixels(image, done, count, chunk, channels);
        ok = mover_move(writer, done * channels, chunk, count * channels, err);
    }
    free(chunk);
    return ok;
}
