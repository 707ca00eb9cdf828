/* Reads and writes PNG through libpng. It reports an error by a jump, so each call into it lies
 * under a setjmp, with nothing to free in between. */
#include "base/bytes.h"
#include "formats/image.h"

#include <math.h>
#include <png.h>
#include <string.h>

/* Deflate's best ratio. It bounds the image that a file of a given size can hold. */
#define BEST_COMPRESSION 1032
/* For a photograph, this level is three times as fast as zlib's default, and the file no larger. */
#define COMPRESSION_LEVEL 4

static void on_corruption(png_structp png, const char *message)
{
    error_set(png_get_error_ptr(png), ERROR_INVALID, "the PNG image is corrupt: %s", message);
    png_longjmp(png, 1);
}

/* Without a handler, libpng would print its warnings. */
static void on_warning(png_structp png, const char *message)
{
    (void)png, (void)message;
}

static void require_bytes(png_structp png, size_t size)
{
    const Cursor *input = png_get_io_ptr(png);
    if (size > input->rest.size)
        png_error(png, "the file is truncated");
}

static void on_read(png_structp png, unsigned char *bytes, size_t size)
{
    require_bytes(png, size);
    memcpy(bytes, take_raw(png_get_io_ptr(png), size).data, size);
}

/* Skips the chunks that do not affect the samples, and makes any other damage an error. */
static void be_strict(png_structp png)
{
    png_set_keep_unknown_chunks(png, PNG_HANDLE_CHUNK_NEVER, NULL, -1);
    png_set_benign_errors(png, 0);
    png_set_crc_action(png, PNG_CRC_ERROR_QUIT, PNG_CRC_ERROR_QUIT);
    png_set_user_limits(png, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
    png_set_chunk_malloc_max(png, 0);
}

static bool decode(png_structp png, png_infop info, Image *image, Error *err)
{
    if (setjmp(png_jmpbuf(png)))
        return false;
    be_strict(png);
    png_read_info(png, info);
    size_t height = png_get_image_height(png, info), width = png_get_image_width(png, info);
    if (!image_check_limit(height, width, err))
        return false;
    require_bytes(png, height * png_get_rowbytes(png, info) / BEST_COMPRESSION);

    png_set_expand(png);
    png_set_swap(png);
    int passes = png_set_interlace_handling(png);
    png_read_update_info(png, info);
    if (!image_allocate(image, (ImageSize){ height, width, png_get_channels(png, info) },
                        png_get_bit_depth(png, info) / 8U, err))
        return false;
    while (passes--)
        for (size_t y = 0; y < height; y++)
            png_read_row(png, image->samples + y * png_get_rowbytes(png, info), NULL);
    png_read_end(png, NULL);
    return true;
}

bool image_decode_png(const unsigned char *bytes, size_t size, Image *image, Error *err)
{
    Cursor input = { .rest = { (const char *)bytes, size } };
    png_structp png = png_create_read_struct(PNG_LIBPNG_VER_STRING, err, on_corruption, on_warning);
    png_infop info = png_create_info_struct(png);
    png_set_read_fn(png, &input, on_read);
    bool ok = (info || FAIL_NO_MEMORY(err)) && decode(png, info, image, err);
    png_destroy_read_struct(&png, &info, NULL);
    return ok;
}

typedef struct {
    png_structp png;
    png_infop info;
    OsDraft draft;
    unsigned char *row;
    size_t sample_size, row_size, filled;
    size_t clamped;
    bool has_other_than_counts; /* some float so far is negative or not a whole number */
    double greatest;            /* the greatest float, which is tracked only until then */
} PngOutput;

static void on_write_error(png_structp png, const char *message)
{
    error_set(png_get_error_ptr(png), ERROR_SYSTEM, "cannot encode the PNG image: %s", message);
    png_longjmp(png, 1);
}

static void on_write(png_structp png, unsigned char *bytes, size_t size)
{
    if (!os_draft_write(png_get_io_ptr(png), bytes, size, png_get_error_ptr(png)))
        png_longjmp(png, 1);
}

/* Without a handler, libpng would call fflush on the OsDraft. */
static void on_flush(png_structp png)
{
    (void)png;
}

static bool write_start(PngOutput *output, ImageSize size)
{
    static const int colour_types[] = { PNG_COLOR_TYPE_GRAY, PNG_COLOR_TYPE_GRAY_ALPHA,
                                        PNG_COLOR_TYPE_RGB, PNG_COLOR_TYPE_RGB_ALPHA };
    if (setjmp(png_jmpbuf(output->png)))
        return false;
    png_set_write_fn(output->png, &output->draft, on_write, on_flush);
    png_set_compression_level(output->png, COMPRESSION_LEVEL);
    png_set_compression_buffer_size(output->png, 256 * KIB);
    png_set_user_limits(output->png, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
    png_set_IHDR(output->png, output->info, (png_uint_32)size.width, (png_uint_32)size.height,
                 8 * (int)output->sample_size, colour_types[size.channels - 1], PNG_INTERLACE_NONE,
                 PNG_COMPRESSION_TYPE_DEFAULT, PNG_FILTER_TYPE_DEFAULT);
    png_write_info(output->png, output->info);
    png_set_swap(output->png);
    return true;
}

static bool write_row(PngOutput *output)
{
    if (setjmp(png_jmpbuf(output->png)))
        return false;
    png_write_row(output->png, output->row);
    output->filled = 0;
    return true;
}

static bool write_samples(void *user, const void *samples, size_t size, Error *err)
{
    PngOutput *output = user;
    (void)err; /* on_write_error gets the same Error from libpng */
    for (size_t done = 0, part; done < size; done += part) {
        part = MIN(size - done, output->row_size - output->filled);
        memcpy(output->row + output->filled, (const char *)samples + done, part);
        output->filled += part;
        if (output->filled == output->row_size && !write_row(output))
            return false;
    }
    return true;
}

static bool write_fractions(void *user, const double *values, size_t count, Error *err)
{
    PngOutput *output = user;
    unsigned char samples[CONTENTS_MOST_NUMBERS];
    for (size_t i = 0; i < count; i++) {
        double level = values[i] * UINT8_MAX;
        samples[i] = image_sample(level);
        output->clamped += !(level >= -0.5 && level <= UINT8_MAX + 0.5);
    }
    for (size_t i = 0; i < count && !output->has_other_than_counts; i++) {
        output->has_other_than_counts = values[i] < 0 || values[i] - trunc(values[i]) != 0;
        output->greatest = MAX(output->greatest, values[i]);
    }
    return write_samples(output, samples, count, err);
}

static bool write_contents(PngOutput *output, const Contents *contents, Error *err)
{
    if (type_is_integer(contents->dtype))
        return contents_visit_bytes(contents, write_samples, output, err);
    if (!contents_visit_numbers(contents, write_fractions, output, err))
        return false;
    /* Arithmetic on an 8-bit picture gives floats up to 255, which would all be saved as white. */
    return output->has_other_than_counts || output->greatest <= 1 ||
           FAIL(err, ERROR_INVALID,
                "cannot save %s as %s: its values are whole numbers up to %g, but floats run from "
                "0 to 1; use a:astype \"uint8\", or divide by 255",
                contents->name.text, output->draft.path, output->greatest);
}

static bool write_end(PngOutput *output)
{
    if (setjmp(png_jmpbuf(output->png)))
        return false;
    png_write_end(output->png, NULL);
    return true;
}

static bool check_savable(const Contents *contents, ImageSize *size, Error *err)
{
    if (!image_size_of(contents, size))
        return FAIL(err, ERROR_INVALID,
                    "an image has the shape { height, width } or { height, width, channels }, with "
                    "1 to 4 channels");
    if (type_is_integer(contents->dtype) && contents->dtype->kind != TYPE_UINT8 &&
        contents->dtype->kind != TYPE_UINT16)
        return FAIL(
            err, ERROR_INVALID,
            "an image is uint8, uint16, or floats from 0 to 1; convert with a:astype \"uint8\"");
    if (!contents->count)
        return FAIL(err, ERROR_INVALID, "an image cannot be empty");
    return image_check_limit(size->height, size->width, err);
}

bool image_save_png(const char *path, const Contents *contents, size_t *clamped, Error *err)
{
    ImageSize size;
    if (!check_savable(contents, &size, err)) {
        error_prepend(err, "cannot save %s as %s: ", contents->name.text, path);
        return false;
    }
    PngOutput output = { .sample_size = contents->dtype->kind == TYPE_UINT16 ? 2 : 1 };
    output.row_size = size.width * size.channels * output.sample_size;
    if (!os_draft_open(&output.draft, path, err))
        return false;
    output.row = malloc(output.row_size);
    output.png = png_create_write_struct(PNG_LIBPNG_VER_STRING, err, on_write_error, on_warning);
    output.info = png_create_info_struct(output.png);
    bool is_complete = ((output.row && output.info) || FAIL_NO_MEMORY(err)) &&
                       write_start(&output, size) && write_contents(&output, contents, err) &&
                       write_end(&output);
    png_destroy_write_struct(&output.png, &output.info);
    free(output.row);
    *clamped += output.clamped;
    return os_draft_close(&output.draft, is_complete, err);
}
