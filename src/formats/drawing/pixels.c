/* A picture takes two passes over its array. The first finds the range of the values, which decides
 * their colours. The second makes the pixels, straight from the values where it can. */
#include "formats/drawing/pixels.h"

#include "core/memory/transfer.h"
#include "formats/drawing/colours.h"
#include "formats/drawing/strokes.h"

#include <math.h>

enum { PLOT_HEIGHT = 400, PLOT_WIDTH = 800 };
/* With the colour of marks, these fit the palette of a sixel picture. */
enum { HEAT_LEVELS = 255 };

typedef struct {
    Summary range; /* only its `whole` is used */
    size_t channels;
    bool is_heat_map;
    Tones tones;              /* of an image */
    double typical;           /* of a heat map: the mean, as a fraction of the range */
    Colour heat[HEAT_LEVELS]; /* of a heat map */
    unsigned char *next;      /* the pixel to paint */
    /* The first samples of a pixel that two chunks of the contents share. */
    unsigned char partial[IMAGE_MAX_CHANNELS];
    size_t partial_count;
} Painter;

static inline unsigned char *put(unsigned char *pixel, Colour colour)
{
    memcpy(pixel, colour.rgb, sizeof colour.rgb);
    pixel[3] = UINT8_MAX;
    return pixel + PIXEL_BYTES;
}

static void paint_one_sample(Painter *painter, unsigned char sample)
{
    painter->partial[painter->partial_count++ % IMAGE_MAX_CHANNELS] = sample;
    if (painter->partial_count < painter->channels)
        return;
    painter->next = put(painter->next, colour_of_samples(painter->partial, painter->channels,
                                                         painter->tones.ignores_alpha));
    painter->partial_count = 0;
}

static inline void put_samples(unsigned char *restrict to, const unsigned char *restrict from,
                               size_t count, size_t channels, bool ignores_alpha)
{
    for (size_t i = 0; i < count; i++)
        put(to + i * PIXEL_BYTES, colour_of_samples(from + i * channels, channels, ignores_alpha));
}

static bool paint_samples(void *user, const void *bytes, size_t size, Error *err)
{
    (void)err;
    Painter *painter = user;
    const unsigned char *samples = bytes, *end = samples + size;
    while (painter->partial_count && samples < end)
        paint_one_sample(painter, *samples++);
    size_t count = (size_t)(end - samples) / painter->channels;
    /* A constant number of channels lets the compiler use vector instructions. */
    if (painter->channels == 4)
        put_samples(painter->next, samples, count, 4, painter->tones.ignores_alpha);
    else if (painter->channels == 3)
        put_samples(painter->next, samples, count, 3, false);
    else
        put_samples(painter->next, samples, count, painter->channels, painter->tones.ignores_alpha);
    painter->next += count * PIXEL_BYTES;
    for (samples += count * painter->channels; samples < end; samples++)
        paint_one_sample(painter, *samples);
    return true;
}

static bool paint_levels(void *user, const double *values, size_t count, Error *err)
{
    unsigned char samples[CONTENTS_MOST_NUMBERS] = { 0 };
    double scale = UINT8_MAX / ((const Painter *)user)->tones.white;
    for (size_t i = 0; i < count; i++)
        samples[i] = image_sample(values[i] * scale);
    return paint_samples(user, samples, count, err);
}

static Colour heat_at(const Painter *painter, double fraction)
{
    return painter->heat[(int)(fraction * (HEAT_LEVELS - 1) + 0.5)];
}

static bool paint_heat(void *user, const double *values, size_t count, Error *err)
{
    (void)err;
    Painter *painter = user;
    double least = painter->range.whole.least, scale = 1 / (painter->range.whole.most - least);
    bool is_ordinary = isnormal(scale); /* the range is not 0, nor near a double's limits */
    unsigned char *next = painter->next;
    for (size_t i = 0; i < count; i++) {
        if (!isfinite(values[i]))
            next = put(next, COLOUR_OF_MARKS);
        else if (is_ordinary)
            next = put(next, heat_at(painter, (values[i] - least) * scale));
        else
            next = put(next, heat_at(painter, summary_fraction(&painter->range, values[i])));
    }
    painter->next = next;
    return true;
}

static Colour colour_of_cell(const Painter *painter, const Bin *bins)
{
    for (size_t c = 0; c < painter->channels; c++)
        if (bin_mark(&bins[c]))
            return COLOUR_OF_MARKS;
    if (!painter->is_heat_map)
        return colour_of_bins(bins, painter->channels, painter->tones);
    return heat_at(painter, heat_of_bin(&painter->range, bins, painter->typical));
}

static void paint_row(void *user, const Bin *bins, size_t columns)
{
    Painter *painter = user;
    for (size_t x = 0; x < columns; x++)
        painter->next = put(painter->next, colour_of_cell(painter, &bins[x * painter->channels]));
}

static void choose_heat(Painter *painter)
{
    const Bin *whole = &painter->range.whole;
    painter->typical =
        summary_fraction(&painter->range, whole->sum / (double)MAX(whole->finite, 1));
    for (size_t i = 0; i < HEAT_LEVELS; i++)
        painter->heat[i] = colour_of_heat((double)i / (HEAT_LEVELS - 1));
}

/* A reduced heat map is stretched, rather than lose the few rows or columns of a thin matrix. */
static PixelSize reduced(PixelSize full, PixelSize most, bool is_heat_map)
{
    enum { FEW = 64 };
    PixelSize size = pixels_fit(full, most);
    size_t least = is_heat_map ? FEW : 1;
    return (PixelSize){ MAX(size.height, MIN(MIN(full.height, most.height), least)),
                        MAX(size.width, MIN(MIN(full.width, most.width), least)) };
}

