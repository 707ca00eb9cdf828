/* Reads JPEG through libjpeg, which reports errors by jumping to decode_or_catch.
 *
 * The error manager is our own. The standard one prints and exits, and is the one part of
 * Debian's static libjpeg that cannot be linked into a shared object. */
#include "formats/image.h"

#include <setjmp.h>
#include <stdio.h> /* jpeglib.h needs FILE */
#include <string.h>

#include <jpeglib.h>

#include <jerror.h>

#define EXIF_MARKER (JPEG_APP0 + 1)
#define EXIF_MAGIC "Exif\0"
#define EXIF_ORIENTATION 0x112

typedef struct {
    struct jpeg_decompress_struct jpeg; /* first, so that callbacks can find the rest */
    struct jpeg_error_mgr errors;
    jmp_buf failure;
    Error *err;
} JpegDecoder;

/* jerror.h takes these two messages from a header that libjpeg does not install. */
#define JCOPYRIGHT_SHORT ""
#define JVERSION ""

static const char *const messages[] = {
#define JMESSAGE(code, text) text,
#include <jerror.h> /* NOLINT(readability-duplicate-include): each inclusion lists the messages */
};

static void on_error(j_common_ptr jpeg)
{
    JpegDecoder *decoder = (JpegDecoder *)jpeg;
    size_t code = (size_t)decoder->errors.msg_code;
    const char *format = messages[code < COUNT_OF(messages) ? code : JMSG_NOMESSAGE];
    const int *n = decoder->errors.msg_parm.i;
    error_set(decoder->err, ERROR_INVALID, "the JPEG image is corrupt or not supported: ");
    if (code == JWRN_JPEG_EOF)
        error_set(decoder->err, ERROR_INVALID, "the JPEG image is corrupt: the file is truncated");
    else if (strstr(format, "%s"))
        error_append(decoder->err, format, decoder->errors.msg_parm.s);
    else
        error_append(decoder->err, format, n[0], n[1], n[2], n[3], n[4], n[5], n[6], n[7]);
    longjmp(decoder->failure, 1);
}

/* Most warnings mean that libjpeg is about to invent missing pixels, so they count as errors.
 * Those about headers are harmless: some cameras put zeros in a baseline scan's unused fields. */
static void on_message(j_common_ptr jpeg, int level)
{
    const JpegDecoder *decoder = (JpegDecoder *)jpeg;
    int code = decoder->errors.msg_code;
    bool is_harmless = code == JWRN_JFIF_MAJOR || code == JWRN_ADOBE_XFORM ||
                       code == JWRN_NOT_SEQUENTIAL ||
                       (code == JWRN_EXTRANEOUS_DATA && !decoder->jpeg.input_scan_number);
    if (level < 0 && !is_harmless)
        on_error(jpeg);
}

static void on_reset(j_common_ptr jpeg)
{
    jpeg->err->msg_code = 0;
}

/* EXIF data is a TIFF file, whose first letter tells its byte order. */
typedef struct {
    const unsigned char *bytes;
    size_t size;
} Tiff;

/* Reads an integer of `width` bytes. Returns 0 if it lies past the end. */
static size_t tiff_number(Tiff tiff, size_t offset, size_t width)
{
    size_t value = 0;
    for (size_t i = 0; offset + width <= tiff.size && i < width; i++)
        value = value << 8 | tiff.bytes[offset + (tiff.bytes[0] == 'M' ? i : width - 1 - i)];
    return value;
}

static int tiff_orientation(Tiff tiff)
{
    enum { ENTRY_SIZE = 12, VALUE_OFFSET = 8, LAST_ORIENTATION = 8 };
    size_t directory = tiff_number(tiff, 4, 4), count = tiff_number(tiff, directory, 2);
    for (size_t entry = directory + 2; count-- && entry < tiff.size; entry += ENTRY_SIZE) {
        size_t value = tiff_number(tiff, entry + VALUE_OFFSET, 2);
        if (tiff_number(tiff, entry, 2) == EXIF_ORIENTATION && value <= LAST_ORIENTATION)
            return (int)value;
    }
    return 0;
}

static int find_orientation(jpeg_saved_marker_ptr marker)
{
    for (; marker; marker = marker->next)
        if (marker->data_length > sizeof EXIF_MAGIC &&
            !memcmp(marker->data, EXIF_MAGIC, sizeof EXIF_MAGIC))
            return tiff_orientation((Tiff){ marker->data + sizeof EXIF_MAGIC,
                                            marker->data_length - sizeof EXIF_MAGIC });
    return 0;
}

/* Converts in place. JPEG files store CMYK inverted, so that 255 means no ink. */
static void cmyk_to_rgb(Image *image)
{
    unsigned char *samples = image->samples;
    for (size_t i = 0; i < image->size.height * image->size.width; i++)
        for (size_t c = 0; c < 3; c++)
            samples[3 * i + c] =
                (unsigned char)((samples[4 * i + c] * samples[4 * i + 3] + 127) / UINT8_MAX);
    image->size.channels = 3;
}

static bool decode(j_decompress_ptr jpeg, Image *image, Error *err)
{
    jpeg_save_markers(jpeg, EXIF_MARKER, UINT16_MAX);
    jpeg_read_header(jpeg, TRUE);
    if (!image_check_limit(jpeg->image_height, jpeg->image_width, err))
        return false;
    if (jpeg->out_color_space == JCS_UNKNOWN)
        return FAIL(err, ERROR_INVALID, "a JPEG image of %d channels is not supported",
                    jpeg->num_components);
    image->orientation = find_orientation(jpeg->marker_list);

    jpeg_start_decompress(jpeg);
    ImageSize size = { jpeg->output_height, jpeg->output_width, (size_t)jpeg->output_components };
    if (!image_allocate(image, size, 1, err))
        return false;
    while (jpeg->output_scanline < size.height) {
        JSAMPROW row = image->samples + jpeg->output_scanline * size.width * size.channels;
        jpeg_read_scanlines(jpeg, &row, 1);
    }
    jpeg_finish_decompress(jpeg);
    if (jpeg->out_color_space == JCS_CMYK)
        cmyk_to_rgb(image);
    return true;
}

static bool decode_or_catch(JpegDecoder *decoder, const unsigned char *bytes, size_t size,
                            Image *image)
{
    if (setjmp(decoder->failure))
        return false;
    jpeg_create_decompress(&decoder->jpeg);
    jpeg_mem_src(&decoder->jpeg, bytes, size);
    return decode(&decoder->jpeg, image, decoder->err);
}

bool image_decode_jpeg(const unsigned char *bytes, size_t size, Image *image, Error *err)
{
    JpegDecoder decoder = { .errors = { .error_exit = on_error,
                                        .emit_message = on_message,
                                        .reset_error_mgr = on_reset },
                            .err = err };
    decoder.jpeg.err = &decoder.errors;
    bool ok = decode_or_catch(&decoder, bytes, size, image);
    jpeg_destroy_decompress(&decoder.jpeg);
    return ok;
}
