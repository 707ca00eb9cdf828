/* Pictures of 8-bit or 16-bit samples. The channels are grey, grey and alpha, RGB, or RGB and
 * alpha. */
#ifndef GPULUA_FORMATS_IMAGE_H
#define GPULUA_FORMATS_IMAGE_H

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
    int orientation;        /* EXIF's 1 to 8; 0 is upright too */
} Image;

typedef bool ImageDecoder(const unsigned char *bytes, size_t size, Image *image, Error *err);
ImageDecoder image_decode_png, image_decode_jpeg;

bool image_read(const OsReader *file, ImageDecoder *decode, Image *image, Error *err);
/* The shape of the upright picture with so many channels. One channel has no axis. */
Shape image_shape(const Image *image, size_t channels);
/* Gives the writer the array of that shape. */
bool image_convert(const Image *image, PixelFormat format, Mover writer, Error *err);

/* Adds to *clamped the number of floats that were NaN, or outside 0 to 1 by more than rounding. */
bool image_save_png(const char *path, const Contents *contents, size_t *clamped, Error *err);

/* For the codecs, and for drawing. */
bool image_check_limit(size_t height, size_t width, Error *err);
bool image_allocate(Image *image, ImageSize size, size_t sample_size, Error *err);
/* False unless the contents are scalars in the shape {h, w} or {h, w, 1 to 4}. */
bool image_size_of(const Contents *contents, ImageSize *size);
/* For 8-bit samples. */
void image_convert_pixel(unsigned char *to, size_t to_channels, const unsigned char *from,
                         size_t from_channels);

/* The nearest 8-bit sample; 0 for NaN. */
static inline unsigned char image_sample(double level)
{
    return (unsigned char)(level > 0 ? MIN(level, UINT8_MAX) + 0.5 : 0);
}

#endif
