/* Reads and writes images with 8-bit or 16-bit samples. The channels are grey, grey and alpha, RGB,
 * or RGB and alpha. A function that takes an Error returns false and sets it on failure. */
#pragma once

#include "formats/contents.h"
#include "os/file.h"

#define IMAGE_MAX_CHANNELS 4
#define PNG_MAGIC "\x89PNG"
#define JPEG_MAGIC "\xff\xd8\xff"

typedef struct {
    size_t height, width, channels;
} ImageSize;

typedef struct {
    size_t channels, sample_size;
} PixelFormat;

/* A picture in host memory, as its file stores it. */
typedef struct {
    ImageSize size;
    size_t sample_size;
    unsigned char *samples; /* the caller frees them, even after a failure */
    int orientation;        /* the EXIF orientation, 1 to 8, or 0 if the file has none */
} Image;

typedef bool ImageDecoder(const unsigned char *bytes, size_t size, Image *image, Error *err);
ImageDecoder image_decode_png, image_decode_jpeg;

/* Reads the whole file, and decodes it into `image`. */
bool image_read(const OsReader *file, ImageDecoder *decode, Image *image, Error *err);
/* The shape of the image once it is turned upright. With one channel it has no channel axis. */
Shape image_shape(const Image *image, size_t channels);
/* Turns the image upright, converts its pixels to `format`, and gives them to the writer. */
bool image_convert(const Image *image, PixelFormat format, Mover writer, Error *err);

/* Adds to *clamped the number of floats that were NaN, or outside 0 to 1 by more than rounding.
 * A failure leaves an existing file as it was. */
bool image_save_png(const char *path, const Contents *contents, size_t *clamped, Error *err);

/* The rest is shared by the decoders and the drawing code. */

/* Fails for more than 2^30 pixels. */
bool image_check_limit(size_t height, size_t width, Error *err);
/* Sets the image's size, and allocates its samples. */
bool image_allocate(Image *image, ImageSize size, size_t sample_size, Error *err);
/* Returns false unless the contents are scalars in the shape {h, w} or {h, w, 1 to 4}. */
bool image_size_of(const Contents *contents, ImageSize *size);
/* Converts one pixel of 8-bit samples to another number of channels. */
void image_convert_pixel(unsigned char *to, size_t to_channels, const unsigned char *from,
                         size_t from_channels);

/* Rounds and clamps a level to 0..255. NaN becomes 0. */
static inline unsigned char image_sample(double level)
{
    return (unsigned char)(level > 0 ? MIN(level, UINT8_MAX) + 0.5 : 0);
}