static bool draw_picture(const Contents *contents, ImageSize size, PixelSize most, Pixels *out,
                         Error *err)
{
    Painter painter = { .is_heat_map = colours_are_heat(contents->dtype, size) };
    if (painter.is_heat_map)
        size = (ImageSize){ size.height, size.width * size.channels, 1 };
    PixelSize full = { size.height, size.width };
    bool fits = full.height <= most.height && full.width <= most.width;
    bool is_uint8 = contents->dtype->kind == TYPE_UINT8;
    if (!pixels_allocate(out, fits ? full : reduced(full, most, painter.is_heat_map), err) ||
        (!is_uint8 && !summary_whole(contents, &painter.range.whole, err)))
        return false;
    out->whole = painter.range.whole;
    painter.channels = size.channels;
    painter.next = out->rgba.items;
    if (painter.is_heat_map)
        choose_heat(&painter);
    else if (!tones_choose(contents, size.channels, &out->whole, &painter.tones, err))
        return false;
    out->tones = painter.tones;
    if (!fits || (!painter.is_heat_map && bin_mark(&out->whole)))
        return summary_visit_rows(contents, size, out->size.height, out->size.width, paint_row,
                                  &painter, err);
    if (is_uint8)
        return contents_visit_bytes(contents, paint_samples, &painter, err);
    return contents_visit_numbers(contents, painter.is_heat_map ? paint_heat : paint_levels,
                                  &painter, err);
}

static void paint_column(Pixels *out, size_t x, Stroke stroke, Colour colour)
{
    for (long dot = stroke.low; dot <= stroke.high; dot++)
        put(pixels_at(out, out->size.height - 1 - (size_t)dot, x), colour);
}

static void paint_plot(const Summary *summary, Pixels *out)
{
    const Colour line = { { 60, 200, 220 } }, paper = { { 0, 0, 0 } };
    const Stroke whole_height = { 0, (long)out->size.height - 1 };
    Stroke strokes[PLOT_WIDTH];
    strokes_trace(summary, out->size.height, out->size.width, strokes);
    for (size_t i = 0; i < out->rgba.count; i += PIXEL_BYTES)
        put(&out->rgba.items[i], paper);
    for (size_t i = 0; i < summary->size.width; i++)
        if (bin_mark(&summary->bins[i]))
            paint_column(out, strokes_column(summary, out->size.width, i), whole_height,
                         COLOUR_OF_MARKS);
    for (size_t x = 0; x < out->size.width; x++)
        paint_column(out, x, strokes[x], line);
}

static bool draw_plot(const Contents *contents, PixelSize most, Pixels *out, Error *err)
{
    Summary summary = { 0 };
    PixelSize size = { MIN(most.height, PLOT_HEIGHT), MIN(most.width, PLOT_WIDTH) };
    bool ok = pixels_allocate(out, size, err) &&
              summary_make(contents, (ImageSize){ 1, contents->count, 1 }, 1, out->size.width,
                           &summary, err);
    if (ok) {
        out->whole = summary.whole;
        paint_plot(&summary, out);
    }
    free(summary.bins);
    return ok;
}

bool pixels_check(const Contents *contents, Error *err)
{
    ImageSize size;
    if (!contents->count)
        return FAIL(err, ERROR_INVALID, "cannot show %s: it is empty", contents->name.text);
    if (type_is_complex(contents->dtype))
        return FAIL(err, ERROR_INVALID,
                    "cannot show %s: its elements are complex; show their magnitude, gpu.abs(a)",
                    contents->name.text);
    if (!type_is_scalar(contents->dtype))
        return FAIL(err, ERROR_INVALID,
                    "cannot show %s: its elements are not numbers; copy one field to an array",
                    contents->name.text);
    return contents->rank <= 1 || image_size_of(contents, &size) ||
           FAIL(err, ERROR_INVALID,
                "cannot show %s: the shape must be { n }, { height, width } or { height, width, 1 "
                "to 4 }; show one part, such as a[1]",
                contents->name.text);
}

const char *pixels_shape_hint(const Contents *contents)
{
    enum { FEWEST_PIXELS = 64 };
    if (!contents->has_lanes || contents->rank != 2 || contents->extents[0] < FEWEST_PIXELS ||
        contents->extents[1] < 3)
        return NULL;
    return "if these are a picture's pixels, show a:reshape { height, width }";
}

bool pixels_draw(const Contents *contents, PixelSize most, Pixels *out, Error *err)
{
    ImageSize size;
    if (!pixels_check(contents, err))
        return false;
    return image_size_of(contents, &size) ? draw_picture(contents, size, most, out, err)
                                          : draw_plot(contents, most, out, err);
}

bool pixels_capture(const Contents *contents, PixelSize most, Pixels *out, Error *err)
{
    ImageSize size;
    if (contents->dtype->kind != TYPE_UINT8 || !contents->count ||
        !image_size_of(contents, &size) || size.channels != PIXEL_BYTES ||
        size.height > most.height || size.width > most.width)
        return pixels_draw(contents, most, out, err);
    if (!pixels_allocate(out, (PixelSize){ size.height, size.width }, err))
        return false;
    out->needs_blending = true;
    return transfer_read(contents->span, out->rgba.items, contents->stream, err);
}

void pixels_finish(Pixels *pixels)
{
    unsigned char *rgba = pixels->rgba.items;
    size_t count = pixels->needs_blending ? pixels->rgba.count / PIXEL_BYTES : 0;
    bool ignores_alpha = !rgba_has_alpha(rgba, count);
    for (size_t i = 0; i < count * PIXEL_BYTES; i += PIXEL_BYTES)
        put(&rgba[i], colour_of_samples(&rgba[i], PIXEL_BYTES, ignores_alpha));
    pixels->needs_blending = false;
}
