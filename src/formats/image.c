#include "formats/image.h"

#include "types/number.h"

#define MOST_PIXELS ((size_t)1 << 30)
#define FIRST_TRANSPOSED_ORIENTATION 5

bool image_check_limit(size_t height, size_t width, Error *err)
{
    return !width || height <= MOST_PIXELS / width ||
           FAIL(err, ERROR_INVALID, "an image of %zu x %zu is too large: the limit is 2^30 pixels",
                width, height);
}

bool image_allocate(Image *image, ImageSize size, size_t sample_size, Error *err)
{
    image->size = size;
    image->sample_size = sample_size;
    image->samples = malloc(size.height * size.width * size.channels * sample_size);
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

static inline uint32_t load_sample(const unsigned char *pixel, PixelFormat format, size_t channel)
{
    return format.sample_size == 1 ? pixel[channel] : LOAD_AS(uint16_t, pixel + 2 * channel);
}

/* The weights of ITU-R BT.601, in fixed point with 16 bits of fraction. */
static inline uint32_t luma(const unsigned char *rgb, PixelFormat format)
{
    return (19595 * load_sample(rgb, format, 0) + 38470 * load_sample(rgb, format, 1) +
            7471 * load_sample(rgb, format, 2) + 0x8000) >>
           16;
}

/* Scales a sample of the format `in` to one of `out`. */
static inline void store_sample(unsigned char *pixel, PixelFormat out, size_t channel,
                                uint32_t value, PixelFormat in)
{
    enum { RATIO = UINT16_MAX / UINT8_MAX };
    if (out.sample_size == 1)
        pixel[channel] = (unsigned char)(in.sample_size == 1 ? value : (value + RATIO / 2) / RATIO);
    else
        STORE_AS(uint16_t, pixel + 2 * channel, in.sample_size == 1 ? value * RATIO : value);
}

static inline void convert_pixel(unsigned char *to, PixelFormat out, const unsigned char *from,
                                 PixelFormat in)
{
    bool from_colour = in.channels >= 3;
    if (out.channels < 3)
        store_sample(to, out, 0, from_colour ? luma(from, in) : load_sample(from, in, 0), in);
    else
        for (size_t i = 0; i < 3; i++)
            store_sample(to, out, i, load_sample(from, in, from_colour ? i : 0), in);
    if (out.channels % 2)
        return;
    uint32_t opaque = in.sample_size == 1 ? UINT8_MAX : UINT16_MAX;
    store_sample(to, out, out.channels - 1,
                 in.channels % 2 ? opaque : load_sample(from, in, in.channels - 1), in);
}

void image_convert_pixel(unsigned char *to, size_t to_channels, const unsigned char *from,
                         size_t from_channels)
{
    convert_pixel(to, (PixelFormat){ to_channels, 1 }, from, (PixelFormat){ from_channels, 1 });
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
    ptrdiff_t first = 0, x = (ptrdiff_t)(size.channels * image->sample_size),
              y = x * (ptrdiff_t)size.width;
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
                           PixelFormat out)
{
    Upright upright = upright_of(image);
    PixelFormat in = { image->size.channels, image->sample_size };
    ptrdiff_t y = (ptrdiff_t)(first / upright.width), x = (ptrdiff_t)(first % upright.width);
    for (; count--; to += out.channels * out.sample_size) {
        const unsigned char *from =
            image->samples + upright.first + y * upright.down + x * upright.right;
        if (in.sample_size == 1 && out.sample_size == 1) /* the usual case, specialised for speed */
            image_convert_pixel(to, out.channels, from, in.channels);
        else
            convert_pixel(to, out, from, in);
        if ((size_t)++x == upright.width) {
            x = 0;
            y++;
        }
    }
}

bool image_convert(const Image *image, PixelFormat format, Mover writer, Error *err)
{
    size_t pixels = image->size.height * image->size.width;
    size_t pixel_size = format.channels * format.sample_size;
    if (format.channels == image->size.channels && format.sample_size == image->sample_size &&
        image->orientation <= 1)
        return writer.move(writer.user, 0, image->samples, pixels * pixel_size, err);
    size_t step = MIN(pixels, CONTENTS_CHUNK / pixel_size);
    unsigned char *chunk = malloc(step * pixel_size);
    bool ok = chunk || FAIL_NO_MEMORY(err);
    for (size_t done = 0; ok && done < pixels; done += step) {
        size_t count = MIN(pixels - done, step);
        convert_pixels(image, done, count, chunk, format);
        ok = writer.move(writer.user, done * pixel_size, chunk, count * pixel_size, err);
    }
    free(chunk);
    return ok;
}
